// Package store keeps a graph in one SQLite file, as a few thousand blobs.
//
// A row per symbol, edge or search term would make the database the cost of
// indexing. So SQLite supplies only transactions and snapshots, and holds:
//
//   - the manifest, which lists every file with its stamp and content hash;
//   - per file, its symbols, its language's data, its export hashes and its links;
//   - segments, which are immutable sorted maps from a key (a term, a name, an export,
//     a dependency, a target file) to the files that have something to say about it.
//
// A refresh writes what changed into new segments. The manifest names the segment that
// speaks for each file, which silences its older entries; merging later drops them.
//
// The file is a cache. It is written without syncing, every blob has a checksum,
// and the cure for ErrDamaged is Reset.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"mars/indexer/pack"
)

// ErrDamaged reports a graph file that cannot be read and has to be built again.
var ErrDamaged = errors.New("the code graph is damaged")

// DB is a graph file. It is safe for concurrent use, but callers must keep to one
// Writer, Reset or CopyFrom at a time across all processes.
type DB struct {
	path      string
	signature string

	mu       sync.Mutex
	pool     *sql.DB
	identity fs.FileInfo // of the file that pool has open
	latest   *state
}

// New names a graph file without touching it. A graph written under another
// signature reads as empty.
func New(path, signature string) *DB {
	return &DB{path: path, signature: fmt.Sprintf("store %d; %s", formatVersion, signature)}
}

// Close releases the file.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.closePool()
}

func (db *DB) closePool() error {
	pool := db.pool
	db.pool, db.latest = nil, nil
	if pool == nil {
		return nil
	}
	return pool.Close()
}

// connect returns the pool, or nil when there is no file. It follows the path
// when another process has replaced the file.
func (db *DB) connect() (*sql.DB, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	info, err := os.Stat(db.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, db.closePool()
	} else if err != nil {
		return nil, err
	}
	if db.pool != nil && os.SameFile(info, db.identity) {
		return db.pool, nil
	}
	_ = db.closePool() // its file is gone
	db.pool, err = sql.Open("sqlite", dsn(db.path, "busy_timeout(30000)", "journal_size_limit(1048576)"))
	db.identity = info
	return db.pool, err
}

func dsn(path string, pragmas ...string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	// A blob is seldom read twice, so SQLite needs to cache little more than its tree's inner pages.
	query := url.Values{"mode": {"rw"}, "_pragma": append(pragmas, "synchronous(off)", "cache_size(-512)")}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

// create makes a database in write-ahead mode, unless one is there. It appears
// whole, so that no reader meets a file without its tables.
func create(ctx context.Context, path string, fill func(*sql.Conn) error) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+draftSuffix)
	if err != nil {
		return err
	}
	defer func() { _ = Remove(draft.Name()) }()
	if err := errors.Join(draft.Close(), fillDraft(ctx, draft.Name(), fill)); err != nil {
		return err
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A log left by a deleted database must not be replayed into this one.
	return errors.Join(removeLog(path), os.Rename(draft.Name(), path))
}

const draftSuffix = ".draft*"

func fillDraft(ctx context.Context, path string, fill func(*sql.Conn) error) (err error) {
	pool, err := sql.Open("sqlite", dsn(path, "page_size(8192)", "journal_mode(off)"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	if err = fill(conn); err == nil {
		_, err = conn.ExecContext(ctx, "PRAGMA journal_mode = wal")
	}
	return errors.Join(err, conn.Close())
}

func schema(ctx context.Context, statement string) func(*sql.Conn) error {
	return func(conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, statement)
		return err
	}
}

// Reset deletes the graph. Readers that have it open finish undisturbed.
func (db *DB) Reset() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	_ = db.closePool() // closing a damaged file may fail, and it is about to go
	drafts, _ := fs.Glob(os.DirFS(filepath.Dir(db.path)), filepath.Base(db.path)+draftSuffix)
	for _, name := range drafts {
		_ = os.Remove(filepath.Join(filepath.Dir(db.path), name)) // left by a killed process
	}
	return Remove(db.path)
}

// Remove deletes a database file and its log.
func Remove(path string) error {
	return errors.Join(removeFile(path), removeLog(path))
}

func removeLog(path string) error {
	return errors.Join(removeFile(path+"-wal"), removeFile(path+"-shm"))
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// MoveFrom replaces the graph with another graph file, which is then gone. It refuses one that has a log, since
// some process has that open or died while writing it.
func (db *DB) MoveFrom(source string) error {
	if _, err := os.Lstat(source + "-wal"); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in use", source)
	}
	if err := db.Reset(); err != nil {
		return err
	}
	return os.Rename(source, db.path)
}

// CopyFrom replaces the graph with a consistent copy of another graph file.
func (db *DB) CopyFrom(ctx context.Context, source string) error {
	if err := db.Reset(); err != nil {
		return err
	}
	// SQLite copies the pages: closing a descriptor of our own would drop the
	// locks that this process holds on the source.
	return create(ctx, db.path, func(conn *sql.Conn) error {
		return conn.Raw(func(driver any) error {
			restorer, ok := driver.(interface {
				NewRestore(string) (*sqlite.Backup, error)
			})
			if !ok {
				return errors.ErrUnsupported
			}
			backup, err := restorer.NewRestore(dsn(source, "busy_timeout(2000)"))
			if err != nil {
				return err
			}
			_, err = backup.Step(-1)
			return errors.Join(err, backup.Finish())
		})
	})
}

// classify marks the errors that mean a damaged file.
func classify(err error) error {
	var failure *sqlite.Error
	damaged := errors.Is(err, pack.ErrDamaged)
	if errors.As(err, &failure) {
		switch failure.Code() & 0xff {
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR: // the last is a missing table
			damaged = true
		}
	}
	if damaged && !errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}
