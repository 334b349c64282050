package model

import (
	"bytes"
	"encoding/json"
	"strings"

	"mars/configs"
	"mars/internal/lazy"
)

// chatAPI speaks OpenAI's chat completions. The servers that imitate them agree on less than the
// name suggests, so it learns from a server's refusals which optional fields to leave out.
type chatAPI struct {
	cfg configs.Model
	// max_tokens comes first: a server that lacks it says so, while one that lacks its newer name
	// tends to ignore that, and then sets no limit at all.
	newTokenField, noTokenField bool
	noToolChoice, noStreamUsage bool
	noUserAfterTool             bool
}

type chatRequest struct {
	Model               string         `json:"model,omitempty"`
	Messages            []chatMessage  `json:"messages"`
	Tools               []chatTool     `json:"tools,omitempty"`
	ToolChoice          string         `json:"tool_choice,omitempty"`
	ReasoningEffort     string         `json:"reasoning_effort,omitempty"`
	MaxTokens           int            `json:"max_tokens,omitempty"`
	MaxCompletionTokens int            `json:"max_completion_tokens,omitempty"`
	Stream              bool           `json:"stream,omitempty"`
	StreamOptions       *streamOptions `json:"stream_options,omitempty"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type chatTool struct {
	Type     string         `json:"type"`
	Function ToolDefinition `json:"function"`
}

type chatMessage struct {
	Role       Role       `json:"role"`
	Content    chatText   `json:"content"`
	Refusal    string     `json:"refusal,omitempty"`
	ToolCalls  []chatCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	chatThoughts
}

// chatThoughts holds the fields in which servers keep a model's reasoning. Some refuse a conversation
// from which it is missing, so the fields go back as they came, even when empty.
type chatThoughts struct {
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        *string           `json:"reasoning,omitempty"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitempty"`
	ThinkingBlocks   []json.RawMessage `json:"thinking_blocks,omitempty"`
	ExtraContent     json.RawMessage   `json:"extra_content,omitempty"`
}

// chatReasoning is the data of a message's Reasoning.
type chatReasoning struct {
	chatThoughts
	// CallExtras holds the extra_content of the calls that have one, by position.
	CallExtras map[int]json.RawMessage `json:"call_extras,omitempty"`
}

type chatCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
	// ExtraContent carries Gemini's signature of the reasoning behind the call.
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
	// Index ties the pieces of a streamed call together. It is never sent.
	Index int `json:"index,omitempty"`
}

type chatFunction struct {
	Name      string        `json:"name"`
	Arguments argumentsText `json:"arguments"`
}

// argumentsText reads the string that OpenAI's APIs define, and the bare object that some servers send.
type argumentsText string

func (a *argumentsText) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) || string(data) == "null" {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = argumentsText(data)
	return nil
}

// chatText reads a string, or a list of parts of which it keeps the text.
type chatText string

func (t *chatText) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct {
		Text string `json:"text"`
	}
	err := json.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	*t = chatText(text.String())
	return err
}

func (*chatAPI) path() string        { return "chat/completions" }
func (*chatAPI) newDecoder() decoder { return &chatDecoder{} }

func (a *chatAPI) encode(req Request, _ Info) ([]byte, error) {
	body := chatRequest{Model: a.cfg.Name, Messages: a.messages(req), ReasoningEffort: a.cfg.Effort, Stream: a.cfg.Stream}
	for _, tool := range req.Tools {
		body.Tools = append(body.Tools, chatTool{"function", tool})
	}
	switch {
	case a.noTokenField:
	case a.newTokenField:
		body.MaxCompletionTokens = req.MaxTokens
	default:
		body.MaxTokens = req.MaxTokens
	}
	if req.MustCall && !a.noToolChoice {
		body.ToolChoice = "required"
	}
	if a.cfg.Stream && !a.noStreamUsage {
		body.StreamOptions = &streamOptions{IncludeUsage: true}
	}
	return json.Marshal(body)
}

func (a *chatAPI) messages(req Request) (list []chatMessage) {
	if req.System != "" {
		list = append(list, chatMessage{Role: "system", Content: chatText(req.System)})
	}
	for i, m := range req.Messages {
		if a.noUserAfterTool && m.Role == User && i > 0 && req.Messages[i-1].Role == Tool {
			list = append(list, chatMessage{Role: Assistant, Content: "Done."})
		}
		reasoning, _ := reasoningAs[chatReasoning](m)
		sent := chatMessage{Role: m.Role, Content: chatText(m.Text), ToolCallID: m.CallID, chatThoughts: reasoning.chatThoughts}
		for n, call := range m.Calls {
			sent.ToolCalls = append(sent.ToolCalls, chatCall{
				ID: call.ID, Type: "function", Function: chatFunction{call.Name, argumentsText(call.Arguments)},
				ExtraContent: reasoning.CallExtras[n],
			})
		}
		list = append(list, sent)
	}
	return list
}

var (
	refusesStream = lazy.Regexp(`(?i)(not support|unsupported|cannot use)[^.]*\bstream|\bstream(ing)?\b[^.]*(not |un)supported`)
	namesChoice   = lazy.Regexp(`(?i)tool.choice`)
	refusesOrder  = lazy.Regexp(`(?i)role 'user' after role 'tool'|roles must alternate`)
)

func (a *chatAPI) adapt(complaint string) bool {
	namesNewField := strings.Contains(complaint, "max_completion_tokens")
	switch {
	case !a.newTokenField && (namesNewField || strings.Contains(complaint, "max_tokens")):
		a.newTokenField = true
	case !a.noTokenField && namesNewField:
		a.noTokenField = true
	case !a.noToolChoice && namesChoice().MatchString(complaint):
		a.noToolChoice = true
	case !a.noStreamUsage && strings.Contains(complaint, "stream_options"):
		a.noStreamUsage = true
	case a.cfg.Stream && refusesStream().MatchString(complaint):
		a.cfg.Stream = false
	case !a.noUserAfterTool && refusesOrder().MatchString(complaint):
		a.noUserAfterTool = true
	default:
		return false
	}
	return true
}
