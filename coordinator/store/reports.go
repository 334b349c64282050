package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"mars/internal/sqlite"
)

// The kinds of report.
const (
	ReportBenchmark = "benchmark"
	ReportSmoke     = "smoke"
)

// Report is the outcome of a benchmark batch or a smoke suite.
type Report struct {
	ID        int64           `json:"id"`
	Kind      string          `json:"kind"`
	Title     string          `json:"title"`
	CreatedAt time.Time       `json:"created_at"`
	Body      json.RawMessage `json:"body,omitempty"` // what the command prints under --json
}

// AddReport stores a report under a new id.
func (l *Ledger) AddReport(ctx context.Context, r Report) error {
	_, err := l.db.ExecContext(ctx, `INSERT INTO reports (kind, title, created_at, body) VALUES (?, ?, ?, ?)`,
		r.Kind, r.Title, sqlite.Time(&r.CreatedAt), sqlite.JSON(&r.Body))
	return err
}

// Reports returns the latest reports without their bodies, newest first.
func (l *Ledger) Reports(ctx context.Context, limit int) ([]Report, error) {
	return sqlite.Rows(ctx, l.db, func(row *sql.Rows, r *Report) error {
		return row.Scan(&r.ID, &r.Kind, &r.Title, sqlite.Time(&r.CreatedAt))
	}, `SELECT id, kind, title, created_at FROM reports ORDER BY id DESC LIMIT ?`, limit)
}

// Report returns one whole report, or nil.
func (l *Ledger) Report(ctx context.Context, id int64) (*Report, error) {
	return first(sqlite.Rows(ctx, l.db, func(row *sql.Rows, r *Report) error {
		return row.Scan(&r.ID, &r.Kind, &r.Title, sqlite.Time(&r.CreatedAt), sqlite.JSON(&r.Body))
	}, `SELECT id, kind, title, created_at, body FROM reports WHERE id = ?`, id))
}
