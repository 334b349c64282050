package tools

import (
	"os"
	"strings"
	"testing"

	"mars/internal/testenv"
	"mars/protocol"
	"mars/tools/sandbox"
)

func isolatedSession(t *testing.T) *Session {
	if err := sandbox.Available(); err != nil {
		testenv.Unavailable(t, err.Error())
	}
	return openSession(t, testenv.Repo(t, nil), Gates{Profile: protocol.ProfileIsolated, Trust: protocol.TrustContributor})
}

func TestAServerLastsUntilItIsStopped(t *testing.T) {
	s := isolatedSession(t)
	wantOutput(t, s, "shell_exec", `{"shell_command": "mkfifo /tmp/in /tmp/out"}`, "[exit code 0, no output]")
	const serve = `{"server": "echo", "shell_command": "while read word < /tmp/in; do echo heard $word; echo $word > /tmp/out; done"}`
	wantOutput(t, s, "shell_exec", serve, "[the server echo is running]")
	wantOutput(t, s, "shell_exec", `{"shell_command": "echo ping > /tmp/in; cat /tmp/out"}`, "ping\n")
	wantOutput(t, s, "shell_exec", `{"server": "echo", "stop": true}`, "heard ping\n[the server echo was stopped]")
	wantError(t, s, "shell_exec", `{"server": "echo"}`, "none of the running servers")
	wantError(t, s, "shell_exec", `{"stop": true}`, "server")
	wantOutput(t, s, "shell_exec", serve, "[the server echo is running]") // closing the session must end this one
}

func TestTheModelIsToldWhichLimitItHit(t *testing.T) {
	s := isolatedSession(t)
	s.Sandbox.Limits.DiskMB = 1
	got := mustCall(t, s, "shell_exec", `{"shell_command": "head -c 3M /dev/zero > /tmp/large"}`).Output
	if !strings.Contains(got, "[ended, because it wrote 1 MB or more to disk (the limit is sandbox.disk_mb)]") {
		t.Errorf("got %q", got)
	}
}

func TestGitCommitTakesALargeNewFileOnlyByName(t *testing.T) {
	s := hostSession(t, nil)
	testenv.Write(t, s.Root, map[string]string{"small": "", "product": ""})
	testenv.Must(t, os.Truncate(s.Root+"/product", 11<<20))
	if got := mustCall(t, s, "git_commit", `{"message": "All"}`).Output; !strings.Contains(got, "left out product") {
		t.Errorf("got %q", got)
	}
	if got := testenv.Git(t, s.Root, "ls-files"); got != "small" {
		t.Errorf("committed %q", got)
	}
	mustCall(t, s, "git_commit", `{"message": "Named", "paths": ["product"]}`)
	testenv.Git(t, s.Root, "cat-file", "-e", "HEAD:product")
}
