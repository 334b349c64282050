package modeltest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

// Request is a request as the endpoint got it. Whatever its API, Messages has the form of chat
// completions: the system prompt comes first, and each tool output is a message.
type Request struct {
	Number  int    // from 0, over all conversations
	API     string // chat, responses or anthropic
	Body    string
	Header  http.Header
	Gone    <-chan struct{} // closed when the client hangs up
	Refused error           // why the endpoint did not take it

	Model     string
	Stream    bool
	MaxTokens int
	Messages  []Message

	tools []string
	// signature is what reasoning that answers this request is signed with.
	signature   string
	write       func(http.ResponseWriter, Request, reply)
	thinks, cut bool
	usage       *usage
}

// Message is one entry of a request's conversation.
type Message struct {
	Role       string     `json:"role,omitempty"`
	Content    string     `json:"content,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	Index    int      `json:"index"`
	ID       string   `json:"id,omitempty"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

// Prompt is the system prompt and the task.
func (r Request) Prompt() string { return r.Messages[0].Content + "\n" + r.Messages[1].Content }

// Last is the text of the last message, such as a tool's output.
func (r Request) Last() string { return r.Messages[len(r.Messages)-1].Content }

var roleLine = regexp.MustCompile(`the role "([^"]+)"`)

// Role is the mars role that is asking.
func (r Request) Role() string {
	if match := roleLine.FindStringSubmatch(r.Messages[0].Content); match != nil {
		return match[1]
	}
	return ""
}

// Offered lists the names of the tools on offer.
func (r Request) Offered() []string { return r.tools }

// Pick returns the answer for this turn of the conversation, or the last one.
func (r Request) Pick(answers []Answer) Answer {
	turn := 0
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			turn++
		}
	}
	return answers[min(turn, len(answers)-1)]
}

// sign returns the signature of reasoning that follows the messages so far.
func (r Request) sign() string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(encode(r.tools)+encode(r.Messages))))
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)

// check holds a conversation to the rules that all three APIs share.
func (r Request) check() error {
	for _, name := range r.tools {
		if !toolName.MatchString(name) {
			return fmt.Errorf("the tool name %q does not match %s", name, toolName)
		}
	}
	var open, seen []string
	for _, m := range r.Messages {
		if m.Role == "tool" {
			at := slices.Index(open, m.ToolCallID)
			if at < 0 {
				return fmt.Errorf("the tool message %q answers no open call", m.ToolCallID)
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		if m.Content == "" && len(m.ToolCalls) == 0 {
			return errors.New("a message is empty")
		}
		for _, call := range m.ToolCalls {
			if call.ID == "" || slices.Contains(seen, call.ID) || !json.Valid([]byte(call.Function.Arguments)) {
				return fmt.Errorf("the call %+v needs an id of its own and valid JSON", call)
			}
			open, seen = append(open, call.ID), append(seen, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q have no answer", open)
	}
	return nil
}
