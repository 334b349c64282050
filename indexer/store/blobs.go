package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"

	"mars/indexer/pack"
)

// formatVersion changes with any encoding in this package, and with the spelling of search terms.
const formatVersion = 6

// blobID is a row's key. Its top bits give the kind, and keep rows that are written together adjacent.
type blobID int64

const (
	versionBlob  blobID = 0
	manifestBlob blobID = 1
)

// The parts of a file's facts.
const (
	symbolsPart = iota
	dataPart
	exportsPart
	factParts
)

func factsBlob(slot uint32, part int) blobID { return 1<<56 | blobID(slot)<<2 | blobID(part) }
func linksBlob(slot uint32) blobID           { return 2<<56 | blobID(slot) }

// segmentBlob numbers a segment's blocks from 1; 0 is its index.
func segmentBlob(segment uint32, block int) blobID {
	return 3<<56 | blobID(segment)<<24 | blobID(block)
}

// seal compresses a record and appends its checksum.
func seal(record []byte) []byte {
	room, _ := sealRoom.Get().(*[]byte)
	defer sealRoom.Put(room)
	*room = s2.Encode((*room)[:cap(*room)], record)
	sealed := append(make([]byte, 0, len(*room)+4), *room...)
	return binary.LittleEndian.AppendUint32(sealed, uint32(xxhash.Sum64(sealed)))
}

var sealRoom = sync.Pool{New: func() any { return new([]byte) }}

func unseal(sealed []byte) ([]byte, error) {
	n := len(sealed) - 4
	if n < 0 || binary.LittleEndian.Uint32(sealed[n:]) != uint32(xxhash.Sum64(sealed[:n])) {
		return nil, pack.ErrDamaged
	}
	return s2.Decode(nil, sealed[:n])
}

// blobs is a transaction on the table of blobs. It is safe for concurrent use.
// The first failure sticks, and after it reads return nothing and writes do nothing.
type blobs struct {
	mu       sync.Mutex
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	failure  error
}

func begin(ctx context.Context, pool *sql.DB) (*blobs, error) {
	// Callers watch their context themselves; a rollback behind their back would read as damage.
	tx, err := pool.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return nil, classify(err)
	}
	return &blobs{tx: tx, prepared: map[string]*sql.Stmt{}}, nil
}

// Err returns the first failure.
func (b *blobs) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failure
}

// check notes a failure and reports whether err is nil.
func (b *blobs) check(err error) bool {
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.failure == nil {
			b.failure = classify(err)
		}
	}
	return err == nil
}

func (b *blobs) run(query string, use func(*sql.Stmt) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failure != nil {
		return b.failure
	}
	statement := b.prepared[query]
	if statement == nil {
		var err error
		if statement, err = b.tx.PrepareContext(context.Background(), query); err != nil {
			return err
		}
		b.prepared[query] = statement
	}
	return use(statement)
}

// find returns a record, or sql.ErrNoRows.
func (b *blobs) find(id blobID) ([]byte, error) {
	var sealed rowBytes
	err := b.run("SELECT data FROM blobs WHERE id = ?", func(s *sql.Stmt) error {
		return s.QueryRowContext(context.Background(), int64(id)).Scan(&sealed)
	})
	if err != nil {
		return nil, err
	}
	return unseal(sealed)
}

// rowBytes takes a blob as the driver gives it. That is a copy already, and database/sql would copy a []byte again.
type rowBytes []byte

// Scan implements sql.Scanner. A value that is no blob leaves nothing, which reads as damage.
func (r *rowBytes) Scan(value any) error {
	*r, _ = value.([]byte)
	return nil
}

// get returns a record that must exist.
func (b *blobs) get(id blobID) []byte {
	record, err := b.find(id)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: record %x is missing", ErrDamaged, id)
	}
	b.check(err)
	return record
}

func (b *blobs) put(id blobID, sealed []byte) {
	b.exec("INSERT OR REPLACE INTO blobs VALUES (?, ?)", int64(id), sealed)
}

func (b *blobs) drop(first, last blobID) {
	b.exec("DELETE FROM blobs WHERE id BETWEEN ? AND ?", int64(first), int64(last))
}

func (b *blobs) exec(query string, args ...any) {
	b.check(b.run(query, func(s *sql.Stmt) error {
		_, err := s.ExecContext(context.Background(), args...)
		return err
	}))
}

// Close ends the transaction, and discards its writes unless they were committed.
func (b *blobs) Close() {
	if b.tx != nil {
		_ = b.tx.Rollback() // fails only when the transaction has already ended
	}
}
