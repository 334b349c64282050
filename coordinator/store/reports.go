package store

import (
	"context"
	"database/sql"

	"mars/internal/sqlite"
	"mars/protocol"
)

// AddReport stores a report under a new id.
func (l *Ledger) AddReport(ctx context.Context, r protocol.EvalReport) error {
	_, err := l.db.ExecContext(ctx, `INSERT INTO reports (kind, title, created_at, body) VALUES (?, ?, ?, ?)`,
		r.Kind, r.Title, sqlite.Time(&r.CreatedAt), sqlite.JSON(&r.Body))
	return err
}

// Reports returns the latest reports without their bodies, newest first.
func (l *Ledger) Reports(ctx context.Context, limit int) ([]protocol.EvalReport, error) {
	return sqlite.Rows(ctx, l.db, func(row *sql.Rows, r *protocol.EvalReport) error {
		return row.Scan(&r.ID, &r.Kind, &r.Title, sqlite.Time(&r.CreatedAt), &r.Verdict)
	}, `SELECT id, kind, title, created_at, coalesce(CASE kind
		WHEN 'smoke' THEN (body ->> 'passed') || ' of ' || (body ->> 'selected') || ' passed'
		ELSE body ->> '$.summary.verdict' END, '')
	    FROM reports ORDER BY id DESC LIMIT ?`, limit)
}

// Report returns one whole report, or nil.
func (l *Ledger) Report(ctx context.Context, id int64) (*protocol.EvalReport, error) {
	return first(sqlite.Rows(ctx, l.db, func(row *sql.Rows, r *protocol.EvalReport) error {
		return row.Scan(&r.ID, &r.Kind, &r.Title, sqlite.Time(&r.CreatedAt), sqlite.JSON(&r.Body))
	}, `SELECT id, kind, title, created_at, body FROM reports WHERE id = ?`, id))
}
