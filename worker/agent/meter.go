package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"mars/configs"
	"mars/internal/failure"
	"mars/protocol"
	"mars/worker/model"
)

// Limits bound one job, over all its runs. No tokens and no money mean no limit.
type Limits struct {
	Turns, Tokens int
	MicroUSD      int64
	// Time leaves out what the job spends waiting for a provider that is down or busy.
	Time time.Duration
}

// Meter counts what an agent spends, and says when it must stop. mars's own loop and other agents
// share it, so a limit means the same for each. It is safe for concurrent use.
type Meter struct {
	Limits
	Price configs.Price
	// Spent holds the counters of the job's earlier attempts, which count towards the limits.
	Spent protocol.Counters
	Trace func(protocol.Event)

	mu         sync.Mutex
	counters   protocol.Counters
	model      string
	turn       int
	lastPrompt int64 // tokens
	used       time.Duration
	deadline   time.Time
	timer      *time.Timer
}

// Watch makes the meter hear of the client's pauses, and of the answers that broke off.
func (m *Meter) Watch(client *model.Client) {
	client.OnBrokenReply = func(partial model.Reply, requestBytes int) error {
		// APIs give the count of the reply's tokens at its end, and most give that of the prompt only there too.
		usage, estimate := partial.Usage, EstimateUsage(requestBytes, partial.Message)
		usage.PromptTokens = cmp.Or(usage.PromptTokens, estimate.PromptTokens)
		usage.CompletionTokens = max(usage.CompletionTokens, estimate.CompletionTokens)
		m.mu.Lock()
		m.charge(usage)
		m.mu.Unlock()
		return m.Check(0).Err
	}
	client.OnWait = func(cause error, pause time.Duration) {
		m.Notice(fmt.Sprintf("trying again in %s: %v", pause.Round(time.Millisecond), cause), "")
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.timer != nil && m.timer.Stop() {
			m.deadline = m.deadline.Add(pause)
			m.timer.Reset(time.Until(m.deadline))
		}
	}
}

// Notice traces a remark of mars's own, under the turn of the last reply.
func (m *Meter) Notice(title, text string) {
	m.mu.Lock()
	turn := m.turn
	m.mu.Unlock()
	m.Trace(protocol.Event{Type: protocol.EventNotice, Turn: turn, Title: title, Text: text})
}

// Timed returns a context that ends when the job's time is used up. The clock runs until stop is called.
func (m *Meter) Timed(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.deadline = time.Now().Add(m.Time - m.used)
	m.timer = time.AfterFunc(m.Time-m.used, func() { cancel(context.DeadlineExceeded) })
	return ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.timer.Stop()
		m.used = m.Time - time.Until(m.deadline)
		cancel(nil)
	}
}

// CountReply counts one model call and traces its reply.
func (m *Meter) CountReply(turn int, reply model.Reply) {
	usage := reply.Usage
	m.mu.Lock()
	m.charge(usage)
	m.counters[protocol.ModelCalls]++
	m.model, m.turn, m.lastPrompt = reply.Model, turn, int64(usage.PromptTokens)
	m.mu.Unlock()

	title := fmt.Sprintf("%d tokens in, %d out", usage.PromptTokens, usage.CompletionTokens)
	if usage.CachedTokens > 0 {
		title += fmt.Sprintf(", %d read from the cache", usage.CachedTokens)
	}
	if m.Price.Known() {
		title += fmt.Sprintf(", $%.4f", float64(usage.MicroUSD(m.Price))/1e6)
	}
	figures, _ := json.Marshal(usage) // numbers
	m.Trace(protocol.Event{Type: protocol.EventReply, Turn: turn, Title: title, Text: reply.Message.Text, Data: figures})
}

func (m *Meter) charge(usage model.Usage) {
	m.add(protocol.PromptTokens, int64(usage.PromptTokens))
	m.add(protocol.CachedTokens, int64(usage.CachedTokens))
	m.add(protocol.CompletionTokens, int64(usage.CompletionTokens))
	if m.Price.Known() {
		m.add(protocol.CostMicroUSD, usage.MicroUSD(m.Price))
	} else {
		m.add(protocol.UnpricedCalls, 1)
	}
}

func (m *Meter) add(name string, n int64) {
	if m.counters == nil {
		m.counters = protocol.Counters{}
	}
	m.counters[name] += n
}

// Count adds one to a counter.
func (m *Meter) Count(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.add(name, 1)
}

// Counters returns this attempt's totals.
func (m *Meter) Counters() protocol.Counters {
	m.mu.Lock()
	defer m.mu.Unlock()
	counters := protocol.Counters{}
	maps.Copy(counters, m.counters)
	return counters
}

// Stop says why a run stops. Err is nil only for protocol.EndDisposition.
type Stop struct {
	Reason protocol.EndReason
	Err    error
}

// Interrupted returns the Stop of a context that has ended, and an empty Stop otherwise.
func Interrupted(ctx context.Context) Stop {
	switch {
	case ctx.Err() == nil:
		return Stop{}
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return Stop{protocol.EndTimeout, failure.New(failure.Refused, "the time limit ran out with no disposition").
			Try("raise agent.timeout")}
	}
	return Stop{protocol.EndCancelled, ctx.Err()}
}

// ModelFault returns the Stop of a request that failed for good.
func ModelFault(fault *model.Error) Stop {
	return Stop{protocol.EndModelError, failure.New(failure.Refused, "%w", fault).Try("%s", fault.Remedy())}
}

// Declined returns the Stop of a model that has refused to answer.
func Declined(why string) Stop {
	err := failure.New(failure.Refused, "the model declined to answer: %s", why).Try("reword the task, or use another model")
	return Stop{protocol.EndModelError, err}
}

// Check returns the limit that forbids another model call, or an empty Stop. The price of a call is
// known only after it, so a job exceeds its cost limit by one call at most.
func (m *Meter) Check(turnsUsed int) Stop {
	m.mu.Lock()
	defer m.mu.Unlock()
	total := func(name string) int64 { return m.counters[name] + m.Spent[name] }
	tokens, cost := total(protocol.PromptTokens)+total(protocol.CompletionTokens), total(protocol.CostMicroUSD)
	switch {
	case m.MicroUSD > 0 && cost >= m.MicroUSD:
		err := failure.New(failure.Refused, "the cost limit of $%g is reached ($%g spent)", float64(m.MicroUSD)/1e6, float64(cost)/1e6)
		return Stop{protocol.EndCost, err.Try("raise --max-cost or agent.max_cost")}
	case turnsUsed >= m.Turns:
		err := failure.New(failure.Refused, "max_turns (%d) was reached with no disposition", m.Turns)
		return Stop{protocol.EndMaxTurns, err.Try("raise --max-turns, or narrow the task")}
	case m.Tokens > 0 && tokens+m.lastPrompt >= int64(m.Tokens): // the next request repeats the last one
		err := failure.New(failure.Refused, "the token budget of %d allows no further turn (%d spent)", m.Tokens, tokens)
		return Stop{protocol.EndBudget, err.Try("raise --budget or agent.budget")}
	}
	return Stop{}
}

// Ending is how a run ended.
type Ending struct {
	Reason protocol.EndReason
	Err    error  // nil only for protocol.EndDisposition
	Model  string // as the server names it
	// Counters are the totals of all of the agent's runs, without Meter.Spent.
	Counters     protocol.Counters
	Conversation Conversation
}

// Ending returns the Ending of a run that has stopped.
func (m *Meter) Ending(stop Stop, conversation Conversation) Ending {
	counters := m.Counters()
	m.mu.Lock()
	defer m.mu.Unlock()
	return Ending{stop.Reason, stop.Err, m.model, counters, conversation.Clone()}
}
