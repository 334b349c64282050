package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/sqlite"
	"mars/protocol"
)

const (
	// recheckEvery is how soon a change is noticed that no signal announces, such as a restored backup.
	recheckEvery = time.Minute
	// A step that fails is tried again after firstRetry, and then after twice as long each time, up to longestRetry.
	firstRetry   = time.Second
	longestRetry = 5 * time.Minute
	// maxSteps bounds how many workflows are advanced at once.
	maxSteps = 32
)

// Engine starts, changes and advances workflows. Until Run is called it only stores them.
//
// A home can have several engines at once: that of `mars serve`, and those of commands that run
// their own jobs. Each workflow has one owner, and only that engine advances it.
type Engine struct {
	Ledger *store.Ledger
	Fleet  Fleet
	Kinds  Kinds
	// Owner names this process's private fleet. It is empty for `mars serve`, and for a command that stands in for it.
	Owner string
	// Notify, if set, is told of each change of a workflow's state or status: at least once, also
	// after a crash, though a change may be overtaken by the next. After an error it is called again.
	Notify func(context.Context, protocol.Workflow) error
	Log    zerolog.Logger

	locks sync.Map // a *sync.Mutex for each id, held from loading a workflow to saving it
	// awaited holds, for the id of a job or a workflow, the id of the workflow that waits for its end.
	awaited sync.Map

	mu sync.Mutex
	// wakes holds the channel of each workflow that has a goroutine, and spawn starts one while Run lasts.
	wakes map[string]chan struct{}
	spawn func(id string, wake chan struct{})
}

// Start stores a new workflow and wakes it. w gives its Kind, Title, Repos and SubmittedBy, and may
// give its ID and Key. If a workflow of that kind has the key, Start returns that one instead.
func (e *Engine) Start(ctx context.Context, w protocol.Workflow, machine Machine) (_ protocol.Workflow, isNew bool, err error) {
	if e.Kinds[w.Kind] == nil {
		return w, false, fmt.Errorf("unknown workflow kind %q", w.Kind)
	}
	now := time.Now().UTC()
	w.ID, w.State, w.Jobs, w.CreatedAt, w.UpdatedAt = cmp.Or(w.ID, protocol.NewID(now)), protocol.WorkflowRunning, []string{}, now, now
	if w.Detail, err = json.Marshal(machine); err != nil {
		return w, false, err
	}
	if isNew, err = e.Ledger.AddWorkflow(ctx, store.Workflow{Workflow: w, Owner: e.Owner}); err != nil {
		return w, false, err
	}
	if !isNew {
		w, err = e.Find(ctx, w.Kind, w.Key)
		return w, false, err
	}
	e.Wake(w.ID)
	return w, true, nil
}

// Get returns the workflow with this id.
func (e *Engine) Get(ctx context.Context, id string) (protocol.Workflow, error) {
	record, err := e.Ledger.Workflow(ctx, id)
	if record == nil {
		return protocol.Workflow{}, cmp.Or(err, NotFound(id))
	}
	return record.Workflow, nil
}

// NotFound is the error for an id that no workflow has.
func NotFound(id string) error {
	return failure.New(failure.NotFound, "no workflow has the id %q", id).Try("`mars workflows list` shows the ids")
}

// Find returns the workflow of a kind that has this key, whether or not it has ended.
func (e *Engine) Find(ctx context.Context, kind, key string) (protocol.Workflow, error) {
	found, err := e.Ledger.Workflows(ctx, protocol.WorkflowFilter{Kind: kind, Key: key, Limit: 1})
	if key == "" || len(found) == 0 {
		return protocol.Workflow{}, cmp.Or[error](err, failure.New(failure.NotFound, "there is no %s named %q", kind, key))
	}
	return e.Get(ctx, found[0].ID)
}

// Update is how an outside event reaches a workflow. It calls change between two steps, stores
// what that did unless it returns an error, and wakes the workflow. M is the type of the kind's
// machine. change may resume a workflow that has ended.
func Update[M Machine](ctx context.Context, e *Engine, id string, change func(*Run, M) error) (protocol.Workflow, error) {
	defer e.lock(id)()
	run, err := e.load(ctx, id)
	if err != nil {
		return protocol.Workflow{}, err
	}
	machine, ok := run.machine.(M)
	if !ok {
		return protocol.Workflow{}, failure.New(failure.Refused, "workflow %s is a %s, to which this does not apply", id, run.Kind)
	}
	if run.State == protocol.WorkflowRunning && run.record.Owner != e.Owner {
		return protocol.Workflow{}, errOwnedElsewhere(run.record)
	}
	if err := change(run, machine); err != nil {
		return protocol.Workflow{}, err
	}
	if run.State != run.stored.State {
		run.record.Owner = e.Owner // its last owner may be gone, and someone must act on the change
	}
	if err := run.Save(ctx); err != nil {
		return protocol.Workflow{}, err
	}
	e.Wake(id)
	return *run.Workflow, nil
}

func errOwnedElsewhere(w *store.Workflow) error {
	if w.Owner == "" {
		return failure.New(failure.Refused, "%s %s belongs to `mars serve`", w.Kind, w.ID).
			Try("follow it with --fleet, or end it with `mars workflows cancel`")
	}
	return failure.New(failure.Busy, "another `mars start` is running %s %s", w.Kind, w.ID).Try("wait for that command, or interrupt it")
}

// Cancel ends a workflow for good. by names whoever asked.
func (e *Engine) Cancel(ctx context.Context, id, by string) (protocol.Workflow, error) {
	return Update(ctx, e, id, func(run *Run, _ Machine) error {
		switch {
		case !run.State.Final():
			run.Finish(protocol.WorkflowCancelled, string(protocol.WorkflowCancelled), "cancelled by "+by)
			run.CancelledBy = by
		case run.State != protocol.WorkflowCancelled:
			return failure.New(failure.Refused, "workflow %s has already %s", id, run.State)
		}
		return nil
	})
}

func (e *Engine) lock(id string) (unlock func()) {
	value, _ := e.locks.LoadOrStore(id, new(sync.Mutex))
	lock := value.(*sync.Mutex)
	lock.Lock()
	return lock.Unlock
}

func (e *Engine) load(ctx context.Context, id string) (*Run, error) {
	record, err := e.Ledger.Workflow(ctx, id)
	if record == nil {
		return nil, cmp.Or(err, NotFound(id))
	}
	newMachine := e.Kinds[record.Kind]
	if newMachine == nil {
		return nil, failure.New(failure.Refused, "workflow %s is of the unknown kind %q", id, record.Kind).Try("upgrade mars")
	}
	run := &Run{Workflow: &record.Workflow, engine: e, machine: newMachine(), record: record}
	run.markStored()
	if err := json.Unmarshal(record.Detail, run.machine); err != nil {
		return nil, fmt.Errorf("read workflow %s: %w", id, err)
	}
	return run, nil
}

// Run advances this engine's workflows until ctx ends, and returns when no step is in progress.
func (e *Engine) Run(ctx context.Context) {
	var drivers sync.WaitGroup
	steps := make(chan struct{}, maxSteps)
	e.mu.Lock()
	e.wakes = map[string]chan struct{}{}
	e.spawn = func(id string, wake chan struct{}) { drivers.Go(func() { e.drive(ctx, id, wake, steps) }) }
	e.mu.Unlock()
	for going := true; going; going = bus.Pause(ctx, recheckEvery) {
		ids, err := e.Ledger.DueWorkflows(ctx, e.Owner)
		if err != nil && ctx.Err() == nil {
			e.Log.Warn().Err(err).Msg("could not list the workflows")
		}
		for _, id := range ids {
			if !e.isDriven(id) {
				e.Wake(id)
			}
		}
	}
	e.mu.Lock()
	e.spawn = nil
	e.mu.Unlock()
	drivers.Wait()
}

func (e *Engine) isDriven(id string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.wakes[id] != nil
}

// Wake has a workflow advanced soon. It never blocks.
func (e *Engine) Wake(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.spawn == nil {
		return
	}
	if e.wakes[id] == nil {
		e.wakes[id] = make(chan struct{}, 1)
		e.spawn(id, e.wakes[id])
	}
	select {
	case e.wakes[id] <- struct{}{}:
	default: // a wake is pending already
	}
}

// JobFinished wakes the workflow that submitted a job, if one did. It never blocks.
func (e *Engine) JobFinished(job protocol.JobInfo) {
	if id, ok := OfKey(job.Key); ok && e.isDriven(id) {
		e.Wake(id)
	}
	e.wakeWaiter(job.ID)
}

func (e *Engine) wakeWaiter(ended string) {
	if waiter, ok := e.awaited.LoadAndDelete(ended); ok {
		e.Wake(waiter.(string))
	}
}

// drive is the goroutine of one workflow. It runs a step at each wake, and returns when the workflow has paused, ended or
// passed to another process. steps limits how many workflows do so at once.
func (e *Engine) drive(ctx context.Context, id string, wake, steps chan struct{}) {
	delay, retry := recheckEvery, firstRetry
	for {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(delay):
		}
		steps <- struct{}{}
		next, err := e.step(ctx, id)
		<-steps
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			e.Log.Warn().Err(err).Str("workflow", id).Msg("a step failed; will try again")
			delay, retry = retry, min(2*retry, longestRetry)
		case !next.IsZero():
			delay, retry = time.Until(next), firstRetry
		case e.stopDriving(id):
			return
		}
	}
}

// stopDriving forgets a workflow's goroutine, unless a wake has just arrived for it.
func (e *Engine) stopDriving(id string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.wakes[id]) > 0 {
		return false
	}
	delete(e.wakes, id)
	return true
}

// step advances a workflow once. It returns when to do so again at the latest, or the zero time if
// the workflow no longer runs here.
func (e *Engine) step(ctx context.Context, id string) (next time.Time, err error) {
	defer e.lock(id)()
	run, err := e.load(ctx, id)
	if failure.Is(err, failure.NotFound) || err == nil && run.record.Owner != e.Owner {
		return next, nil
	} else if err != nil {
		return next, err
	}
	if run.State == protocol.WorkflowRunning {
		if err := advance(ctx, run); err != nil {
			return next, err
		}
	}
	if run.record.Changed {
		if err := e.actOnChange(ctx, run); err != nil {
			return next, err
		}
	}
	if run.State != protocol.WorkflowRunning {
		return next, nil
	}
	return cmp.Or(run.wakeAt, time.Now().Add(recheckEvery)), nil
}

// advance calls the machine and stores the outcome. It returns an error if the step is worth trying again.
func advance(ctx context.Context, run *Run) error {
	err := callMachine(ctx, run)
	switch class, _ := failure.Describe(err); {
	case err == nil:
		run.Error = ""
	case ctx.Err() != nil:
	case class == failure.Busy || class == failure.Internal && !sqlite.IsDamaged(err):
		run.Error = failure.Line(err)
	default:
		run.Pause(failure.Line(err))
		err = nil
	}
	return errors.Join(err, run.Save(ctx))
}

// callMachine turns a panic into a refusal. The state that caused it is stored, so it would otherwise end the server at every start.
func callMachine(ctx context.Context, run *Run) (err error) {
	defer func() {
		if r := recover(); r != nil {
			run.engine.Log.Error().Str("workflow", run.ID).Bytes("stack", debug.Stack()).Msg("a step crashed")
			err = failure.New(failure.Refused, "a step crashed: %v", r).Try("report this with the server's log")
		}
	}()
	return run.machine.Advance(ctx, run)
}

// actOnChange does what follows from a new state or status. The mark that asks for it is stored with
// the change and cleared only afterwards, so a crash in between repeats it.
func (e *Engine) actOnChange(ctx context.Context, run *Run) error {
	if run.State.Final() {
		e.wakeWaiter(run.ID)
		if err := e.Fleet.CancelKeyed(ctx, keyPrefix(run.Kind, run.ID), cmp.Or(run.CancelledBy, run.SubmittedBy)); err != nil {
			return err
		}
	}
	if e.Notify != nil {
		if err := e.Notify(ctx, *run.Workflow); err != nil {
			return err
		}
	}
	run.record.Changed = false
	return run.Save(ctx)
}
