package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"mars/indexer/graph"
	"mars/indexer/pack"
)

// cacheBatchBytes is how much a FactCache gathers before it writes, which keeps
// its transactions short for the other processes of the host.
const cacheBatchBytes = 2 << 20

// FactCache keeps extracted facts for all the trees of a host, and drops the oldest
// when it is full. It is safe for concurrent use. It never fails: what it cannot
// read or write is extracted again. A nil FactCache holds nothing.
type FactCache struct {
	path     string
	maxBytes int64
	pool     *sql.DB
	find     *sql.Stmt // nil if the cache was empty

	mu      sync.Mutex
	pending map[Hash][]byte
	bytes   int
	damaged bool
}

// OpenFactCache opens or creates a cache, and returns nil if it cannot.
func OpenFactCache(ctx context.Context, path string, maxBytes int64) *FactCache {
	const table = "CREATE TABLE facts (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, data BLOB NOT NULL)"
	if _, err := os.Stat(path); err != nil && createShared(ctx, path, table) != nil {
		return nil
	}
	pool, err := sql.Open("sqlite", dsn(path, "busy_timeout(500)", "journal_size_limit(1048576)"))
	if err != nil {
		return nil
	}
	pool.SetMaxOpenConns(1)
	c := &FactCache{path: path, maxBytes: maxBytes, pool: pool, pending: map[Hash][]byte{}}
	var filled bool
	err = pool.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM facts)").Scan(&filled)
	if filled {
		c.find, err = pool.PrepareContext(ctx, "SELECT data FROM facts WHERE key = ?")
	}
	c.note(err)
	return c
}

// createShared is create for a file that many processes may want at once.
func createShared(ctx context.Context, path, statement string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return err
	}
	return errors.Join(create(ctx, path, schema(ctx, statement)), lock.Unlock())
}

// FactKey names the facts that one version of a language gives for a path and its content.
func FactKey(language string, version int, path string, content Hash) Hash {
	return HashOf(fmt.Appendf(nil, "%d %s %d %q %x", formatVersion, language, version, path, content))
}

func (c *FactCache) note(err error) {
	if errors.Is(classify(err), ErrDamaged) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.damaged = true
	}
}

// Get returns cached facts, or nil.
func (c *FactCache) Get(key Hash) *Facts {
	if c == nil || c.find == nil {
		return nil
	}
	var sealed rowBytes
	if err := c.find.QueryRowContext(context.Background(), key[:]).Scan(&sealed); err != nil {
		c.note(err)
		return nil
	}
	record, err := unseal(sealed)
	r := pack.NewReader(record)
	if err != nil || !bytes.Equal(r.Bytes(), key[:]) {
		return nil
	}
	f := &Facts{flags: graph.FileFlags(r.Int()), symbols: r.Int(), terms: r.Int(), postings: r.Bytes()}
	for part := range f.parts {
		f.parts[part] = r.Bytes()
	}
	if r.Err() != nil {
		return nil
	}
	return f
}

// Put caches facts.
func (c *FactCache) Put(key Hash, f *Facts) {
	if c == nil {
		return
	}
	w := make(pack.Writer, 0, 64+len(f.postings)+len(f.parts[symbolsPart])+len(f.parts[dataPart])+len(f.parts[exportsPart]))
	w.Bytes(key[:]) // a damaged index could lead to the sound record of another key
	w.Int(int(f.flags))
	w.Int(f.symbols)
	w.Int(f.terms)
	w.Bytes(f.postings)
	for _, part := range f.parts {
		w.Bytes(part)
	}
	sealed := seal(w)
	var batch map[Hash][]byte
	c.mu.Lock()
	c.pending[key] = sealed
	if c.bytes += cap(sealed); c.bytes > cacheBatchBytes {
		batch, c.pending, c.bytes = c.pending, map[Hash][]byte{}, 0
	}
	c.mu.Unlock()
	c.note(c.write(batch))
}

func (c *FactCache) write(batch map[Hash][]byte) error {
	if len(batch) == 0 {
		return nil
	}
	b, err := begin(context.Background(), c.pool)
	if err != nil {
		return err
	}
	defer b.Close()
	for key, sealed := range batch {
		b.exec("INSERT OR REPLACE INTO facts (key, data) VALUES (?, ?)", key[:], sealed)
	}
	var used int64
	b.check(b.tx.QueryRowContext(context.Background(), `SELECT (page_count - freelist_count) * page_size
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`).Scan(&used))
	if used > c.maxBytes {
		b.exec("DELETE FROM facts WHERE id IN (SELECT id FROM facts ORDER BY id LIMIT (SELECT count(*) / 4 + ? FROM facts))", len(batch))
	}
	if err := b.Err(); err != nil {
		return err
	}
	return b.tx.Commit()
}

// Close writes what is pending, and deletes the cache if it proved damaged.
func (c *FactCache) Close() {
	if c == nil {
		return
	}
	c.note(c.write(c.pending))
	_ = c.pool.Close()
	if c.damaged {
		_ = Remove(c.path)
	}
}
