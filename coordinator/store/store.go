// Package store holds what users must not lose. A Store is one repo's database: job history,
// traces, checks, trust and lifecycles. The Ledger spans repos: which there are, an index of their
// jobs, and reports.
package store

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"

	"mars/internal/sqlite"
)

//go:embed migrations
var migrations embed.FS

// Store is one repo's database. Any number of processes may have it open.
type Store struct{ db *sql.DB }

// Open opens or creates a repo's database.
func Open(ctx context.Context, path string) (*Store, error) {
	db, err := open(ctx, path, "repo")
	if err != nil {
		return nil, err
	}
	return &Store{db}, nil
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// With opens a repo's database for the length of one call.
func With[T any](ctx context.Context, path string, use func(*Store) (T, error)) (value T, err error) {
	store, err := Open(ctx, path)
	if err != nil {
		return value, err
	}
	defer store.Close()
	return use(store)
}

func open(ctx context.Context, path, schema string) (*sql.DB, error) {
	files, err := fs.Sub(migrations, "migrations/"+schema)
	if err != nil {
		return nil, err
	}
	return sqlite.Open(ctx, path, files)
}

// execer is a database or a transaction.
type execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}
