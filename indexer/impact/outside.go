package impact

import (
	"maps"
	"slices"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/query"
)

// A change goes from one repo to the next in two steps. Its effects are the symbols that may behave differently. The uses
// that another repo makes of those are its entries there, from which the analysis goes on as from any change.

// Effect is a symbol that may behave differently for whoever uses it.
type Effect struct {
	ChangedSymbol
	// Changed says that its own lines changed, and Sure that exact edges alone lead from it to the change.
	Changed, Sure bool
}

// Entry is a use of an Effect in another repo.
type Entry struct {
	From       graph.ID
	Line       int
	Type       graph.EdgeType
	Confidence graph.Confidence
	To         graph.Symbol // with its Repo
}

func analyseEntries(r graph.Reader, entries []Entry) analysis {
	s := newSeeds(r)
	s.entryLines = map[graph.ID]int{}
	for _, e := range entries {
		if _, known := s.entryLines[e.From]; known {
			continue
		}
		how, cause := viaOf(graph.Edge{Type: e.Type, Confidence: e.Confidence}), hopAt(e.To)
		if e.To.Kind == graph.KindRoute {
			how = viaRequest
		}
		cause.Name, cause.Path = query.InRepo(e.To.Repo, cause.Name), query.InRepo(e.To.Repo, cause.Path)
		s.entryLines[e.From], s.bystanders = e.Line, append(s.bystanders, bystander{e.From, vias[how].words, cause})
	}
	// Package tests chooses only for a change. No rule of this repo's is about the path of this one.
	cause := s.bystanders[0].cause
	s.coverDoors(cause.Path)
	return analyseSeeds([]change.File{{Path: cause.Path}}, s)
}

// eachEffect lists all that can reach the change, but for tests. It ignores guards, since another repo may use any type.
func (a analysis) eachEffect(each func(Effect)) {
	g := a.region
	sure := g.walk(func(s step) bool {
		return s.via <= viaImport || slices.Contains([]via{viaDefine, viaCreate, viaLoad, viaPackage, viaRender, viaWrap}, s.via)
	})
	whole := func(f graph.File, sure bool) {
		if query.IsCode(f) && !query.ServesTests(f) {
			each(Effect{ChangedSymbol: ChangedSymbol{Symbol: g.r.Symbols(f.ID)[0]}, Sure: sure})
		}
	}
	for _, route := range a.seeds.goneRoutes {
		each(Effect{ChangedSymbol{route, true}, true, true})
	}
	for _, n := range g.walk(func(step) bool { return true }).order {
		switch at := &g.nodes[n]; {
		case at.absent != nil:
			each(Effect{ChangedSymbol{*at.absent, true}, true, true})
		case at.folder != nil && !at.folder.tests:
			for _, f := range query.FilesIn(g.r, at.folder.path) {
				whole(f, sure.stops[n].reached)
			}
		case at.isSymbol() && !query.ServesTests(g.r.File(at.id.File)):
			each(Effect{ChangedSymbol{Symbol: *g.symbol(at.id)}, at.changed, sure.stops[n].reached})
		}
	}
	// Where the graph could not follow a change to a project's settings or files, any of its code may differ.
	for _, u := range slices.SortedFunc(maps.Keys(a.seeds.scopes), compareScopes) {
		cause := a.seeds.scopes[u].path
		if file, indexed := g.r.FileByPath(cause); indexed && query.IsCode(file) || isData(cause) && !isResource(cause) {
			continue // only tests were taken for it
		}
		for _, f := range query.FilesWithin(g.r, u.folder) {
			if !u.covers(f) || !query.IsCode(f) || query.ServesTests(f) {
				continue
			}
			for _, s := range g.r.Symbols(f.ID) {
				each(Effect{ChangedSymbol: ChangedSymbol{Symbol: s}})
			}
		}
	}
}
