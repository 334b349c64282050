package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"mars/configs"
	"mars/internal/lazy"
)

// responsesAPI speaks OpenAI's Responses API. It stores nothing with the provider: each request
// carries the whole conversation, with the model's reasoning in encrypted form.
type responsesAPI struct {
	cfg                                 configs.Model
	noInclude, noCacheKey, noToolChoice bool
}

type responsesRequest struct {
	Model           string            `json:"model,omitempty"`
	Instructions    string            `json:"instructions,omitempty"`
	Tools           []responsesTool   `json:"tools,omitempty"`
	Input           []json.RawMessage `json:"input"`
	ToolChoice      string            `json:"tool_choice,omitempty"`
	MaxOutputTokens int               `json:"max_output_tokens,omitempty"`
	Reasoning       effortSetting     `json:"reasoning,omitzero"`
	Include         []string          `json:"include,omitempty"`
	PromptCacheKey  string            `json:"prompt_cache_key,omitempty"`
	Store           bool              `json:"store"`
	Stream          bool              `json:"stream,omitempty"`
}

type effortSetting struct {
	Effort string `json:"effort"`
}

type responsesTool struct {
	Type string `json:"type"`
	ToolDefinition
	// Strict is sent as false, since a strict schema can have no optional argument.
	Strict bool `json:"strict"`
}

// responsesInput is a message, a call or a call's output.
type responsesInput struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Role      Role   `json:"role,omitempty"`
	Content   string `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    string `json:"output,omitempty"`
}

func (i responsesInput) raw() json.RawMessage {
	data, _ := json.Marshal(i) // strings only
	return data
}

func (*responsesAPI) path() string        { return "responses" }
func (*responsesAPI) newDecoder() decoder { return &responsesDecoder{} }

func (a *responsesAPI) encode(req Request, _ Info) ([]byte, error) {
	body := responsesRequest{
		Model: a.cfg.Name, Instructions: req.System, MaxOutputTokens: req.MaxTokens,
		Reasoning: effortSetting{a.cfg.Effort}, Stream: a.cfg.Stream,
	}
	for _, tool := range req.Tools {
		body.Tools = append(body.Tools, responsesTool{Type: "function", ToolDefinition: tool})
	}
	for _, m := range req.Messages {
		if m.Role == Tool {
			body.Input = append(body.Input, responsesInput{Type: "function_call_output", CallID: m.CallID, Output: m.Text}.raw())
			continue
		}
		text := func(text string) json.RawMessage {
			return responsesInput{Type: "message", Role: m.Role, Content: text}.raw()
		}
		body.Input = append(body.Input, replay(m, text, func(call Call, part replyPart) json.RawMessage {
			return responsesInput{Type: "function_call", ID: part.ItemID, CallID: call.ID, Name: call.Name, Arguments: call.Arguments}.raw()
		})...)
	}
	if req.MustCall && !a.noToolChoice {
		body.ToolChoice = "required"
	}
	if !a.noInclude {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if !a.noCacheKey { // all jobs of one role in one repo share their system prompt, and so a cache
		body.PromptCacheKey = fmt.Sprintf("mars-%.12x", sha256.Sum256([]byte(req.System)))
	}
	return json.Marshal(body)
}

var refusesInclude = lazy.Regexp(`(?i)encrypted.content is not supported|\binclude\b`)

func (a *responsesAPI) adapt(complaint string) bool {
	switch {
	case !a.noInclude && refusesInclude().MatchString(complaint):
		a.noInclude = true
	case !a.noCacheKey && strings.Contains(complaint, "prompt_cache_key"):
		a.noCacheKey = true
	case !a.noToolChoice && namesChoice().MatchString(complaint):
		a.noToolChoice = true
	case a.cfg.Stream && refusesStream().MatchString(complaint):
		a.cfg.Stream = false
	default:
		return false
	}
	return true
}

type responsesResponse struct {
	Model      string            `json:"model"`
	Status     string            `json:"status"`
	Output     []json.RawMessage `json:"output"`
	Error      json.RawMessage   `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		InputTokens  int          `json:"input_tokens"`
		OutputTokens int          `json:"output_tokens"`
		Details      cacheDetails `json:"input_tokens_details"`
	} `json:"usage"`
}

type responsesOutput struct {
	Type             string        `json:"type"`
	ID               string        `json:"id"`
	CallID           string        `json:"call_id"`
	Name             string        `json:"name"`
	Arguments        argumentsText `json:"arguments"`
	EncryptedContent string        `json:"encrypted_content"`
	Content          []struct {
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
}

// responsesDecoder needs no deltas: every item comes whole once it is done, and again in the last event.
type responsesDecoder struct {
	response responsesResponse
	items    []json.RawMessage
}

func (*responsesDecoder) finished() bool { return false } // only the last event finishes a reply

func (d *responsesDecoder) whole(data []byte) error {
	if err := json.Unmarshal(data, &d.response); err != nil {
		return fmt.Errorf("the answer is not a response of the Responses API: %w", err)
	}
	if isSet(d.response.Error) || d.response.Status == "failed" || d.response.Status == "" && d.response.Output == nil {
		return bodyError(http.StatusOK, data)
	}
	if len(d.response.Output) >= len(d.items) {
		d.items = d.response.Output
	}
	return nil
}

func (d *responsesDecoder) event(data []byte) error {
	var event struct {
		Type     string          `json:"type"`
		Item     json.RawMessage `json:"item"`
		Response json.RawMessage `json:"response"`
		Error    json.RawMessage `json:"error"`
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return fmt.Errorf("the answer is not a stream of the Responses API: %w", err)
	}
	switch {
	case event.Type == "error" || isSet(event.Error):
		return bodyError(http.StatusOK, data)
	case event.Type == "response.output_item.done":
		d.items = append(d.items, event.Item)
	case event.Type == "response.completed" || event.Type == "response.incomplete" || event.Type == "response.failed":
		return cmp.Or(d.whole(event.Response), errLastEvent)
	}
	return nil
}

func (d *responsesDecoder) reply() Reply {
	usage, reason := d.response.Usage, d.response.Incomplete.Reason
	reply := Reply{Model: d.response.Model, Cut: reason == "max_output_tokens", Usage: Usage{
		PromptTokens: usage.InputTokens, CachedTokens: usage.Details.Read, CacheWriteTokens: usage.Details.Written,
		CompletionTokens: usage.OutputTokens,
	}}
	var text, refusal strings.Builder
	var parts replyParts
	for _, raw := range d.items {
		var item responsesOutput
		_ = json.Unmarshal(raw, &item) // a kind of item that mars never asked for may have other fields
		switch item.Type {
		case "reasoning":
			if item.EncryptedContent != "" || len(item.Content) > 0 { // an id alone refers to nothing that was stored
				parts.addReasoning(raw)
			}
		case "message":
			for _, content := range item.Content {
				text.WriteString(content.Text)
				refusal.WriteString(content.Refusal)
			}
			parts.add(replyPart{Kept: raw})
		case "function_call":
			reply.Message.Calls = append(reply.Message.Calls, Call{item.CallID, item.Name, string(item.Arguments)})
			parts.add(replyPart{ItemID: item.ID})
		}
	}
	reply.Message.Text, reply.Message.Reasoning, reply.Refusal = text.String(), parts.reasoning(), refusal.String()
	if reason == "content_filter" {
		reply.Refusal = cmp.Or(reply.Refusal, filtered)
	}
	return reply
}
