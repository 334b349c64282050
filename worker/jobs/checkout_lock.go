package jobs

import (
	"context"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"mars/internal/home"
	"mars/protocol"
	"mars/worker"
)

// aloneInCheckout makes a job that edits a checkout wait for any other that does. A queue keeps its
// own such jobs apart, but each `mars run` has a queue of its own.
func aloneInCheckout(h home.Home, next worker.Executor) worker.Executor {
	return worker.ExecutorFunc(func(ctx context.Context, task *worker.Task) (protocol.Result, error) {
		if !task.Job.EditsInPlace() {
			return next.Execute(ctx, task)
		}
		if err := home.MkdirAll(h.RepoDir(task.Job.Repo.ID)); err != nil {
			return protocol.Result{}, err
		}
		lock := flock.New(filepath.Join(h.RepoDir(task.Job.Repo.ID), "checkout.lock"))
		defer lock.Close()
		free, err := lock.TryLock()
		if err == nil && !free {
			task.Trace(protocol.Event{Type: protocol.EventNotice, Title: "waiting for another job that is editing this checkout"})
			_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
		}
		if err != nil {
			return protocol.Result{}, err
		}
		return next.Execute(ctx, task)
	})
}
