package store

import (
	"context"
	"database/sql"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// Checkpoint is where a job stands.
type Checkpoint struct {
	Run int
	// Lease and Index say which attempt sent the checkpoint, and as which of its messages.
	Lease string
	Index int
	State []byte
	// Work names a bundle, which is kept in a file beside the database.
	Work *protocol.Work
}

// HasWork reports whether the job had changed anything. A job that took all its changes back has a Work without a bundle.
func (c Checkpoint) HasWork() bool { return c.Work != nil && c.Work.Bundle != "" }

// Checkpoint returns a job's last checkpoint, or nil. That of a finished job holds only its final state.
func (s *Store) Checkpoint(ctx context.Context, jobID string) (*Checkpoint, error) {
	return readCheckpoint(ctx, s.db, jobID)
}

func readCheckpoint(ctx context.Context, db sqlite.Querier, jobID string) (*Checkpoint, error) {
	return first(sqlite.Rows(ctx, db, func(row *sql.Rows, c *Checkpoint) error {
		return row.Scan(&c.Run, &c.Lease, &c.Index, sqlite.JSON(&c.Work), &c.State)
	}, `SELECT run, lease, position, work, state FROM checkpoints WHERE job_id = ?`, jobID))
}

// SaveCheckpoint stores a checkpoint, unless a later one of the same attempt is there. Where its State or
// Work is nil, that of the checkpoint before stays. It returns the Work whose bundle is no longer needed, if any.
func (s *Store) SaveCheckpoint(ctx context.Context, jobID string, next Checkpoint) (replaced *protocol.Work, err error) {
	err = sqlite.Write(ctx, s.db, func(tx *sql.Tx) error {
		last, err := readCheckpoint(ctx, tx, jobID)
		if err != nil || last != nil && last.Lease == next.Lease && last.Index >= next.Index {
			return err
		}
		if last != nil && last.Run == next.Run {
			if next.State == nil {
				next.State = last.State
			}
			if next.Work == nil {
				next.Work = last.Work
			} else if last.HasWork() {
				replaced = last.Work
			}
		}
		_, err = tx.ExecContext(ctx, `REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)`,
			jobID, next.Run, next.Lease, next.Index, time.Now().UnixMilli(), sqlite.JSON(&next.Work), next.State)
		return err
	})
	return replaced, err
}

// keepFinalState leaves a finished run's state for a job that continues it. A run that ended without one keeps its last checkpoint's.
func keepFinalState(ctx context.Context, tx *sql.Tx, run Finished) error {
	_, err := tx.ExecContext(ctx,
		`INSERT INTO checkpoints VALUES (?1, ?2, '', 0, ?3, 'null', ?4)
		 ON CONFLICT DO UPDATE SET run = ?2, lease = '', time = ?3, work = 'null', state = coalesce(?4, state)`,
		run.Job.ID, run.Job.Run, sqlite.Time(run.Info.FinishedAt), []byte(run.State))
	return err
}

// pruneCheckpoints deletes the states and attempts of the jobs that finished before a time.
func (s *Store) pruneCheckpoints(ctx context.Context, before time.Time) error {
	return sqlite.Write(ctx, s.db, func(tx *sql.Tx) error {
		const finished = `FROM checkpoints WHERE lease = '' AND time < ?1`
		_, err := tx.ExecContext(ctx, `DELETE FROM attempts WHERE (job_id, run) IN (SELECT job_id, run `+finished+`)`, sqlite.Time(&before))
		if err == nil {
			_, err = tx.ExecContext(ctx, `DELETE `+finished, sqlite.Time(&before))
		}
		return err
	})
}
