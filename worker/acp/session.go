package acp

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"mars/internal/lazy"
	"mars/protocol"
	"mars/worker/agent"
	"mars/worker/model"
)

const (
	protocolVersion = 1
	maxMessageBytes = 64 << 20
	// cancelGrace is how long a cancelled agent has to send its last updates.
	cancelGrace = 3 * time.Second
)

// session is the client's side of one ACP session. It offers the agent no files and no terminal of
// the worker's, so whatever the agent does, it does inside its sandbox.
type session struct {
	conn     *jsonrpc2.Conn
	id       string
	progress *progress
	mayWrite bool
	// calls holds the agent's tool calls. Only the connection's one reading goroutine uses it.
	calls map[string]*toolCall
}

type sessionRef struct {
	SessionID string `json:"sessionId"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type mcpServer struct {
	Name    string     `json:"name"`
	Command string     `json:"command"`
	Args    []string   `json:"args"`
	Env     []struct{} `json:"env"`
}

func openSession(process *process, progress *progress, options Options) (*session, error) {
	s := &session{progress: progress, mayWrite: options.MayWrite, calls: map[string]*toolCall{}}
	s.conn = jsonrpc2.NewConn(context.Background(), newLines(process.stdout, process.stdin),
		jsonrpc2.HandlerWithError(s.handle).SuppressErrClosed(), jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	process.disconnected = s.conn.DisconnectNotify()

	type version struct {
		ProtocolVersion    int      `json:"protocolVersion"`
		ClientCapabilities struct{} `json:"clientCapabilities"`
	}
	var agreed version
	if err := s.call("initialize", version{ProtocolVersion: protocolVersion}, &agreed, 0); err != nil {
		return nil, err
	}
	if agreed.ProtocolVersion != protocolVersion {
		return nil, fmt.Errorf("it speaks version %d of the protocol, and mars speaks %d", agreed.ProtocolVersion, protocolVersion)
	}
	var opened sessionRef
	err := s.call("session/new", struct {
		Cwd        string      `json:"cwd"`
		MCPServers []mcpServer `json:"mcpServers"`
	}{options.Root, []mcpServer{{serverName, options.Mars, process.toolsArgs(), []struct{}{}}}}, &opened, 0)
	s.id = opened.SessionID
	return s, err
}

// call makes a request, and gives it up once the run has been stopped for grace.
func (s *session) call(method string, params, result any, grace time.Duration) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func(id string) {
		select {
		case <-ctx.Done():
		case <-s.progress.stopped:
			time.AfterFunc(grace, cancel)
			_ = s.conn.Notify(ctx, "session/cancel", sessionRef{id}) // the process is ended in any case
		}
	}(s.id)
	// Writing blocks for as long as the agent does not read, whatever becomes of the context.
	var raw json.RawMessage
	answered := make(chan error, 1)
	go func() { answered <- s.conn.Call(ctx, method, params, &raw) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-answered:
		if err == nil {
			err = json.Unmarshal(raw, result)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", method, err)
		}
		return nil
	}
}

// prompt returns the agent's stop reason once it has handed back its turn.
func (s *session) prompt(text string) (string, error) {
	var answer struct {
		StopReason string `json:"stopReason"`
	}
	err := s.call("session/prompt", struct {
		sessionRef
		Prompt []textBlock `json:"prompt"`
	}{sessionRef{s.id}, []textBlock{{"text", text}}}, &answer, cancelGrace)
	return answer.StopReason, err
}

func (s *session) handle(_ context.Context, _ *jsonrpc2.Conn, req *jsonrpc2.Request) (any, error) {
	switch {
	case req.Params == nil:
	case req.Method == "session/update":
		return nil, s.update(*req.Params)
	case req.Method == "session/request_permission":
		return s.permit(*req.Params)
	}
	return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "mars does not offer " + req.Method}
}

// toolCall is one call of the agent's. Each update replaces the fields that it has.
type toolCall struct {
	Title   string `json:"title"`
	Kind    string `json:"kind"`
	Status  string `json:"status"`
	Content []struct {
		Content textBlock `json:"content"`
		Path    string    `json:"path"` // of a diff
		NewText string    `json:"newText"`
	} `json:"content"`
	RawInput  json.RawMessage `json:"rawInput"`
	RawOutput json.RawMessage `json:"rawOutput"`

	started time.Time
}

// track applies an update to the call that it names, and returns the call with its id.
func (s *session) track(update json.RawMessage) (*toolCall, string) {
	var named struct {
		ID string `json:"toolCallId"`
	}
	_ = json.Unmarshal(update, &named) // calls with no id count as one
	if s.calls[named.ID] == nil {
		if len(s.calls) >= maxToolCalls {
			clear(s.calls) // they never ended
		}
		s.calls[named.ID] = &toolCall{started: time.Now()}
	}
	_ = json.Unmarshal(update, s.calls[named.ID]) // a field of another shape is left out of the trace
	return s.calls[named.ID], named.ID
}

func (s *session) update(params json.RawMessage) error {
	var notification struct {
		Update json.RawMessage `json:"update"`
	}
	if err := json.Unmarshal(params, &notification); err != nil {
		return err
	}
	var update struct {
		Kind    string    `json:"sessionUpdate"`
		Content textBlock `json:"content"`
	}
	_ = json.Unmarshal(notification.Update, &update) // a tool call's content has another shape
	switch update.Kind {
	case "agent_message_chunk":
		s.progress.say(update.Content.Text)
	case "tool_call", "tool_call_update":
		if call, id := s.track(notification.Update); call.Status == "completed" || call.Status == "failed" {
			delete(s.calls, id)
			s.ended(call)
		}
	}
	return nil
}

// marsTool matches the titles that agents give to calls of mars's tools, which the tool server records itself.
var marsTool = lazy.Regexp(`^(mcp__|mcp\.|Tool: )?` + serverName + `(__|[/_.])\w+$`)

// toolKinds are the protocol's kinds of tool. They stand in for the names, which it does not carry.
var toolKinds = []string{"read", "edit", "delete", "move", "search", "execute", "think", "fetch"}

func (s *session) ended(call *toolCall) {
	if marsTool().MatchString(call.Title) || call.Title == "" && call.Kind == "" {
		return
	}
	var output []string
	for _, content := range call.Content {
		output = append(output, strings.TrimSpace(content.Content.Text+content.Path+"\n"+content.NewText))
	}
	name := "other"
	if slices.Contains(toolKinds, call.Kind) {
		name = call.Kind
	}
	args, _ := json.Marshal(struct { // parsed from JSON
		Title string          `json:"title"`
		Input json.RawMessage `json:"input,omitempty"`
	}{call.Title, call.RawInput})
	out := agent.Output{Text: cmp.Or(strings.Join(output, "\n"), string(call.RawOutput)), Failed: call.Status == "failed"}
	s.progress.toolEnded(model.Call{Name: name, Arguments: string(args)}, out, time.Since(call.started))
}

type permission struct {
	Outcome struct {
		Outcome  string `json:"outcome"`
		OptionID string `json:"optionId,omitempty"`
	} `json:"outcome"`
}

// permit answers for the person who is not there. A refusal only spares the agent a failed attempt:
// it is the sandbox that keeps an agent which never asks from writing.
func (s *session) permit(params json.RawMessage) (answer permission, err error) {
	var request struct {
		ToolCall json.RawMessage `json:"toolCall"`
		Options  []struct {
			ID   string `json:"optionId"`
			Kind string `json:"kind"`
		} `json:"options"`
	}
	err = json.Unmarshal(params, &request)
	call, _ := s.track(request.ToolCall)
	want := "allow_"
	if !s.mayWrite && slices.Contains([]string{"edit", "delete", "move", "execute"}, call.Kind) && !marsTool().MatchString(call.Title) {
		want = "reject_"
		s.progress.job.Meter.Count(protocol.ToolRefusals)
	}
	answer.Outcome.Outcome = "cancelled"
	for _, option := range request.Options {
		// An answer for always may be written into the repo as a setting, so it is the last resort.
		if option.Kind == want+"once" || option.Kind == want+"always" && answer.Outcome.OptionID == "" {
			answer.Outcome.Outcome, answer.Outcome.OptionID = "selected", option.ID
		}
	}
	return answer, err
}

// lines carries one JSON message a line. It passes over other lines, since some agents log to their output.
type lines struct {
	in  *bufio.Scanner
	out io.WriteCloser
}

func newLines(in io.Reader, out io.WriteCloser) lines {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, maxMessageBytes)
	return lines{scanner, out}
}

func (l lines) WriteObject(message any) error { return json.NewEncoder(l.out).Encode(message) }
func (l lines) Close() error                  { return l.out.Close() }

func (l lines) ReadObject(into any) error {
	for l.in.Scan() {
		if line := l.in.Bytes(); json.Valid(line) && json.Unmarshal(line, into) == nil {
			return nil
		}
	}
	return cmp.Or(l.in.Err(), io.EOF)
}
