package store

import (
	"slices"

	"mars/indexer/graph"
	"mars/indexer/pack"
)

// Dynamic dispatch is resolved here, when the graph is read. Were it stored, a new
// implementation of an interface would change the links of every caller.

// isMember reports whether a kind takes part in dispatch. A field does, since it may hold a function.
func isMember(kind graph.Kind) bool { return kind == graph.KindMethod || kind == graph.KindField }

// overrideTable holds the Implements edges between methods that touch one file, by symbol.
type overrideTable struct {
	up, down map[int32][]graph.Edge // to what it overrides; from what overrides it
}

func (s *Snapshot) overrideTable(file graph.FileID) *overrideTable {
	return cached(s, &s.decoded[file].overrides, func() (*overrideTable, int) {
		table, size := &overrideTable{}, 0
		for _, p := range s.lookup(linksTable, pathKey(relateKey, s.indexed[file].Path)) {
			if size += len(p.payload); table.up == nil {
				table.up, table.down = map[int32][]graph.Edge{}, map[int32][]graph.Edge{}
			}
			for r := pack.NewReader(p.payload); r.More(); {
				up := r.Bool()
				index, ownExists := s.symbolTable(file).byHash()[r.Hash()]
				other, otherExists := s.resolve(r.Text(), r.Hash())
				e := graph.Edge{Type: graph.Implements, File: p.file, Line: r.Int(), Confidence: traits(r.Byte()).confidence()}
				if own := (graph.ID{File: file, Index: index}); !ownExists || !otherExists {
					continue
				} else if up {
					e.From, e.To = own, other
					table.up[index] = append(table.up[index], e)
				} else {
					e.From, e.To = other, own
					table.down[index] = append(table.down[index], e)
				}
			}
		}
		return table, 2 * size
	})
}

// relative is a method that another overrides or is overridden by, at any distance.
type relative struct {
	id   graph.ID
	weak bool // every way to it has a weak step
}

func (s *Snapshot) relatives(id graph.ID, up bool) []relative {
	steps := func(from graph.ID) []graph.Edge {
		if up {
			return s.overrideTable(from.File).up[from.Index]
		}
		return s.overrideTable(from.File).down[from.Index]
	}
	if len(steps(id)) == 0 {
		return nil
	}
	found, seen := []relative{{id: id}}, map[graph.ID]bool{id: true}
	for _, weak := range []bool{false, true} {
		for i := 0; i < len(found); i++ {
			for _, e := range steps(found[i].id) {
				next := e.From
				if up {
					next = e.To
				}
				if !seen[next] && (weak || e.Confidence != graph.Weak) {
					seen[next] = true
					found = append(found, relative{next, weak})
				}
			}
		}
	}
	return found[1:]
}

func (u use) dispatches() bool {
	t := u.traits.edgeType()
	return u.traits&directTrait == 0 && (t == graph.Calls || t == graph.References)
}

func (u use) dispatchedTo(file graph.FileID, to graph.ID, weak bool) graph.Edge {
	e := u.edge(file, to)
	e.Dispatched = true
	if weak {
		e.Confidence = graph.Weak
	} else if e.Confidence == graph.Exact {
		e.Confidence = graph.Candidate
	}
	return e
}

// dispatchedInto adds the uses that may reach a method without naming it.
func (s *Snapshot) dispatchedInto(edges []graph.Edge, id graph.ID, name string) []graph.Edge {
	var more []graph.Edge
	for _, base := range s.relatives(id, true) {
		s.eachInbound(base.id, func(file graph.FileID, u use) {
			if u.dispatches() {
				more = append(more, u.dispatchedTo(file, id, base.weak))
			}
		})
	}
	for _, p := range s.lookup(linksTable, mentionKey+name) {
		if s.indexed[p.file].Family != s.indexed[id.File].Family {
			continue
		}
		eachUse(p.payload, func(u use) {
			if u.traits&memberTrait != 0 {
				more = append(more, u.dispatchedTo(p.file, id, false))
			}
		})
	}
	return appendDistinct(edges, more)
}

// appendOverriders adds the methods that a use of a method may reach instead.
func (s *Snapshot) appendOverriders(edges []graph.Edge, file graph.FileID, u use, method graph.ID) []graph.Edge {
	if !u.dispatches() || !isMember(s.Symbols(method.File)[method.Index].Kind) {
		return edges
	}
	for _, r := range s.relatives(method, false) {
		edges = append(edges, u.dispatchedTo(file, r.id, r.weak))
	}
	return edges
}

// appendMembers adds the methods that a use of a name on an unknown receiver may reach.
func (s *Snapshot) appendMembers(edges []graph.Edge, file graph.FileID, u use, name string) []graph.Edge {
	if u.traits&memberTrait == 0 {
		return edges
	}
	for _, id := range s.listed(methodKey + name) {
		if s.indexed[id.File].Family == s.indexed[file].Family {
			edges = append(edges, u.dispatchedTo(file, id, false))
		}
	}
	return edges
}

// appendDistinct adds the edges of more that repeat no occurrence, or that make one more confident.
func appendDistinct(edges, more []graph.Edge) []graph.Edge {
	if len(more) == 0 {
		return edges
	}
	type occurrence struct {
		from, to graph.ID
		line     int32
		isCall   bool
	}
	of := func(e *graph.Edge) occurrence { return occurrence{e.From, e.To, int32(e.Line), e.Type == graph.Calls} }
	positions := make(map[occurrence]int, len(edges)+len(more))
	for i := range edges {
		positions[of(&edges[i])] = i
	}
	edges = slices.Grow(edges, len(more))
	for i := range more {
		if at, ok := positions[of(&more[i])]; !ok {
			positions[of(&more[i])] = len(edges)
			edges = append(edges, more[i])
		} else if edges[at].Confidence == graph.Weak && more[i].Confidence != graph.Weak {
			edges[at] = more[i]
		}
	}
	return edges
}
