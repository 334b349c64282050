package store

import (
	"context"
	"database/sql"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// TrustChange is one entry of the audit log.
type TrustChange struct {
	Role   string         `json:"role"`
	Level  protocol.Trust `json:"level"`
	Reason string         `json:"reason"`
	Actor  string         `json:"actor"`
	Time   time.Time      `json:"time"`
}

// SetTrust changes a role's trust.
func (s *Store) SetTrust(ctx context.Context, c TrustChange) error {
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
func (s *Store) TrustLevels(ctx context.Context) ([]TrustChange, error) {
	return s.trustChanges(ctx, `WHERE seq IN (SELECT max(seq) FROM trust_changes GROUP BY role) ORDER BY role`)
}

// TrustHistory returns every change, oldest first.
func (s *Store) TrustHistory(ctx context.Context) ([]TrustChange, error) {
	return s.trustChanges(ctx, `ORDER BY seq`)
}

func (s *Store) trustChanges(ctx context.Context, clauses string, args ...any) ([]TrustChange, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, c *TrustChange) error {
		return row.Scan(&c.Role, &c.Level, &c.Reason, &c.Actor, sqlite.Time(&c.Time))
	}, `SELECT role, level, reason, actor, time FROM trust_changes `+clauses, args...)
}
