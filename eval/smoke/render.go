package smoke

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
	"time"

	"mars/internal/plain"
)

// Table is a header and its rows.
type Table [][]string

// Tables lays out the results, and the comparison if there is one.
func (r Report) Tables() (tables []Table) {
	if len(r.Results) > 0 {
		runs := Table{{"Case", "Role", "Status", "Class", "Turns", "Tokens", "Broad searches", "Time"}}
		for _, result := range r.Results {
			runs = append(runs, []string{
				result.Name(), result.Role, string(result.Status), string(result.FailureClass), fmt.Sprint(result.Turns),
				fmt.Sprint(result.Tokens), fmt.Sprint(result.BroadCalls), result.Duration.Round(100 * time.Millisecond).String(),
			})
		}
		tables = append(tables, runs)
	}
	if len(r.Comparison) > 0 {
		sides := Table{{"Arm", "Passed", "Tokens per run", "Dollars per run", "Broad searches per run", "Graph calls per run"}}
		for _, s := range r.Comparison {
			row := s.row(string(s.Arm), fmt.Sprintf("%d of %d (%.0f%%)", s.Passed, s.Runs, 100*s.PassRate))
			sides = append(sides, append(row, fmt.Sprintf("%.1f", s.BroadCalls), fmt.Sprintf("%.1f", s.GraphCalls)))
		}
		gap := r.Difference.row("difference", fmt.Sprintf("%+.0f%%", 100*r.Difference.PassRate))
		tables = append(tables, append(sides, append(gap, "", "")))
	}
	return tables
}

func (f Figures) row(label, passed string) []string {
	withInterval := func(format string, mean float64, interval *Interval) string {
		if interval == nil {
			return fmt.Sprintf(format, mean)
		}
		return fmt.Sprintf(format+" ["+format+", "+format+"]", mean, interval.Low, interval.High)
	}
	cost := "unknown"
	if f.CostUSD != nil {
		cost = withInterval("%.4f", *f.CostUSD, f.CostInterval)
	}
	passed += fmt.Sprintf(" [%.0f%%, %.0f%%]", 100*f.PassRateInterval.Low, 100*f.PassRateInterval.High)
	return []string{label, passed, withInterval("%.0f", f.Tokens, f.TokensInterval), cost}
}

// Remarks gives a line for each failure and each kept run, and then the notes.
func (r Report) Remarks() (lines []string) {
	for _, result := range r.Results {
		if result.Detail != "" {
			lines = append(lines, result.Name()+": "+result.Detail)
		}
		if result.RunPath != "" && result.JobID != "" {
			lines = append(lines, result.Name()+" is kept in "+result.RunPath+"; its trace: mars jobs logs "+result.JobID)
		} else if result.RunPath != "" {
			lines = append(lines, result.Name()+" is kept in "+result.RunPath)
		}
	}
	return append(lines, r.Notes...)
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#!]")

// literal keeps a model's words from being read as Markdown.
func literal(text string) string { return markup.ReplaceAllString(plain.Line(text), `\$0`) }

// Markdown renders the report.
func (r Report) Markdown() []byte {
	text := fmt.Appendf(nil, "# Agent smoke\n\n%s\n\n", literal(r.Title()))
	for _, table := range r.Tables() {
		for i, row := range table {
			text = fmt.Appendf(text, "| %s |\n", strings.Join(row, " | "))
			if i == 0 {
				text = fmt.Appendf(text, "%s|\n", strings.Repeat("|---", len(row)))
			}
		}
		text = append(text, '\n')
	}
	for _, line := range r.Remarks() {
		text = fmt.Appendf(text, "- %s\n", literal(line))
	}
	return text
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds float64       `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Type    Class  `xml:"type,attr"`
	Message string `xml:"message,attr"`
}

// JUnit renders the report as JUnit XML.
func (r Report) JUnit() ([]byte, error) {
	suite := struct {
		XMLName  xml.Name    `xml:"testsuite"`
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Cases    []junitCase `xml:"testcase"`
		Output   string      `xml:"system-out"`
	}{Name: "agent-smoke " + r.Suite, Tests: r.Selected, Failures: r.Failed}
	suite.Output = strings.Join(append([]string{r.Title()}, r.Remarks()...), "\n")
	for _, result := range r.Results {
		c := junitCase{Name: result.Name(), Class: result.Role + "." + result.ProjectType}
		c.Seconds = result.Duration.Round(time.Millisecond).Seconds()
		if result.Status == Failed {
			c.Failure = &junitFailure{result.FailureClass, result.Detail}
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(suite, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}
