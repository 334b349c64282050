package tests

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Status is how a test ended.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Result is the outcome of one test.
type Result struct {
	// File is from the repo's root. It is empty where the runner does not say.
	File string `json:"file"`
	// Name is the runner's. It is empty for a result about the file as a whole.
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Output is the start and the end of what a failure printed, or the reason for a skip.
	Output  string  `json:"output,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	// Broken marks a failure that is no single test's: the code does not build or load, or the runner failed afterwards.
	Broken bool `json:"broken,omitempty"`
}

// ID names a test in the same way in every checkout.
func (r Result) ID() string {
	if r.File == "" || r.Name == "" {
		return r.File + r.Name
	}
	return r.File + "::" + r.Name
}

// Report is what came of a run.
type Report struct {
	Commands []string `json:"commands"`
	Results  []Result `json:"results"`
	// NotRun lists the selected files and projects about which nothing is known, and why.
	NotRun []Reason `json:"not_run"`
	// Notes say what could not be checked, such as a command that gives only an exit code.
	Notes []string `json:"notes"`
}

// OK reports whether everything ran and nothing failed.
func (r Report) OK() bool { return len(r.NotRun) == 0 && r.Count(Failed) == 0 }

// Count returns the number of results with a status.
func (r Report) Count(status Status) (n int) {
	for _, result := range r.Results {
		if result.Status == status {
			n++
		}
	}
	return n
}

// WriteSummary writes the failures, the files that did not run, and a line of counts.
func (r Report) WriteSummary(w io.Writer) {
	const mostExplained, mostLines = 10, 6
	indented := func(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }
	if len(r.Commands) > 0 {
		fmt.Fprintln(w)
	}
	for i, failure := range slices.DeleteFunc(slices.Clone(r.Results), func(r Result) bool { return r.Status != Failed }) {
		fmt.Fprintln(w, "FAILED", failure.ID())
		if lines := strings.Split(failure.Output, "\n"); i < mostExplained && failure.Output != "" {
			if len(lines) > 2*mostLines {
				lines = slices.Concat(lines[:mostLines], []string{"[…]"}, lines[len(lines)-mostLines:])
			}
			fmt.Fprintln(w, indented(strings.Join(lines, "\n")))
		}
	}
	for i, n := range r.NotRun {
		fmt.Fprintln(w, "DID NOT RUN", n.Path)
		if i+1 == len(r.NotRun) || r.NotRun[i+1].Why != n.Why {
			fmt.Fprintln(w, indented(n.Why))
		}
	}
	for _, note := range r.Notes {
		fmt.Fprintln(w, note)
	}
	fmt.Fprintf(w, "%d passed, %d failed, %d skipped", r.Count(Passed), r.Count(Failed), r.Count(Skipped))
	if len(r.NotRun) > 0 {
		fmt.Fprintf(w, "; %d did not run", len(r.NotRun))
	}
	fmt.Fprintln(w, ".")
}

// Again returns a selection that runs the tests of some results once more. It may run others of the same files too.
// A result that names no file is left out, so run the first selection again for those.
func Again(results []Result) (s Selection) {
	var tests []Test
	for _, r := range results {
		if r.File != "" {
			tests = append(tests, Test{Path: r.File, Names: []string{selectableName(r)}})
		}
	}
	for _, g := range groupBy(tests, func(t Test) string { return t.Path }) {
		names, _ := namesOf(g.tests)
		if slices.Contains(names, "") {
			names = nil
		}
		s.Tests = append(s.Tests, Test{Path: g.key, Names: names})
	}
	return s
}

// selectableName returns a result's test as Test.Names has it, without its subtest or parameters, or "" for the whole file.
func selectableName(r Result) string {
	if r.Broken || !hasExtension(r.File, ".go .py") {
		return ""
	}
	if end := strings.IndexAny(r.Name, "/[ "); end >= 0 {
		return r.Name[:end]
	}
	return r.Name
}

type junitSuite struct {
	XMLName  xml.Name     `xml:""`
	Name     string       `xml:"name,attr"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Skipped  int          `xml:"skipped,attr"`
	Seconds  float32      `xml:"time,attr"`
	Suites   []junitSuite `xml:"testsuite"`
	Cases    []junitCase  `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Seconds float32       `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Text string `xml:",chardata"`
}

// JUnit returns the report as JUnit XML, with one suite for each file. A file that did not run is an error in it.
func (r Report) JUnit() ([]byte, error) {
	results := slices.Clone(r.Results)
	for _, n := range r.NotRun {
		results = append(results, Result{File: n.Path, Name: "did not run", Status: Failed, Output: n.Why, Broken: true})
	}
	slices.SortStableFunc(results, func(a, b Result) int { return strings.Compare(a.File, b.File) })
	all := junitSuite{XMLName: xml.Name{Local: "testsuites"}, Name: "mars test"}
	for i, result := range results {
		if i == 0 || result.File != results[i-1].File {
			all.Suites = append(all.Suites, junitSuite{XMLName: xml.Name{Local: "testsuite"}, Name: result.File})
		}
		suite := &all.Suites[len(all.Suites)-1]
		c := junitCase{Name: result.Name, Class: result.File, File: result.File, Seconds: float32(result.Seconds)}
		if c.Name == "" {
			c.Name = result.File
		}
		switch message := (&junitMessage{result.Output}); {
		case result.Broken:
			c.Error = message
		case result.Status == Failed:
			c.Failure = message
		case result.Status == Skipped:
			c.Skipped = message
		}
		suite.Cases = append(suite.Cases, c)
		suite.count(c)
		all.count(c)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}

func (s *junitSuite) count(c junitCase) {
	s.Tests++
	s.Seconds += c.Seconds
	switch {
	case c.Error != nil:
		s.Errors++
	case c.Failure != nil:
		s.Failures++
	case c.Skipped != nil:
		s.Skipped++
	}
}
