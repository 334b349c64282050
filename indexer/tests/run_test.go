package tests

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/joshdk/go-junit"

	"mars/internal/testenv"
)

func TestAgainRunsOnlyTheFailuresThroughTheCallersExec(t *testing.T) {
	root := testenv.Dir(t)
	testenv.Write(t, root, files{"go.mod": "module m\n", "a_test.go": `package m

import ("os"; "testing")

func TestPasses(t *testing.T) {}
func TestFlaky(t *testing.T) { t.Run("sub", func(t *testing.T) { if os.Getenv("SECOND") == "" { t.Fail() } }) }
`})
	first, err := Run(t.Context(), Request{Root: root, Selection: Selection{Tests: Files("a_test.go")}})
	testenv.Must(t, err)
	if first.OK() || len(first.Results) != 3 {
		t.Fatalf("%+v", first)
	}
	started := 0
	second, err := Run(t.Context(), Request{
		Root: root, Selection: Again(first.Results[1:]),
		Wrap: func(inv *Invocation) { inv.Env = append(inv.Env, Var{Name: "SECOND", Value: "yes"}) },
		Exec: func(ctx context.Context, argv []string, output io.Writer) (int, error) {
			started++
			return onHost(root)(ctx, argv, output)
		},
	})
	testenv.Must(t, err)
	got, _ := outcomeOf(second)
	if diff := cmp.Diff("passed a_test.go::TestFlaky\npassed a_test.go::TestFlaky/sub\n", got); diff != "" || started != 1 || !second.OK() {
		t.Error(diff, started)
	}
}

func TestAReportIsNotTakenAtItsWord(t *testing.T) {
	const passing = `<testsuite><testcase file="a.sh" name="one"/></testsuite>`
	outside := filepath.Join(t.TempDir(), "outside.xml")
	testenv.Must(t, os.WriteFile(outside, []byte(passing), 0o600))
	for command, want := range map[string]string{
		"echo '" + passing + "' > {junit}":         "passed a.sh::one\n",
		"echo '" + passing + "' > {junit}; exit 3": "broken the command in tests.yaml in .\npassed a.sh::one\n",
		"echo '<testsuite' > {junit}":              "not-run a.sh\n",
		"true {junit}":                             "not-run a.sh\n",
		"mkfifo {junit}":                           "not-run a.sh\n",
		"ln -s " + outside + " {junit}":            "not-run a.sh\n",
	} {
		root := testenv.Dir(t)
		testenv.Write(t, root, files{ConfigFile: "command: |\n  " + command, "a.sh": ""})
		report, err := Run(t.Context(), Request{Root: root, Selection: Selection{Tests: Files("a.sh")}})
		testenv.Must(t, err)
		if got, _ := outcomeOf(report); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestJUnitHoldsEveryOutcomeAsText(t *testing.T) {
	const output = "<b>&]]>\x00"
	text, err := Report{
		Results: []Result{
			{File: "b", Name: "passes", Status: Passed}, {File: "a", Name: `"fails"`, Status: Failed, Output: output},
			{File: "b", Name: "skips", Status: Skipped},
		},
		NotRun: []Reason{{"c", "no runner"}},
	}.JUnit()
	testenv.Must(t, err)
	suites, err := junit.Ingest(text)
	testenv.Must(t, err)
	var got []string
	for _, s := range suites {
		for _, test := range s.Tests {
			got = append(got, s.Name+" "+test.Name+" "+string(test.Status))
		}
	}
	if diff := cmp.Diff([]string{`a "fails" failed`, "b passes passed", "b skips skipped", "c did not run error"}, got); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(string(text), `<testsuites name="mars test" tests="4" failures="1" errors="1" skipped="1"`) ||
		!strings.HasPrefix(suites[0].Tests[0].Error.Error(), "<b>&]]>") {
		t.Errorf("%s", text)
	}
}
