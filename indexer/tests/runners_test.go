package tests

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"mars/internal/testenv"
)

// TestRunners runs real test runners on the small repos in testdata/runners. An archive's file `want` holds the sorted
// outcome. The lines of its comment, apart from those that start with #, are:
//
//	select PATH[::NAME]…   the selected tests
//	whole DIR              a project that is taken whole
//	link NAME              node_modules or .venv, from .ci/install-runners
//	path DIR               a folder from .ci/install-runners, first on the PATH
//	need PROGRAM…          programs that must be installed
//	setup COMMAND          a line of shell to run first
//	output TEXT            text that a failure's output, or a reason for not running, must hold
//	commands fail          the planned commands must fail by themselves too, as they do when a person copies them
func TestRunners(t *testing.T) { runArchives(t, "testdata/runners") }

// TestSlowRunners is TestRunners for the runners that are slow or large. `task test:runners` runs it.
func TestSlowRunners(t *testing.T) {
	if os.Getenv("MARS_TEST_RUNNERS") == "" {
		t.Skip("run `task test:runners`")
	}
	runArchives(t, "testdata/slow")
}

func runArchives(t *testing.T, folder string) {
	archives, _ := filepath.Glob(folder + "/*.txtar")
	if len(archives) == 0 {
		t.Fatal("no archives in", folder)
	}
	for _, file := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) { runArchive(t, file) })
	}
}

func runArchive(t *testing.T, file string) {
	archive, err := txtar.ParseFile(file)
	testenv.Must(t, err)
	root, want := testenv.Dir(t), ""
	for _, f := range archive.Files {
		if f.Name == "want" {
			want = string(f.Data)
		} else {
			testenv.Write(t, root, map[string]string{f.Name: string(f.Data)})
		}
	}
	shell := func(line string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", line)
		cmd.Dir = root
		return cmd.CombinedOutput()
	}
	var selection Selection
	var outputs []string
	commandsFail := false
	for line := range strings.Lines(string(archive.Comment)) {
		switch directive, rest, _ := strings.Cut(strings.TrimSpace(line), " "); directive {
		case "select":
			selection.Tests = append(selection.Tests, testsIn(rest)...)
		case "whole":
			selection.Projects = append(selection.Projects, rest)
		case "link":
			testenv.Must(t, os.Symlink(testenv.Runner(t, strings.TrimPrefix(rest, ".")), filepath.Join(root, rest)))
		case "path":
			t.Setenv("PATH", testenv.Runner(t, rest)+":"+os.Getenv("PATH"))
		case "need":
			for _, program := range strings.Fields(rest) {
				testenv.Need(t, program)
			}
		case "setup":
			if out, err := shell(rest); err != nil {
				t.Fatalf("%s: %v\n%s", rest, err, out)
			}
		case "output":
			outputs = append(outputs, rest)
		case "commands":
			commandsFail = true
		case "", "#":
		default:
			t.Fatalf("unknown line %q", line)
		}
	}

	var console bytes.Buffer
	reports := t.TempDir()
	report, err := Run(t.Context(), Request{Root: root, Selection: selection, Reports: reports, Output: &console})
	testenv.Must(t, err)
	got, explained := outcomeOf(report)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s\n%s\n%s", diff, explained, &console)
	}
	for _, text := range outputs {
		if !strings.Contains(explained, text) {
			t.Errorf("%q is not in:\n%s", text, explained)
		}
	}
	if left, _ := os.ReadDir(reports); len(left) > 0 {
		t.Errorf("reports were left behind: %v", left)
	}
	if commandsFail {
		commands, err := Commands(root, nil, selection)
		testenv.Must(t, err)
		if out, err := shell(strings.Join(commands, "\n")); err == nil {
			t.Errorf("%q passed:\n%s", commands, out)
		}
	}
}

// outcomeOf returns a line for each result and each file that did not run, and all that explains them.
func outcomeOf(report Report) (outcome, explained string) {
	var lines []string
	for _, r := range report.Results {
		status := string(r.Status)
		if r.Broken {
			status = "broken"
		}
		lines, explained = append(lines, status+" "+r.ID()+"\n"), explained+r.Output+"\n"
	}
	for _, n := range report.NotRun {
		lines, explained = append(lines, "not-run "+n.Path+"\n"), explained+n.Why+"\n"
	}
	slices.Sort(lines)
	return strings.Join(lines, ""), explained + strings.Join(report.Notes, "\n")
}

func TestEveryRunnersPatternsCompileAndNeedSomeText(t *testing.T) {
	for _, r := range runners {
		if facts := r.traits(); facts.command.matches("") || facts.buildError.matches("") {
			t.Errorf("a pattern of %s matches anything", facts.name)
		}
	}
}
