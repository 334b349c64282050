package model

import (
	"bytes"
	"encoding/json"
	"strings"
)

// The authors of a message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role       string `json:"role"`
	Content    Text   `json:"content"`
	ToolCalls  []Call `json:"tool_calls,omitempty"`
	ToolCallID string `json:"tool_call_id,omitempty"`

	// Servers keep a model's reasoning in one of these, and some refuse a conversation from which
	// it is missing. They go back as they came, even when empty.
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        *string           `json:"reasoning,omitempty"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitempty"`
	ThinkingBlocks   []json.RawMessage `json:"thinking_blocks,omitempty"`
	ExtraContent     json.RawMessage   `json:"extra_content,omitempty"`
}

// Call is a model's request to run a tool.
type Call struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function Function `json:"function"`
	// ExtraContent carries a signature of the reasoning behind the call.
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
	// Index ties the pieces of a streamed call together. It is never sent.
	Index int `json:"index,omitempty"`
}

// Function is the body of a Call.
type Function struct {
	Name      string    `json:"name"`
	Arguments Arguments `json:"arguments"`
}

// Arguments is the text of a call's arguments, which need not be valid JSON.
type Arguments string

// UnmarshalJSON takes the string that the API defines, and the bare object that some servers send.
func (a *Arguments) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) || string(data) == "null" {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = Arguments(data)
	return nil
}

// Text is a message's content.
type Text string

// UnmarshalJSON takes a string, or a list of parts of which it keeps the text.
func (t *Text) UnmarshalJSON(data []byte) error {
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
	*t = Text(text.String())
	return err
}

// Request asks for the next message.
type Request struct {
	Messages []Message
	// Tools is a JSON list of function definitions.
	Tools json.RawMessage
	// MustCall asks the server to allow nothing but a tool call, where it can.
	MustCall bool
	// MaxTokens bounds the reply.
	MaxTokens int
}

// Reply is a model's answer.
type Reply struct {
	Message Message
	Model   string // as the server names it
	Cut     bool   // it ran into the limit on output tokens
	Usage   Usage  // zero if the server gave none
}

// Usage counts the tokens of one request.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
}
