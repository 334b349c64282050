package model

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode"
)

// chunk is a whole answer, or one event of a streamed one.
type chunk struct {
	Model   string `json:"model"`
	Choices []struct {
		Message      *Message `json:"message"`
		Delta        *Message `json:"delta"`
		FinishReason string   `json:"finish_reason"`
	} `json:"choices"`
	Usage *Usage          `json:"usage"`
	Error json.RawMessage `json:"error"`
}

// readReply reads JSON or server-sent events. It goes by the bytes, since servers neither always
// honour the request's stream field nor label what they send.
func readReply(body io.Reader) (Reply, error) {
	in := bufio.NewReader(body)
	first, _, err := in.ReadRune()
	for err == nil && (unicode.IsSpace(first) || first == '\uFEFF') {
		first, _, err = in.ReadRune()
	}
	if err != nil {
		return Reply{}, fmt.Errorf("the answer is empty: %w", err)
	}
	_ = in.UnreadRune() // cannot fail after a read
	var a assembly
	switch first {
	case '<':
		return Reply{}, &Error{Kind: Rejected, Status: http.StatusOK, Message: "the answer is a web page, not a chat completion"}
	case '{':
		var data []byte
		if data, err = io.ReadAll(in); err == nil {
			err = a.add(data)
		}
	default:
		err = a.addEvents(in)
	}
	return a.reply(), err
}

// assembly gathers the pieces of a reply.
type assembly struct {
	Reply
	finished                             bool
	content, reasoningContent, reasoning pieces
	details, thinking                    blocks
	calls                                []*pendingCall
}

type pendingCall struct {
	Call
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

func (a *assembly) addEvents(in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case string(field) == "error":
			return bodyError(http.StatusOK, value)
		case string(field) != "data" || len(value) == 0:
		case string(value) == "[DONE]":
			return nil
		default:
			if err := a.add(value); err != nil {
				return err
			}
		}
	}
	if a.finished {
		return nil
	}
	return cmp.Or(lines.Err(), errors.New("the answer broke off"))
}

func (a *assembly) add(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("the answer is not a chat completion: %w", err)
	}
	if len(c.Error) > 0 && string(c.Error) != "null" || c.Choices == nil && c.Usage == nil {
		return bodyError(http.StatusOK, data)
	}
	a.Model = cmp.Or(c.Model, a.Model)
	if c.Usage != nil {
		a.Usage = *c.Usage
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	if choice.FinishReason == "error" {
		return errors.New("the server stopped in mid-answer with an error")
	}
	a.finished = a.finished || choice.FinishReason != ""
	a.Cut = a.Cut || choice.FinishReason == "length"
	if m := cmp.Or(choice.Delta, choice.Message); m != nil {
		a.addMessage(m, choice.Delta != nil)
	}
	return nil
}

func (a *assembly) addMessage(m *Message, streamed bool) {
	a.content.add((*string)(&m.Content))
	a.reasoningContent.add(m.ReasoningContent)
	a.reasoning.add(m.Reasoning)
	a.details.add(m.ReasoningDetails, streamed)
	a.thinking.add(m.ThinkingBlocks, streamed)
	if m.ExtraContent != nil {
		a.Message.ExtraContent = m.ExtraContent
	}
	for _, piece := range m.ToolCalls {
		var call *pendingCall
		if streamed {
			call = a.continued(piece)
		}
		if call == nil {
			call = &pendingCall{Call: piece}
			a.calls = append(a.calls, call)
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
func (a *assembly) continued(piece Call) *pendingCall {
	for _, call := range slices.Backward(a.calls) {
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

func (a *assembly) reply() Reply {
	m := &a.Message
	m.Role, m.Content = Assistant, Text(a.content.String())
	m.ReasoningContent, m.Reasoning = a.reasoningContent.whole(), a.reasoning.whole()
	m.ReasoningDetails, m.ThinkingBlocks = a.details.whole(), a.thinking.whole()
	for _, call := range a.calls {
		call.Type, call.Index, call.Function.Arguments = "function", 0, Arguments(call.arguments.String())
		m.ToolCalls = append(m.ToolCalls, call.Call)
	}
	return a.Reply
}
