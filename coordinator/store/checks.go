package store

import (
	"context"
	"database/sql"

	"mars/internal/sqlite"
	"mars/protocol"
)

// AddCheck records a check that ran outside a job.
func (s *Store) AddCheck(ctx context.Context, check protocol.Check) error {
	return insertCheck(ctx, s.db, check)
}

func insertCheck(ctx context.Context, db execer, c protocol.Check) error {
	_, err := db.ExecContext(ctx,
		`INSERT INTO checks (name, role, command, exit_code, passed, duration_ms, time, job_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		c.Name, c.Role, sqlite.JSON(&c.Command), c.ExitCode, c.Passed, c.DurationMS, sqlite.Time(&c.Time), c.JobID)
	return err
}

// Checks returns the latest checks, newest first: those of one job, or all if jobID is empty.
func (s *Store) Checks(ctx context.Context, jobID string, limit int) ([]protocol.Check, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, c *protocol.Check) error {
		return row.Scan(&c.Name, &c.Role, sqlite.JSON(&c.Command), &c.ExitCode, &c.Passed, &c.DurationMS, sqlite.Time(&c.Time), &c.JobID)
	}, `SELECT name, role, command, exit_code, passed, duration_ms, time, job_id FROM checks
	    WHERE ?1 IN ('', job_id) ORDER BY seq DESC LIMIT ?2`, jobID, limit)
}
