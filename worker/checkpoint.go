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
	// State, if not nil, is what Resume gives the next attempt.
	State json.RawMessage
}

// Checkpoint saves the job's progress. It returns once that is durable, or at once while NATS is
// out of reach; the checkpoint is then sent later.
func (t *Task) Checkpoint(c Checkpoint) {
	next := unsentCheckpoint{Checkpoint: protocol.Checkpoint{Spent: maps.Clone(c.Spent), Result: protocol.Result{State: c.State}}}
	t.outbox.addCheckpoint(next)
	t.outbox.waitBriefly()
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
	t.saved = clone
	if !t.requeued && t.Job.Continues == "" {
		return Resumed{}, nil
	}
	saved, err := bus.Insist[protocol.Resume](ctx, t.worker.Conn, protocol.ResumeSubject, t.lease)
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
	return resumed, err
}
