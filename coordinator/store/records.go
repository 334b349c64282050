package store

import (
	"context"
	"database/sql"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// SetTrust changes a role's trust.
func (s *Store) SetTrust(ctx context.Context, c protocol.TrustChange) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO trust_changes (role, level, reason, actor, time) VALUES (?, ?, ?, ?, ?)`,
		c.Role, c.Level, c.Reason, c.Actor, sqlite.Time(&c.Time))
	return err
}

// Trust returns a role's stored trust, which is empty if none is stored.
func (s *Store) Trust(ctx context.Context, role string) (protocol.Trust, error) {
	change, err := first(s.trustChanges(ctx, `WHERE role = ? ORDER BY seq DESC LIMIT 1`, role))
	if change == nil {
		return "", err
	}
	return change.Level, nil
}

// TrustLevels returns the latest change of each role, by role.
func (s *Store) TrustLevels(ctx context.Context) ([]protocol.TrustChange, error) {
	return s.trustChanges(ctx, `WHERE seq IN (SELECT max(seq) FROM trust_changes GROUP BY role) ORDER BY role`)
}

// TrustHistory returns every change, oldest first.
func (s *Store) TrustHistory(ctx context.Context) ([]protocol.TrustChange, error) {
	return s.trustChanges(ctx, `ORDER BY seq`)
}

func (s *Store) trustChanges(ctx context.Context, clauses string, args ...any) ([]protocol.TrustChange, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, c *protocol.TrustChange) error {
		return row.Scan(&c.Role, &c.Level, &c.Reason, &c.Actor, sqlite.Time(&c.Time))
	}, `SELECT role, level, reason, actor, time FROM trust_changes `+clauses, args...)
}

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

// ScoreWindow is how far back a score looks.
const ScoreWindow = 30 * 24 * time.Hour

// Scores returns the score of each role that had an outcome in the window that ends at now. Checks that a job
// recorded do not count, since its model chose them.
func (s *Store) Scores(ctx context.Context, now time.Time) ([]protocol.Score, error) {
	since := now.Add(-ScoreWindow)
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, score *protocol.Score) error {
		return row.Scan(&score.Role, &score.Good, &score.Bad, &score.Score)
	}, `SELECT role, sum(good), sum(NOT good), avg(good) FROM (
	        SELECT role, verdict = 'good' AS good FROM jobs WHERE kind = 'role' AND verdict != '' AND finished_at >= ?1
	        UNION ALL
	        SELECT role, passed FROM checks WHERE time >= ?1 AND job_id = ''
	    ) GROUP BY role ORDER BY role`, sqlite.Time(&since))
}

// AddToolCall records a call.
func (s *Store) AddToolCall(ctx context.Context, c protocol.LoggedCall) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO tool_calls (tool, role, profile, trust, ok, time) VALUES (?, ?, ?, ?, ?, ?)`,
		c.Tool, c.Role, c.Profile, c.Trust, c.OK, sqlite.Time(&c.Time))
	return err
}

// ToolCalls returns the latest calls, newest first.
func (s *Store) ToolCalls(ctx context.Context, limit int) ([]protocol.LoggedCall, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, c *protocol.LoggedCall) error {
		return row.Scan(&c.Tool, &c.Role, &c.Profile, &c.Trust, &c.OK, sqlite.Time(&c.Time))
	}, `SELECT tool, role, profile, trust, ok, time FROM tool_calls ORDER BY seq DESC LIMIT ?`, limit)
}
