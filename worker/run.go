package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/plain"
	"mars/protocol"
)

// Why a task's context ends.
var (
	errCancelled = errors.New("the job was cancelled")
	errStopping  = errors.New("its worker stopped")
	errLeaseLost = errors.New("the job's lease is lost")
)

// Executor runs the jobs of one kind. It returns when ctx ends, and what it returns beside an error
// is kept. An error fails the job for good, unless it is Transient.
type Executor interface {
	Execute(ctx context.Context, task *Task) (protocol.Result, error)
}

// ExecutorFunc makes a function an Executor.
type ExecutorFunc func(ctx context.Context, task *Task) (protocol.Result, error)

// Execute calls f.
func (f ExecutorFunc) Execute(ctx context.Context, task *Task) (protocol.Result, error) {
	return f(ctx, task)
}

// Transient marks an infrastructure failure, after which the job is worth another attempt.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transient{err}
}

type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// hold makes an assignment part of the worker's heartbeats.
func (w *worker) hold(life context.Context, a protocol.Assignment) *Task {
	task := &Task{
		Job: a.Job, Attempt: a.Attempt, Log: w.Log.With().Str("job", a.Job.ID).Logger(),
		worker: w, lease: a.Lease(), requeued: a.Generation > 0,
	}
	task.outbox.task, task.spoolDir = task, sync.OnceValues(task.Scratch)
	task.leased, task.abandon = context.WithCancelCause(life)
	task.working, task.interrupt = context.WithCancelCause(task.leased)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running[task.lease] = task
	return task
}

// run executes a task and reports its end, unless the lease is lost first.
func (w *worker) run(life context.Context, task *Task) {
	defer func() {
		w.mu.Lock()
		delete(w.running, task.lease)
		w.mu.Unlock()
		task.abandon(nil)
	}()
	result, err := w.execute(task)
	task.outbox.wait()
	report := task.report(result, err)
	if report.Result, report.ResultObject, err = task.fitInMessage(result); err != nil {
		// The job fails, but its commits are uploaded already, and its calls were paid for.
		report = task.report(protocol.Result{Work: result.Work, Counters: result.Counters, Model: result.Model}, err)
	}
	task.releaseAll()
	if task.leased.Err() == nil {
		if _, err = bus.StoreBatched(task.leased, w.Conn, protocol.ResultPrefix+w.self.ID, report); err == nil {
			return
		}
	}
	if task.leased.Err() != nil {
		task.Log.Warn().Msg("stopped a job whose lease is lost")
		err = task.outbox.sendSpent(life)
	}
	if err != nil {
		task.Log.Warn().Err(err).Msg("could not report a job")
	}
}

func (w *worker) execute(task *Task) (result protocol.Result, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			task.Log.Error().Bytes("stack", debug.Stack()).Msgf("job panicked: %v", fault)
			err = fmt.Errorf("the job panicked: %v", fault)
		}
	}()
	job := task.Job
	executor := w.Executors[job.Kind]
	if executor == nil || !w.Profile.Admits(job.Profile) || job.NeedsTree && !task.HasTree() {
		return result, Transient(fmt.Errorf("worker %s cannot run a %s job under the profile %s", w.self.ID, job.Kind, job.Profile))
	}
	if err := w.Home.CheckRoom(w.Config.Queue.MinFreeMB); err != nil {
		return result, err
	}
	if job.EditsInPlace() {
		// The assignment may be stale, and the coordinator must know that the checkout may change from here on.
		if err := bus.Retry(task.working, func(ctx context.Context) error {
			_, err := w.beat(ctx)
			return err
		}); err != nil || task.working.Err() != nil {
			return result, Transient(errors.Join(err, context.Cause(task.working)))
		}
	}
	return executor.Execute(task.working, task)
}

func (t *Task) report(result protocol.Result, err error) protocol.Report {
	report := protocol.Report{Lease: t.lease, End: protocol.AttemptSucceeded, Result: result}
	if err == nil {
		return report
	}
	_, isTransient := errors.AsType[transient](err)
	_, isTransfer := errors.AsType[*bus.TransferError](err)
	switch {
	case errors.Is(context.Cause(t.working), errStopping):
		report.End, err = protocol.AttemptReleased, errStopping
	case isTransient || isTransfer:
		report.End = protocol.AttemptRetry
	default:
		report.End = protocol.AttemptFailed
	}
	report.Error, _ = plain.Cut(failure.Line(err), protocol.MaxErrorBytes)
	return report
}
