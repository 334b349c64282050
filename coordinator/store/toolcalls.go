package store

import (
	"context"
	"database/sql"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// ToolCall is a mutating call made outside a job. Its arguments are not kept, as they may hold secrets.
type ToolCall struct {
	Tool    string           `json:"tool"`
	Role    string           `json:"role"`
	Profile protocol.Profile `json:"execution_profile"`
	Trust   protocol.Trust   `json:"trust"`
	OK      bool             `json:"ok"`
	Time    time.Time        `json:"time"`
}

// AddToolCall records a call.
func (s *Store) AddToolCall(ctx context.Context, c ToolCall) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO tool_calls (tool, role, profile, trust, ok, time) VALUES (?, ?, ?, ?, ?, ?)`,
		c.Tool, c.Role, c.Profile, c.Trust, c.OK, sqlite.Time(&c.Time))
	return err
}

// ToolCalls returns the latest calls, newest first.
func (s *Store) ToolCalls(ctx context.Context, limit int) ([]ToolCall, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, c *ToolCall) error {
		return row.Scan(&c.Tool, &c.Role, &c.Profile, &c.Trust, &c.OK, sqlite.Time(&c.Time))
	}, `SELECT tool, role, profile, trust, ok, time FROM tool_calls ORDER BY seq DESC LIMIT ?`, limit)
}
