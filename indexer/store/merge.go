package store

import (
	"bytes"
	"slices"

	"mars/indexer/pack"
)

// smallSegmentBytes is the size below which a segment is rewritten rather than kept beside another.
const smallSegmentBytes = 64 << 10

// compact merges the newest segments of a table while they are as large as the
// one before, so that there are O(log n) of them and a byte is rewritten O(log n)
// times. It also rewrites a segment that has lost half its files.
func (w *Writer) compact(t table) {
	live := map[uint32]int{}
	for _, e := range w.entries {
		live[e.segments[t]]++
	}
	w.segments[t] = slices.DeleteFunc(w.segments[t], func(s segment) bool {
		if live[s.id] == 0 {
			w.dropSegment(s)
		}
		return live[s.id] == 0
	})
	all := w.segments[t]
	if len(all) == 0 {
		return
	}
	first, size := len(all)-1, all[len(all)-1].bytes
	for first > 0 && all[first-1].bytes <= max(size, smallSegmentBytes) && size < maxBuilderBytes/4 {
		first--
		size += all[first].bytes
	}
	if worn := slices.IndexFunc(all, func(s segment) bool { return 2*live[s.id] < s.files }); worn >= 0 {
		first = min(first, worn)
	} else if first == len(all)-1 {
		return
	}
	merged := w.merge(t, all[first:])
	w.segments[t] = append(all[:first], merged)
}

// merge replaces segments with one that holds their live postings.
func (w *Writer) merge(t table, old []segment) segment {
	out := w.newSegment()
	cursors := make([]cursor, len(old))
	for i, s := range old {
		cursors[i] = w.reader(s.id).seek(w.blobs, "")
	}
	var list pack.Writer
	var blocks blockWriter
	for key := lowestKey(cursors); key != nil; key = lowestKey(cursors) {
		list = list[:0]
		for i := range cursors {
			c := &cursors[i]
			if !bytes.Equal(c.key, key) {
				continue
			}
			eachPosting(c.list, func(slot uint32, payload []byte) {
				if w.speaksFor(t, c.segment.id, slot) != nil {
					list.Int(int(slot))
					list.Bytes(payload)
				}
			})
			c.advance()
		}
		if len(list) > 0 {
			blocks.add(key, list)
			out.take(&blocks)
		}
	}
	blocks.end()
	out.take(&blocks)
	for _, s := range old {
		w.dropSegment(s)
		for _, e := range w.entries {
			if e.segments[t] == s.id {
				e.segments[t] = out.id
				out.files++
			}
		}
	}
	return out.finish()
}

func lowestKey(cursors []cursor) []byte {
	var lowest []byte
	for i := range cursors {
		if key := cursors[i].key; key != nil && (lowest == nil || bytes.Compare(key, lowest) < 0) {
			lowest = key
		}
	}
	return lowest
}

func (w *Writer) dropSegment(s segment) {
	w.drop(segmentBlob(s.id, 0), segmentBlob(s.id+1, 0)-1)
}
