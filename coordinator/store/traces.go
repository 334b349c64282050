package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// AddTrace stores trace events, each once however often it is offered.
func (s *Store) AddTrace(ctx context.Context, entries []protocol.TraceEntry) error {
	return sqlite.Write(ctx, s.db, func(tx *sql.Tx) error {
		for _, entry := range entries {
			if _, err := tx.ExecContext(ctx,
				`INSERT INTO trace_events (job_id, lease, position, time, event) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
				entry.Lease.Job, entry.Lease.Token, entry.Index, sqlite.Time(&entry.Event.Time), sqlite.JSON(&entry.Event)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Trace returns a page of a job's events with Seq above after.
func (s *Store) Trace(ctx context.Context, jobID string, after int64) ([]protocol.Event, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, event *protocol.Event) error {
		return row.Scan(sqlite.JSON(event), &event.Seq)
	}, `SELECT event, seq FROM trace_events WHERE job_id = ? AND seq > ? ORDER BY seq LIMIT ?`, jobID, after, protocol.TracePage)
}

// PruneTraces deletes the trace events from before a time, and the conversations of the jobs that had finished by then.
func (s *Store) PruneTraces(ctx context.Context, before time.Time) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM trace_events WHERE time < ?`, sqlite.Time(&before))
	return errors.Join(err, s.pruneCheckpoints(ctx, before))
}
