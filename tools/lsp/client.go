package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"
)

// errExited means that the server is gone, whether it died or was stopped.
var errExited = errors.New("the language server exited")

// client is the connection to one server. Whoever holds its slot in the pool may use it;
// anyone may read its signals or stop it.
type client struct {
	*launch
	process *process
	conn    *jsonrpc2.Conn

	greeted      chan struct{} // closed when initialize has been answered
	greetErr     error
	capabilities struct {
		Diagnostics capability `json:"diagnosticProvider"`
	}

	disk      snapshot
	documents map[string]*document
	lastSent  *document
	// settingsFaults remembers what is wrong with each settings file, or "". A change to one replaces the server.
	settingsFaults map[string]string
	// indexed says whether the requests that are part of readiness were answered, the last time they were made.
	indexed atomic.Bool

	mu      sync.Mutex
	signals signals
	changed chan struct{}
}

// connect starts a server and greets it in the background, as that alone can take minutes.
func connect(l *launch, disk snapshot) (*client, error) {
	cmd, err := l.command()
	if err != nil {
		return nil, err
	}
	c := &client{
		launch: l, disk: disk, documents: map[string]*document{}, settingsFaults: map[string]string{},
		greeted: make(chan struct{}), changed: make(chan struct{}),
		signals: signals{working: map[string]task{}, finished: map[string]int{}, published: map[string]publication{}},
	}
	if c.process, err = startProcess(cmd); err != nil {
		l.removeScratch()
		return nil, fmt.Errorf("start %s: %w", l.server.name, err)
	}
	stream := jsonrpc2.NewBufferedStream(c.process, jsonrpc2.VSCodeObjectCodec{})
	c.conn = jsonrpc2.NewConn(context.Background(), stream, c, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	go func() {
		defer close(c.greeted)
		c.greetErr = c.greet()
	}()
	return c, nil
}

// clientCapabilities leaves out workspace edits, so no server can ask for one. Positions
// are in UTF-16, the one encoding that every server has.
const clientCapabilities = `{
	"window": {"workDoneProgress": true},
	"experimental": {"serverStatusNotification": true},
	"workspace": {
		"configuration": true,
		"workspaceFolders": true,
		"didChangeWatchedFiles": {"dynamicRegistration": true}
	},
	"textDocument": {
		"hover": {"contentFormat": ["markdown", "plaintext"]},
		"documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
		"diagnostic": {"dynamicRegistration": true},
		"publishDiagnostics": {"versionSupport": true}
	}
}`

func (c *client) folders() []workspaceFolder {
	return []workspaceFolder{{fileURI(c.folder()), filepath.Base(c.folder())}}
}

func (c *client) greet() error {
	params := struct {
		// ProcessID stays null: in a sandbox a server would not find it, and exit.
		ProcessID    *int              `json:"processId"`
		RootURI      string            `json:"rootUri"`
		Folders      []workspaceFolder `json:"workspaceFolders"`
		Capabilities json.RawMessage   `json:"capabilities"`
		Options      json.RawMessage   `json:"initializationOptions"`
	}{nil, fileURI(c.folder()), c.folders(), json.RawMessage(clientCapabilities), json.RawMessage(c.initial)}
	var result struct {
		Capabilities any `json:"capabilities"`
	}
	result.Capabilities = &c.capabilities
	if err := c.call(context.Background(), "initialize", params, &result); err != nil {
		return err
	}
	c.stir()
	if err := c.notify("initialized", struct{}{}); err != nil || c.sections == "{}" {
		return err
	}
	return c.notify("workspace/didChangeConfiguration", json.RawMessage(`{"settings":`+c.sections+`}`))
}

// stir notes that the server was given a reason to start work.
func (c *client) stir() { c.update(func(s *signals) { s.lastStir = time.Now() }) }

func (c *client) call(ctx context.Context, method string, params, result any) error {
	waiter, err := c.conn.DispatchCall(ctx, method, params)
	if err != nil {
		return errExited
	}
	err = waiter.Wait(ctx, result)
	if answer, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return &refusal{c.server.name, answer.Message, answer.Code}
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jsonrpc2.ErrClosed):
		return errExited
	}
	return fmt.Errorf("%s: %s: %w", c.server.name, method, err)
}

func (c *client) notify(method string, params any) error {
	if c.conn.Notify(context.Background(), method, params) != nil {
		return errExited
	}
	return nil
}

// Handle takes in what the server sends unasked. It runs in the connection's reader,
// so a signal is recorded before any answer that follows it is seen.
func (c *client) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	var params json.RawMessage
	if request.Params != nil {
		params = *request.Params
	}
	var n notice
	if json.Unmarshal(params, &n) == nil {
		c.update(func(s *signals) { s.record(c.server, request.Method, n) })
	}
	if !request.Notif {
		// The reader must not wait on a write: the server may be waiting on one too.
		go func() { _ = conn.Reply(ctx, request.ID, c.reply(request.Method, params)) }()
	}
}

func (c *client) reply(method string, params json.RawMessage) any {
	switch method {
	case "workspace/workspaceFolders":
		return c.folders()
	case "workspace/configuration":
		var asked struct{ Items []struct{ Section string } }
		var sections map[string]json.RawMessage
		_, _ = json.Unmarshal(params, &asked), json.Unmarshal([]byte(c.sections), &sections) // what is unreadable gets null
		values := make([]json.RawMessage, len(asked.Items))
		for i, item := range asked.Items {
			values[i] = sections[item.Section]
		}
		return values
	}
	return nil
}

// started reports whether the server got as far as answering initialize.
func (c *client) started() bool { return closed(c.greeted) && c.greetErr == nil }

func (c *client) alive() bool { return !closed(c.conn.DisconnectNotify()) }

func (c *client) stop() {
	_ = c.process.Close()
	_ = c.conn.Close() // it may have closed itself
	<-c.greeted
	c.removeScratch()
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
