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
func (r *Agent) act(ctx context.Context, reply model.Reply) {
	t, calls, failed := Turn{reply.Message}, reply.Message.ToolCalls, false
	for i := range calls {
		call := &calls[i]
		if r.Reason != "" || ctx.Err() != nil {
			r.notice("not run, since the job is ending: "+describeCall(call.Function.Name, string(call.Function.Arguments)), "")
			continue
		}
		if call.ID == "" || r.callIDs[call.ID] {
			call.ID = rand.Text()[:9] // the one form that every server takes: nine letters and digits
		}
		r.callIDs[call.ID] = true
		out := r.call(ctx, call, reply.Cut, call.Function.Name == r.EndTool && (failed || i < len(calls)-1))
		failed = failed || out.Failed
		t = append(t, model.Message{Role: model.Tool, ToolCallID: call.ID, Content: model.Text(out.Text)})
	}
	if left := r.MaxTurns - r.history.TurnsUsed; left > 0 && left <= warnTurnsLeft {
		// Not a message of its own: some chat templates allow no user message after a tool's.
		t[len(t)-1].Content += model.Text(fmt.Sprintf("\n\n[mars: turns left: %d. End the job with job_disposition_record before they run out.]", left))
	}
	r.history.add(t)
	r.checkpoint(true)
}

// call runs one call, and returns what the model is told.
func (r *Agent) call(ctx context.Context, call *model.Call, cut, premature bool) Output {
	started, name, written := time.Now(), call.Function.Name, string(call.Function.Arguments)
	args, err := parseArguments(written)
	var out Output
	if err != nil {
		out = Output{Failed: true, Text: fmt.Sprintf("error: the call was not run, because its arguments are not a valid JSON object (%v). Send it again.", err)}
		if cut {
			out.Text += " Your reply was cut off at the length limit, so work in smaller pieces."
		}
		// Servers parse the history's arguments, and would refuse every later request.
		call.Function.Arguments = "{}"
	} else {
		call.Function.Arguments, written = model.Arguments(args), string(args)
		out = Output{Failed: true, Text: "error: not recorded. Read the outcome of this reply's other calls first, and then make this call alone."}
		if !premature {
			out = r.Call(ctx, name, args)
			r.Counters[protocol.ToolCalls]++
		}
	}
	switch times := r.repeats.count(name, written); {
	case out.Ends:
		r.end(protocol.EndDisposition, nil)
		r.history.Disposition = args
	case times >= stopRepeats:
		r.end(protocol.EndRepetition, failure.New(failure.Refused, "the model repeated the same call of %s %d times, despite a warning", name, times))
	case times >= warnRepeats:
		out.Text += fmt.Sprintf("\n\n[mars: warning: you have repeated this very call %d times with nothing new in between. Do something else, or end the job with job_disposition_record. At %d the job is stopped.]", times, stopRepeats)
	}
	r.traceCall(name, written, out, time.Since(started))
	// Servers refuse a history with an empty name or an empty message.
	call.Function.Name, out.Text = cmp.Or(name, "unnamed"), cmp.Or(out.Text, "(no output)")
	return out
}

func (r *Agent) traceCall(name, args string, out Output, took time.Duration) {
	title, text := describeCall(name, args), out.Text
	if len(args) > titleArguments {
		text = "arguments: " + args + "\n\n" + text
	}
	figures, _ := json.Marshal(ToolFigures{name, out.Failed, len(out.Text), took.Milliseconds()}) // plain fields
	r.Trace(protocol.Event{Type: protocol.EventTool, Turn: r.history.TurnsUsed, Title: title, Text: text, Data: figures})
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
