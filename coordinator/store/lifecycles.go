package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// SaveLifecycle stores the state of a lifecycle, whose shape is its driver's business.
func (s *Store) SaveLifecycle(ctx context.Context, id string, finished bool, state json.RawMessage) error {
	_, err := s.db.ExecContext(ctx, `INSERT OR REPLACE INTO lifecycles (id, finished, updated_at, state) VALUES (?, ?, ?, ?)`,
		id, finished, sqlite.Time(new(time.Now())), sqlite.JSON(&state))
	return err
}

// UnfinishedLifecycles returns the states of the lifecycles that have not ended, newest first.
func (s *Store) UnfinishedLifecycles(ctx context.Context) ([]json.RawMessage, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, state *json.RawMessage) error {
		return row.Scan(sqlite.JSON(state))
	}, `SELECT state FROM lifecycles WHERE NOT finished ORDER BY id DESC`)
}

// LastKeyed returns the repo's job with the greatest idempotency key that starts with prefix, or nil.
func (l *Ledger) LastKeyed(ctx context.Context, repoID, prefix string) (*protocol.JobInfo, error) {
	return first(sqlite.Rows(ctx, l.db, func(row *sql.Rows, info *protocol.JobInfo) error {
		return row.Scan(sqlite.JSON(info))
	}, `SELECT info FROM jobs WHERE repo_id = ?1 AND key != '' AND key >= ?2 AND key < ?2 || char(1114111) ORDER BY key DESC LIMIT 1`, repoID, prefix))
}
