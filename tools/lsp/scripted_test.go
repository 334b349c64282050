package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"go.uber.org/goleak"

	"mars/configs"
	"mars/internal/testenv"
)

// The test binary doubles as a scripted language server, and as a client to be killed.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 4 && os.Args[1] == "scripted-server":
		serveScript(os.Args[2], os.Args[3])
	case len(os.Args) == 4 && os.Args[1] == "doomed-client":
		doomedClient(os.Args[2], os.Args[3])
	default:
		goleak.VerifyTestMain(m)
	}
}

// script is a server that knows one use in a.EXT while it is cold, and another in b.EXT once it is warm.
// It talks to its test through files in dir: it appends to "log", and waits for gates to appear.
type script struct {
	mode, dir string
	conn      *jsonrpc2.Conn

	mu       sync.Mutex
	opened   string
	warm     bool
	reloaded bool
}

func serveScript(mode, dir string) {
	s := &script{mode: mode, dir: dir, warm: mode != "late" && mode != "swift"}
	s.log(fmt.Sprint("start ", os.Getpid()))
	switch mode {
	case "untidy":
		dir, _ := os.MkdirTemp("", "untidy")
		s.log("made " + dir)
	case "broken":
		fmt.Fprintln(os.Stderr, "no runtime found")
		os.Exit(3)
	case "stubborn":
		child := exec.Command("sleep", "600")
		child.ExtraFiles = []*os.File{s.witness()}
		_ = child.Start()
	}
	stdio := struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}
	s.mu.Lock()
	s.conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(stdio, jsonrpc2.VSCodeObjectCodec{}), s)
	s.mu.Unlock()
	if <-s.conn.DisconnectNotify(); mode == "stubborn" {
		time.Sleep(10 * time.Minute)
	}
}

// witness opens a pipe whose reader sees its end only when this process and its child are both gone.
func (s *script) witness() *os.File {
	pipe, _ := os.OpenFile(filepath.Join(s.dir, "witness"), os.O_WRONLY, 0)
	keepOpen = pipe
	return pipe
}

var keepOpen *os.File

func (s *script) log(line string) {
	file, _ := os.OpenFile(filepath.Join(s.dir, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	_, _ = file.WriteString(line + "\n")
	_ = file.Close()
}

func (s *script) gate(name string) {
	for {
		if _, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *script) progress(kind string) {
	_ = s.conn.Notify(context.Background(), "$/progress", json.RawMessage(`{"token": 1, "value": {"kind": "`+kind+`", "title": "indexing"}}`))
}

func (s *script) warmUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warm = true
}

func (s *script) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log(request.Method + " " + string(*request.Params))
	reply := func(result string) { _ = conn.Reply(ctx, request.ID, json.RawMessage(result)) }
	switch request.Method {
	case "initialize":
		if s.mode == "slow" {
			s.gate("go")
		}
		reply(`{"capabilities": {}}`)
	case "textDocument/didOpen":
		s.open(*request.Params)
	case "workspace/synchronize":
		go func() { s.gate("go"); s.warmUp(); reply("null") }()
	case "textDocument/references", "textDocument/definition":
		s.answer(reply)
	case "textDocument/diagnostic":
		reply(`{"items": [{"range": {"start": {"line": 0, "character": 0}}, "severity": 1, "message": "No such module"}]}`)
	case "workspace/symbol":
		reply(fmt.Sprintf(`[{"name": "use", "kind": 12, "location": {"uri": %q, "range": {}}}]`, s.opened))
	default:
		if !request.Notif {
			reply("null")
		}
	}
}

func (s *script) open(params []byte) {
	var p documentParams
	_ = json.Unmarshal(params, &p)
	if s.opened != "" {
		return
	}
	if s.opened = p.TextDocument.URI; s.mode == "late" {
		s.progress("begin")
		go func() { s.gate("go"); s.warmUp(); s.progress("end") }()
	}
}

func (s *script) answer(reply func(string)) {
	warm := s.warm
	switch {
	case s.mode == "crash" || s.mode == "crash-once" && os.Mkdir(filepath.Join(s.dir, "crashed"), 0o700) == nil:
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(4)
	case s.mode == "reload" && !s.reloaded, s.mode == "restless":
		s.reloaded, warm = true, false
		s.progress("begin")
		s.progress("end")
	}
	uses := []location{{URI: s.opened}}
	if warm {
		uses = append(uses, location{URI: strings.Replace(s.opened, "/a.", "/b.", 1)})
	}
	data, _ := json.Marshal(uses)
	reply(string(data))
}

// stage is a pool whose servers for .toy and .swift files follow a script.
type stage struct {
	*Pool
	t   *testing.T
	dir string
}

func scriptedOptions(root, dir, mode string) Options {
	self, _ := os.Executable()
	command := []string{self, "scripted-server", mode, dir}
	settings := configs.Default().LSP
	settings.ReadyTimeout = testenv.Patience
	settings.Servers = []configs.LSPServer{
		{Name: "toy", Command: command, Language: "toy", Extensions: []string{"toy"}, RootMarkers: []string{"toy.mod"}},
		{Name: "sourcekit-lsp", Command: command},
	}
	return Options{Root: root, Settings: settings, StateDir: filepath.Join(dir, "state"), Trusted: true}
}

// newStage makes a repo of files that each hold one word.
func newStage(t *testing.T, mode string, files ...string) *stage {
	t.Helper()
	root, dir := testenv.Dir(t), testenv.Dir(t)
	for _, name := range files {
		testenv.Write(t, root, map[string]string{name: "use\n"})
	}
	s := &stage{NewPool(scriptedOptions(root, dir, mode)), t, dir}
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	return s
}

// toyProject is the files of one project in dir.
func toyProject(dir string) []string {
	return []string{dir + "/toy.mod", dir + "/a.toy", dir + "/b.toy"}
}

// eager spares a test the quiet period.
func (s *stage) eager() *stage {
	s.servers[0].ready = drained
	return s
}

func (s *stage) openGate() { testenv.Write(s.t, s.dir, map[string]string{"go": ""}) }

func (s *stage) references(file string) Answer[Location] {
	s.t.Helper()
	answer, err := s.References(s.t.Context(), Target{Path: file, Line: 1, Column: 1}, false)
	testenv.Must(s.t, err)
	return answer
}

// logged lists what the servers have been sent, of one kind.
func (s *stage) logged(prefix string) []string {
	data, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func (s *stage) roots() (roots []string) {
	for _, instance := range s.Status(s.t.Context()).Running {
		roots = append(roots, instance.Root)
	}
	return roots
}

// until polls for what another process does.
func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
