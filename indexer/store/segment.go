package store

import (
	"encoding/binary"
	"sort"
	"sync"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/pack"
)

// table is a list of segments. A file's facts and links change at different times, so each has its own.
type table int

const (
	factsTable table = iota
	linksTable
	tableCount
)

// The first byte of a key says what it indexes.
const (
	termKey    = "t" // facts: a search term
	nameKey    = "n" // facts: a symbol's lower-cased name
	methodKey  = "M" // facts: a method's or field's exact name
	exportKey  = "x" // facts: the hash of an export key
	dependKey  = "d" // links: the hash of an export key that linking read
	inboundKey = "i" // links: the hash of a file that edges lead into
	relateKey  = "o" // links: the hash of a file whose methods override or are overridden
	mentionKey = "m" // links: an unbound name
)

func hashedKey(prefix string, hash uint64) string {
	var room [9]byte
	return string(binary.BigEndian.AppendUint64(append(room[:0], prefix...), hash))
}

func pathKey(prefix, path string) string { return hashedKey(prefix, xxhash.Sum64String(path)) }

// blockBytes is the size that a block aims at. A block is a run of (key, list) pairs in key order;
// a list is a run of (slot, payload) pairs.
const blockBytes = 16 << 10

// segment describes an immutable sorted map, stored as blocks and an index of their last keys.
type segment struct {
	id    uint32
	bytes int
	files int // how many it spoke for when it was written
}

// postings is one file's share of a segment: a run of (key, payload) pairs with distinct keys.
type postings struct{ pack.Writer }

func (p *postings) add(key string, payload []byte) {
	p.Text(key)
	p.Bytes(payload)
}

// blockWriter packs lists, which must come in key order, into sealed blocks.
type blockWriter struct {
	open    pack.Writer
	lastKey []byte
	sealed  []sealedBlock
}

type sealedBlock struct {
	data    []byte
	lastKey string
	bytes   int // before sealing
}

// add appends a list. key must stay unchanged until the next call.
func (w *blockWriter) add(key, list []byte) {
	if len(w.open)+len(list) > blockBytes {
		w.end()
	}
	w.open.Bytes(key)
	w.open.Bytes(list)
	w.lastKey = key
}

func (w *blockWriter) end() {
	if len(w.open) > 0 {
		w.sealed = append(w.sealed, sealedBlock{data: seal(w.open), lastKey: string(w.lastKey), bytes: len(w.open)})
		w.open = w.open[:0]
	}
}

// segmentWriter stores blocks, which must come in key order.
type segmentWriter struct {
	segment
	blobs  *blobs
	index  pack.Writer
	blocks int
}

// take stores the blocks that a blockWriter has sealed.
func (w *segmentWriter) take(from *blockWriter) {
	for _, block := range from.sealed {
		w.blocks++
		w.bytes += block.bytes
		w.blobs.put(segmentBlob(w.id, w.blocks), block.data)
		w.index.Text(block.lastKey)
	}
	from.sealed = nil
}

func (w *segmentWriter) finish() segment {
	w.blobs.put(segmentBlob(w.id, 0), seal(w.index))
	return w.segment
}

// maxCachedBlockBytes bounds a segmentReader's cache, which is emptied when it is full.
const maxCachedBlockBytes = 48 << 20

// segmentReader reads one segment through any transaction that has it. It is safe for concurrent use.
type segmentReader struct {
	id uint32

	mu       sync.Mutex
	lastKeys []string // nil until loaded
	blocks   map[int]*block
	cached   int
}

func (s *segmentReader) index(b *blobs) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastKeys == nil {
		keys := []string{}
		r := pack.NewTextReader(b.get(segmentBlob(s.id, 0)))
		for r.More() {
			keys = append(keys, r.Text())
		}
		if b.check(r.Err()) && b.Err() == nil {
			s.lastKeys = keys
		}
	}
	return s.lastKeys
}

// block is a run of (key, list) pairs, with the offset of each.
type block struct {
	pairs   []byte
	offsets []uint32
}

func (s *segmentReader) block(b *blobs, i int) *block {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.blocks[i]; known != nil {
		return known
	}
	read := &block{pairs: b.get(segmentBlob(s.id, i+1))}
	if read.pairs == nil {
		return read // the failure is this transaction's, and is not kept
	}
	for r := pack.NewReader(read.pairs); r.More(); r.Bytes() {
		read.offsets = append(read.offsets, uint32(len(read.pairs)-len(r.Rest())))
		r.Bytes()
	}
	if s.cached += len(read.pairs); s.blocks == nil || s.cached > maxCachedBlockBytes {
		s.blocks, s.cached = map[int]*block{}, len(read.pairs)
	}
	s.blocks[i] = read
	return read
}

// from returns the pairs from the first whose key is not below key.
func (b *block) from(key string) []byte {
	i := sort.Search(len(b.offsets), func(i int) bool { return string(pack.NewReader(b.pairs[b.offsets[i]:]).Bytes()) >= key })
	if i == len(b.offsets) {
		return nil
	}
	return b.pairs[b.offsets[i]:]
}

// cursor walks a segment in key order. key is nil at the end.
type cursor struct {
	segment      *segmentReader
	blobs        *blobs
	rest         pack.Reader
	next, blocks int
	key, list    []byte
}

// seek returns a cursor at the first key that is not below key.
func (s *segmentReader) seek(b *blobs, key string) cursor {
	lastKeys := s.index(b)
	c := cursor{segment: s, blobs: b, next: sort.SearchStrings(lastKeys, key), blocks: len(lastKeys)}
	if c.next < c.blocks {
		c.rest = *pack.NewReader(s.block(b, c.next).from(key))
		c.next++
	}
	c.advance()
	return c
}

func (c *cursor) advance() {
	if !c.rest.More() && c.next < c.blocks {
		c.rest = *pack.NewReader(c.segment.block(c.blobs, c.next).pairs)
		c.next++
	}
	if !c.rest.More() {
		c.key, c.list = nil, nil
		return
	}
	c.key, c.list = c.rest.Bytes(), c.rest.Bytes()
}

// eachPosting calls each for every (slot, payload) pair of a list.
func eachPosting(list []byte, each func(slot uint32, payload []byte)) {
	for r := pack.NewReader(list); r.More(); {
		each(uint32(r.Int()), r.Bytes())
	}
}
