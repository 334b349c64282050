package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"

	"mars/internal/bus"
	"mars/protocol"
	"mars/worker/workspace"
)

// Checkpoint is how far an attempt has come.
type Checkpoint struct {
	// Spent is all that this attempt has used, such as tokens. It counts whatever becomes of the attempt.
	Spent protocol.Counters
	// State, if not nil, is what Resume gives the next attempt. The files of the clone that was given to Resume are saved with it.
	State json.RawMessage
	// SameFiles says that nothing can have changed the clone since the last checkpoint with a State, so that git need not look.
	SameFiles bool
}

// Checkpoint saves the job's progress. It returns once that is durable, or at once while NATS is
// out of reach; the checkpoint is then sent later.
func (t *Task) Checkpoint(c Checkpoint) {
	next := unsentCheckpoint{Checkpoint: protocol.Checkpoint{Spent: maps.Clone(c.Spent), Result: protocol.Result{State: c.State}}}
	if c.State != nil && t.clone != nil && (!c.SameFiles || t.unsaved.Load()) {
		var err error
		if next.Result.Work, next.bundlePath, err = t.bundleChanges(); err != nil {
			// A state that is ahead of the saved files would tell the next attempt of edits that it does not have.
			t.Log.Warn().Err(err).Msg("could not save the job's files in a checkpoint")
			t.unsaved.Store(true)
			next.Result, next.bundlePath = protocol.Result{}, ""
		}
	}
	t.outbox.addCheckpoint(next)
	t.outbox.waitBriefly()
}

// bundleChanges writes the clone's work to a bundle. It returns no work if the last checkpoint holds it already.
func (t *Task) bundleChanges() (work *protocol.Work, bundlePath string, err error) {
	unsaved := t.unsaved.Swap(false)
	work, changed, err := t.clone.Snapshot(t.leased, t.snapshot)
	if err != nil || !changed && !unsaved {
		return nil, "", err
	}
	if t.snapshot = work; work == nil {
		return &protocol.Work{}, "", nil // the job has taken all its changes back
	}
	bundlePath, err = t.spool(func(file *os.File) error { return t.clone.WriteBundle(t.leased, file, work) })
	return new(*work), bundlePath, err
}

// Resumed is where a job starts from.
type Resumed struct {
	// State is that of the job's last checkpoint, if Own, or else the final one of the job that it continues. It may be nil.
	State json.RawMessage
	Own   bool
	// Spent is what the job's earlier attempts used.
	Spent protocol.Counters
}

// Resume returns what earlier attempts, or the job that this one continues, have saved. It brings
// the commits and edits of the last checkpoint into clone, which must be fresh, or nil for a job that has none.
func (t *Task) Resume(ctx context.Context, clone *workspace.Workspace) (Resumed, error) {
	t.clone = clone
	if !t.requeued && t.Job.Continues == "" {
		return Resumed{}, nil
	}
	saved, err := bus.AskUntilAnswered[protocol.Resume](ctx, t.worker.Conn, protocol.ResumeSubject, t.lease)
	if err != nil {
		return Resumed{}, Transient(fmt.Errorf("get the job's checkpoint: %w", err))
	}
	resumed := Resumed{Own: saved.Own, Spent: saved.Spent}
	if saved.StateFile != "" {
		err = t.download(ctx, saved.StateFile, func(path string) (err error) {
			resumed.State, err = os.ReadFile(path)
			return err
		})
	}
	if err == nil && saved.Work != nil && clone != nil {
		t.snapshot = saved.Work
		err = t.download(ctx, saved.Work.Bundle, func(path string) error { return clone.Restore(ctx, path, saved.Work) })
	}
	return resumed, err
}
