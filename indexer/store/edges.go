package store

import (
	"strings"
	"sync/atomic"

	"mars/indexer/graph"
	"mars/indexer/pack"
)

// cached returns what slot holds, filling it first if need be. A table that was
// built while reads were failing is used once and not kept.
func cached[T any](s *Snapshot, slot *atomic.Pointer[T], build func() (table *T, weight int)) *T {
	if table := slot.Load(); table != nil {
		return table
	}
	table, weight := build()
	if s.Err() == nil {
		slot.Store(table)
		s.weight.Add(int64(weight))
	}
	return table
}

// inboundTable holds, for each symbol of a file, the encoded uses from each other file.
type inboundTable struct {
	first  []int32 // by symbol: its first group, or 0
	groups []inboundGroup
}

type inboundGroup struct {
	uses []byte
	file graph.FileID
	next int32
}

func (s *Snapshot) inboundTable(file graph.FileID) *inboundTable {
	return cached(s, &s.decoded[file].inbound, func() (*inboundTable, int) {
		e := s.indexed[file]
		table := &inboundTable{first: make([]int32, e.Symbols), groups: make([]inboundGroup, 1)}
		sources, size := s.lookup(linksTable, pathKey(inboundKey, e.Path)), 0
		// Backwards, so that each list comes out in file order.
		for i := len(sources) - 1; i >= 0; i-- {
			indexes := s.symbolTable(file).byHash()
			size += len(sources[i].payload)
			for r := pack.NewReader(sources[i].payload); r.More(); {
				hash, uses := r.Hash(), r.Bytes()
				if index, ok := indexes[hash]; ok {
					table.groups = append(table.groups, inboundGroup{uses, sources[i].file, table.first[index]})
					table.first[index] = int32(len(table.groups) - 1)
				}
			}
		}
		return table, size + 32*len(table.groups)
	})
}

// eachInbound calls each for the stored uses of a symbol.
func (s *Snapshot) eachInbound(id graph.ID, each func(graph.FileID, use)) {
	table := s.inboundTable(id.File)
	for g := table.first[id.Index]; g != 0; g = table.groups[g].next {
		group := &table.groups[g]
		eachUse(group.uses, func(u use) { each(group.file, u) })
	}
}

// Uses counts the files that name a symbol.
func (s *Snapshot) Uses(id graph.ID) int {
	table, n := s.inboundTable(id.File), 0
	for g := table.first[id.Index]; g != 0; g = table.groups[g].next {
		n++
	}
	return n
}

func (u use) edge(file graph.FileID, to graph.ID) graph.Edge {
	return graph.Edge{
		From: graph.ID{File: file, Index: u.from}, To: to, File: file, Line: int(u.line),
		Type: u.traits.edgeType(), Confidence: u.traits.confidence(), TypeOnly: u.traits&typeTrait != 0,
	}
}

// Inbound lists the edges into a symbol.
func (s *Snapshot) Inbound(id graph.ID) []graph.Edge {
	table, size := s.inboundTable(id.File), 0
	for g := table.first[id.Index]; g != 0; g = table.groups[g].next {
		size += len(table.groups[g].uses)
	}
	edges := make([]graph.Edge, 0, size/3)
	s.eachInbound(id, func(file graph.FileID, u use) { edges = append(edges, u.edge(file, id)) })
	edges = append(edges, s.overrideTable(id.File).down[id.Index]...)
	if method := &s.Symbols(id.File)[id.Index]; isMember(method.Kind) {
		edges = s.dispatchedInto(edges, id, method.Name)
	}
	return edges
}

// outboundTable holds the uses that each symbol of a file makes.
type outboundTable struct {
	targets  []outboundTarget
	bySymbol [][]outboundUse
}

// outboundTarget is a symbol, or a name when path is empty.
type outboundTarget struct {
	path, name string
	hash       uint64
}

type outboundUse struct {
	use
	target int32
}

func (s *Snapshot) outboundTable(file graph.FileID) *outboundTable {
	return cached(s, &s.decoded[file].outbound, func() (*outboundTable, int) {
		e := s.indexed[file]
		table := &outboundTable{bySymbol: make([][]outboundUse, e.Symbols)}
		record := s.get(linksBlob(e.slot))
		for r := pack.NewReader(record); r.More(); {
			path := r.Text()
			for body := pack.NewReader(r.Bytes()); body.More(); {
				target := outboundTarget{path: path}
				if path == "" {
					target.name = body.Text()
				} else {
					target.hash = body.Hash()
				}
				eachUse(body.Bytes(), func(u use) {
					table.bySymbol[u.from] = append(table.bySymbol[u.from], outboundUse{u, int32(len(table.targets))})
				})
				table.targets = append(table.targets, target)
			}
		}
		return table, 8 * len(record)
	})
}

// Outbound lists the edges out of a symbol.
func (s *Snapshot) Outbound(id graph.ID) []graph.Edge {
	table := s.outboundTable(id.File)
	uses := table.bySymbol[id.Index]
	edges := make([]graph.Edge, 0, len(uses))
	var dispatched []graph.Edge
	for _, u := range uses {
		target := &table.targets[u.target]
		if target.path == "" {
			dispatched = s.appendMembers(dispatched, id.File, u.use, target.name)
		} else if to, ok := s.resolve(target.path, target.hash); ok {
			edges = append(edges, u.edge(id.File, to))
			dispatched = s.appendOverriders(dispatched, id.File, u.use, to)
		}
	}
	edges = append(edges, s.overrideTable(id.File).up[id.Index]...)
	return appendDistinct(edges, dispatched)
}

// Written implements graph.Reader.
func (s *Snapshot) Written(id graph.ID) (edges []graph.Edge) {
	table := s.outboundTable(id.File)
	for _, u := range table.bySymbol[id.Index] {
		if target := &table.targets[u.target]; target.path != "" {
			if to, ok := s.resolve(target.path, target.hash); ok {
				edges = append(edges, u.edge(id.File, to))
			}
		}
	}
	return edges
}

// Dependencies lists the other files that a file's symbols use, by path.
func (s *Snapshot) Dependencies(id graph.FileID) []graph.Dependency {
	var all []graph.Dependency
	for r := pack.NewReader(s.get(linksBlob(s.indexed[id].slot))); r.More(); {
		path, body := r.Bytes(), pack.NewReader(r.Bytes())
		if file, ok := s.byPath()[string(path)]; ok && file != id {
			d := graph.Dependency{File: file}
			for body.More() {
				body.Hash()
				eachUse(body.Bytes(), func(use) { d.Edges++ })
			}
			all = append(all, d)
		}
	}
	return all
}

// Mentions lists the unbound occurrences of a name.
func (s *Snapshot) Mentions(name string) []graph.Mention {
	var all []graph.Mention
	for _, p := range s.lookup(linksTable, mentionKey+name) {
		eachUse(p.payload, func(u use) {
			all = append(all, graph.Mention{
				From: graph.ID{File: p.file, Index: u.from}, Line: int(u.line), Member: u.traits&memberTrait != 0,
				Type: u.traits.edgeType(), Confidence: u.traits.confidence(), Foreign: u.traits&directTrait != 0,
			})
		})
	}
	return all
}

// Owner returns a symbol's parent or, for a method declared apart from its type,
// the type that it refers to and whose qualified name leads its own.
func (s *Snapshot) Owner(id graph.ID) (graph.ID, bool) {
	symbol := &s.Symbols(id.File)[id.Index]
	if symbol.Parent > 0 || symbol.Kind != graph.KindMethod {
		return graph.ID{File: id.File, Index: symbol.Parent}, symbol.Parent > 0
	}
	hash := symbolHash(strings.TrimRight(strings.TrimSuffix(symbol.QualifiedName, symbol.Name), ".:"))
	if index, ok := s.symbolTable(id.File).byHash()[hash]; ok && index > 0 {
		return graph.ID{File: id.File, Index: index}, true
	}
	table := s.outboundTable(id.File)
	for _, u := range table.bySymbol[id.Index] {
		if target := &table.targets[u.target]; target.hash == hash && int(u.line) <= symbol.NameLine {
			return s.resolve(target.path, hash)
		}
	}
	return graph.ID{}, false
}
