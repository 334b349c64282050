package store

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
)

// Snapshot reads one version of a graph. It has the methods of graph.Reader that
// need only the store. File ids are positions in path order, so lists in id order
// do not depend on the history of the graph.
type Snapshot struct {
	*blobs
	*state
}

// Totals counts the graph.
func (s *state) Totals() graph.Totals { return s.totals() }

// Skipped lists what was left out, by path.
func (s *state) Skipped() []graph.Skipped { return s.skipped() }

// Unread lists the source files in languages that have no reader.
func (s *Snapshot) Unread() []string { return s.Manifest.Unread }

// Files lists the indexed files by path.
func (s *state) Files() []graph.File { return s.files() }

// Entry returns the manifest's entry for a file.
func (s *state) Entry(id graph.FileID) *Entry { return s.indexed[id] }

// File returns a file.
func (s *state) File(id graph.FileID) graph.File {
	e := s.indexed[id]
	return graph.File{
		ID: id, Path: e.Path, Language: e.Language, Flags: e.Flags,
		Size: e.Stamp.Size, Symbols: e.Symbols, Terms: e.Terms,
	}
}

// FileByPath finds a file by its path.
func (s *state) FileByPath(path string) (graph.File, bool) {
	id, ok := s.byPath()[path]
	if !ok {
		return graph.File{}, false
	}
	return s.File(id), true
}

// posted is one file's payload under some key.
type posted struct {
	file    graph.FileID
	payload []byte
}

// lookup returns the live postings under a key, in file order.
func (s *Snapshot) lookup(t table, key string) []posted {
	var all []posted
	for _, reader := range s.readers[t] {
		if c := reader.seek(s.blobs, key); string(c.key) == key {
			all = s.appendLive(all, t, &c)
		}
	}
	slices.SortFunc(all, func(a, b posted) int { return cmp.Compare(a.file, b.file) })
	return all
}

func (s *Snapshot) appendLive(all []posted, t table, c *cursor) []posted {
	eachPosting(c.list, func(slot uint32, payload []byte) {
		if int(slot) < len(s.bySlot) && s.bySlot[slot] >= 0 && s.indexed[s.bySlot[slot]].segments[t] == c.segment.id {
			all = append(all, posted{graph.FileID(s.bySlot[slot]), payload})
		}
	})
	return all
}

// symbolTable is a file's symbols, and a way from the hash of a key to its symbol.
type symbolTable struct {
	symbols []graph.Symbol
	byHash  func() map[uint64]int32
}

func newSymbolTable(symbols []graph.Symbol) *symbolTable {
	return &symbolTable{symbols: symbols, byHash: sync.OnceValue(func() map[uint64]int32 {
		indexes := make(map[uint64]int32, len(symbols))
		for i, key := range lang.Keys(symbols) {
			indexes[symbolHash(key)] = int32(i)
		}
		return indexes
	})}
}

func (t *symbolTable) weight() int64 { return 280 * int64(len(t.symbols)) }

func (t *symbolTable) movedTo(id graph.FileID) *symbolTable {
	if t.symbols[0].ID.File == id {
		return t
	}
	symbols := slices.Clone(t.symbols)
	for i := range symbols {
		symbols[i].ID.File = id
	}
	return newSymbolTable(symbols)
}

func (s *Snapshot) symbolTable(id graph.FileID) *symbolTable {
	if table := s.decoded[id].symbols.Load(); table != nil {
		return table
	}
	e := s.indexed[id]
	symbols, err := decodeSymbols(s.get(factsBlob(e.slot, symbolsPart)), e, id)
	if !s.check(err) {
		// Blanks keep ids that are already handed out in range; Err voids the answer.
		return newSymbolTable(make([]graph.Symbol, e.Symbols))
	}
	table := newSymbolTable(symbols)
	s.decoded[id].symbols.Store(table)
	s.weight.Add(table.weight())
	return table
}

// Symbols lists a file's symbols.
func (s *Snapshot) Symbols(id graph.FileID) []graph.Symbol { return s.symbolTable(id).symbols }

// Symbol returns one symbol.
func (s *Snapshot) Symbol(id graph.ID) graph.Symbol { return s.Symbols(id.File)[id.Index] }

// resolve finds the symbol that a stored edge names. It fails for a symbol that has gone.
func (s *Snapshot) resolve(path string, hash uint64) (graph.ID, bool) {
	file, ok := s.byPath()[path]
	if !ok {
		return graph.ID{}, false
	}
	index, ok := s.symbolTable(file).byHash()[hash]
	return graph.ID{File: file, Index: index}, ok
}

// Named finds the symbols with a name, ignoring case.
func (s *Snapshot) Named(name string) []graph.ID { return s.listed(nameKey + strings.ToLower(name)) }

func (s *Snapshot) listed(key string) []graph.ID {
	var ids []graph.ID
	for _, p := range s.lookup(factsTable, key) {
		for r := pack.NewReader(p.payload); r.More(); {
			ids = append(ids, graph.ID{File: p.file, Index: int32(r.Int())})
		}
	}
	return ids
}

// Names lists up to limit lower-cased names that start with prefix, in order.
func (s *Snapshot) Names(prefix string, limit int) []string {
	start := nameKey + strings.ToLower(prefix)
	var names []string
	var live []posted
	for _, reader := range s.readers[factsTable] {
		found := 0
		for c := reader.seek(s.blobs, start); found < limit && strings.HasPrefix(string(c.key), start); c.advance() {
			if live = s.appendLive(live[:0], factsTable, &c); len(live) > 0 {
				names = append(names, string(c.key[len(nameKey):]))
				found++
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), max(limit, 0))]
}

// Postings lists the symbols that hold a search term.
func (s *Snapshot) Postings(term string) []graph.Posting {
	files, size := s.lookup(factsTable, termKey+term), 0
	for _, p := range files {
		size += len(p.payload)
	}
	all := make([]graph.Posting, 0, size/3)
	for _, p := range files {
		all = appendHits(all, p.file, p.payload)
	}
	return all
}

// Exports lists the values under an export key, by path.
func (s *Snapshot) Exports(key string) []graph.Export {
	return s.ExportsOf(lang.HashKey(key))
}
