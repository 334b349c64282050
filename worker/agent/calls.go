package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"mars/internal/failure"
	"mars/internal/plain"
	"mars/protocol"
	"mars/worker/model"
)

// ToolFigures is the data of a tool event.
type ToolFigures struct {
	Tool       string `json:"tool"`
	Failed     bool   `json:"failed"`
	Bytes      int    `json:"bytes"`
	DurationMS int64  `json:"duration_ms"`
}

// act runs a reply's calls in order. The call that ends the job is a verdict on the others, which the
// model gave before it saw their outcome. So it counts only if it comes last and none of them failed.
func (l *Loop) act(ctx context.Context, reply model.Reply) {
	turn, calls, failed := Turn{reply.Message}, reply.Message.Calls, false
	for i := range calls {
		call := &calls[i]
		if call.ID == "" || l.callIDs[call.ID] {
			call.ID = rand.Text()[:9] // the one form that every server takes: nine letters and digits
		}
		l.callIDs[call.ID] = true
		out := l.call(ctx, call, call.Name == l.job.EndTool && (failed || i < len(calls)-1))
		failed = failed || out.Failed
		turn = append(turn, model.Message{Role: model.Tool, CallID: call.ID, Text: out.Text, Failed: out.Failed})
	}
	if left := l.job.Meter.Turns - l.history.TurnsUsed; left > 0 && left <= warnTurnsLeft && l.stop.Reason == "" {
		// Not a message of its own: some chat templates allow no user message after a tool's.
		turn[len(turn)-1].Text += fmt.Sprintf("\n\n[mars: turns left: %d. End the job with %s before they run out.]", left, l.job.EndTool)
	}
	l.history.Turns = append(l.history.Turns, turn)
	l.job.Save(l.history.Conversation, true)
}

// call runs one call, and returns what the model is told. It repairs what would make servers refuse
// every later request: an empty name, arguments that do not parse, and an empty output.
func (l *Loop) call(ctx context.Context, call *model.Call, premature bool) Output {
	started, written := time.Now(), *call
	args, err := parseArguments(call.Arguments)
	call.Name, call.Arguments = cmp.Or(call.Name, "unnamed"), cmp.Or(string(args), "{}")
	out := Output{Failed: true}
	switch {
	case l.stop.Reason != "" || ctx.Err() != nil:
		l.job.Meter.Notice("not run, since the job is ending: "+describeCall(written.Name, written.Arguments), "")
		return Output{Failed: true, Text: "error: the call was not run, because the job was stopped."}
	case err != nil && l.cut:
		out.Text = "error: the call was not run, because your reply was cut off at the length limit. Send it again, in smaller pieces."
	case err != nil:
		out.Text = fmt.Sprintf("error: the call was not run, because its arguments are not a valid JSON object (%v). Send it again.", err)
	case premature:
		out.Text = "error: not recorded. Read the outcome of this reply's other calls first, and then make this call alone."
	default:
		written.Arguments = call.Arguments
		out = l.job.Call(ctx, written.Name, args)
		l.job.Meter.Count(protocol.ToolCalls)
	}
	switch times := l.repeats.count(written.Name, written.Arguments); {
	case out.Ends:
		l.stop.Reason, l.history.Disposition = protocol.EndDisposition, args
	case times >= stopRepeats:
		err := failure.New(failure.Refused, "the model repeated the same call of %s %d times, despite a warning", written.Name, times)
		l.stop = Stop{protocol.EndRepetition, err}
	case times >= warnRepeats:
		out.Text += fmt.Sprintf("\n\n[mars: warning: you have repeated this very call %d times with nothing new in between. "+
			"Do something else, or end the job with %s. At %d the job is stopped.]", times, l.job.EndTool, stopRepeats)
	}
	l.job.Meter.Trace(ToolEvent(l.history.TurnsUsed, written, out, time.Since(started)))
	out.Text = cmp.Or(out.Text, "(no output)")
	return out
}

// ToolEvent returns the trace event of one call.
func ToolEvent(turn int, call model.Call, out Output, took time.Duration) protocol.Event {
	text := out.Text
	if len(call.Arguments) > titleArguments {
		text = "arguments: " + call.Arguments + "\n\n" + text
	}
	figures, _ := json.Marshal(ToolFigures{call.Name, out.Failed, len(out.Text), took.Milliseconds()}) // plain fields
	return protocol.Event{Type: protocol.EventTool, Turn: turn, Title: describeCall(call.Name, call.Arguments), Text: text, Data: figures}
}

const titleArguments = 160

// describeCall gives a call in one short line.
func describeCall(name, args string) string {
	short, cut := plain.Cut(args, titleArguments)
	if cut {
		short += "…"
	}
	return plain.Line(name + " " + short)
}

// parseArguments checks that text is one JSON object. A call with no arguments may leave it empty.
func parseArguments(text string) (json.RawMessage, error) {
	if text = strings.TrimSpace(text); text == "" || text == "null" {
		text = "{}"
	}
	var args json.RawMessage
	if err := json.Unmarshal([]byte(text), &args); err != nil {
		return nil, err
	}
	if args[0] != '{' {
		return nil, errors.New("it does not start with {")
	}
	return args, nil
}

const warnRepeats, stopRepeats = 3, 5

// repeats finds a model that goes round in circles, of one call or of several. Any call that is
// new to the job counts as progress, so running the same tests after each edit is no repetition.
type repeats struct {
	ever  map[[sha256.Size]byte]bool
	since map[[sha256.Size]byte]int // since the last new call
}

// count notes a call, and returns how often it was made since the last new one.
func (r *repeats) count(name, args string) int {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(args), &fields) == nil {
		sorted, _ := json.Marshal(fields) // was just parsed
		args = string(sorted)
	}
	key := sha256.Sum256([]byte(name + "\x00" + args))
	if r.ever == nil {
		r.ever = map[[sha256.Size]byte]bool{}
	}
	if !r.ever[key] {
		r.ever[key], r.since = true, map[[sha256.Size]byte]int{}
	}
	r.since[key]++
	return r.since[key]
}
