package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

func readChat(req *Request) error {
	var body struct {
		Model    string    `json:"model"`
		Stream   bool      `json:"stream"`
		Messages []Message `json:"messages"`
		Tools    []struct {
			Function function `json:"function"`
		} `json:"tools"`
		ToolChoice          json.RawMessage `json:"tool_choice"`
		StreamOptions       json.RawMessage `json:"stream_options"`
		MaxTokens           int             `json:"max_tokens"`
		MaxCompletionTokens int             `json:"max_completion_tokens"`
	}
	err := json.Unmarshal([]byte(req.Body), &body)
	req.Model, req.Stream, req.Messages = body.Model, body.Stream, body.Messages
	req.MaxTokens = cmp.Or(body.MaxTokens, body.MaxCompletionTokens)
	for _, tool := range body.Tools {
		req.tools = append(req.tools, tool.Function.Name)
	}
	switch {
	case body.ToolChoice != nil && len(body.Tools) == 0:
		return errors.New("'tool_choice' is only allowed when 'tools' are specified")
	case body.StreamOptions != nil && !body.Stream:
		return errors.New("the 'stream_options' parameter is only allowed when 'stream' is enabled")
	}
	return err
}

func writeChat(w http.ResponseWriter, req Request, r reply) {
	type delta struct {
		Message
		Refusal   string `json:"refusal,omitempty"`
		Reasoning string `json:"reasoning_content,omitempty"`
	}
	u, finish := req.used(), "stop"
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		u.prompt, u.completion, u.prompt+u.completion, u.cached)
	if req.cut {
		finish = "length"
	}
	first := delta{Message: Message{Role: "assistant", Content: r.text}, Refusal: r.refusal}
	if req.thinks {
		first.Reasoning = thought
	}
	if !req.Stream {
		first.ToolCalls = r.calls
		fmt.Fprintf(w, `{"model":%q,"choices":[{"message":%s,"finish_reason":%q}],"usage":%s}`, Name, encode(first), finish, usage)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	deltas := []delta{first}
	for _, call := range r.calls {
		rest := toolCall{Index: call.Index, Function: function{Arguments: call.Function.Arguments}}
		call.Function.Arguments = ""
		deltas = append(deltas, delta{Message: Message{ToolCalls: []toolCall{call}}}, delta{Message: Message{ToolCalls: []toolCall{rest}}})
	}
	for _, d := range deltas {
		fmt.Fprintf(w, "data: {\"model\":%q,\"choices\":[{\"delta\":%s}]}\n\n", Name, encode(d))
	}
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":%q}]}\n\n", finish)
	fmt.Fprintf(w, "data: {\"choices\":[],\"usage\":%s}\n\ndata: [DONE]\n\n", usage)
}
