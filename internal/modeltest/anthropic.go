package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// thought is the reasoning of every answer that has some.
const thought = "Let me think."

func describeModel(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Anthropic-Version") == "" {
		http.NotFound(w, r)
		return
	}
	fmt.Fprintf(w, `{"type":"model","id":%q,"max_input_tokens":%d,"max_tokens":%d,"capabilities":{"effort":{"supported":true},`+
		`"thinking":{"supported":true,"types":{"adaptive":{"supported":true},"enabled":{"supported":true}}}}}`,
		r.PathValue("name"), ContextSize, MaxOutput)
}

// part is a block of Anthropic's content, or a part of the content of the Responses API.
type part struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  *string         `json:"thinking"`
	Signature string          `json:"signature"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   parts           `json:"content"`
	IsError   bool            `json:"is_error"`
}

// parts is a list, for which a string is the short form of one text.
type parts []part

func (p *parts) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(p))
	}
	*p = parts{{Type: "text"}}
	return json.Unmarshal(data, &(*p)[0].Text)
}

func (p parts) text() string {
	var texts []string
	for _, part := range p {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

type anthropicRequest struct {
	Model     string `json:"model"`
	Stream    bool   `json:"stream"`
	MaxTokens int    `json:"max_tokens"`
	System    parts  `json:"system"`
	Messages  []struct {
		Role    string `json:"role"`
		Content parts  `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name        string          `json:"name"`
		InputSchema json.RawMessage `json:"input_schema"`
	} `json:"tools"`
	ToolChoice struct {
		Type string `json:"type"`
	} `json:"tool_choice"`
	Thinking struct {
		Type   string `json:"type"`
		Budget int    `json:"budget_tokens"`
	} `json:"thinking"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config"`
}

func readAnthropic(req *Request) error {
	var body anthropicRequest
	if err := json.Unmarshal([]byte(req.Body), &body); err != nil {
		return err
	}
	req.Model, req.Stream, req.MaxTokens = body.Model, body.Stream, body.MaxTokens
	for _, tool := range body.Tools {
		if req.tools = append(req.tools, tool.Name); tool.InputSchema == nil {
			return fmt.Errorf("tools: %s: input_schema: Field required", tool.Name)
		}
	}
	if len(body.System) > 0 {
		req.Messages = []Message{{Role: "system", Content: body.System.text()}}
	}
	for i, m := range body.Messages {
		if err := req.addAnthropic(m.Role, m.Content); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	req.signature = req.sign()
	return body.check(req)
}

func (body anthropicRequest) check(req *Request) error {
	thinks := body.Thinking.Type == "enabled" || body.Thinking.Type == "adaptive"
	switch {
	case req.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	case body.Model == "":
		return errors.New("model: Field required")
	case body.MaxTokens < 1:
		return errors.New("max_tokens: Field required")
	case body.MaxTokens > MaxOutput:
		return fmt.Errorf("max_tokens: %d > %d, which is the maximum allowed number of output tokens", body.MaxTokens, MaxOutput)
	case len(body.Messages) == 0 || body.Messages[len(body.Messages)-1].Role == "assistant":
		return errors.New("the conversation must end with a user message")
	case body.Thinking.Type == "enabled" && (body.Thinking.Budget < 1024 || body.Thinking.Budget >= body.MaxTokens):
		return errors.New("thinking.budget_tokens must be at least 1024, and less than the limit on the reply")
	case thinks && (body.ToolChoice.Type == "any" || body.ToolChoice.Type == "tool"):
		return errors.New("thinking may not be enabled when tool_choice forces tool use")
	case !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, body.OutputConfig.Effort):
		return errors.New("output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'")
	case strings.Count(req.Body, `"cache_control":`) > 4:
		return errors.New("a maximum of 4 blocks may be marked for the cache")
	}
	return nil
}

func (r *Request) addAnthropic(role string, content parts) error {
	if len(content) == 0 || content[len(content)-1].Type == "thinking" {
		return errors.New("content must not be empty, or end in thinking")
	}
	m, sawText := Message{Role: role, Content: content.text()}, false
	for _, block := range content {
		switch block.Type {
		case "text":
			if sawText = true; strings.TrimSpace(block.Text) == "" {
				return errors.New("text content blocks must contain non-whitespace text")
			}
		case "thinking":
			if block.Thinking == nil || *block.Thinking != thought || block.Signature != r.sign() {
				return errors.New("content: Invalid `signature` in `thinking` block")
			}
		case "tool_use":
			if !toolName.MatchString(block.ID) || !strings.HasPrefix(string(block.Input), "{") {
				return errors.New("tool_use needs an id of letters, digits, _ and -, and an object as its input")
			}
			m.ToolCalls = append(m.ToolCalls, toolCall{ID: block.ID, Function: function{block.Name, string(block.Input)}})
		case "tool_result":
			if sawText || block.IsError && block.Content.text() == "" {
				return errors.New("tool_result blocks must come first, and an error must have content")
			}
			r.Messages = append(r.Messages, Message{Role: "tool", ToolCallID: block.ToolUseID, Content: block.Content.text()})
		}
	}
	if sawText || len(m.ToolCalls) > 0 {
		r.Messages = append(r.Messages, m)
	}
	return nil
}

func writeAnthropic(w http.ResponseWriter, req Request, r reply) {
	// Each block has the form in which it starts a stream, the deltas that follow, and its whole form.
	type block struct {
		start, whole string
		deltas       []string
	}
	var blocks []block
	if req.thinks {
		blocks = append(blocks, block{
			`{"type":"thinking","thinking":"","signature":""}`,
			fmt.Sprintf(`{"type":"thinking","thinking":%q,"signature":%q}`, thought, req.signature),
			[]string{
				fmt.Sprintf(`{"type":"thinking_delta","thinking":%q}`, thought[:4]),
				fmt.Sprintf(`{"type":"thinking_delta","thinking":%q}`, thought[4:]),
				fmt.Sprintf(`{"type":"signature_delta","signature":%q}`, req.signature),
			},
		})
	}
	if text := encode(r.text); r.text != "" {
		blocks = append(blocks, block{
			`{"type":"text","text":""}`, `{"type":"text","text":` + text + `}`, []string{`{"type":"text_delta","text":` + text + `}`},
		})
	}
	stop := `"stop_reason":"end_turn"`
	for _, call := range r.calls {
		head, args := fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":`, call.ID, call.Function.Name), call.Function.Arguments
		delta := `{"type":"input_json_delta","partial_json":` + encode(args) + `}`
		blocks, stop = append(blocks, block{head + "{}}", head + cmp.Or(args, "{}") + "}", []string{delta}}), `"stop_reason":"tool_use"`
	}
	if req.cut {
		stop = `"stop_reason":"max_tokens"`
	} else if r.refusal != "" {
		stop = `"stop_reason":"refusal","stop_details":{"type":"refusal","explanation":` + encode(r.refusal) + `}`
	}
	u := req.used()
	message := func(content, stop string, output int) string {
		return fmt.Sprintf(`{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[%s],%s,"usage":{"input_tokens":%d,`+
			`"cache_read_input_tokens":%d,"cache_creation_input_tokens":0,"output_tokens":%d}}`,
			req.Number, Name, content, stop, u.prompt-u.cached, u.cached, output)
	}
	if !req.Stream {
		var content []string
		for _, b := range blocks {
			content = append(content, b.whole)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, message(strings.Join(content, ","), stop, u.completion))
		return
	}
	sendEvent(w, "message_start", `,"message":%s`, message("", `"stop_reason":null`, 1))
	sendEvent(w, "ping", "")
	for i, b := range blocks {
		sendEvent(w, "content_block_start", `,"index":%d,"content_block":%s`, i, b.start)
		for _, delta := range b.deltas {
			sendEvent(w, "content_block_delta", `,"index":%d,"delta":%s`, i, delta)
		}
		sendEvent(w, "content_block_stop", `,"index":%d`, i)
	}
	sendEvent(w, "message_delta", `,"delta":{%s},"usage":{"output_tokens":%d}`, stop, u.completion)
	sendEvent(w, "message_stop", "")
}
