package tools

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"mars/internal/testenv"
	"mars/protocol"
)

func TestShellExec(t *testing.T) {
	s := hostSession(t, nil)
	wantOutput(t, s, "shell_exec", `{"argv": ["echo", "$(pwd); *"]}`, "$(pwd); *\n")
	wantOutput(t, s, "shell_exec", `{"shell_command": "cat; pwd; echo err >&2; exit 3"}`, s.Root+"\nerr\n[exit code 3]")
	wantOutput(t, s, "shell_exec", `{"shell_command": "exec sleep 3600", "timeout_seconds": 1}`, "[timed out after 1s, and was killed]\n[exit code 124]")
	wantError(t, s, "shell_exec", `{}`, "shell_command")
	wantError(t, s, "shell_exec", `{"argv": ["true"], "shell_command": "true"}`, "not both")

	s.MaxOutputBytes = 200
	call := mustCall(t, s, "shell_exec", `{"shell_command": "seq 500000; false"}`)
	if !call.Truncated || len(call.Output) > 200 || !strings.HasPrefix(call.Output, "1\n2\n") || !strings.HasSuffix(call.Output, "500000\n[exit code 1]") {
		t.Errorf("got %+v", call)
	}
}

func TestShellSearchesAreRecognised(t *testing.T) {
	for line, want := range map[string]bool{
		"rg x": true, "cd a && /usr/bin/grep -r x": true, "ls | xargs -0 grep x": true, "git grep x": true, "LC_ALL=C find .": true, "echo $(find .)": true,
		"echo grep": false, "go test -run find": false, "findmnt": false, "cat grep.go": false,
	} {
		if searches([]string{"bash", "-lc", line}) != want {
			t.Errorf("%q should count: %v", line, want)
		}
	}
	if searches([]string{"echo", "a; grep b"}) || !searches([]string{"find", "."}) {
		t.Error("argv is no shell syntax")
	}
}

func TestMarsCLIRecordsChecksForTheCallersRole(t *testing.T) {
	s := hostSession(t, nil)
	var checks []protocol.Check
	s.Role, s.RecordCheck = "qa", func(_ context.Context, c protocol.Check) error { checks = append(checks, c); return nil }
	wantOutput(t, s, "mars_cli", `{"args": ["mars", "checks", "run", "--name=t", "--role", "engineer", "--", "sh", "-c", "echo no; exit 2"]}`,
		"no\n[recorded as check \"t\"]\n[exit code 2]")
	if len(checks) != 1 || checks[0].Role != "qa" || checks[0].Passed || checks[0].ExitCode != 2 || !slices.Equal(checks[0].Command[:2], []string{"sh", "-c"}) {
		t.Errorf("recorded %+v", checks)
	}
	wantError(t, s, "mars_cli", `{"args": ["checks", "run", "--", "true"]}`, "--name")
}

func TestMarsCLIRunsOnlyItsList(t *testing.T) {
	s := hostSession(t, nil)
	wantError(t, s, "mars_cli", `{"args": ["scores"]}`, "coordinator's host")

	s.Program, s.Repo = testenv.Dir(t)+"/mars", "/the/repo"
	testenv.Must(t, os.WriteFile(s.Program, []byte("#!/bin/sh\necho \"$@\"\n"), 0o755))
	wantOutput(t, s, "mars_cli", `{"args": ["jobs", "--limit", "3", "list", "--json", "--repo", "."]}`, "jobs list --repo=/the/repo --json=true --limit=3\n")
	for _, args := range []string{
		`["trust", "set", "qa", ".", "autonomous"]`, `["trust", "--", "set"]`, `["tools", "run", "shell_exec"]`, `["serve"]`, `["mars"]`,
		`["scores", "--config", "x"]`, `["scores", "--log-file=x"]`, `["code-intel", "metrics", "--db", "x"]`,
		`["checks", "run", "--name", "n", "--execution-profile", "host", "--", "true"]`,
	} {
		wantError(t, s, "mars_cli", `{"args": `+args+`}`, "does not allow")
	}
	wantError(t, s, "mars_cli", `{"args": ["scores", "--repo", "/"]}`, "caller's repo")
}
