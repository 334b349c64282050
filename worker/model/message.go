package model

import (
	"encoding/json"
	"math"

	"mars/configs"
)

// Role is the author of a message.
type Role string

// The authors.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation. It belongs to no API, and its JSON is what jobs store.
type Message struct {
	Role  Role   `json:"role"`
	Text  string `json:"text,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// CallID is the call that a tool's message answers, and Failed says that the call failed.
	CallID    string     `json:"call_id,omitempty"`
	Failed    bool       `json:"failed,omitempty"`
	Reasoning *Reasoning `json:"reasoning,omitempty"`
}

// Call is a model's request to run a tool. Its arguments need not be valid JSON.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Reasoning is the part of a reply that must go back exactly as it came, such as signed thinking.
// Providers bind it to the model, and some to all that came before it. So it goes only to its
// Source, and a conversation that holds any must never be edited.
type Reasoning struct {
	Source string          `json:"source"`
	Data   json.RawMessage `json:"data"` // in a form that the source's API decides
}

// newReasoning wraps data, which must have been parsed from JSON. The client fills in the source.
func newReasoning[T any](data T) *Reasoning {
	raw, _ := json.Marshal(data)
	return &Reasoning{Data: raw}
}

// reasoningAs returns the reasoning of m in an API's own form, and false if there is none.
func reasoningAs[T any](m Message) (data T, ok bool) {
	ok = m.Reasoning != nil && json.Unmarshal(m.Reasoning.Data, &data) == nil
	return data, ok
}

// ToolDefinition describes a tool to a model.
type ToolDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"` // a JSON schema
}

// Request asks for the next message.
type Request struct {
	System   string
	Messages []Message
	Tools    []ToolDefinition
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
	Refusal string // why the model or its provider's filter declined, if it did
	Usage   Usage  // zero if the server gave none
}

// Usage counts the tokens of one request.
type Usage struct {
	// PromptTokens is the whole prompt. It includes the tokens that were read from the provider's
	// cache, and those that were written to it.
	PromptTokens     int `json:"prompt_tokens"`
	CachedTokens     int `json:"cached_tokens,omitempty"`
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"`
	// HourWriteTokens is the part of CacheWriteTokens that Anthropic keeps for an hour.
	HourWriteTokens int `json:"hour_write_tokens,omitempty"`
	// CompletionTokens includes reasoning.
	CompletionTokens int `json:"completion_tokens"`
}

// Providers charge these multiples of the input price for writing to their cache.
const cacheWriteFactor, hourWriteFactor = 1.25, 2

// MicroUSD is the cost in millionths of a dollar, at a price that is known.
func (u Usage) MicroUSD(price configs.Price) int64 {
	input := price.Input.Or(0)
	return int64(math.Round(float64(u.PromptTokens-u.CachedTokens-u.CacheWriteTokens)*input +
		float64(u.CachedTokens)*price.CachedInput.Or(input) +
		float64(u.CacheWriteTokens-u.HourWriteTokens)*price.CacheWrite.Or(input*cacheWriteFactor) +
		float64(u.HourWriteTokens)*input*hourWriteFactor +
		float64(u.CompletionTokens)*price.Output.Or(0)))
}

// consistent returns u with no count below zero and no part larger than its whole, so that a
// server's wrong figures cannot make a cost negative.
func (u Usage) consistent() Usage {
	within := func(n, most int) int { return min(max(n, 0), most) }
	u.PromptTokens, u.CompletionTokens = within(u.PromptTokens, math.MaxInt32), within(u.CompletionTokens, math.MaxInt32)
	u.CachedTokens = within(u.CachedTokens, u.PromptTokens)
	u.CacheWriteTokens = within(u.CacheWriteTokens, u.PromptTokens-u.CachedTokens)
	u.HourWriteTokens = within(u.HourWriteTokens, u.CacheWriteTokens)
	return u
}
