package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"mars/internal/failure"
	"mars/internal/plain"
	"mars/protocol"
	"mars/worker/agent"
	"mars/worker/model"
)

const (
	// keptBytes bounds a call's arguments and its output in the saved conversation. The trace holds more.
	keptBytes = 8 << 10
	// maxToolCalls bounds what an agent that reports without end can make the worker hold.
	maxToolCalls = 5000
)

// progress is the state of one run. The relay, the tool server and the ACP session all report to it,
// each from its own goroutine, and it turns their reports into the job's trace, counters and conversation.
type progress struct {
	job agent.Job
	// stopped is closed once the run must end.
	stopped chan struct{}

	// jobMu makes the job's Call and Checkpoint run one at a time, as they do in mars's own loop.
	jobMu sync.Mutex

	mu           sync.Mutex
	conversation *agent.Conversation
	outcome      agent.Stop
	saying       strings.Builder // the agent's message so far
	said         string          // its last whole message
	unsaved      bool            // tools have run since the last checkpoint
	lastFault    *model.Error    // of the last model call, if it failed
}

func newProgress(job agent.Job, conversation *agent.Conversation) *progress {
	return &progress{job: job, conversation: conversation, stopped: make(chan struct{})}
}

// stop ends the run, unless it has been ended already or stop is empty.
func (p *progress) stop(stop agent.Stop) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outcome.Reason == "" && stop.Reason != "" {
		p.outcome = stop
		close(p.stopped)
	}
}

func (p *progress) isStopped() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outcome.Reason != ""
}

// admitCall reports whether the agent may make a model call. A call after the disposition would only
// pay for a farewell, but it shows that the agent's other tools have finished, so the run ends there.
func (p *progress) admitCall() bool {
	p.mu.Lock()
	stop, unsaved := p.job.Meter.Check(p.conversation.TurnsUsed), p.unsaved
	if p.conversation.Disposition != nil {
		stop = agent.Stop{Reason: protocol.EndDisposition}
	}
	p.mu.Unlock()
	if p.stop(stop); p.isStopped() {
		return false
	}
	if unsaved {
		p.save(true)
	}
	return true
}

// countCall counts a model call. One that offers no tool, such as for a title, is paid for but is no turn.
func (p *progress) countCall(reply model.Reply, isTurn bool) {
	p.mu.Lock()
	if isTurn {
		p.flush()
		p.conversation.TurnsUsed++
		p.lastFault = nil
	}
	reply.Message.Text = "" // the agent says it over ACP
	p.job.Meter.CountReply(p.conversation.TurnsUsed, reply)
	p.mu.Unlock()
	if isTurn && reply.Refusal != "" {
		p.stop(agent.Declined(reply.Refusal))
	}
	p.save(false)
}

func (p *progress) callFailed(fault *model.Error, isTurn bool) {
	p.job.Meter.Notice("a model call of the agent failed", fault.Error())
	if isTurn {
		p.mu.Lock()
		p.lastFault = fault
		p.mu.Unlock()
	}
	if fault.Final() {
		p.stop(agent.ModelFault(fault))
	}
}

// endPrompt stops the run if the agent, which has handed back its turn, has ended the job or given up on the model.
func (p *progress) endPrompt() {
	p.mu.Lock()
	p.flush()
	var stop agent.Stop
	if p.conversation.Disposition != nil {
		stop.Reason = protocol.EndDisposition
	} else if p.lastFault != nil {
		stop = agent.ModelFault(p.lastFault)
	}
	p.mu.Unlock()
	p.stop(stop)
}

func (p *progress) say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.saying.Len() < protocol.MaxEventBytes {
		p.saying.WriteString(text)
	}
}

func (p *progress) lastWords() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.said
}

// flush ends the message that the agent is saying. The caller holds mu.
func (p *progress) flush() {
	text := strings.TrimSpace(p.saying.String())
	if p.saying.Reset(); text == "" {
		return
	}
	p.said = text
	p.conversation.Turns = append(p.conversation.Turns, agent.Turn{{Role: model.Assistant, Text: text}})
	p.job.Meter.Trace(protocol.Event{Type: protocol.EventReply, Turn: p.conversation.TurnsUsed, Title: "the agent says", Text: text})
}

func (p *progress) remind(text string) {
	p.job.Meter.Notice("reminded the agent to record a disposition", text)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conversation.Turns = append(p.conversation.Turns, agent.Turn{{Role: model.User, Text: text}})
}

// callTool runs one of mars's tools for the agent.
func (p *progress) callTool(ctx context.Context, name string, args json.RawMessage) agent.Output {
	started := time.Now()
	p.jobMu.Lock()
	out := p.job.Call(ctx, name, args)
	p.jobMu.Unlock()
	p.toolEnded(model.Call{Name: name, Arguments: string(args)}, out, time.Since(started))
	if out.Ends {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.conversation.Disposition = args
	}
	return out
}

// toolEnded records a call of one of mars's tools, or of the agent's own.
func (p *progress) toolEnded(call model.Call, out agent.Output, took time.Duration) {
	if p.job.Meter.Counters()[protocol.ToolCalls] >= maxToolCalls {
		p.stop(agent.Stop{Reason: protocol.EndRepetition,
			Err: failure.New(failure.Refused, "the agent made over %d tool calls", maxToolCalls)})
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flush()
	p.job.Meter.Count(protocol.ToolCalls)
	p.job.Meter.Trace(agent.ToolEvent(p.conversation.TurnsUsed, call, out, took))
	call.ID = rand.Text()[:9]
	if head, cut := plain.Cut(call.Arguments, keptBytes); cut {
		quoted, _ := json.Marshal(head) // a string
		call.Arguments = `{"start_of_arguments":` + string(quoted) + `}`
	}
	kept, _ := plain.Cut(cmp.Or(out.Text, "(no output)"), keptBytes)
	p.conversation.Turns = append(p.conversation.Turns, agent.Turn{
		{Role: model.Assistant, Calls: []model.Call{call}}, {Role: model.Tool, CallID: call.ID, Text: kept, Failed: out.Failed},
	})
	p.unsaved = true
}

func (p *progress) save(afterTools bool) {
	p.jobMu.Lock()
	defer p.jobMu.Unlock()
	p.mu.Lock()
	conversation := p.conversation.Clone()
	p.unsaved = p.unsaved && !afterTools
	p.mu.Unlock()
	p.job.Save(conversation, afterTools)
}

// finish returns how the run stopped. Nothing may report after it.
func (p *progress) finish() agent.Stop {
	if p.outcome.Reason != protocol.EndDisposition {
		p.conversation.Disposition = nil
	}
	p.save(true)
	return p.outcome
}
