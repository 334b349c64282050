// Package role runs role jobs. It gives a role its tree, its authority and its prompt, and runs its agent. When the agent
// says that it is done, mars tests the change itself, and sends new failures back a bounded number of times. The job's
// outcome follows from those tests and from what really changed: outcome.go has the rules.
package role

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"mars/configs"
	"mars/indexer/graphs"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
	"mars/tools"
	"mars/tools/sandbox"
	"mars/worker"
	"mars/worker/agent"
	"mars/worker/jobs/verify"
	"mars/worker/model"
	"mars/worker/workspace"
)

// Executor runs role jobs with this host's settings. Neither a job nor a repo can name a model endpoint.
type Executor struct {
	Home   home.Home
	Config *configs.Config
	// Program is the mars binary, for mars_cli.
	Program string
}

// Execute runs a job in the user's checkout if it asks for that, and otherwise in a private clone.
func (e Executor) Execute(ctx context.Context, task *worker.Task) (protocol.Result, error) {
	if task.Job.Profile == protocol.ProfileIsolated {
		if err := sandbox.Available(); err != nil {
			return protocol.Result{}, err
		}
	}
	a, root := &attempt{task: task}, task.Job.Repo.Root
	var err error
	if !task.Job.NeedsTree {
		task.Progress(protocol.Progress{Stage: "cloning"})
		if a.clone, err = task.Checkout(ctx); err != nil {
			return protocol.Result{}, err
		}
		root = a.clone.Dir
	}
	defer graphs.Evict(e.Home, e.Config.CodeIntel) // the views of earlier jobs' clones
	if a.job, err = e.open(ctx, task.Job, root, task); err != nil {
		return protocol.Result{}, err
	}
	if a.clone != nil {
		a.lacks = a.clone.Lacks
	}
	// This ends the job's servers, so that nothing writes while its work is collected.
	closeSession := sync.OnceFunc(func() { _ = a.session.Close() })
	defer closeSession()
	ending, err := a.run(ctx)
	closeSession()
	if err != nil {
		return protocol.Result{}, err
	}
	return a.finish(ctx, ending)
}

// attempt is one go at a job on a worker.
type attempt struct {
	*job
	task  *worker.Task
	clone *workspace.Workspace // nil in the user's checkout

	saved   savedState
	changes changeSource // nil if the job can change nothing
	// tested is the verdict on the last change that the role claimed to be done with, and testedHead that change.
	tested     *verify.Result
	testedHead string
}

// savedState is what a later attempt, or a job that continues this one, starts from.
type savedState struct {
	Conversation agent.Conversation  `json:"conversation"`
	Result       protocol.RoleResult `json:"result"`
	// Repairs counts the times that this job has sent failures back to the role.
	Repairs int `json:"repairs,omitempty"`
	// Since is the commit from which the role's work still awaits a verdict. It is empty once the work has one.
	Since string `json:"since,omitempty"`
}

// run returns an error only if the role never got its turn.
func (a *attempt) run(ctx context.Context) (agent.Ending, error) {
	if a.modelErr != nil {
		return agent.Ending{}, a.modelErr
	}
	if a.NeedsTree && a.offers("git_commit") {
		if err := a.session.SpareUncommitted(ctx); err != nil {
			return agent.Ending{}, err
		}
	}
	a.traceStart()
	if err := a.setUp(ctx); err != nil {
		return agent.Ending{}, err
	}
	started := time.Now()
	start, err := a.resume(ctx)
	if err != nil {
		return agent.Ending{}, err
	}
	a.watchChanges(ctx)
	role, err := a.startAgent(ctx, start)
	if err != nil {
		return agent.Ending{}, err
	}
	defer role.Close()
	defer func() { a.counters[protocol.AgentMillis] = time.Since(started).Milliseconds() }()
	return a.work(ctx, role), nil
}

// resume finds where the conversation starts: at this job's last checkpoint, at the end of the job that it continues,
// or with a new prompt.
func (a *attempt) resume(ctx context.Context) (agentStart, error) {
	edited := a.clone
	if a.Profile == protocol.ProfileObserver {
		edited = nil
	}
	resumed, err := a.task.Resume(ctx, edited)
	if err != nil {
		return agentStart{}, err
	}
	if resumed.State != nil {
		if err := json.Unmarshal(resumed.State, &a.saved); err != nil {
			return agentStart{}, fmt.Errorf("read the saved conversation: %w", err)
		}
	}
	earlier := a.saved.Result
	a.result.Ticket, a.result.CodeIntel = earlier.Ticket, earlier.CodeIntel
	switch {
	case resumed.State == nil:
		prompt, err := a.prompt(ctx)
		if err != nil {
			return agentStart{}, err
		}
		a.saved.Conversation = agent.Conversation{System: prompt.System, Task: prompt.Task}
	case resumed.Own:
		a.result.Checks = earlier.Checks
		a.trace(protocol.Event{Type: protocol.EventNotice, Title: "going on from the last checkpoint"})
	default:
		message := a.Config.Model.Redact(cmp.Or(a.spec.Message, "Go on."))
		a.saved.Conversation, a.saved.Repairs = a.saved.Conversation.Continued(message), 0
		a.trace(protocol.Event{Type: protocol.EventNotice, Title: "continuing job " + a.Continues, Text: message})
	}
	return agentStart{From: a.saved.Conversation, Spent: resumed.Spent, Checkpoint: a.checkpoint}, nil
}

func (a *attempt) checkpoint(at agent.Checkpoint) {
	checkpoint := worker.Checkpoint{Spent: a.spent(at.Counters)}
	if at.AfterTools {
		checkpoint.State = a.state(at.Conversation)
		// An agent program has tools of its own, and outside the sandbox a command's process may still be writing.
		checkpoint.SameFiles = a.filesSaved.Swap(true) && a.model.program.Command == nil && a.Profile != protocol.ProfileHost
	}
	a.task.Checkpoint(checkpoint)
}

func (a *attempt) spent(byAgent protocol.Counters) protocol.Counters {
	total := maps.Clone(a.counters)
	total.Add(byAgent)
	total.Add(a.session.Counters())
	return total
}

func (a *attempt) state(conversation agent.Conversation) json.RawMessage {
	a.saved.Conversation, a.saved.Result = conversation, a.result
	state, _ := json.Marshal(a.saved) // plain fields
	return state
}

// work lets the role work until it ends in a way that leaves nothing to send back to it.
func (a *attempt) work(ctx context.Context, role roleAgent) agent.Ending {
	for message := ""; ; a.saved.Repairs++ {
		ending := role.Run(ctx, message)
		if a.result.Disposition = nil; ending.Reason == protocol.EndDisposition {
			a.result.Disposition = a.session.Disposition()
		}
		if a.result.Disposition == nil || !claimsSuccess(a.result.Disposition.Status) {
			a.dropStaleVerdict(ctx)
			return ending
		}
		if err := a.verify(ctx); err != nil {
			ending.Reason, ending.Err, a.result.Disposition, a.tested = protocol.EndCancelled, err, nil, nil
			return ending
		}
		if a.tested.Outcome != protocol.OutcomeTestsFailed || a.saved.Repairs >= a.Config.Agent.MaxRepairs {
			return ending
		}
		message = a.Config.Model.Redact("The job is not over. mars ran the affected tests on a clean checkout of your change. " +
			"These fail, and did not before it:" + tools.DescribeFailures(a.tested.Failures) +
			"\n\nFix the cause, without weakening a test, and record your disposition again. If you cannot, record failed.")
		a.trace(protocol.Event{Type: protocol.EventNotice, Title: "sent the new failures back to the role", Text: message})
	}
}

// finish collects the job's work, and turns the agent's ending into the job's result and its error.
func (a *attempt) finish(ctx context.Context, ending agent.Ending) (protocol.Result, error) {
	a.result.EndReason, a.result.Model = ending.Reason, cmp.Or(ending.Model, a.model.Name)
	result := protocol.Result{Counters: a.spent(ending.Counters), Checks: a.result.Checks, Model: a.result.Model}
	var returnErr error
	if a.clone != nil && a.Profile != protocol.ProfileObserver {
		result.Work, returnErr = a.task.ReturnWork(a.clone, a.commitMessage())
		a.result.LeftOut, _ = a.clone.LeftOut(context.WithoutCancel(ctx)) // the work itself does not depend on this list
	}
	if result.Work != nil && a.tested != nil && a.tested.Outcome == protocol.OutcomeVerified && result.Work.Head != a.testedHead {
		a.tested.Outcome, a.tested.Reason = protocol.OutcomeUnverified, "a process of the job changed files after the tests had started"
	}
	result.Outcome, result.Reason, result.Verdict = a.outcome(ending)
	if a.tested != nil {
		a.result.Verification = a.tested.Verification
	}
	err := errors.Join(ending.Err, returnErr)
	if returnErr != nil {
		result.Outcome, result.Reason, result.Verdict = protocol.OutcomeFailed, failure.Line(err), protocol.VerdictNone
	} else if err == nil && result.Outcome.Failed() {
		err = failure.New(failure.Refused, "%s", result.Reason)
	}
	// After an outage another attempt goes on from the last checkpoint. A person's checkout has none.
	if fault, ok := errors.AsType[*model.Error](err); ok && fault.Kind == model.Unavailable && !a.NeedsTree {
		err = worker.Transient(err)
	}
	if result.Outcome == protocol.OutcomeVerified || result.Outcome == protocol.OutcomeUnverified {
		a.saved.Since = ""
	}
	result.Reason = a.Config.Model.Redact(result.Reason)
	result.Body, _ = json.Marshal(a.result) // plain fields
	result.State = a.state(ending.Conversation)
	a.traceEnd(result)
	return result, err
}

func (j *job) traceEnd(result protocol.Result) {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(result.Counters)) {
		fmt.Fprintf(&text, "%s %d\n", name, result.Counters[name])
	}
	figures, _ := json.Marshal(result.Counters) // numbers
	title := "ended: " + string(result.Outcome)
	if j.result.EndReason != protocol.EndDisposition {
		title += " (" + string(j.result.EndReason) + ")"
	}
	j.trace(protocol.Event{Type: protocol.EventEnd, Title: title, Text: text.String(), Data: figures})
}
