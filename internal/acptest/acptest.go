// Package acptest is a small agent program for tests. The binary never imports it.
//
// It works as the real ones do: it speaks the Agent Client Protocol on its standard input and output,
// calls Anthropic's Messages API at ANTHROPIC_BASE_URL, and starts the MCP server that it is given. So
// a modeltest script decides what it does. Its one tool of its own, Bash, never asks for permission.
package acptest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/sourcegraph/jsonrpc2"
)

// ToolPrefix goes before the name of one of mars's tools, as it does for Claude Code.
const ToolPrefix = "mcp__mars__"

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
}

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

type tool struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"input_schema"`
}

type agent struct {
	mars     *sdk.ClientSession
	tools    []tool
	messages []message
	// prompting ends at session/cancel.
	prompting context.Context
	cancel    context.CancelFunc
}

type stdio struct {
	io.Reader
	io.WriteCloser
}

// Main serves one client until its input ends.
func Main() {
	a := &agent{}
	a.prompting, a.cancel = context.WithCancel(context.Background())
	fmt.Println("a line that is no message, as some agents print")
	stream := jsonrpc2.NewPlainObjectStream(stdio{os.Stdin, os.Stdout})
	<-jsonrpc2.NewConn(context.Background(), stream, jsonrpc2.AsyncHandler(jsonrpc2.HandlerWithError(a.handle))).DisconnectNotify()
}

func (a *agent) handle(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) (any, error) {
	var params struct {
		Prompt     []block `json:"prompt"`
		MCPServers []struct {
			Command string   `json:"command"`
			Args    []string `json:"args"`
		} `json:"mcpServers"`
	}
	if err := json.Unmarshal(*req.Params, &params); err != nil {
		return nil, err
	}
	switch req.Method {
	case "initialize":
		return json.RawMessage(`{"protocolVersion":1}`), nil
	case "session/new":
		server := params.MCPServers[0]
		return json.RawMessage(`{"sessionId":"s"}`), a.connect(ctx, exec.CommandContext(ctx, server.Command, server.Args...))
	case "session/prompt":
		err := a.work(conn, params.Prompt)
		if a.prompting.Err() != nil {
			return json.RawMessage(`{"stopReason":"cancelled"}`), nil
		}
		return json.RawMessage(`{"stopReason":"end_turn"}`), err
	default:
		a.cancel()
		return nil, nil
	}
}

func (a *agent) connect(ctx context.Context, server *exec.Cmd) (err error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "acptest", Version: "1"}, nil)
	if a.mars, err = client.Connect(ctx, &sdk.CommandTransport{Command: server}, nil); err != nil {
		return err
	}
	anyObject := json.RawMessage(`{"type":"object"}`)
	a.tools = []tool{{"Bash", anyObject}}
	for offered, err := range a.mars.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		a.tools = append(a.tools, tool{ToolPrefix + offered.Name, anyObject})
	}
	return nil
}

func (a *agent) work(conn *jsonrpc2.Conn, content []block) error {
	update := func(format string, args ...any) {
		params := json.RawMessage(`{"sessionId":"s","update":{` + fmt.Sprintf(format, args...) + `}}`)
		_ = conn.Notify(a.prompting, "session/update", params) // a test misses the update
	}
	for len(content) > 0 {
		a.messages = append(a.messages, message{"user", content})
		reply, err := a.ask()
		if err != nil {
			return err
		}
		a.messages, content = append(a.messages, reply), nil
		for _, b := range reply.Content {
			if b.Type == "text" {
				update(`"sessionUpdate":"agent_message_chunk","content":%s`, encode(b))
				continue
			}
			update(`"sessionUpdate":"tool_call","toolCallId":%q,"title":%q,"kind":"execute","rawInput":%s`, b.ID, b.Name, b.Input)
			output := a.call(b)
			update(`"sessionUpdate":"tool_call_update","toolCallId":%q,"status":"completed","content":[{"type":"content","content":%s}]`,
				b.ID, encode(block{Type: "text", Text: output}))
			content = append(content, block{Type: "tool_result", ToolUseID: b.ID, Content: output})
		}
	}
	return nil
}

func (a *agent) ask() (reply message, err error) {
	body := fmt.Sprintf(`{"model":"its-own-choice","max_tokens":1000,"system":"acptest","tools":%s,"messages":%s}`,
		encode(a.tools), encode(a.messages))
	req, err := http.NewRequestWithContext(a.prompting, http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages",
		strings.NewReader(body))
	if err != nil {
		return reply, err
	}
	req.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	return reply, json.NewDecoder(resp.Body).Decode(&reply)
}

func (a *agent) call(use block) string {
	if name, ok := strings.CutPrefix(use.Name, ToolPrefix); ok {
		result, err := a.mars.CallTool(a.prompting, &sdk.CallToolParams{Name: name, Arguments: use.Input})
		if err != nil {
			return err.Error()
		}
		return result.Content[0].(*sdk.TextContent).Text
	}
	var input struct {
		Command string `json:"command"`
	}
	_ = json.Unmarshal(use.Input, &input) // an empty command does nothing
	output, err := exec.CommandContext(a.prompting, "sh", "-c", input.Command).CombinedOutput()
	return fmt.Sprintf("%s\n(%v)", bytes.ToValidUTF8(output, nil), err)
}

func encode[T any](value T) string {
	data, _ := json.Marshal(value) // plain data, or JSON that was parsed
	return string(data)
}
