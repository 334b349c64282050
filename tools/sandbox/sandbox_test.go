package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"mars/internal/failure"
	"mars/internal/testenv"
)

func boxed(t *testing.T, root string) Sandbox {
	t.Helper()
	if err := Available(); err != nil {
		testenv.Unavailable(t, err.Error())
	}
	identity := []string{"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com"}
	return Sandbox{Root: root, Env: identity}
}

type ran struct {
	Outcome
	output string
	err    error
}

func try(t *testing.T, r Runner, script string) ran {
	t.Helper()
	var out strings.Builder
	outcome, err := r.Run(t.Context(), Command{Argv: []string{"sh", "-ec", script}, Output: &out})
	return ran{outcome, out.String(), err}
}

func succeeds(t *testing.T, r Runner, script string) ran {
	t.Helper()
	got := try(t, r, script)
	if got.err != nil || got.ExitCode != 0 {
		t.Fatalf("%s\ngave %+v", script, got)
	}
	return got
}

func fails(t *testing.T, r Runner, script string) {
	t.Helper()
	if got := try(t, r, "echo started; "+script); got.err != nil || got.ExitCode == 0 || !strings.HasPrefix(got.output, "started") {
		t.Errorf("%s\nshould start and fail, and gave %+v", script, got)
	}
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func wantMissing(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Lstat(path); err == nil {
		t.Errorf("%s exists", path)
	}
}

func TestWritesReachOnlyTheWorkspaceAndTheCache(t *testing.T) {
	outside, mounted := testenv.Dir(t), testenv.Dir(t)
	testenv.Write(t, mounted, map[string]string{"dep": "dep"})
	box := boxed(t, testenv.Dir(t))
	box.Cache, box.FillsCache, box.ReadOnly = filepath.Join(testenv.Dir(t), "cache"), true, []string{mounted}

	succeeds(t, box, "printf a > file; printf b > "+CacheDir+"/kept; echo c > /tmp/private; cat "+mounted+"/dep")
	wantFile(t, filepath.Join(box.Root, "file"), "a")
	wantFile(t, filepath.Join(box.Cache, "kept"), "b")
	fails(t, box, "cat /tmp/private")
	fails(t, box, "echo x > "+mounted+"/dep")
	fails(t, box, "echo x > "+outside+"/file")
	fails(t, box, "ln -s "+outside+" link; echo x > link/file")
	wantMissing(t, filepath.Join(outside, "file"))
	succeeds(t, box, `for path in / /usr /etc/passwd /proc/sys/kernel/core_pattern; do test ! -w $path; done
		grep -Eq 'CapEff:\s+0+$' /proc/self/status`)
}

func TestHomesAreHiddenButForToolchains(t *testing.T) {
	home, shared := testenv.Dir(t), testenv.Dir(t)
	testenv.Write(t, home, map[string]string{
		"notes": "secret", ".local/share/data": "secret", ".cargo/credentials.toml": "secret", ".cargo/bin/cargo": "",
		".local/bin/hello": "#!/bin/sh\ncat ~/.local/lib/greeting", ".local/lib/greeting": "hello", "project/file": "",
		"project/state/mars/token": "secret",
	})
	testenv.Write(t, shared, map[string]string{"mars/token": "secret", "public": ""})
	testenv.Must(t, os.Chmod(home+"/.local/bin/hello", 0o755))
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+":"+home+"/.local/bin:"+home+"/.cargo/bin:"+os.Getenv("PATH"))
	box := boxed(t, home+"/project")
	box.ReadOnly, box.Hidden = []string{shared}, []string{shared + "/mars", box.Root + "/state/mars"}

	if got := succeeds(t, box, "cat ~/.cargo/bin/cargo "+shared+"/public; hello; echo x > ~/new"); got.output != "hello" {
		t.Errorf("the toolchain printed %q", got.output)
	}
	wantMissing(t, home+"/new")
	for _, path := range []string{"~/notes", "~/.local/share/data", "~/.cargo/credentials.toml", shared + "/mars/token", "state/mars/token"} {
		fails(t, box, "cat "+path)
	}
	fails(t, box, "mv state elsewhere")
	if got := try(t, boxed(t, home), "true"); got.err == nil {
		t.Error("the home folder was accepted as a workspace")
	}
}

func TestEnvironmentHoldsNoCredentials(t *testing.T) {
	t.Setenv("MARS_MODEL_API_KEY", "secret-one")
	t.Setenv("SOME_TOKEN", "secret-two")
	t.Setenv("CHOSEN", "by-the-operator")
	box := boxed(t, testenv.Dir(t))
	box.Env = []string{"CHOSEN", "MARS_MODEL_API_KEY"}
	got := succeeds(t, box, "env; cat /proc/[0-9]*/environ 2>/dev/null || true").output
	if strings.Contains(got, "secret-") || !strings.Contains(got, "CHOSEN=by-the-operator") {
		t.Error("the sandbox's environment has a credential, or lacks what the operator chose")
	}
	if got := succeeds(t, Host{box.Root}, `echo "$MARS_MODEL_API_KEY/$SOME_TOKEN"`).output; got != "/secret-two\n" {
		t.Errorf("on the host: %q", got)
	}
}

func TestNetworkNeedsTheOperator(t *testing.T) {
	var reached atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer server.Close()
	box := boxed(t, testenv.Dir(t))
	connect := "git -c http.proxy= ls-remote " + server.URL + " || true"
	succeeds(t, box, connect)
	if reached.Load() != 0 {
		t.Fatal("the listener was reached with no network")
	}
	box.Network = true
	if got := succeeds(t, box, connect); reached.Load() == 0 {
		t.Fatalf("the listener was not reached with the network: %s", got.output)
	}

	socket := filepath.Join(testenv.Dir(t), "s")
	listener, err := net.Listen("unix", socket)
	testenv.Must(t, err)
	defer listener.Close()
	fails(t, box, "test -e "+socket)
}

func TestWithoutBubblewrapNothingRuns(t *testing.T) {
	root := testenv.Dir(t)
	t.Setenv("PATH", testenv.Dir(t))
	_, err := Sandbox{Root: root}.Run(t.Context(), Command{Argv: []string{"/bin/sh", "-c", ": > ran"}})
	if err == nil || !strings.Contains(failure.Line(err), "bubblewrap") {
		t.Errorf("got %v", err)
	}
	wantMissing(t, filepath.Join(root, "ran"))
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func eachRunner(t *testing.T, test func(t *testing.T, r Runner, root string)) {
	t.Run("host", func(t *testing.T) { root := testenv.Dir(t); test(t, Host{root}, root) })
	t.Run("sandbox", func(t *testing.T) { root := testenv.Dir(t); test(t, boxed(t, root), root) })
}

// heldOpen makes a named pipe, and a function that returns once no process has it open for writing.
func heldOpen(t *testing.T, path string) (await func()) {
	testenv.Must(t, syscall.Mkfifo(path, 0o600))
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	testenv.Must(t, err)
	return func() {
		defer syscall.Close(fd)
		testenv.Must(t, syscall.SetNonblock(fd, false))
		_, _ = syscall.Read(fd, make([]byte, 1))
	}
}

func TestChildrenEndWithTheCommand(t *testing.T) {
	eachRunner(t, func(t *testing.T, r Runner, root string) {
		await := heldOpen(t, root+"/alive")
		if got := succeeds(t, r, "exec 5> alive; sleep 3600 & seq 50000"); !strings.HasSuffix(got.output, "\n50000\n") {
			t.Errorf("the output lost its end: %d bytes", len(got.output))
		}
		await()
	})
}

func TestCancellingEndsEverything(t *testing.T) {
	eachRunner(t, func(t *testing.T, r Runner, root string) {
		await := heldOpen(t, root+"/alive")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		script := "exec 5> alive; trap '' TERM; sleep 3600 & echo ready; wait"
		outcome, err := r.Run(ctx, Command{Argv: []string{"sh", "-c", script}, Output: writerFunc(func([]byte) { cancel() })})
		if err != nil || !outcome.Stopped {
			t.Errorf("got %+v, %v", outcome, err)
		}
		await()
	})
}

func TestExitCodes(t *testing.T) {
	eachRunner(t, func(t *testing.T, r Runner, _ string) {
		for want, argv := range map[int][]string{3: {"sh", "-c", "exit 3"}, 143: {"sh", "-c", "kill $$"}, 127: {"no-such-program"}} {
			outcome, err := r.Run(t.Context(), Command{Argv: argv, Output: &strings.Builder{}})
			if err != nil || outcome.ExitCode != want || outcome.Stopped {
				t.Errorf("%v gave %+v, %v", argv, outcome, err)
			}
		}
	})
}

func TestReaderTalksOverPipesAndCannotWrite(t *testing.T) {
	box := boxed(t, testenv.Repo(t, map[string]string{"sub/file": "text"}))
	cmd, err := box.Reader(t.Context(), box.Root+"/sub", "sh", "-c", `read word; touch new 2>/dev/null; echo "$word $? $(cat file)"`)
	testenv.Must(t, err)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	testenv.Must(t, cmd.Start())
	fmt.Fprintln(in, "ping")
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "ping 1 text\n" {
		t.Errorf("got %q", line)
	}
	testenv.Must(t, cmd.Wait())
	wantMissing(t, box.Root+"/.harness")
}

func TestTestRunnersWork(t *testing.T) {
	for program, c := range map[string]struct {
		script, want string
		files        map[string]string
	}{
		"go": {"go test -vet=off ./...", "ok", map[string]string{
			"go.mod": "module m\n", "m_test.go": "package m\nimport \"testing\"\nfunc TestM(t *testing.T) { t.TempDir() }\n",
		}},
		"pytest": {"pytest -q", "1 passed", map[string]string{"test_m.py": "def test_m(tmp_path):\n    assert tmp_path.exists()\n"}},
		"node":   {"node --test", "pass 1", map[string]string{"m.test.js": "require('node:test')('m', () => {})\n"}},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, program)
			box := boxed(t, testenv.Repo(t, c.files))
			if program == "go" { // the host's build cache spares compiling the standard library
				cache := strings.TrimSpace(succeeds(t, Host{box.Root}, "go env GOCACHE").output)
				box.Writable, box.Env = []string{cache}, []string{"GOCACHE=" + cache}
			}
			if got := succeeds(t, box, c.script); !strings.Contains(got.output, c.want) {
				t.Errorf("got %s", got.output)
			}
		})
	}
}
