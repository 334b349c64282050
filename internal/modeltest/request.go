package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

// Request is a chat request as the endpoint got it.
type Request struct {
	Number int             `json:"-"` // from 0, over all conversations
	Body   string          `json:"-"`
	Header http.Header     `json:"-"`
	Gone   <-chan struct{} `json:"-"` // closed when the client hangs up

	Model    string    `json:"model"`
	Stream   bool      `json:"stream"`
	Messages []Message `json:"messages"`
	Tools    []struct {
		Function function `json:"function"`
	} `json:"tools"`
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
func (r Request) Offered() (names []string) {
	for _, tool := range r.Tools {
		names = append(names, tool.Function.Name)
	}
	return names
}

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

// check holds a conversation to the rules that real servers enforce.
func (r Request) check() error {
	var open, seen []string
	for _, m := range r.Messages {
		if m.Role == "tool" {
			if len(open) == 0 || open[0] != m.ToolCallID {
				return fmt.Errorf("the tool message %q answers no open call", m.ToolCallID)
			}
			open = open[1:]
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
