// Package agent runs one conversation between a model and its tools.
//
// Each turn asks the model for a reply and runs the calls in it. The loop has one way to succeed: a
// tool says that the job is over. Prose, silence and every limit end it with another stated reason,
// so a model that only claims success has not succeeded.
//
// The conversation only ever grows at its end, which lets providers cache it. When it outgrows the
// model's context it is compacted once, by a lot. Between turns it can be saved and resumed.
package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"mars/internal/failure"
	"mars/protocol"
	"mars/worker/model"
)

const (
	// MaxIdleReplies is how many replies in a row may call no tool.
	MaxIdleReplies = 3
	// warnTurnsLeft is when the model is told to wrap up.
	warnTurnsLeft = 3
)

// Model gives the next message of a conversation.
type Model interface {
	Complete(ctx context.Context, req model.Request) (model.Reply, error)
}

// Loop is mars's own agent.
type Loop struct {
	job     Job
	model   Model
	history *history
	callIDs map[string]bool

	// These belong to the present run.
	stop    Stop
	repeats repeats
	idle    int  // replies in a row that called no tool
	cut     bool // the last reply ran into the limit on its length
}

// NewLoop returns a loop that talks to a model with the given limits.
func NewLoop(job Job, to Model, limits model.Info) *Loop {
	l := &Loop{job: job, model: to, history: newHistory(job, limits), callIDs: map[string]bool{}}
	for _, m := range l.history.messages() {
		l.callIDs[m.CallID] = true
	}
	return l
}

// Run adds message, if there is one, and holds the conversation until a tool ends it or a limit is reached.
func (l *Loop) Run(ctx context.Context, message string) Ending {
	ctx, stopClock := l.job.Meter.Timed(ctx)
	defer stopClock()
	l.stop, l.repeats, l.idle = l.job.Begin(ctx, &l.history.Conversation, message), repeats{}, 0
	for l.stop.Reason == "" {
		l.step(ctx)
	}
	return l.job.Meter.Ending(l.stop, l.history.Conversation)
}

// Close does nothing, since the loop holds no process.
func (l *Loop) Close() error { return nil }

func (l *Loop) step(ctx context.Context) {
	reply, ok := l.ask(ctx)
	switch {
	case !ok:
	case reply.Refusal != "":
		l.stop = Declined(reply.Refusal)
	case len(reply.Message.Calls) == 0:
		l.remind(reply.Message, faultOf(reply))
	default:
		l.idle = 0
		l.act(ctx, reply)
	}
}

// mayAsk reports whether another model call is allowed, and otherwise stops the run.
func (l *Loop) mayAsk(ctx context.Context) bool {
	if l.stop = Interrupted(ctx); l.stop.Reason == "" {
		l.stop = l.job.Meter.Check(l.history.TurnsUsed)
	}
	return l.stop.Reason == ""
}

// ask makes one request for the next reply. Where it returns false, it has either stopped the run
// or changed the conversation so that the next request may fare better.
func (l *Loop) ask(ctx context.Context) (model.Reply, bool) {
	if !l.mayAsk(ctx) {
		return model.Reply{}, false
	}
	h := l.history
	if !h.fits() {
		l.compact(ctx)
		return model.Reply{}, false
	}
	reply, err := l.model.Complete(ctx, model.Request{
		System: h.System, Messages: h.messages(), Tools: l.job.Tools, MustCall: l.idle > 0, MaxTokens: h.replyTokens(),
	})
	if err != nil {
		l.recoverFrom(err)
		return reply, false
	}
	window := h.calibrate(reply.Usage.PromptTokens)
	h.TurnsUsed++
	l.count(reply, h.bytes())
	if window > 0 { // the reply was made without the start of the conversation, so it is asked for again
		l.overflowed(window, fmt.Sprintf("it seems to cut requests at about %d tokens, below model.context_size", window))
		return reply, false
	}
	if l.cut = reply.Cut; l.cut {
		h.allowLongerReplies()
	}
	return reply, true
}

func (l *Loop) recoverFrom(err error) {
	fault, ok := errors.AsType[*model.Error](err)
	switch {
	case !ok: // the context has ended or a limit is reached, which the next step finds
	case fault.Kind == model.Overflow:
		l.overflowed(fault.Window, fault.Message)
	case fault.Kind == model.MalformedCall:
		l.history.TurnsUsed++
		l.remind(model.Message{}, "Your last tool call was not run, because the server could not read it ("+fault.Message+").")
	case fault.Kind == model.StaleReasoning && l.history.dropReasoning():
		l.job.Meter.Notice("the server no longer accepts the earlier reasoning, so it is left out", fault.Message)
	default:
		l.stop = ModelFault(fault)
	}
}

func (l *Loop) overflowed(window int, evidence string) {
	l.job.Meter.Notice("the server found the conversation too long", evidence)
	l.history.overflowed(window)
}

// count estimates the usage of a reply whose server gave none.
func (l *Loop) count(reply model.Reply, promptBytes int) {
	if reply.Usage.PromptTokens == 0 {
		reply.Usage = EstimateUsage(promptBytes, reply.Message)
	}
	l.job.Meter.CountReply(l.history.TurnsUsed, reply)
	l.job.Save(l.history.Conversation, false)
}

// faultOf words what is wrong with a reply that called no tool. A call written into the text is
// never run: the text may only be quoting a file.
func faultOf(reply model.Reply) string {
	switch text := reply.Message.Text; {
	case reply.Cut:
		return "Your reply was cut off at the length limit. Continue from where it stopped."
	case strings.TrimSpace(text) == "":
		return "Your reply was empty."
	case strings.Contains(text, "tool_call") || strings.Contains(text, "<function") || strings.Contains(text, `"name"`):
		return "You wrote a tool call as text, so it was not run. Use the tool-calling interface."
	}
	return "Your reply called no tool, so nothing happened."
}

// remind answers a reply that called no tool. An empty reply is left out, since servers refuse it.
func (l *Loop) remind(reply model.Message, fault string) {
	if l.idle++; l.idle > MaxIdleReplies {
		err := failure.New(failure.Refused, "the model answered %d times in a row without calling a tool", l.idle).
			Try("use a model that is trained to call tools, and switch tool calling on in its server")
		if l.cut {
			err = failure.New(failure.Refused, "the model's replies were cut off at the length limit before they called a tool").
				Try("raise model.max_output_tokens, or lower model.effort")
		}
		l.stop = Stop{protocol.EndNoToolCall, err}
		return
	}
	reminder := model.Message{Role: model.User, Text: fault + " Call a tool to go on, or call " + l.job.EndTool + " to end the job."}
	l.job.Meter.Notice("reminded the model to call a tool", reminder.Text)
	if strings.TrimSpace(reply.Text) == "" {
		l.history.Turns = append(l.history.Turns, Turn{reminder})
	} else {
		l.history.Turns = append(l.history.Turns, Turn{reply, reminder})
	}
}
