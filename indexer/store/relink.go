package store

import (
	"maps"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
)

// EndFacts makes the new facts visible and returns the files to link, by path:
// those that were put, and those whose links read a key that has changed.
func (w *Writer) EndFacts() []*Entry {
	w.flush(factsTable)
	seen := map[lang.KeyHash]bool{}
	for len(w.changed) > 0 {
		key := w.changed[len(w.changed)-1]
		w.changed = w.changed[:len(w.changed)-1]
		if seen[key] {
			continue
		}
		seen[key] = true
		w.lookup(linksTable, hashedKey(dependKey, uint64(key)), func(e *Entry, derived []byte) {
			w.dirty[e] = true
			for r := pack.NewReader(derived); r.More(); {
				w.changed = append(w.changed, lang.KeyHash(r.Hash()))
			}
		})
	}
	return sortedEntries(slices.Collect(maps.Keys(w.dirty)))
}

// Entangled returns the files, not yet linked, of every language in which an entangled
// file was changed or removed, or a file became or ceased to be entangled.
func (w *Writer) Entangled() []*Entry {
	var more []*Entry
	for _, e := range w.entries {
		if w.tangled[e.Family] && e.Symbols > 0 && !w.dirty[e] {
			more = append(more, e)
		}
	}
	return sortedEntries(more)
}

func sortedEntries(entries []*Entry) []*Entry {
	slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}

// Exports returns the values under an export key, by path.
func (w *Writer) Exports(key lang.KeyHash) []graph.Export {
	stored, ok := w.exports.Load(key)
	if !ok {
		var all []graph.Export
		w.lookup(factsTable, hashedKey(exportKey, uint64(key)), func(e *Entry, values []byte) {
			all = appendExports(all, e.Path, values)
		})
		slices.SortStableFunc(all, func(a, b graph.Export) int { return strings.Compare(a.Path, b.Path) })
		stored, _ = w.exports.LoadOrStore(key, slices.Clip(all))
	}
	all, _ := stored.([]graph.Export)
	return all
}

func appendExports(all []graph.Export, path string, values []byte) []graph.Export {
	for r := pack.NewReader(values); r.More(); {
		all = append(all, graph.Export{Path: path, Value: r.Bytes()})
	}
	return all
}

// Load returns a file ready to be linked, but for its Source.
func (w *Writer) Load(e *Entry) (*Linking, error) {
	symbols, err := decodeSymbols(w.get(factsBlob(e.slot, symbolsPart)), e, 0)
	w.check(err)
	data := w.get(factsBlob(e.slot, dataPart))
	return NewLinking(lang.File{Tree: lang.NewTree(w.Exports), Path: e.Path, Flags: e.Flags, Symbols: symbols, Data: data}), w.Err()
}

// PutLinks replaces a file's links; problem says why there are none, if linking failed.
func (w *Writer) PutLinks(e *Entry, links *Links, problem string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.tangled[e.Family] = w.tangled[e.Family] || e.Entangled != links.entangled
	e.Edges, e.Entangled, e.Problem = links.edges, links.entangled, problem
	w.put(linksBlob(e.slot), links.record)
	w.post(linksTable, e, links.postings)
}

// Disown makes the next refresh read a file again, whatever its stamp and content.
func (w *Writer) Disown(e *Entry) {
	w.lock.Lock()
	defer w.lock.Unlock()
	e.Stamp.Changed, e.Hash = 0, Hash{}
}
