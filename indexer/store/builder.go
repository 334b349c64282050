package store

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/pack"
)

const (
	maxChunkBytes = 32 << 10
	// batchBytes is the least that is worth sorting on a core of its own.
	batchBytes = 256 << 10
)

// builder gathers the postings of many files. One large map would miss the
// processor's cache on every posting, so they are only appended, to a log for
// each two-byte prefix of the key; each log is later small enough to group quickly.
type builder struct {
	logs  [256]*[256]postingLog
	slots []uint32
	bytes int
}

// postingLog is a run of (key, slot, payload) triples, in chunks so that it is never copied to grow.
type postingLog struct {
	chunks []pack.Writer
	bytes  int
}

func (b *builder) add(slot uint32, encoded []byte) {
	b.slots = append(b.slots, slot)
	for r := pack.NewReader(encoded); r.More(); {
		key, payload := r.Bytes(), r.Bytes()
		prefix := leadingBytes(key) >> 48
		if b.logs[prefix>>8] == nil {
			b.logs[prefix>>8] = new([256]postingLog)
		}
		log := &b.logs[prefix>>8][prefix&0xff]
		size := len(key) + len(payload) + 4
		chunk := log.room(size + 3*binary.MaxVarintLen32)
		chunk.Bytes(key)
		chunk.Int(int(slot))
		chunk.Bytes(payload)
		log.bytes += size
		b.bytes += size
	}
}

// leadingBytes returns the first eight bytes of a key as a number that sorts as they do.
func leadingBytes(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var head [8]byte
	copy(head[:], key)
	return binary.BigEndian.Uint64(head[:])
}

func (l *postingLog) room(size int) *pack.Writer {
	if n := len(l.chunks); n == 0 || cap(l.chunks[n-1])-len(l.chunks[n-1]) < size {
		l.chunks = append(l.chunks, make(pack.Writer, 0, max(size, min(l.bytes/2, maxChunkBytes), 64)))
	}
	return &l.chunks[len(l.chunks)-1]
}

// writeTo sorts batches of logs on every core, and stores their blocks in order.
func (b *builder) writeTo(out *segmentWriter) {
	batches, size := [][]*postingLog{nil}, 0
	for _, logs := range b.logs {
		for i := 0; logs != nil && i < len(logs); i++ {
			if size > batchBytes {
				batches, size = append(batches, nil), 0
			}
			if logs[i].bytes > 0 {
				batches[len(batches)-1], size = append(batches[len(batches)-1], &logs[i]), size+logs[i].bytes
			}
		}
	}
	results, pending := make([]chan *blockWriter, len(batches)), make(chan int, len(batches))
	for i := range batches {
		results[i] = make(chan *blockWriter, 1)
		pending <- i
	}
	close(pending)
	var running sync.WaitGroup
	for range min(len(batches), runtime.GOMAXPROCS(0)) {
		running.Go(func() {
			s := sorter{positions: map[uint64]int32{}}
			for i := range pending {
				results[i] <- s.sort(batches[i])
			}
		})
	}
	for _, result := range results {
		out.take(<-result)
	}
	running.Wait()
}

// sorter turns logs into blocks, reusing its memory from one to the next.
type sorter struct {
	positions map[uint64]int32 // by the hash of the key
	keys      []sortedKey
	order     []int32 // for each posting of the log, its key
	lists     []byte
}

type sortedKey struct {
	key        []byte
	head       uint64
	start, end int // of its list
}

func (s *sorter) sort(logs []*postingLog) *blockWriter {
	out := &blockWriter{}
	for _, log := range logs {
		s.measure(log)
		s.gather(log)
		log.chunks = nil
		slices.SortFunc(s.keys, func(a, b sortedKey) int {
			if a.head < b.head {
				return -1
			} else if a.head > b.head {
				return 1
			}
			return bytes.Compare(a.key, b.key)
		})
		for _, k := range s.keys {
			out.add(k.key, s.lists[k.start:k.end])
		}
	}
	out.end()
	return out
}

// each calls do with every key of a log and the (slot, payload) pair that follows it.
func (l *postingLog) each(do func(key, posting []byte)) {
	for _, chunk := range l.chunks {
		for r := pack.NewReader(chunk); r.More(); {
			key, posting := r.Bytes(), r.Rest()
			r.Int()
			r.Bytes()
			do(key, posting[:len(posting)-len(r.Rest())])
		}
	}
}

// measure finds a log's distinct keys, and leaves the size of each one's list in end.
func (s *sorter) measure(log *postingLog) {
	if len(s.positions) > 1024 {
		s.positions = map[uint64]int32{} // clearing takes as long as the map was ever large
	}
	clear(s.positions)
	s.keys, s.order = s.keys[:0], s.order[:0]
	log.each(func(key, posting []byte) {
		hash := xxhash.Sum64(key)
		at, ok := s.positions[hash]
		if !ok {
			at = int32(len(s.keys))
			s.positions[hash] = at
			s.keys = append(s.keys, sortedKey{key: key, head: leadingBytes(key)})
		}
		s.keys[at].end += len(posting)
		s.order = append(s.order, at)
	})
}

// gather copies each posting into its key's list.
func (s *sorter) gather(log *postingLog) {
	total := 0
	for i := range s.keys {
		k := &s.keys[i]
		k.start, k.end, total = total, total, total+k.end
	}
	s.lists = slices.Grow(s.lists[:0], total)[:total]
	next := s.order
	log.each(func(_, posting []byte) {
		k := &s.keys[next[0]]
		k.end += copy(s.lists[k.end:], posting)
		next = next[1:]
	})
}
