package tools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"mars/internal/testenv"
	"mars/protocol"
	"mars/tools/sandbox"
)

// needs is the trust policy, stated apart from the tools so that a change to one
// takes a change here. Every tool not listed must be read-only.
var needs = map[string]protocol.Trust{
	"code_server_reset": protocol.TrustContributor,
	"file_edit":         protocol.TrustContributor,
	"file_write":        protocol.TrustContributor,
	"git_branch":        protocol.TrustContributor,
	"git_commit":        protocol.TrustContributor,
	"git_push":          protocol.TrustAutonomous,
	"mars_cli":          protocol.TrustContributor,
	"record_decision":   protocol.TrustContributor,
	"run_tests":         protocol.TrustContributor,
	"shell_exec":        protocol.TrustContributor,
	"ticket_create":     protocol.TrustContributor,
	"tool_create":       protocol.TrustContributor,
}

// A call that passes the gates is stopped by its bad argument, so no tool needs a fixture here.
func TestEveryToolUnderEveryGate(t *testing.T) {
	s := hostSession(t, nil)
	for _, tool := range All() {
		need, mutates := needs[tool.Name]
		for _, profile := range protocol.Profiles {
			for _, trust := range protocol.TrustLevels {
				for _, allowlist := range [][]string{nil, {tool.Name}, {"another"}, {}} {
					s.Gates = Gates{Profile: profile, Trust: trust, Allowlist: allowlist}
					closed := map[string]bool{
						"--execution-profile":     mutates && profile == "observer",
						"--trust " + string(need): mutates && (trust == "observer" || need == "autonomous" && trust == "contributor"),
						"--allowlist":             allowlist != nil && !slices.Contains(allowlist, tool.Name),
					}
					call, _ := s.Call(t.Context(), tool.Name, json.RawMessage(`{"no_such_argument": 1}`))
					admitted := true
					for remedy, isClosed := range closed {
						admitted = admitted && !isClosed
						if strings.Contains(call.Output, remedy) != isClosed {
							t.Errorf("%s under %+v: %s", tool.Name, s.Gates, call.Output)
						}
					}
					if strings.Contains(call.Output, "no_such_argument") != admitted || slices.Contains(s.Admitted(), tool) != admitted {
						t.Errorf("%s under %+v should be admitted: %v; %s", tool.Name, s.Gates, admitted, call.Output)
					}
				}
			}
		}
	}
}

func TestAWholeJobUnderEachProfile(t *testing.T) {
	steps := [][2]string{
		{"git_branch", `{"name": "topic"}`},
		{"file_write", `{"path": "src/a.txt", "content": "one\n"}`},
		{"file_edit", `{"path": "src/a.txt", "old": "one", "new": "two"}`},
		{"shell_exec", `{"shell_command": "cat src/a.txt > b.txt"}`},
		{"ticket_create", `{"title": "T", "body": "B"}`},
		{"record_decision", `{"title": "D", "decision": "D"}`},
		{"mars_cli", `{"args": ["checks", "run", "--name", "n", "--", "touch", "c.txt"]}`},
		{"git_commit", `{"message": "Work"}`},
		{"git_push", `{}`},
	}
	for _, profile := range protocol.Profiles {
		t.Run(string(profile), func(t *testing.T) {
			if err := sandbox.Available(); err != nil && profile == protocol.ProfileIsolated {
				testenv.Unavailable(t, err.Error())
			}
			root, remote := testenv.Repo(t, nil), testenv.Dir(t)
			testenv.Git(t, remote, "init", "--bare")
			testenv.Git(t, root, "remote", "add", "origin", remote)
			s := openSession(t, root, Gates{Profile: profile, Trust: protocol.TrustAutonomous})
			s.RecordCheck = func(context.Context, protocol.Check) error { return nil }
			for _, step := range steps {
				call, _ := s.Call(t.Context(), step[0], json.RawMessage(step[1]))
				if (call.ExitCode != 0) != (profile == protocol.ProfileObserver) {
					t.Fatalf("%s: %s", step[0], call.Output)
				}
			}
			if status := testenv.Git(t, root, "status", "--short"); status != "" {
				t.Errorf("left uncommitted: %s", status)
			}
			if profile == protocol.ProfileObserver {
				return
			}
			const want = ".harness/decisions/D-001-d.md\nb.txt\nc.txt\ndocs/tickets/backlog/T-001-t.md\nsrc/a.txt"
			if got := testenv.Git(t, remote, "ls-tree", "-r", "--name-only", "topic"); got != want {
				t.Errorf("the remote has %q", got)
			}
			wantContent(t, s, "b.txt", "two\n")
		})
	}
}

func TestIsolatedNeverFallsBackToTheHost(t *testing.T) {
	s := openSession(t, testenv.Dir(t), Gates{Profile: protocol.ProfileIsolated, Trust: protocol.TrustContributor})
	t.Setenv("PATH", testenv.Dir(t))
	wantError(t, s, "shell_exec", `{"argv": ["/bin/sh", "-c", ": > ran"]}`, "bubblewrap")
	wantError(t, s, "file_read", `{"path": "ran"}`, "does not exist")
}

func TestAJobIsToldHowItsGatesOpen(t *testing.T) {
	s := openSession(t, testenv.Dir(t), Gates{Profile: protocol.ProfileIsolated, Trust: protocol.TrustContributor, Allowlist: []string{}, Job: true})
	wantError(t, s, "git_push", `{}`, "mars trust set ROLE REPO autonomous")
	wantError(t, s, "grep", `{}`, "manifest.yaml")
}
