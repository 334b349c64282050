package store

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
	"mars/indexer/scan"
)

// maxBuilderBytes bounds the postings that are held in memory before they become a segment.
const maxBuilderBytes = 160 << 20

// Writer changes a graph in one transaction, in this order: Restamp, Put and
// Remove; EndFacts; Exports, Load and PutLinks; Commit. Within a step it is safe for concurrent use.
type Writer struct {
	*blobs
	base Version

	db      *DB
	readers sync.Map // segment id to *segmentReader
	exports sync.Map // lang.KeyHash to []graph.Export

	lock        sync.Mutex
	entries     map[string]*Entry
	bySlot      []*Entry
	freeSlots   []uint32
	segments    [tableCount][]segment
	lastSegment uint32
	builder     builder
	changed     []lang.KeyHash  // keys whose values changed
	dirty       map[*Entry]bool // files to link
	tangled     map[string]bool // families to link in full
}

// Write begins a transaction on top of a version, which must be the current one or
// else zero, to start from nothing. The caller must Close it.
func (db *DB) Write(ctx context.Context, version Version) (*Writer, error) {
	err := create(ctx, db.path, schema(ctx, "CREATE TABLE blobs (id INTEGER PRIMARY KEY, data BLOB NOT NULL)"))
	if err != nil {
		return nil, fmt.Errorf("create the code graph: %w", err)
	}
	snapshot, err := db.Read(ctx)
	if err != nil {
		return nil, err
	}
	if version == 0 {
		snapshot.state = newState(&Manifest{})
	}
	if snapshot.tx == nil || snapshot.Manifest.Version != version {
		snapshot.Close()
		return nil, fmt.Errorf("%w: it was replaced while in use", ErrDamaged)
	}
	base := snapshot.Manifest
	w := &Writer{
		blobs: snapshot.blobs, base: version, db: db, lastSegment: base.lastSegment,
		entries: make(map[string]*Entry, len(base.Entries)), bySlot: make([]*Entry, len(snapshot.bySlot)),
		dirty: map[*Entry]bool{}, tangled: map[string]bool{},
	}
	entries := slices.Clone(base.Entries)
	for i := range entries {
		w.entries[entries[i].Path], w.bySlot[entries[i].slot] = &entries[i], &entries[i]
	}
	for slot, e := range w.bySlot {
		if e == nil {
			w.freeSlots = append(w.freeSlots, uint32(slot))
		}
	}
	for t := range w.segments {
		w.segments[t] = slices.Clone(base.segments[t])
	}
	if base.Version == 0 {
		w.exec("DELETE FROM blobs")
	}
	return w, nil
}

// Restamp records that a file's content is unchanged under a new stamp.
func (w *Writer) Restamp(path string, stamp scan.Stamp) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.entries[path].Stamp = stamp
}

// Remove forgets a file.
func (w *Writer) Remove(path string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if e := w.entries[path]; e != nil {
		w.changed = append(w.changed, changedKeys(w.dropRecords(e), nil)...)
		w.bySlot[e.slot] = nil
		delete(w.entries, path)
	}
}

// dropRecords drops a file's records, and returns the digest of what it exported.
func (w *Writer) dropRecords(e *Entry) []byte {
	if e.Symbols == 0 {
		return nil
	}
	w.tangled[e.Family] = w.tangled[e.Family] || e.Entangled
	digest := w.get(factsBlob(e.slot, exportsPart))
	w.drop(factsBlob(e.slot, 0), factsBlob(e.slot, factParts-1))
	w.drop(linksBlob(e.slot), linksBlob(e.slot))
	return digest
}

// Put adds or replaces a file. With no facts, the entry's Problem says why.
func (w *Writer) Put(entry Entry, facts *Facts) {
	w.lock.Lock()
	defer w.lock.Unlock()
	e := &entry
	e.Tries = 1
	var before, after []byte
	if old := w.entries[e.Path]; old != nil {
		e.slot, before = old.slot, w.dropRecords(old)
		if old.Hash == e.Hash {
			e.Tries += old.Tries
		}
		if facts != nil {
			// Its old derivations must still carry changes to the keys that it keeps.
			e.segments[linksTable] = old.segments[linksTable]
		}
	} else if n := len(w.freeSlots); n > 0 {
		e.slot, w.freeSlots = w.freeSlots[n-1], w.freeSlots[:n-1]
	} else {
		e.slot, w.bySlot = uint32(len(w.bySlot)), append(w.bySlot, nil)
	}
	w.entries[e.Path], w.bySlot[e.slot] = e, e
	if facts != nil {
		e.Flags, e.Symbols, e.Terms = facts.flags, facts.symbols, facts.terms
		for part, sealed := range facts.parts {
			w.put(factsBlob(e.slot, part), sealed)
		}
		w.dirty[e] = true
		w.post(factsTable, e, facts.postings)
	}
	if w.base == 0 {
		return // nothing depends on anything yet
	}
	if facts != nil {
		var err error
		after, err = unseal(facts.parts[exportsPart])
		w.check(err)
	}
	w.changed = append(w.changed, changedKeys(before, after)...)
}

func (w *Writer) post(t table, e *Entry, postings []byte) {
	w.builder.add(e.slot, postings)
	if w.builder.bytes > maxBuilderBytes {
		w.flush(t)
	}
}

func (w *Writer) flush(t table) {
	if len(w.builder.slots) == 0 {
		return
	}
	out := w.newSegment()
	w.builder.writeTo(out)
	for _, slot := range w.builder.slots {
		w.bySlot[slot].segments[t] = out.id
	}
	out.files = len(w.builder.slots)
	w.segments[t] = append(w.segments[t], out.finish())
	w.builder = builder{}
}

func (w *Writer) newSegment() *segmentWriter {
	w.lastSegment++
	return &segmentWriter{blobs: w.blobs, segment: segment{id: w.lastSegment}}
}

func (w *Writer) reader(id uint32) *segmentReader {
	stored, _ := w.readers.LoadOrStore(id, &segmentReader{id: id})
	reader, _ := stored.(*segmentReader)
	return reader
}

// speaksFor returns the file in a slot if a segment holds its current postings.
func (w *Writer) speaksFor(t table, segment, slot uint32) *Entry {
	if int(slot) < len(w.bySlot) {
		if e := w.bySlot[slot]; e != nil && e.segments[t] == segment {
			return e
		}
	}
	return nil
}

func (w *Writer) lookup(t table, key string, each func(e *Entry, payload []byte)) {
	for _, s := range w.segments[t] {
		if c := w.reader(s.id).seek(w.blobs, key); string(c.key) == key {
			eachPosting(c.list, func(slot uint32, payload []byte) {
				if e := w.speaksFor(t, s.id, slot); e != nil {
					each(e, payload)
				}
			})
		}
	}
}

// Commit makes the changes visible, all at once, and returns the new manifest.
func (w *Writer) Commit(skipped []graph.Skipped, unread []string) (*Manifest, error) {
	w.flush(linksTable)
	for t := range tableCount {
		w.compact(t)
	}
	m := &Manifest{
		Version: Version(rand.Uint64() | 1), Skipped: skipped, Unread: unread, segments: w.segments, lastSegment: w.lastSegment,
		Entries: make([]Entry, 0, len(w.entries)),
	}
	for _, e := range sortedEntries(slices.Collect(maps.Values(w.entries))) {
		m.Entries = append(m.Entries, *e)
	}
	var version pack.Writer
	version.Text(w.db.signature)
	version.Hash(uint64(m.Version))
	w.put(versionBlob, seal(version))
	w.put(manifestBlob, seal(m.encode()))
	if err := w.Err(); err != nil {
		return nil, err
	}
	if err := w.tx.Commit(); err != nil {
		return nil, classify(err)
	}
	w.db.advance(w.base, m)
	w.db.trimLog()
	return m, nil
}
