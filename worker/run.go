package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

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
	task := &Task{Job: a.Job, Attempt: a.Attempt, Log: w.Log.With().Str("job", a.Job.ID).Logger(), worker: w, lease: a.Lease()}
	task.leased, task.abandon = context.WithCancelCause(life)
	task.working, task.interrupt = context.WithCancelCause(task.leased)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running[task.lease] = task
	return task
}

// run executes a task and reports its end, unless the lease is lost first.
func (w *worker) run(task *Task) {
	defer func() {
		w.mu.Lock()
		delete(w.running, task.lease)
		w.mu.Unlock()
		task.abandon(nil)
	}()
	result, err := w.execute(task)
	task.releaseAll()
	if task.leased.Err() != nil {
		task.Log.Warn().Msg("stopped a job whose lease is lost")
		return
	}
	if err := w.send(task, task.report(result, err)); err != nil && task.leased.Err() == nil {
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

// send publishes a report, with its result in the object store if it is too large for a message.
func (w *worker) send(task *Task, report protocol.Report) error {
	data, err := json.Marshal(report.Result)
	if err == nil && len(data) > protocol.MaxResultBytes {
		err = fmt.Errorf("the job's result is %d MiB, over the limit of %d MiB", len(data)>>20, protocol.MaxResultBytes>>20)
	}
	if err == nil && len(data) > protocol.MaxMessageBytes/2 {
		report.Result, report.ResultObject = protocol.Result{}, task.lease.ObjectName("result")
		err = task.upload(report.ResultObject, func(out io.Writer) error {
			_, err := out.Write(data)
			return err
		})
	}
	if err != nil {
		report = task.report(protocol.Result{}, err)
	}
	_, err = bus.Store(task.leased, w.Conn, protocol.ResultPrefix+task.Job.ID, report)
	return err
}
