package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"mars/indexer/graph"
	"mars/indexer/pack"
)

// maxDecodedBytes bounds what a long-lived process keeps decoded between reads.
const maxDecodedBytes = 384 << 20

// state is one version of a graph with whatever has been decoded of it, shared by its snapshots.
type state struct {
	Manifest *Manifest

	indexed []*Entry // by graph.FileID
	bySlot  []int32  // a slot's graph.FileID, or -1
	readers [tableCount][]*segmentReader
	decoded []decodedFile
	weight  atomic.Int64 // roughly, the bytes behind decoded

	files   func() []graph.File
	byPath  func() map[string]graph.FileID
	totals  func() graph.Totals
	skipped func() []graph.Skipped
}

type decodedFile struct {
	symbols   atomic.Pointer[symbolTable]
	inbound   atomic.Pointer[inboundTable]
	outbound  atomic.Pointer[outboundTable]
	overrides atomic.Pointer[overrideTable]
}

func newState(m *Manifest) *state {
	s := &state{Manifest: m, indexed: make([]*Entry, 0, len(m.Entries))}
	for i := range m.Entries {
		e := &m.Entries[i]
		for len(s.bySlot) <= int(e.slot) {
			s.bySlot = append(s.bySlot, -1)
		}
		if e.Symbols > 0 {
			s.bySlot[e.slot] = int32(len(s.indexed))
			s.indexed = append(s.indexed, e)
		}
	}
	s.decoded = make([]decodedFile, len(s.indexed))
	for t, segments := range m.segments {
		for _, segment := range segments {
			s.readers[t] = append(s.readers[t], &segmentReader{id: segment.id})
		}
	}
	s.totals, s.skipped = sync.OnceValue(m.Totals), sync.OnceValue(m.AllSkipped)
	s.files = sync.OnceValue(func() []graph.File {
		files := make([]graph.File, len(s.indexed))
		for id := range files {
			files[id] = s.File(graph.FileID(id))
		}
		return files
	})
	s.byPath = sync.OnceValue(func() map[string]graph.FileID {
		ids := make(map[string]graph.FileID, len(s.indexed))
		for id, e := range s.indexed {
			ids[e.Path] = graph.FileID(id)
		}
		return ids
	})
	return s
}

// inherit keeps what the version just before had decoded and is still true.
func (s *state) inherit(old *state) {
	for t := range s.readers {
		for i, reader := range s.readers[t] {
			for _, kept := range old.readers[t] {
				if kept.id == reader.id {
					s.readers[t][i] = kept
				}
			}
		}
	}
	for was, e := range old.indexed {
		table := old.decoded[was].symbols.Load()
		if table == nil || int(e.slot) >= len(s.bySlot) || s.bySlot[e.slot] < 0 {
			continue
		}
		if id := s.bySlot[e.slot]; s.indexed[id].Path == e.Path && s.indexed[id].Hash == e.Hash && e.Hash != (Hash{}) {
			s.decoded[id].symbols.Store(table.movedTo(graph.FileID(id)))
			s.weight.Add(table.weight())
		}
	}
}

// advance installs the version that this process has just committed on top of base.
func (db *DB) advance(base Version, m *Manifest) {
	next := newState(m)
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.latest != nil && db.latest.Manifest.Version == base {
		next.inherit(db.latest)
	}
	db.latest = next
}

// Read begins a snapshot, which is empty if there is no graph. The caller must Close it.
func (db *DB) Read(ctx context.Context) (*Snapshot, error) {
	pool, err := db.connect()
	if err != nil {
		return nil, err
	}
	if pool == nil {
		return Empty(), nil
	}
	b, err := begin(ctx, pool)
	if err != nil {
		return nil, err
	}
	s, err := db.stateOf(b)
	if err != nil {
		b.Close()
		return nil, classify(err)
	}
	return &Snapshot{blobs: b, state: s}, nil
}

// Empty returns a snapshot of no graph.
func Empty() *Snapshot { return &Snapshot{blobs: &blobs{}, state: newState(&Manifest{})} }

func (db *DB) stateOf(b *blobs) (*state, error) {
	record, err := b.find(versionBlob)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, err
	}
	r := pack.NewReader(record)
	if r.Text() != db.signature {
		return newState(&Manifest{}), nil
	}
	version := Version(r.Hash())
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.latest == nil || db.latest.Manifest.Version != version {
		m, err := decodeManifest(version, b.get(manifestBlob))
		if !b.check(err) {
			return nil, b.Err()
		}
		db.latest = newState(m)
	} else if db.latest.weight.Load() > maxDecodedBytes {
		db.latest = newState(db.latest.Manifest)
	}
	return db.latest, nil
}

// maxLogBytes is the size past which the write-ahead log is emptied after a commit.
const maxLogBytes = 1 << 20

// trimLog empties a large write-ahead log. If readers linger in it, a later commit tries again.
func (db *DB) trimLog() {
	if info, err := os.Stat(db.path + "-wal"); err != nil || info.Size() <= maxLogBytes {
		return
	}
	if pool, err := sql.Open("sqlite", dsn(db.path, "busy_timeout(20)")); err == nil {
		_, _ = pool.ExecContext(context.Background(), "PRAGMA wal_checkpoint(truncate)")
		_ = pool.Close()
	}
}
