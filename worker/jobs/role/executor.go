// Package role runs role jobs: it gives a role its tree, its authority and its prompt, runs the
// agent loop, and hands back the result with whatever work was done.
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
	"time"

	"mars/configs"
	"mars/indexer/graphs"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
	"mars/tools/sandbox"
	"mars/worker"
	"mars/worker/agent"
	"mars/worker/model"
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
	if task.Job.NeedsTree {
		return e.run(ctx, task, task.Job.Repo.Root)
	}
	task.Progress(protocol.Progress{Stage: "cloning"})
	clone, err := task.Checkout(ctx)
	if err != nil {
		return protocol.Result{}, err
	}
	defer graphs.Evict(e.Home, e.Config.CodeIntel) // the views of earlier jobs' clones
	result, err := e.run(ctx, task, clone.Dir)
	if result.Counters[protocol.ToolCalls] > 0 && task.Job.Profile != protocol.ProfileObserver {
		var returnErr error
		result.Work, returnErr = task.ReturnWork(clone, fmt.Sprintf("Keep the uncommitted work of %s, job %s", task.Job.Role.Name, task.Job.ID))
		err = errors.Join(err, returnErr)
	}
	return result, err
}

func (e Executor) run(ctx context.Context, task *worker.Task, root string) (protocol.Result, error) {
	j, err := e.open(ctx, task.Job, root, task)
	if err != nil {
		return protocol.Result{}, err
	}
	defer j.session.Close()
	if j.modelErr != nil {
		return protocol.Result{}, j.modelErr
	}
	if j.NeedsTree && slices.Contains(j.offered(), "git_commit") {
		if err := j.session.SpareUncommitted(ctx); err != nil {
			return protocol.Result{}, err
		}
	}
	j.traceStart()
	if err := j.setUp(ctx); err != nil {
		return protocol.Result{}, err
	}
	started := time.Now()
	prompt, err := j.prompt(ctx)
	if err != nil {
		return protocol.Result{}, err
	}
	ending := j.converse(ctx, prompt)
	j.counters[protocol.AgentMillis] = time.Since(started).Milliseconds()
	return j.finish(ending)
}

// finish turns the loop's ending into the job's result and its error.
func (j *job) finish(ending agent.Ending) (protocol.Result, error) {
	j.counters.Add(ending.Counters)
	j.counters.Add(j.session.Counters())
	j.result.EndReason, j.result.Disposition = ending.Reason, j.session.Disposition()
	j.result.Model = cmp.Or(ending.Model, j.model.Name)
	result, err := protocol.Result{Counters: j.counters, Checks: j.result.Checks, Verdict: protocol.VerdictBad}, ending.Err
	title := "ended: " + string(ending.Reason)
	switch d := j.result.Disposition; {
	case d != nil:
		result.Verdict, title = d.Status.Verdict(), "ended: "+string(d.Status)
		if d.Status == protocol.DispositionFailed {
			err = failure.New(failure.Refused, "the role recorded a failure: %s", cmp.Or(d.Reason, "it gave no reason"))
		}
	case ending.Reason == protocol.EndModelError || ending.Reason == protocol.EndCancelled:
		result.Verdict = protocol.VerdictNone // no fault of the role's
	}
	// Another attempt starts from nothing, so it is only worth making while there is nothing to lose.
	if fault, ok := errors.AsType[*model.Error](err); ok && fault.Kind == model.Unavailable && !j.NeedsTree && j.counters[protocol.ModelCalls] == 0 {
		err = worker.Transient(err)
	}
	result.Body, _ = json.Marshal(j.result) // plain fields
	j.traceEnd(title)
	return result, err
}

func (j *job) traceEnd(title string) {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(j.counters)) {
		fmt.Fprintf(&text, "%s %d\n", name, j.counters[name])
	}
	figures, _ := json.Marshal(j.counters) // numbers
	j.trace(protocol.Event{Type: protocol.EventEnd, Title: title, Text: text.String(), Data: figures})
}
