package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"mars/internal/testenv"
	"mars/tools/sandbox"
)

func TestGitToolsRead(t *testing.T) {
	s := hostSession(t, map[string]string{"a": "one\n", "b": "one\n"})
	wantOutput(t, s, "git_diff", `{}`, "no changes")
	testenv.Commit(t, s.Root, "Second", map[string]string{"b": "two\n"})
	testenv.Write(t, s.Root, map[string]string{"a": "staged\n", "b": "changed\n", "new/é": ""})
	testenv.Git(t, s.Root, "add", "a")
	index, _ := os.ReadFile(s.Root + "/.git/index")

	wantOutput(t, s, "git_status", `{}`, "on branch main\nM  a\n M b\n?? new/é")
	wantOutput(t, s, "git_status", `{"paths": ["*"]}`, "on branch main\nno changes")
	for _, want := range []string{"+staged", "+changed", "[untracked: new/é]"} {
		if got := mustCall(t, s, "git_diff", `{}`).Output; !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
	if got := mustCall(t, s, "git_log", `{"paths": ["a"]}`).Result.(gitLogResult); len(got.Commits) != 1 || got.Commits[0].Subject != "First" {
		t.Errorf("got %+v", got)
	}
	if got := mustCall(t, s, "git_log", `{"limit": 1}`).Result.(gitLogResult); !got.More || got.Commits[0].Subject != "Second" {
		t.Errorf("got %+v", got)
	}
	if got := mustCall(t, s, "git_diff", `{"base_ref": "HEAD~", "paths": ["b"]}`).Output; !strings.HasSuffix(got, "-one\n+changed\n") {
		t.Errorf("got %s", got)
	}
	wantError(t, s, "git_diff", `{"base_ref": "--output=x"}`, "base_ref")
	wantContent(t, s, ".git/index", string(index))
}

func TestGitToolsBeforeTheFirstCommit(t *testing.T) {
	s := openSession(t, testenv.Dir(t), Gates{Profile: "host", Trust: "contributor"})
	for _, tool := range []string{"git_status", "git_diff", "git_log"} {
		wantError(t, s, tool, `{}`, "not a git repository")
	}
	testenv.Git(t, s.Root, "init", "--initial-branch=main")
	testenv.Write(t, s.Root, map[string]string{"a": "one\n"})
	wantOutput(t, s, "git_log", `{}`, "no commits")
	wantOutput(t, s, "git_diff", `{}`, "[untracked: a]")
	mustCall(t, s, "git_commit", `{"message": "First"}`)
	wantOutput(t, s, "git_status", `{}`, "on branch main\nno changes")
}

func TestReadingRunsNothingThatTheRepoNames(t *testing.T) {
	s := hostSession(t, map[string]string{"a": "one\n", ".gitattributes": "a filter=f diff=d\n"})
	mark := testenv.Dir(t) + "/mark"
	for _, key := range []string{"core.fsmonitor", "filter.f.clean", "filter.f.process", "diff.d.textconv", "diff.d.command", "diff.external"} {
		testenv.Git(t, s.Root, "config", key, "touch "+mark+"; false")
	}
	testenv.Write(t, s.Root, map[string]string{"a": "two\n"})
	for _, tool := range []string{"git_status", "git_diff", "git_log", "docsync_audit"} {
		mustCall(t, s, tool, `{}`)
		if _, err := os.Stat(mark); err == nil {
			t.Fatalf("%s ran the repo's program", tool)
		}
	}
}

func TestGitToolsReadNoOtherFolder(t *testing.T) {
	s, outside := hostSession(t, map[string]string{"a": ""}), testenv.Dir(t)
	testenv.Write(t, outside, map[string]string{"a": "private"})
	testenv.Git(t, s.Root, "config", "core.worktree", outside)
	wantError(t, s, "git_diff", `{}`, "core.worktree")
}

func TestArgumentsNeverBecomeGitOptions(t *testing.T) {
	s := hostSession(t, map[string]string{"a": "one\n"})
	testenv.Write(t, s.Root, map[string]string{"a": "two\n", "--all": ""})
	wantOutput(t, s, "git_diff", `{"paths": ["--output=written"]}`, "no changes")
	wantError(t, s, "git_log", `{"paths": ["../x"]}`, "outside")
	mustCall(t, s, "git_commit", `{"message": "--amend $(touch ran)\n\n# kept", "paths": ["--all"]}`)
	if got := testenv.Git(t, s.Root, "log", "--format=%B"); got != "--amend $(touch ran)\n\n# kept\n\nFirst" {
		t.Errorf("the log is %q", got)
	}
	wantOutput(t, s, "git_status", `{}`, "on branch main\n M a")

	testenv.Git(t, s.Root, "remote", "add", "origin", testenv.Dir(t))
	for _, name := range []string{"--force", "-", "@{-1}", ":main", "a:b", "a b", "HEAD"} {
		wantError(t, s, "git_branch", fmt.Sprintf(`{"name": %q}`, name), `"name"`)
		wantError(t, s, "git_push", fmt.Sprintf(`{"branch": %q}`, name), `"branch"`)
	}
	for _, remote := range []string{"--mirror", testenv.Dir(t)} {
		wantError(t, s, "git_push", fmt.Sprintf(`{"remote": %q}`, remote), `"remote"`)
	}
}

func TestGitBranchKeepsAnExistingBranch(t *testing.T) {
	s := hostSession(t, nil)
	mustCall(t, s, "git_branch", `{"name": "topic"}`)
	head := testenv.Commit(t, s.Root, "Work", nil)
	mustCall(t, s, "git_branch", `{"name": "main"}`)
	if got := mustCall(t, s, "git_branch", `{"name": "topic"}`).Result.(gitBranchResult); got.Branch != "topic" || testenv.Git(t, s.Root, "rev-parse", "HEAD") != head {
		t.Errorf("got %+v", got)
	}
	if call := mustCall(t, s, "git_commit", `{"message": "M"}`); call.ExitCode == 0 || !strings.Contains(call.Output, "nothing to commit") {
		t.Errorf("got %+v", call)
	}
}

func TestGitPushAsksFirstAndNeverForces(t *testing.T) {
	s, remote := hostSession(t, nil), testenv.Dir(t)
	testenv.Git(t, remote, "init", "--bare")
	testenv.Git(t, s.Root, "remote", "add", "origin", remote)
	s.BeforePush = func(context.Context) error { return errors.New("the lease is lost") }
	wantError(t, s, "git_push", `{}`, "the lease is lost")
	if refs := testenv.Git(t, remote, "for-each-ref"); refs != "" {
		t.Fatalf("pushed %s", refs)
	}
	s.BeforePush = nil
	head := testenv.Commit(t, s.Root, "Work", nil)
	mustCall(t, s, "git_push", `{}`)
	testenv.Git(t, s.Root, "reset", "--hard", "HEAD~")
	if call := mustCall(t, s, "git_push", `{}`); call.ExitCode == 0 || testenv.Git(t, remote, "rev-parse", "main") != head {
		t.Errorf("got %+v", call)
	}

	s.Profile = "isolated"
	testenv.Git(t, s.Root, "remote", "set-url", "origin", "ssh://git.invalid/repo")
	wantError(t, s, "git_push", `{}`, "sandbox.network")
}

func TestAnIsolatedCallerNeitherReadsNorCommitsTheUsersCredentials(t *testing.T) {
	if err := sandbox.Available(); err != nil {
		testenv.Unavailable(t, err.Error())
	}
	s := openSession(t, testenv.Repo(t, nil), Gates{Profile: "isolated", Trust: "contributor"})
	testenv.Write(t, s.Root, map[string]string{".env": "KEY=hunter2\n", "a": "one\n"})
	mustCall(t, s, "file_write", `{"path": "test.env", "content": "KEY=mine\n"}`)
	wantOutput(t, s, "shell_exec", `{"shell_command": "grep -h KEY= .env test.env"}`, "KEY=mine\n")
	mustCall(t, s, "git_commit", `{"message": "Add a"}`)
	if got := testenv.Git(t, s.Root, "ls-files"); got != "a\ntest.env" {
		t.Errorf("committed %q", got)
	}
}

func TestACredentialFileIsTheCallersOnlyUntilAPersonFillsItIn(t *testing.T) {
	s := openSession(t, testenv.Repo(t, nil), Gates{Profile: "isolated", Trust: "contributor"})
	mustCall(t, s, "file_write", `{"path": ".env", "content": "KEY=\n"}`)
	mustCall(t, s, "file_edit", `{"path": ".env", "old": "=", "new": "=todo"}`)
	mustCall(t, s, "file_read", `{"path": ".env"}`)
	testenv.Write(t, s.Root, map[string]string{".env": "KEY=hunter2\n"})
	wantError(t, s, "file_read", `{"path": ".env"}`, "credential file")
}
