// Package store is the only code that opens mars.db and fleet.db, which hold what users must not lose.
//
// A Store is one repo's mars.db: its finished jobs, traces, checks and trust. The Ledger is fleet.db,
// which spans repos: which there are, an index of their jobs, workflows, tokens and reports.
// Databases joins the two. Both are SQLite files that several processes may have open, and that
// are migrated when they are opened.
package store

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"
	"strings"

	"mars/internal/sqlite"
	"mars/protocol"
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

// noLimit is the LIMIT with which SQLite returns every row.
const noLimit = -1

// conditions collects the terms of a WHERE clause with their arguments.
type conditions struct {
	terms []string
	args  []any
}

func (c *conditions) String() string { return strings.Join(append([]string{"1"}, c.terms...), " AND ") }

func (c *conditions) addIf(wanted bool, term string, args ...any) {
	if wanted {
		c.terms, c.args = append(c.terms, term), append(c.args, args...)
	}
}

// equal adds nothing for an empty value.
func (c *conditions) equal(column, value string) { c.addIf(value != "", column+" = ?", value) }

// within keeps the rows whose column holds the id of a repo in scope.
func (c *conditions) within(column string, scope protocol.Scope) {
	c.addIf(!scope.WholeFleet(), column+" IN (SELECT value FROM json_each(?))", sqlite.JSON(&scope))
}

// changedRows reports whether a statement changed any row.
func changedRows(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
