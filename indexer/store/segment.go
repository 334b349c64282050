package store

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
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

// A block is a run of (key, list) pairs in key order; a list is a run of (slot, payload) pairs.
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

// builder gathers the postings of many files.
type builder struct {
	positions map[string]int32
	lists     []keyedList
	slots     []uint32
	bytes     int // roughly, in memory
}

type keyedList struct {
	key  string
	list pack.Writer
}

func (b *builder) add(slot uint32, encoded []byte) error {
	if b.positions == nil {
		b.positions = map[string]int32{}
	}
	b.slots = append(b.slots, slot)
	r := pack.NewReader(encoded)
	for r.More() {
		key, payload := r.Bytes(), r.Bytes()
		i, ok := b.positions[string(key)]
		if !ok {
			i = int32(len(b.lists))
			b.lists = append(b.lists, keyedList{key: string(key)})
			b.positions[b.lists[i].key] = i
			b.bytes += 96
		}
		list := &b.lists[i].list
		list.Int(int(slot))
		list.Bytes(payload)
		b.bytes += len(payload) + 4
	}
	return r.Err()
}

func (b *builder) writeTo(out *segmentWriter) {
	// Comparing a number first spares the sort most of its cache misses.
	type ranked struct {
		head uint64
		at   int32
	}
	order := make([]ranked, len(b.lists))
	for i := range b.lists {
		var head [8]byte
		copy(head[:], b.lists[i].key)
		order[i] = ranked{binary.BigEndian.Uint64(head[:]), int32(i)}
	}
	slices.SortFunc(order, func(x, y ranked) int {
		if x.head < y.head {
			return -1
		} else if x.head > y.head {
			return 1
		}
		return strings.Compare(b.lists[x.at].key, b.lists[y.at].key)
	})
	for _, r := range order {
		out.add(b.lists[r.at].key, b.lists[r.at].list)
	}
}

// segmentWriter stores lists, which must come in key order.
type segmentWriter struct {
	segment
	blobs        *blobs
	block, index pack.Writer
	blocks       int
	lastKey      string
}

func (w *segmentWriter) add(key string, list []byte) {
	if len(w.block)+len(list) > blockBytes {
		w.endBlock()
	}
	w.block.Text(key)
	w.block.Bytes(list)
	w.lastKey = key
}

func (w *segmentWriter) endBlock() {
	if len(w.block) == 0 {
		return
	}
	w.blocks++
	w.bytes += len(w.block)
	w.blobs.put(segmentBlob(w.id, w.blocks), seal(w.block))
	w.index.Text(w.lastKey)
	w.block = w.block[:0]
}

func (w *segmentWriter) finish() segment {
	w.endBlock()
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
	blocks   map[int][]byte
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

func (s *segmentReader) block(b *blobs, i int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	block := s.blocks[i]
	if block == nil {
		block = b.get(segmentBlob(s.id, i+1))
		if s.cached += len(block); s.blocks == nil || s.cached > maxCachedBlockBytes {
			s.blocks, s.cached = map[int][]byte{}, len(block)
		}
		s.blocks[i] = block
	}
	return block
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
	wanted := []byte(key)
	for c.advance(); c.key != nil && bytes.Compare(c.key, wanted) < 0; {
		c.advance()
	}
	return c
}

func (c *cursor) advance() {
	if !c.rest.More() && c.next < c.blocks {
		c.rest = *pack.NewReader(c.segment.block(c.blobs, c.next))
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
