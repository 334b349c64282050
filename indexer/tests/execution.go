package tests

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joshdk/go-junit"

	"mars/internal/lazy"
)

const (
	maxReportBytes = 256 << 20
	// maxOutputBytes bounds Result.Output.
	maxOutputBytes = 4000
	// tailBytes is how much of a command's output is kept, to explain a failure that its report does not.
	tailBytes = 64 << 10
)

var errNoReport = errors.New("it wrote no report")

// execution is one run of an invocation, and what its runner learns from it.
type execution struct {
	Invocation
	tree   *tree
	root   string
	folder string // for the report; removed afterwards

	// console is what the user sees. The command writes to output, which is the same unless the runner reads its lines.
	console, output io.Writer
	tail            tailWriter
	// before is for runners that write their reports into the build folder: the ones that were there already.
	before map[string]fs.FileInfo

	exitCode int
	readErr  error
	results  []Result
	ran      map[string]bool
	notes    []string
}

func newExecution(inv Invocation, t *tree, root, folder string) *execution {
	inv.Env, inv.Options = slices.Clone(inv.Env), slices.Clone(inv.Options)
	return &execution{Invocation: inv, tree: t, root: root, folder: folder, ran: map[string]bool{}}
}

var colours = lazy.Regexp("\x1b\\[[0-9;]*[A-Za-z]")

// add takes a result, which also shows that its file ran.
func (x *execution) add(r Result) {
	if r.Status == Passed {
		r.Output = ""
	}
	r.Output = shorten(r.Output)
	x.results = append(x.results, r)
	x.ran[r.File] = true
}

func shorten(output string) string {
	output = strings.TrimSpace(colours().ReplaceAllString(output, ""))
	if len(output) > maxOutputBytes {
		output = output[:maxOutputBytes/2] + "\n[…]\n" + output[len(output)-maxOutputBytes/2:]
	}
	return strings.ToValidUTF8(output, "")
}

// addExitCode is the whole report of a command that writes none.
func (x *execution) addExitCode() error {
	if x.wasNotFound() {
		return errNoReport
	}
	result := Result{Name: x.Runner, Status: Passed, Output: x.tail.String()}
	if x.Dir != "." {
		result.Name += " in " + x.Dir
	}
	if x.exitCode != 0 {
		result.Status = Failed
	}
	x.add(result)
	for _, t := range x.Tests {
		x.ran[t.Path] = true
	}
	x.notes = append(x.notes, result.Name+" gave only an exit code, so mars could not check which test files it ran.")
	return nil
}

// wasNotFound goes by the shell's exit codes for a program that is missing or cannot be started.
func (x *execution) wasNotFound() bool { return x.exitCode == 126 || x.exitCode == 127 }

// findMissing compares the results with the selection and the exit code. It returns the files that did not run, why, and
// whether another command might do better.
func (x *execution) findMissing() (missing []Test, why string, mayRetry bool) {
	missing = slices.DeleteFunc(slices.Clone(x.Tests), func(t Test) bool { return x.ran[t.Path] })
	if len(x.Tests) == 0 && len(x.results) == 0 && (x.exitCode != 0 || x.readErr != nil) {
		missing = Files(x.Dir)
	}
	failed := slices.ContainsFunc(x.results, func(r Result) bool { return r.Status == Failed })
	switch {
	case x.wasNotFound() && len(x.results) == 0:
		return missing, x.Runner + " could not be started: " + x.tail.lastLines(), false
	case x.exitCode != 0 && len(missing) > 0 && x.runner.traits().buildError.matches(x.tail.String()):
		for _, t := range missing {
			x.add(Result{File: t.Path, Status: Failed, Broken: true, Output: x.tail.String()})
		}
		return nil, "", false
	case x.exitCode != 0 && !failed && (len(x.results) > 0 || len(missing) == 0):
		output := fmt.Sprintf("%s exited with %d, though no test failed.\n%s", x.Runner, x.exitCode, x.tail.String())
		x.add(Result{Name: x.Runner + " in " + x.Dir, Status: Failed, Broken: true, Output: output})
	}
	if x.readErr != nil {
		return missing, fmt.Sprintf("%s exited with %d and %v: %s", x.Runner, x.exitCode, x.readErr, x.tail.lastLines()), false
	}
	why = fmt.Sprintf("it is not in the report of %s; if it is not meant to run here, list it under ignore in %s", x.Runner, ConfigFile)
	return missing, why, len(x.Tests) > 0
}

// inRepo spells a path from a report, which is absolute or from the invocation's folder, as from the repo's root.
func (x *execution) inRepo(file string) string {
	if file == "" {
		return ""
	}
	if !filepath.IsAbs(file) {
		return path.Join(x.Dir, file)
	}
	if inside, err := filepath.Rel(x.root, file); err == nil && filepath.IsLocal(inside) {
		return filepath.ToSlash(inside)
	}
	return ""
}

// reportFile is where a runner is told to write its report.
func (x *execution) reportFile() string { return filepath.Join(x.folder, "report") }

func (x *execution) readReport() ([]byte, error) { return readInside(x.folder, "report") }

// readInside follows no link out of dir, since the tests could write there and may be less trusted than this process.
func readInside(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	switch info, err := root.Stat(name); {
	case err != nil || !info.Mode().IsRegular():
		return nil, errNoReport
	case info.Size() > maxReportBytes:
		return nil, fmt.Errorf("its report is larger than %d MiB", maxReportBytes>>20)
	}
	return root.ReadFile(name)
}

func (x *execution) readJSON(report any) error {
	data, err := x.readReport()
	if err != nil {
		return err
	}
	return unreadable(json.Unmarshal(data, report))
}

func unreadable(err error) error {
	if err != nil {
		return fmt.Errorf("its report cannot be read (%w)", err)
	}
	return nil
}

// addJUnit adds the tests of a JUnit report. locate gives each one's file and name.
func (x *execution) addJUnit(data []byte, locate func(junit.Suite, junit.Test) (file, name string)) error {
	suites, err := junit.Ingest(data)
	for len(suites) > 0 {
		s := suites[0]
		suites = append(suites[1:], s.Suites...)
		for _, t := range s.Tests {
			r := Result{Status: Failed, Output: t.Message, Seconds: t.Duration.Seconds()}
			r.File, r.Name = locate(s, t)
			if t.Status == junit.StatusPassed || t.Status == junit.StatusSkipped {
				r.Status = Status(t.Status)
			} else if detail, ok := errors.AsType[junit.Error](t.Error); ok {
				r.Output = strings.TrimSpace(strings.TrimPrefix(detail.Body, t.Message))
				r.Output = strings.Join([]string{t.Message, r.Output, t.SystemOut}, "\n")
			}
			x.add(r)
		}
	}
	return unreadable(err)
}

// readJUnit adds the tests of the JUnit report in reportFile.
func (x *execution) readJUnit(locate func(junit.Suite, junit.Test) (file, name string)) error {
	data, err := x.readReport()
	if err != nil {
		return err
	}
	return x.addJUnit(data, locate)
}

// reporters holds the plug-ins for runners whose own reports do not say which file a test came from.
//
//go:embed reporters/*.py reporters/*.mjs reporters/*.gradle reporters/*.rb
var reporters embed.FS

// install writes a reporter beside the report, and returns its path.
func (x *execution) install(name string) (string, error) {
	source, err := reporters.ReadFile("reporters/" + name)
	if err != nil {
		return "", err
	}
	file := filepath.Join(x.folder, name)
	return file, os.WriteFile(file, source, 0o644)
}

// The statuses that reporters write besides those of a Result.
const (
	started Status = "started" // a test that has no later line ended the process
	empty   Status = "empty"   // the file was loaded, and holds no tests
)

// readEvents reads what a reporter wrote: a line of JSON for each Result.
func (x *execution) readEvents() error {
	data, err := x.readReport()
	if err != nil {
		return err
	}
	var running []Result
	for line := range bytes.Lines(data) {
		var r Result
		if err := json.Unmarshal(line, &r); err != nil {
			return unreadable(err)
		}
		switch r.File = x.inRepo(r.File); r.Status {
		case empty:
			x.ran[r.File] = true
		case started:
			running = append(running, r)
		default:
			running = slices.DeleteFunc(running, func(s Result) bool { return s.File == r.File && s.Name == r.Name })
			x.add(r)
		}
	}
	for _, r := range running {
		r.Status, r.Output = Failed, "The process ended during this test.\n"+x.tail.lastLines()
		x.add(r)
	}
	return nil
}

// tailWriter keeps the end of what is written to it.
type tailWriter struct{ text []byte }

func (w *tailWriter) Write(p []byte) (int, error) {
	if w.text = append(w.text, p...); len(w.text) > 2*tailBytes {
		w.text = slices.Clone(w.text[len(w.text)-tailBytes:])
	}
	return len(p), nil
}

func (w *tailWriter) String() string { return colours().ReplaceAllString(string(w.text), "") }

func (w *tailWriter) lastLines() string {
	const most = 8
	lines := strings.Split(strings.TrimSpace(w.String()), "\n")
	return shorten(strings.Join(lines[max(0, len(lines)-most):], "\n"))
}

// lineWriter passes each line, with its ending, to a runner that reports on its output.
type lineWriter struct {
	each    func(line string)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	const longestLine = 1 << 20
	for line := range bytes.Lines(p) {
		if w.partial = append(w.partial, line...); line[len(line)-1] == '\n' || len(w.partial) > longestLine {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.each(string(w.partial))
		w.partial = w.partial[:0]
	}
}
