// Package agent runs one conversation between a model and its tools.
//
// The loop has one way to succeed: a tool says that the job is over. Prose, silence and every
// limit end it with another stated reason, so a model that only claims success has not succeeded.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"mars/internal/failure"
	"mars/protocol"
	"mars/worker/model"
)

const (
	// maxIdleReplies is how many replies in a row may call no tool.
	maxIdleReplies = 3
	// warnTurnsLeft is when the model is told to wrap up.
	warnTurnsLeft = 3
)

// Model gives the next message of a conversation.
type Model interface {
	Complete(ctx context.Context, req model.Request) (model.Reply, error)
}

// Output is what one tool call gave.
type Output struct {
	Text   string
	Failed bool
	Ends   bool // the call ended the job
}

// Loop is one conversation. Time is bounded by the context of Run.
type Loop struct {
	Model Model
	// Tools is the JSON list of definitions that the model is offered, and Call runs one of them.
	Tools json.RawMessage
	Call  func(ctx context.Context, name string, args json.RawMessage) Output
	// EndTool names the tool that ends the job.
	EndTool string
	Trace   func(protocol.Event)

	// Checkpoint, if set, is called after each reply is counted, and after each turn's tools.
	Checkpoint func(Checkpoint)

	// From is where the conversation starts: a system prompt and a task, or a saved conversation.
	From Conversation
	// Spent holds the counters of the job's earlier attempts, which count towards its limits.
	Spent protocol.Counters

	MaxTurns int
	Budget   int // tokens over all turns; 0 is no limit
	// ContextSize is the model's context in tokens, of which MaxOutput are kept for the reply.
	ContextSize, MaxOutput int
}

// Ending is how a conversation ended.
type Ending struct {
	Reason protocol.EndReason
	Err    error  // nil only for protocol.EndDisposition
	Model  string // as the server names it
	// Counters are the totals of all of the agent's runs, without Loop.Spent.
	Counters     protocol.Counters
	Conversation Conversation
}

// Agent is a Loop at work.
type Agent struct {
	Loop
	Ending
	history    *history
	repeats    repeats
	callIDs    map[string]bool
	idle       int
	lastPrompt int // tokens
}

// Start returns an agent that is ready to run.
func (l Loop) Start() *Agent {
	r := &Agent{Loop: l, history: newHistory(l), callIDs: map[string]bool{}}
	r.Counters = protocol.Counters{}
	for _, m := range r.history.messages() {
		r.callIDs[m.ToolCallID] = true
	}
	return r
}

// Run adds message, if there is one, and holds the conversation until a tool ends it or a limit is reached.
func (r *Agent) Run(ctx context.Context, message string) Ending {
	r.Reason, r.Err, r.idle, r.repeats = "", nil, 0, repeats{}
	if message != "" {
		r.history.Tell(message)
		r.checkpoint(false)
	}
	if args := r.history.Disposition; args != nil && r.Call(ctx, r.EndTool, args).Ends {
		r.end(protocol.EndDisposition, nil)
	}
	for r.Reason == "" {
		r.step(ctx)
	}
	ending := r.Ending
	ending.Counters, ending.Conversation = maps.Clone(r.Counters), r.history.Clone()
	return ending
}

// Close does nothing: the loop holds no process.
func (r *Agent) Close() error { return nil }

func (r *Agent) checkpoint(afterTools bool) {
	if r.Checkpoint != nil {
		r.Checkpoint(Checkpoint{r.history.Clone(), maps.Clone(r.Counters), afterTools})
	}
}

func (r *Agent) end(reason protocol.EndReason, err error) { r.Reason, r.Err = reason, err }

func (r *Agent) step(ctx context.Context) {
	spent := int(r.Counters[protocol.PromptTokens] + r.Counters[protocol.CompletionTokens] +
		r.Spent[protocol.PromptTokens] + r.Spent[protocol.CompletionTokens])
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		r.end(protocol.EndTimeout, failure.New(failure.Refused, "the time limit ran out with no disposition").Try("raise agent.timeout"))
	case ctx.Err() != nil:
		r.end(protocol.EndCancelled, ctx.Err())
	case r.history.TurnsUsed >= r.MaxTurns:
		r.end(protocol.EndMaxTurns, failure.New(failure.Refused, "max_turns (%d) was reached with no disposition", r.MaxTurns).Try("raise --max-turns, or narrow the task"))
	case r.Budget > 0 && spent+r.lastPrompt >= r.Budget: // the next request repeats the last one
		r.end(protocol.EndBudget, failure.New(failure.Refused, "the token budget of %d allows no further turn (%d spent)", r.Budget, spent).Try("raise --budget or agent.budget"))
	default:
		r.history.TurnsUsed++
		if reply, ok := r.ask(ctx); ok && len(reply.Message.ToolCalls) == 0 {
			r.remind(reply)
		} else if ok {
			r.idle = 0
			r.act(ctx, reply)
		}
	}
}

// ask gets the turn's reply. It shortens the conversation first, and again if the server finds it too long.
func (r *Agent) ask(ctx context.Context) (model.Reply, bool) {
	for {
		before := r.history.tokens()
		if !r.history.fit() {
			r.end(protocol.EndContext, failure.New(failure.Refused, "the prompt and the tools need about %d tokens, and the model has room for %d", r.history.tokens(), r.history.room).
				Try("give the server a larger context and set model.context_size to match, or shorten the task"))
			return model.Reply{}, false
		}
		if after := r.history.tokens(); after < before {
			r.Counters[protocol.Compactions]++
			r.notice(fmt.Sprintf("compacted the conversation from about %d to %d tokens", before, after), "")
		}
		reply, err := r.Loop.Model.Complete(ctx, model.Request{
			Messages: r.history.messages(), Tools: r.Tools, MustCall: r.idle > 0, MaxTokens: r.history.maxOutput,
		})
		fault, isFault := errors.AsType[*model.Error](err)
		switch {
		case err == nil:
			window := r.history.calibrate(reply.Usage.PromptTokens)
			if r.account(reply); window == 0 {
				return reply, true
			}
			// The reply was made without the start of the conversation, so it is asked for again.
			fault = &model.Error{Window: window, Message: fmt.Sprintf("it seems to cut requests at about %d tokens, below model.context_size", window)}
		case !isFault: // the context ended, which the next step states
			return reply, false
		case fault.Kind != model.Overflow:
			r.end(protocol.EndModelError, failure.New(failure.Refused, "%w", fault).Try("%s", fault.Remedy()))
			return reply, false
		}
		r.notice("the server found the conversation too long", fault.Message)
		r.history.overflowed(fault.Window)
	}
}

func (r *Agent) account(reply model.Reply) {
	usage := reply.Usage
	if usage.PromptTokens <= 0 {
		usage = model.Usage{PromptTokens: r.history.tokens(), CompletionTokens: r.history.estimate(size(reply.Message))}
	}
	r.lastPrompt, r.Ending.Model = usage.PromptTokens, reply.Model
	r.Counters[protocol.ModelCalls]++
	r.Counters[protocol.PromptTokens] += int64(usage.PromptTokens)
	r.Counters[protocol.CompletionTokens] += int64(max(usage.CompletionTokens, 0))
	figures, _ := json.Marshal(usage) // two numbers
	r.Trace(protocol.Event{
		Type: protocol.EventReply, Turn: r.history.TurnsUsed, Text: string(reply.Message.Content), Data: figures,
		Title: fmt.Sprintf("%d tokens in, %d out", usage.PromptTokens, usage.CompletionTokens),
	})
	r.checkpoint(false)
}

// remind answers a reply that called no tool. A call written into the text is never run: the text
// may only be quoting a file.
func (r *Agent) remind(reply model.Reply) {
	if r.idle++; r.idle > maxIdleReplies {
		r.end(protocol.EndNoToolCall, failure.New(failure.Refused, "the model answered %d times in a row without calling a tool", r.idle).
			Try("use a model that is trained to call tools, and switch tool calling on in its server"))
		return
	}
	text := string(reply.Message.Content)
	fault := "Your reply called no tool, so nothing happened."
	switch {
	case reply.Cut:
		fault = "Your reply was cut off at the length limit before it called a tool. Be brief."
	case strings.TrimSpace(text) == "":
		fault = "Your reply was empty."
		reply.Message.Content = "(no reply)" // servers refuse an empty message
	case strings.Contains(text, "tool_call") || strings.Contains(text, "<function") || strings.Contains(text, `"name"`):
		fault = "You wrote a tool call as text, so it was not run. Use the tool-calling interface."
	}
	reminder := fault + " Call a tool to go on, or call job_disposition_record to end the job."
	r.notice("reminded the model to call a tool", reminder)
	r.history.add(Turn{reply.Message, {Role: model.User, Content: model.Text(reminder)}})
}

func (r *Agent) notice(title, text string) {
	r.Trace(protocol.Event{Type: protocol.EventNotice, Turn: r.history.TurnsUsed, Title: title, Text: text})
}
