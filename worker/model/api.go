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
	"strings"
	"unicode"

	"mars/configs"
)

const maxReplyBytes = 64 << 20

// api translates between mars's conversation and one provider's protocol. A value serves one
// conversation, and remembers what the server has refused.
type api interface {
	// path is where requests go, below the endpoint's base URL.
	path() string
	encode(Request, Info) ([]byte, error)
	// adapt gives up an optional field that the server's complaint names, and reports whether there
	// was one. It gives up each field once at most, so adapting comes to an end.
	adapt(complaint string) bool
	newDecoder() decoder
}

func newAPI(name configs.API, cfg configs.Model) api {
	switch name {
	case configs.APIResponses:
		return &responsesAPI{cfg: cfg}
	case configs.APIAnthropic:
		return &anthropicAPI{cfg: cfg}
	default:
		return &chatAPI{cfg: cfg}
	}
}

// decoder gathers one reply.
type decoder interface {
	// whole reads an answer that was not streamed, and event reads the data of one server-sent event.
	whole(data []byte) error
	event(data []byte) error
	// finished reports whether the events so far make a complete reply.
	finished() bool
	reply() Reply
}

// errLastEvent is what a decoder returns for the event that closes a stream.
var errLastEvent = errors.New("the last event")

// readReply reads JSON or server-sent events. It goes by the bytes, since servers neither always
// honour the request's stream field nor label what they send. With an error, the reply holds what had come.
func readReply(body io.Reader, d decoder) (Reply, error) {
	in := bufio.NewReader(body)
	first, _, err := in.ReadRune()
	for err == nil && (unicode.IsSpace(first) || first == '\uFEFF') {
		first, _, err = in.ReadRune()
	}
	if err != nil {
		return Reply{}, fmt.Errorf("the answer is empty: %w", err)
	}
	_ = in.UnreadRune() // cannot fail after a read
	switch first {
	case '<':
		return Reply{}, &Error{Kind: Rejected, Status: http.StatusOK, Message: "the answer is a web page, not a model's reply"}
	case '{':
		var data []byte
		if data, err = io.ReadAll(in); err == nil {
			err = d.whole(data)
		}
	default:
		err = readEvents(in, d)
	}
	reply := d.reply()
	reply.Message.Role, reply.Usage = Assistant, reply.Usage.consistent()
	return reply, err
}

func readEvents(in io.Reader, d decoder) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case string(field) == "error": // llama.cpp's own field
			return bodyError(http.StatusOK, value)
		case string(field) == "data" && len(value) > 0:
			if err := d.event(value); errors.Is(err, errLastEvent) {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
	if d.finished() {
		return nil
	}
	return cmp.Or(lines.Err(), errors.New("the answer broke off"))
}

// replyPart is one part of a reply, in the order in which it must go back. A message's Reasoning is
// a list of these for both Responses and Messages. A part is either kept as it came, or it stands
// for the message's next call, which the agent may have had to repair.
type replyPart struct {
	Kept json.RawMessage `json:"kept,omitempty"`
	// ItemID is the id that the Responses API gave to a call's item.
	ItemID string `json:"item_id,omitempty"`
}

// replyParts gathers the parts of a reply. Both APIs refuse reasoning that comes back with nothing
// after it, so reasoning is kept only once another part has followed.
type replyParts struct {
	parts, pending []replyPart
	reasoned       bool
}

func (p *replyParts) addReasoning(raw json.RawMessage) {
	p.pending = append(p.pending, replyPart{Kept: raw})
}

func (p *replyParts) add(part replyPart) {
	p.reasoned = p.reasoned || len(p.pending) > 0
	p.parts, p.pending = append(append(p.parts, p.pending...), part), nil
}

// reasoning is nil for a reply without any, whose text and calls say all.
func (p *replyParts) reasoning() *Reasoning {
	if !p.reasoned {
		return nil
	}
	return newReasoning(p.parts)
}

// replay returns the parts of a reply. encodeText and encodeCall give the API's form of each.
func replay(m Message, encodeText func(string) json.RawMessage, encodeCall func(Call, replyPart) json.RawMessage) (list []json.RawMessage) {
	parts, ok := reasoningAs[[]replyPart](m)
	if !ok && strings.TrimSpace(m.Text) != "" {
		list = append(list, encodeText(m.Text))
	}
	calls := m.Calls
	for _, part := range parts {
		if part.Kept != nil {
			list = append(list, part.Kept)
		} else if len(calls) > 0 {
			list, calls = append(list, encodeCall(calls[0], part)), calls[1:]
		}
	}
	for _, call := range calls {
		list = append(list, encodeCall(call, replyPart{}))
	}
	return list
}
