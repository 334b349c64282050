package tools

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"mars/internal/testenv"
	"mars/protocol"
)

func TestSeveralEditsApplyAllOrNone(t *testing.T) {
	s := hostSession(t, map[string]string{"f": "one\ntwo\nthree\n"})
	wantError(t, s, "file_edit", `{"path": "f", "edits": [{"old": "one", "new": "1"}, {"old": "four", "new": "4"}]}`,
		"f is unchanged: edit 2")
	wantError(t, s, "file_edit", `{"path": "f", "edits": [{"old": "one"}]}`, `"edits" item 1: "new" is required`)
	wantError(t, s, "file_edit", `{"path": "f", "old": "one"}`, `"new" is required`)
	wantContent(t, s, "f", "one\ntwo\nthree\n")
	wantOutput(t, s, "file_edit", `{"path": "f", "edits": [{"old": "three", "new": "3"}, {"old": "one\n", "new": ""}]}`, "edited f:3, 1")
	wantContent(t, s, "f", "two\n3\n")
}

func TestAFailedEditQuotesTheNearestLines(t *testing.T) {
	s := hostSession(t, map[string]string{"f": "a = 1\nif ready(a):\n\tsend(a,  b)\nreturn a\n"})
	wantError(t, s, "file_edit", `{"path": "f", "old": "if ready(a):\n    send(a, c)", "new": ""}`,
		`at line 2, is "if ready(a):\n\tsend(a,  b)"`)
	wantError(t, s, "file_edit", `{"path": "f", "old": "nothing like it", "new": ""}`, "read the lines again")
}

func TestAnEditThatBreaksTheSyntaxSaysSo(t *testing.T) {
	s := hostSession(t, nil)
	for name, text := range map[string]string{
		"a.go": "package a\n\nvar x = f(1)\n", "a.py": "x = f(1)\ny = 2\n", "a.ts": "const x = f(1)\n",
		"A.java": "class A { int x = f(1); }\n",
		"a.rs":   "fn a() { f(1); }\n", "a.json": `{"x": "(1)"}`, "a.yaml": "x: \"(1)\"\n",
	} {
		edit := func(old, new string) string {
			return mustCall(t, s, "file_edit", fmt.Sprintf(`{"path": %q, "old": %q, "new": %q}`, name, old, new)).Output
		}
		written := mustCall(t, s, "file_write", fmt.Sprintf(`{"path": %q, "content": %q}`, name, text)).Output
		sound, breaking, further := edit("1", "7"), edit("7)", `7"`), edit("7", "8")
		if strings.Contains(written+sound+further, "warning") || !strings.Contains(breaking, "no longer parses") {
			t.Errorf("%s: %q, %q, %q, %q", name, written, sound, breaking, further)
		}
	}
}

func TestGrepGivesContext(t *testing.T) {
	s := hostSession(t, map[string]string{"f": "1\n2\nx\n4\nx\n6\n7\n8\nx"})
	wantOutput(t, s, "grep", `{"pattern": "x", "context": 1}`, "f-2-2\nf:3:x\nf-4-4\nf:5:x\nf-6-6\n--\nf-8-8\nf:9:x")
}

func TestAnIgnoredPathIsSearchedWhenNamed(t *testing.T) {
	s := hostSession(t, map[string]string{".gitignore": ".venv/\n*.log\nlink\n"})
	testenv.Write(t, s.Root, map[string]string{".venv/lib/a.py": "needle\n", ".venv/.env": "needle\n", "run.log": "needle\n"})
	testenv.Must(t, os.Symlink(".git", s.Root+"/link"))
	for _, glob := range []string{".venv", ".venv/lib/a.py", ".venv/**/*.py"} {
		wantOutput(t, s, "grep", `{"pattern": "needle", "glob": "`+glob+`"}`, ".venv/lib/a.py:1:needle")
	}
	wantOutput(t, s, "grep", `{"pattern": "needle", "glob": "run.log"}`, "run.log:1:needle")
	wantOutput(t, s, "file_search", `{"pattern": ".venv/lib/*"}`, ".venv/lib/a.py")
	for _, glob := range []string{"*.py", "link/**", ".git"} {
		if got := mustCall(t, s, "grep", `{"pattern": ".", "glob": "`+glob+`"}`).Output; !strings.HasPrefix(got, "nothing was searched") {
			t.Errorf("%s: got %q", glob, got)
		}
	}
}

func TestShowAndBlame(t *testing.T) {
	s := hostSession(t, map[string]string{"f": "one\ntwo\n"})
	testenv.Write(t, s.Root, map[string]string{"f": "one\n2\n"})
	testenv.Git(t, s.Root, "commit", "--all", "--message", "Use a digit")
	testenv.Write(t, s.Root, map[string]string{".env": "secret"})
	testenv.Git(t, s.Root, "stash", "--include-untracked")
	testenv.Write(t, s.Root, map[string]string{"f": "one\n2\nthree\n"})
	testenv.Git(t, s.Root, "config", "blame.ignoreRevsFile", "f")

	if got := mustCall(t, s, "git_show", `{}`).Output; !strings.Contains(got, "Use a digit") || !strings.Contains(got, "-two\n+2\n") {
		t.Errorf("got %s", got)
	}
	wantOutput(t, s, "git_show", `{"commit": "HEAD^", "file": "f"}`, "one\ntwo\n")
	wantError(t, s, "git_show", `{"commit": "stash^3", "file": ".env"}`, "on no branch")
	wantError(t, s, "git_diff", `{"base_ref": "stash^3"}`, "on no branch")
	wantError(t, s, "git_show", `{"commit": "--output=x"}`, "names no commit")
	got := mustCall(t, s, "git_blame", `{"path": "f", "start_line": 2}`).Output
	if !strings.HasSuffix(got, ": Use a digit\n2\t2\nnot committed\n3\tthree\n") {
		t.Errorf("got %q", got)
	}
}

func TestFindingsCarryFileAndLine(t *testing.T) {
	s := hostSession(t, nil)
	const call = `{"status": "changes_requested", "findings": [{"path": %q, "line": "3", "text": "Off by one"}]}`
	wantError(t, s, "job_disposition_record", fmt.Sprintf(call, "../a.go"), "no path in the repo")
	mustCall(t, s, "job_disposition_record", fmt.Sprintf(call, s.Root+"/a.go"))
	if got := s.Disposition().Findings; len(got) != 1 || got[0] != (protocol.Finding{Path: "a.go", Line: 3, Text: "Off by one"}) {
		t.Errorf("got %+v", got)
	}
}

func TestCommandOutputIsTidied(t *testing.T) {
	wantOutput(t, hostSession(t, nil), "shell_exec", `{"shell_command": "printf '\\033[31mred\\033[0m\\n'; yes wait | head -100"}`,
		"red\nwait\nwait\nwait\n[the line above comes 97 more times]\n")
}

func TestCommandsUseTheProjectsOwnPrograms(t *testing.T) {
	s := hostSession(t, map[string]string{"pyproject.toml": "", "src/pkg/__init__.py": ""})
	testenv.Write(t, s.Root, map[string]string{".venv/bin/git": "#!/bin/sh\necho own ${PYTHONPATH%%:*}\n"})
	testenv.Must(t, os.Chmod(s.Root+"/.venv/bin/git", 0o755))
	wantOutput(t, s, "shell_exec", `{"argv": ["git"]}`, "own "+s.Root+"/src\n")
	wantOutput(t, s, "git_status", `{}`, "on branch main\n?? .venv/bin/git")
}

func TestRunTestsReturnsOnlyTheFailures(t *testing.T) {
	testenv.Need(t, "python3")
	const test = "import unittest\nimport %s\n\n\nclass T(unittest.TestCase):\n" +
		"    def test_it(self) -> None:\n        self.assertEqual(%[1]s.f(), 1)\n"
	const source = "def f() -> int:\n    return 1\n"
	s := hostSession(t, map[string]string{
		"a.py": source, "b.py": source, "test_a.py": fmt.Sprintf(test, "a"), "test_b.py": fmt.Sprintf(test, "b"), ".gitignore": "*.pyc\n",
	})
	var checks []protocol.Check
	s.RecordCheck = func(_ context.Context, check protocol.Check) error {
		checks = append(checks, check)
		return nil
	}
	wantOutput(t, s, "run_tests", `{}`, "No test ran: nothing has changed, or no test reaches the change. Give paths, or all.")
	mustCall(t, s, "file_edit", `{"path": "a.py", "old": "1", "new": "22"}`)
	for args, want := range map[string]string{`{}`: "0 passed, 1 failed", `{"all": true}`: "1 passed, 1 failed"} {
		call := mustCall(t, s, "run_tests", args)
		if call.ExitCode != 1 || !strings.HasPrefix(call.Output, want) || strings.Count(call.Output, "FAILED") != 1 ||
			!strings.Contains(call.Output, "22 != 1") {
			t.Errorf("%s gave %s", args, call.Output)
		}
	}
	if len(checks) != 2 || checks[0].Passed {
		t.Errorf("recorded %+v", checks)
	}
}
