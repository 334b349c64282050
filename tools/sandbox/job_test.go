package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"mars/internal/testenv"
)

func inJob(t *testing.T, box Sandbox) Sandbox {
	box.Job = NewJob()
	t.Cleanup(func() { testenv.Must(t, box.Job.Close()) })
	return box
}

// withAndWithoutOverlays runs a test as on a host that can make overlays, and as on one that cannot.
func withAndWithoutOverlays(t *testing.T, test func(t *testing.T, box Sandbox, overlaid bool)) {
	for _, overlaid := range []bool{true, false} {
		t.Run(fmt.Sprint("overlays ", overlaid), func(t *testing.T) {
			box := boxed(t, testenv.Repo(t, map[string]string{"page": "served"}))
			box.Scratch, box.Cache = testenv.Dir(t), filepath.Join(testenv.Dir(t), "cache")
			bwrap, _ := findBubblewrap()
			if !overlaid {
				overlays.Store([2]string{bwrap, box.Scratch}, false)
			} else if !canOverlay(bwrap, testenv.Dir(t)) {
				t.Skip("this host cannot make overlays")
			}
			test(t, box, overlaid)
		})
	}
}

func TestWhatAJobWritesLastsForItAndReachesNoOther(t *testing.T) {
	withAndWithoutOverlays(t, func(t *testing.T, box Sandbox, _ bool) {
		setUp := box
		setUp.FillsCache = true
		succeeds(t, setUp, "cd "+CacheDir+"; mkdir deps; echo good > deps/a; echo good > deps/b; ln -s deps/a link")
		first, second := inJob(t, box), inJob(t, box)
		succeeds(t, first, "echo mine > /tmp/note; cd "+CacheDir+"; echo spoilt > deps/a; rm deps/b; echo mine > new")
		if got := succeeds(t, first, "cat /tmp/note; cd "+CacheDir+"; cat link new; ls deps").output; got != "mine\nspoilt\nmine\na\n" {
			t.Errorf("the job's next command sees %q", got)
		}
		if got := succeeds(t, second, "test ! -e /tmp/note; cd "+CacheDir+"; cat deps/*; ls").output; got != "good\ngood\ndeps\nlink\n" {
			t.Errorf("another job sees %q", got)
		}
		reader, err := first.Reader(t.Context(), box.Root, "sh", "-c", "echo spoilt > "+CacheDir+"/deps/b")
		testenv.Must(t, err)
		testenv.Must(t, reader.Run())
		wantFile(t, box.Cache+"/deps/b", "good\n")
		testenv.Must(t, first.Job.Close())
		testenv.Must(t, second.Job.Close())
		if left, _ := os.ReadDir(box.Scratch); len(left) > 0 {
			t.Errorf("the jobs left %v", left)
		}
	})
}

func TestAServerRunsBetweenCommandsAndEndsWithItsJob(t *testing.T) {
	testenv.Need(t, "python3")
	const fetch = `python3 -c 'import socket; s = socket.create_connection(("127.0.0.1", 8123)); print(s.recv(99).decode())'`
	const serve = `touch scribble; python3 -c '
import socket
s = socket.create_server(("127.0.0.1", 8123)); print("listening", flush=True)
while True: s.accept()[0].send(open("page", "rb").read())'`
	withAndWithoutOverlays(t, func(t *testing.T, box Sandbox, overlaid bool) {
		job, listening := inJob(t, box), make(chan struct{})
		var complaints strings.Builder
		heard := sync.OnceFunc(func() { close(listening) })
		server, err := job.Serve(t.Context(), Command{
			Argv: []string{"sh", "-c", serve}, Output: writerFunc(func([]byte) { heard() }), Errors: &complaints,
		})
		testenv.Must(t, err)
		testenv.Receive(t, listening, "the server to listen")
		if got := succeeds(t, job, "touch written; "+fetch+"; grep -c : /proc/net/dev").output; !strings.HasPrefix(got, "served\n") {
			t.Errorf("the job's command got %q", got)
		}
		succeeds(t, job, `test "$(readlink /proc/self/ns/net)" != "`+hostNetwork(t)+`"; grep -Eq 'CapEff:\s+0+$' /proc/self/status`)
		fails(t, inJob(t, box), fetch)
		testenv.Must(t, job.Job.Close())
		if outcome, err := server.Wait(); err != nil || !outcome.Stopped {
			t.Errorf("the server ended with %+v, %v", outcome, err)
		}
		if refused := strings.Contains(complaints.String(), "Read-only"); refused == overlaid {
			t.Errorf("the server complained %q", complaints.String())
		}
		wantMissing(t, box.Root+"/scribble")
	})
}

func hostNetwork(t *testing.T) string {
	name, err := os.Readlink("/proc/self/ns/net")
	testenv.Must(t, err)
	return name
}

func TestAStartedProcessTalksOverPipesAndASocket(t *testing.T) {
	testenv.Need(t, "python3")
	for _, readOnlyRoot := range []bool{false, true} {
		box, sockets := boxed(t, testenv.Repo(t, nil)), testenv.Dir(t)
		listener, err := net.Listen("unix", sockets+"/s")
		testenv.Must(t, err)
		defer listener.Close()
		box.Writable, box.ReadOnlyRoot = []string{sockets}, readOnlyRoot
		input, toProcess := io.Pipe()
		fromProcess, output := io.Pipe()
		script := `read word; echo aside >&2; touch file; git add file && git commit -qm Agent; echo "$word"
			python3 -c 'import socket; s = socket.socket(socket.AF_UNIX); s.connect("` + sockets + `/s"); s.send(b"hello")'; read end`
		process := box.Start(t.Context(), Command{Argv: []string{"sh", "-c", script}, Input: input, Output: output, Errors: io.Discard})
		fmt.Fprintln(toProcess, "ping")
		if line, _ := bufio.NewReader(fromProcess).ReadString('\n'); line != "ping\n" {
			t.Errorf("got %q", line)
		}
		conn, err := listener.Accept()
		testenv.Must(t, err)
		if got, _ := io.ReadAll(conn); string(got) != "hello" {
			t.Errorf("the socket got %q", got)
		}
		process.Stop()
		wantGit(t, box.Root, map[bool]string{false: "Agent", true: "First"}[readOnlyRoot], "log", "-1", "--format=%s")
		if exists(box.Root+"/file") == readOnlyRoot {
			t.Errorf("read-only: %v, but the file was written: %v", readOnlyRoot, readOnlyRoot)
		}
	}
}

func TestGosDependenciesAreCompiledOnceAndTheJobsCodeStaysItsOwn(t *testing.T) {
	testenv.Need(t, "go")
	box := boxed(t, testenv.Repo(t, map[string]string{
		"go.mod": "module m\n", "m.go": "package m\nimport \"container/list\"\nvar WrittenByTheAgent list.List\n",
	}))
	box.Cache = filepath.Join(testenv.Dir(t), "cache")
	succeeds(t, box, "go build ./...")
	if got := succeeds(t, box, "go build -v ./...").output; got != "m\n" {
		t.Errorf("a later job compiled %q", got)
	}
	if found, _ := exec.Command("grep", "-rl", "WrittenByTheAgent", box.Cache).Output(); len(found) > 0 {
		t.Errorf("the shared cache holds the job's code: %s", found)
	}
}

func TestLFSWorksOnTheRepositorysObjects(t *testing.T) {
	testenv.Need(t, "git-lfs")
	root := testenv.Repo(t, nil)
	testenv.Git(t, root, "lfs", "install", "--local", "--skip-repo")
	testenv.Commit(t, root, "LFS", map[string]string{".gitattributes": "*.bin filter=lfs\n", "a.bin": "content"})
	succeeds(t, boxed(t, root), "rm a.bin; git checkout a.bin; echo new > b.bin; git add b.bin; git commit -qm New")
	wantFile(t, root+"/a.bin", "content")
	testenv.Git(t, root, "lfs", "fsck")
}
