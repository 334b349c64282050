package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// chatChunk is a whole answer, or one event of a streamed one.
type chatChunk struct {
	Model   string `json:"model"`
	Choices []struct {
		Message      *chatMessage `json:"message"`
		Delta        *chatMessage `json:"delta"`
		FinishReason string       `json:"finish_reason"`
	} `json:"choices"`
	Usage *chatUsage `json:"usage"`
	Groq  struct {
		Usage *chatUsage `json:"usage"`
	} `json:"x_groq"`
	Object string          `json:"object"`
	Error  json.RawMessage `json:"error"`
}

type chatUsage struct {
	PromptTokens     int          `json:"prompt_tokens"`
	CompletionTokens int          `json:"completion_tokens"`
	TotalTokens      int          `json:"total_tokens"`
	Details          cacheDetails `json:"prompt_tokens_details"`
	DeepSeekCached   int          `json:"prompt_cache_hit_tokens"`
}

// cacheDetails is how both of OpenAI's APIs count their cache.
type cacheDetails struct {
	Read    int `json:"cached_tokens"`
	Written int `json:"cache_write_tokens"`
}

func (u chatUsage) usage() Usage {
	return Usage{
		PromptTokens: u.PromptTokens, CachedTokens: max(u.Details.Read, u.DeepSeekCached), CacheWriteTokens: u.Details.Written,
		// Gemini bills thinking as output, but counts it only in the total.
		CompletionTokens: max(u.CompletionTokens, u.TotalTokens-u.PromptTokens),
	}
}

// chatDecoder reads every form of chat completion that is known to occur.
type chatDecoder struct {
	model, finishReason                  string
	usage                                Usage
	content, reasoningContent, reasoning pieces
	refusal                              strings.Builder
	details, thinking                    blocks
	extra                                json.RawMessage
	calls                                []*pendingCall
}

type pendingCall struct {
	chatCall
	arguments strings.Builder
}

// pieces is a text that may never have been mentioned.
type pieces struct {
	strings.Builder
	present bool
}

func (p *pieces) add(piece *string) {
	if piece != nil {
		p.present = true
		p.WriteString(*piece)
	}
}

func (p *pieces) whole() *string {
	if !p.present {
		return nil
	}
	return new(p.String())
}

func (d *chatDecoder) finished() bool { return d.finishReason != "" }

func (d *chatDecoder) whole(data []byte) error {
	if err := d.event(data); err != nil || d.content.present || d.finished() {
		return err
	}
	return bodyError(http.StatusOK, data)
}

// event ignores what is neither part of a reply nor an error, such as {"type":"ping"}.
func (d *chatDecoder) event(data []byte) error {
	if string(data) == "[DONE]" {
		return errLastEvent
	}
	var c chatChunk
	if err := json.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("the answer is not a chat completion: %w", err)
	}
	if isSet(c.Error) || c.Object == "error" {
		return bodyError(http.StatusOK, data)
	}
	d.model = cmp.Or(c.Model, d.model)
	if usage := cmp.Or(c.Usage, c.Groq.Usage); usage != nil {
		d.usage = usage.usage()
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	switch d.finishReason = cmp.Or(d.finishReason, choice.FinishReason); {
	case choice.FinishReason == "error":
		return errors.New("the server stopped in mid-answer with an error")
	case strings.Contains(choice.FinishReason, "MALFORMED_FUNCTION_CALL"):
		return &Error{Kind: MalformedCall, Message: choice.FinishReason}
	}
	if m := cmp.Or(choice.Delta, choice.Message); m != nil {
		d.addMessage(m, choice.Delta != nil)
	}
	return nil
}

func isSet(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }

func (d *chatDecoder) addMessage(m *chatMessage, streamed bool) {
	d.content.add((*string)(&m.Content))
	d.refusal.WriteString(m.Refusal)
	d.reasoningContent.add(m.ReasoningContent)
	d.reasoning.add(m.Reasoning)
	d.details.add(m.ReasoningDetails, streamed)
	d.thinking.add(m.ThinkingBlocks, streamed)
	if m.ExtraContent != nil {
		d.extra = m.ExtraContent
	}
	for _, piece := range m.ToolCalls {
		var call *pendingCall
		if streamed {
			call = d.continued(piece)
		}
		if call == nil {
			call = &pendingCall{chatCall: piece}
			d.calls = append(d.calls, call)
		}
		call.ID = cmp.Or(call.ID, piece.ID)
		call.Function.Name = cmp.Or(call.Function.Name, piece.Function.Name)
		call.arguments.WriteString(string(piece.Function.Arguments))
		if piece.ExtraContent != nil {
			call.ExtraContent = piece.ExtraContent
		}
	}
}

// continued returns the call that a streamed piece belongs to, or nil if the piece starts one. The
// index is not enough, since some servers give every call index 0, and no id either.
func (d *chatDecoder) continued(piece chatCall) *pendingCall {
	for _, call := range slices.Backward(d.calls) {
		if call.Index != piece.Index || piece.ID != "" && call.ID != "" && piece.ID != call.ID {
			continue
		}
		name := piece.Function.Name
		if name == "" || call.Function.Name == "" {
			return call
		}
		// Other servers repeat the name in every piece, the last of which may be empty.
		trailing := piece.ID != "" && piece.Function.Arguments == ""
		if name == call.Function.Name && (trailing || !json.Valid([]byte(call.arguments.String()))) {
			return call
		}
		break
	}
	return nil
}

func (d *chatDecoder) reply() Reply {
	reply := Reply{Model: d.model, Usage: d.usage, Cut: d.finishReason == "length", Refusal: d.refusal.String()}
	if strings.HasPrefix(d.finishReason, "content_filter") {
		reply.Refusal = cmp.Or(reply.Refusal, filtered)
	}
	reply.Message.Text = d.content.String()
	reasoning := chatReasoning{
		chatThoughts{d.reasoningContent.whole(), d.reasoning.whole(), d.details.whole(), d.thinking.whole(), d.extra},
		map[int]json.RawMessage{},
	}
	for i, call := range d.calls {
		reply.Message.Calls = append(reply.Message.Calls, Call{call.ID, call.Function.Name, call.arguments.String()})
		if call.ExtraContent != nil {
			reasoning.CallExtras[i] = call.ExtraContent
		}
	}
	if kept := newReasoning(reasoning); string(kept.Data) != "{}" {
		reply.Message.Reasoning = kept
	}
	return reply
}
