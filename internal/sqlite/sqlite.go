// Package sqlite opens the databases that hold user data: owner-only, synced, shared between
// processes, and migrated to the current schema.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"

	"mars/internal/failure"
	"mars/internal/home"
)

// Writers take the lock when they begin, since a reader that turns writer is not covered by busy_timeout.
const options = "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_pragma=journal_size_limit(4194304)"

// leastFileBytes is the smallest page that SQLite writes.
const leastFileBytes = 512

// Open opens or creates the database at path. migrations holds goose files numbered from 1 with no gaps.
func Open(ctx context.Context, path string, migrations fs.FS) (*sql.DB, error) {
	if err := home.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", uri(path, options))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4)
	db.SetConnMaxIdleTime(time.Minute)
	if err := migrate(ctx, db, path, migrations); err != nil {
		_ = db.Close() // nothing was written
		if IsDamaged(err) {
			return nil, NameDamage(path, err)
		}
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

func uri(path, query string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String()
}

// migrate brings db up to date. user_version mirrors goose's version, so that the usual open costs one read.
func migrate(ctx context.Context, db *sql.DB, path string, migrations fs.FS) error {
	files, err := fs.Glob(migrations, "*.sql")
	if err != nil {
		return err
	}
	_, neverOpened := os.Stat(path + ".lock")
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	// SQLite takes an empty file, and one of a single byte, for a new database. Such a file is new
	// only if mars has never opened it, as when a user names one that mktemp made.
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = create(ctx, path)
	case err == nil && info.Size() < leastFileBytes && neverOpened == nil:
		err = ErrDamaged
	}
	if err != nil {
		return err
	}
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil || version == len(files) {
		return err
	}
	if version > len(files) {
		return failure.New(failure.Refused, "its format is version %d, and this mars reads up to %d", version, len(files)).Try("upgrade mars")
	}
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode=WAL"); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, migrations)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version=%d", len(files)))
	return err
}

// create makes a database with no tables. The file gets its name only once it has a header, so
// that a crash here leaves nothing that looks cut short.
func create(ctx context.Context, path string) error {
	// SQLite would create the file readable by all, and gives its WAL the same mode.
	temp := path + ".new"
	if err := os.WriteFile(temp, nil, 0o600); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", uri(temp, options))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "PRAGMA journal_mode=WAL")
	// A log that outlived an earlier file of this name must not be applied to the new one.
	if err := errors.Join(err, db.Close(), os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm")); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// Write runs change in one transaction.
func Write(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // the cause matters, and SQLite may have rolled back already
		return err
	}
	return tx.Commit()
}

// Querier is a database or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Rows runs a query and reads each row with scan. With no rows it returns an empty list, not nil.
func Rows[T any](ctx context.Context, db Querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	items := []T{}
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}
