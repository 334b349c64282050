package model

import (
	"encoding/json"
	"os"
	"testing"

	"mars/configs"
	"mars/internal/testenv"
)

// TestLive sends a conversation with a finished tool call to the real endpoint in MARS_MODEL_ENDPOINT,
// and then sends its reply back. It checks the exchange, so any model passes, however weak.
func TestLive(t *testing.T) {
	if os.Getenv("MARS_LIVE") == "" {
		t.Skip("`task test:live` runs this against a real model")
	}
	cfg, err := configs.Load(configs.Inputs{Getenv: os.Getenv})
	testenv.Must(t, err)
	settings, err := cfg.ModelFor("")
	testenv.Must(t, err)
	c := New(settings)
	t.Logf("the %s API, with limits of %+v", settings.ChosenAPI(), c.Limits(t.Context()))
	schema := json.RawMessage(`{"type":"object","properties":{"file":{"enum":["a.txt","b.txt"]}},"required":["file"]}`)
	req := Request{
		System: "You read files.", Tools: []ToolDefinition{{"read", "Read a file.", schema}}, MustCall: true, MaxTokens: 256,
		Messages: []Message{
			{Role: User, Text: "Read a.txt."},
			{Role: Assistant, Calls: []Call{{"call12345", "read", `{"file":"a.txt"}`}}},
			{Role: Tool, CallID: "call12345", Text: "one"},
			{Role: Assistant, Text: "It says one."},
			{Role: User, Text: "Read b.txt."},
		},
	}
	for range 2 {
		reply, err := c.Complete(t.Context(), req)
		testenv.Must(t, err)
		t.Logf("%+v", reply)
		if reply.Usage.PromptTokens == 0 || reply.Usage.CompletionTokens == 0 {
			t.Error("no usage was read")
		}
		if reply.Cut || reply.Message.Text == "" && len(reply.Message.Calls) == 0 {
			continue
		}
		req.Messages = append(req.Messages, reply.Message)
		for _, call := range reply.Message.Calls {
			req.Messages = append(req.Messages, Message{Role: Tool, CallID: call.ID, Text: "two"})
		}
		req.Messages = append(req.Messages, Message{Role: User, Text: "Read a.txt."})
	}
}
