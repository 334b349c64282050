package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"mars/configs"
	"mars/internal/lazy"
)

const (
	anthropicVersion = "2023-06-01"
	// minThinkingBudget is the least that the API takes.
	minThinkingBudget = 1024
)

// thinkingBudgets gives an effort its tokens, for the older models that take a budget and no effort.
var thinkingBudgets = map[string]int{"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 31999}

// anthropicAPI speaks Anthropic's Messages API. It never forces a tool call: the API refuses that
// together with thinking, and a change of tool_choice would throw away the cached conversation.
type anthropicAPI struct {
	cfg     configs.Model
	noCache bool
}

type anthropicRequest struct {
	Model        string             `json:"model,omitempty"`
	MaxTokens    int                `json:"max_tokens"`
	Tools        []anthropicTool    `json:"tools,omitempty"`
	System       []anthropicBlock   `json:"system,omitempty"`
	Messages     []anthropicMessage `json:"messages"`
	Thinking     anthropicThinking  `json:"thinking,omitzero"`
	OutputConfig effortSetting      `json:"output_config,omitzero"`
	Stream       bool               `json:"stream,omitempty"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type anthropicThinking struct {
	Type         string `json:"type"`
	BudgetTokens int    `json:"budget_tokens,omitempty"`
}

type anthropicMessage struct {
	Role    Role              `json:"role"`
	Content []json.RawMessage `json:"content"`
}

// anthropicBlock is a block of content, of any type that mars sends or keeps.
type anthropicBlock struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	Thinking     *string         `json:"thinking,omitempty"` // required in a thinking block, even when empty
	Signature    string          `json:"signature,omitempty"`
	Data         string          `json:"data,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      chatText        `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

func (b anthropicBlock) raw() json.RawMessage {
	data, _ := json.Marshal(b) // its raw fields are valid JSON
	return data
}

func (*anthropicAPI) path() string        { return "messages" }
func (*anthropicAPI) newDecoder() decoder { return &anthropicDecoder{} }

func (a *anthropicAPI) encode(req Request, info Info) ([]byte, error) {
	body := anthropicRequest{Model: a.cfg.Name, MaxTokens: req.MaxTokens, Messages: a.messages(req.Messages), Stream: a.cfg.Stream}
	for _, tool := range req.Tools {
		body.Tools = append(body.Tools, anthropicTool{tool.Name, tool.Description, tool.Parameters})
	}
	if req.System != "" { // this mark caches the tools too, for all jobs of the role
		body.System = []anthropicBlock{{Type: "text", Text: req.System, CacheControl: a.cacheMark()}}
	}
	switch budget := min(thinkingBudgets[a.cfg.Effort], req.MaxTokens/2); {
	case a.cfg.Effort == "none":
		return json.Marshal(body)
	case info.adaptiveThinking:
		body.Thinking.Type = "adaptive"
	case info.budgetThinking && budget >= minThinkingBudget:
		body.Thinking = anthropicThinking{"enabled", budget}
	}
	if !info.refusesEffort {
		body.OutputConfig.Effort = strings.Replace(a.cfg.Effort, "minimal", "low", 1)
	}
	return json.Marshal(body)
}

func (a *anthropicAPI) cacheMark() json.RawMessage {
	if a.noCache {
		return nil
	}
	return json.RawMessage(`{"type":"ephemeral"}`)
}

var notInCallID = lazy.Regexp(`[^a-zA-Z0-9_-]`)

// messages marks two places for the cache: the end of this request, and the end of the one before.
// The API looks back only 20 blocks from a mark, which one turn of many calls can exceed.
func (a *anthropicAPI) messages(conversation []Message) (list []anthropicMessage) {
	lastReply := -1
	for i, m := range conversation {
		if m.Role == Assistant {
			lastReply = i
		}
	}
	// A conversation that began on another API may hold ids that this one refuses.
	callID := func(id string) string { return notInCallID().ReplaceAllString(id, "_") }
	for i, m := range conversation {
		if m.Role == Assistant {
			text := func(text string) json.RawMessage { return anthropicBlock{Type: "text", Text: text}.raw() }
			list = append(list, anthropicMessage{Assistant, replay(m, text, func(call Call, _ replyPart) json.RawMessage {
				return anthropicBlock{Type: "tool_use", ID: callID(call.ID), Name: call.Name, Input: json.RawMessage(call.Arguments)}.raw()
			})})
			continue
		}
		block := anthropicBlock{Type: "text", Text: m.Text}
		if m.Role == Tool {
			block = anthropicBlock{Type: "tool_result", ToolUseID: callID(m.CallID), Content: chatText(m.Text), IsError: m.Failed}
		}
		if i == len(conversation)-1 || i == lastReply-1 {
			block.CacheControl = a.cacheMark()
		}
		if len(list) == 0 || list[len(list)-1].Role != User {
			list = append(list, anthropicMessage{Role: User})
		}
		last := &list[len(list)-1]
		last.Content = append(last.Content, block.raw())
	}
	return list
}

func (a *anthropicAPI) adapt(complaint string) bool {
	if a.noCache || !strings.Contains(complaint, "cache_control") {
		return false
	}
	a.noCache = true
	return true
}

// anthropicReply is a whole message. In a stream, message_start and message_delta each set some of its fields.
type anthropicReply struct {
	Model       string           `json:"model"`
	Content     []anthropicBlock `json:"content"`
	StopReason  string           `json:"stop_reason"`
	StopDetails struct {
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
	Usage struct {
		InputTokens   int `json:"input_tokens"` // without the two counts of the cache
		CacheRead     int `json:"cache_read_input_tokens"`
		CacheWrite    int `json:"cache_creation_input_tokens"`
		OutputTokens  int `json:"output_tokens"`
		CacheCreation struct {
			Hour int `json:"ephemeral_1h_input_tokens"`
		} `json:"cache_creation"`
	} `json:"usage"`
}

type anthropicDecoder struct {
	message anthropicReply
	blocks  []*streamedBlock
	byIndex map[int]*streamedBlock
}

// streamedBlock is a block with the deltas of its text, its thinking or its input.
type streamedBlock struct {
	anthropicBlock
	deltas strings.Builder
}

func (d *anthropicDecoder) finished() bool { return d.message.StopReason != "" }

func (d *anthropicDecoder) whole(data []byte) error {
	if err := json.Unmarshal(data, &d.message); err != nil {
		return fmt.Errorf("the answer is not a message of Anthropic's API: %w", err)
	}
	if d.message.Content == nil {
		return bodyError(http.StatusOK, data)
	}
	for _, block := range d.message.Content {
		d.blocks = append(d.blocks, &streamedBlock{anthropicBlock: block})
	}
	return nil
}

// event ignores ping, and any type of event that is added later, as the API's documentation asks.
func (d *anthropicDecoder) event(data []byte) error {
	var event struct {
		Type    string          `json:"type"`
		Message json.RawMessage `json:"message"`
		Index   int             `json:"index"`
		Block   anthropicBlock  `json:"content_block"`
		Delta   json.RawMessage `json:"delta"`
	}
	err := json.Unmarshal(data, &event)
	switch event.Type {
	case "error":
		return bodyError(http.StatusOK, data)
	case "message_stop":
		return errLastEvent
	case "message_start":
		err = json.Unmarshal(event.Message, &d.message)
	case "message_delta": // its counts are totals, and replace those of the start
		err = errors.Join(json.Unmarshal(event.Delta, &d.message), json.Unmarshal(data, &d.message))
	case "content_block_start":
		if d.byIndex == nil {
			d.byIndex = map[int]*streamedBlock{}
		}
		d.byIndex[event.Index] = &streamedBlock{anthropicBlock: event.Block}
		d.blocks = append(d.blocks, d.byIndex[event.Index])
	case "content_block_delta":
		err = d.byIndex[event.Index].add(event.Delta)
	}
	if err != nil {
		return fmt.Errorf("the answer is not a stream of Anthropic's API: %w", err)
	}
	return nil
}

func (b *streamedBlock) add(data json.RawMessage) error {
	if b == nil {
		return errors.New("a delta belongs to no block")
	}
	var delta struct {
		Text        string `json:"text"`
		Thinking    string `json:"thinking"`
		PartialJSON string `json:"partial_json"`
		Signature   string `json:"signature"`
	}
	err := json.Unmarshal(data, &delta)
	b.deltas.WriteString(delta.Text + delta.Thinking + delta.PartialJSON)
	b.Signature = cmp.Or(delta.Signature, b.Signature)
	return err
}

func (d *anthropicDecoder) reply() Reply {
	usage, stop := d.message.Usage, d.message.StopReason
	reply := Reply{Model: d.message.Model, Cut: stop == "max_tokens" || stop == "model_context_window_exceeded", Usage: Usage{
		PromptTokens: usage.InputTokens + usage.CacheRead + usage.CacheWrite, CompletionTokens: usage.OutputTokens,
		CachedTokens: usage.CacheRead, CacheWriteTokens: usage.CacheWrite, HourWriteTokens: usage.CacheCreation.Hour,
	}}
	if stop == "refusal" {
		reply.Refusal = cmp.Or(d.message.StopDetails.Explanation, "it gave no reason")
	}
	var text strings.Builder
	var parts replyParts
	for _, block := range d.blocks {
		switch block.Type {
		case "thinking":
			thinking := *cmp.Or(block.Thinking, new("")) + block.deltas.String()
			if block.Signature != "" || !reply.Cut { // thinking that was cut off has no signature, and would be refused
				parts.addReasoning(anthropicBlock{Type: block.Type, Thinking: &thinking, Signature: block.Signature}.raw())
			}
		case "redacted_thinking":
			parts.addReasoning(anthropicBlock{Type: block.Type, Data: block.Data}.raw())
		case "text":
			whole := block.Text + block.deltas.String()
			if text.WriteString(whole); strings.TrimSpace(whole) != "" { // the API sends blank blocks, and refuses them
				parts.add(replyPart{Kept: anthropicBlock{Type: block.Type, Text: whole}.raw()})
			}
		case "tool_use":
			reply.Message.Calls = append(reply.Message.Calls,
				Call{block.ID, block.Name, cmp.Or(block.deltas.String(), string(block.Input))})
			parts.add(replyPart{})
		}
	}
	reply.Message.Text, reply.Message.Reasoning = text.String(), parts.reasoning()
	return reply
}
