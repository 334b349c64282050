package store

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// EachTerm calls each with every search term, and how many files hold it. A term may come several times, for other files.
func (s *Snapshot) EachTerm(each func(term []byte, files int)) { s.eachKey(termKey, each) }

// EachName is EachTerm for the lower-cased names of symbols.
func (s *Snapshot) EachName(each func(name []byte, files int)) { s.eachKey(nameKey, each) }

func (s *Snapshot) eachKey(prefix string, each func(key []byte, files int)) {
	var live []posted
	for _, reader := range s.readers[factsTable] {
		for c := reader.seek(s.blobs, prefix); strings.HasPrefix(string(c.key), prefix); c.advance() {
			if live = s.appendLive(live[:0], factsTable, &c); len(live) > 0 {
				each(c.key[len(prefix):], len(live))
			}
		}
	}
}

// ExportsOf is Exports for the hash of a key. Unlike a Snapshot's other methods, it may be called from many goroutines.
func (s *Snapshot) ExportsOf(key lang.KeyHash) []graph.Export {
	var all []graph.Export
	for _, p := range s.lookup(factsTable, hashedKey(exportKey, uint64(key))) {
		all = appendExports(all, s.indexed[p.file].Path, p.payload)
	}
	return all
}

// ExportsHash changes whenever what a file exports does.
func (s *Snapshot) ExportsHash(id graph.FileID) uint64 {
	return xxhash.Sum64(s.get(factsBlob(s.indexed[id].slot, exportsPart)))
}

// Data returns what a file's language kept for linking it.
func (s *Snapshot) Data(id graph.FileID) []byte {
	return s.get(factsBlob(s.indexed[id].slot, dataPart))
}
