package impact

import (
	"math"
	"slices"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/search"
)

// namerCost ranks a file that only names the change after those that call it.
const namerCost = 1.5

// dependents ranks the source files that changed or that use the change through edges in the source.
func dependents(g *region, s *seeds) []hit {
	w := g.walk(func(s step) bool {
		if s.guard != none && g.nodes[s.guard].isSymbol() && query.IsTest(g.r.File(g.nodes[s.guard].id.File)) {
			return false // code that may call a test's stand-in does not depend on that test
		}
		return s.via <= viaDispatch || s.via == viaDefine || s.via == viaCreate || s.via == viaRender
	})
	weight := map[graph.FileID]float64{}
	nearest := map[graph.FileID]int32{}
	for _, n := range w.order {
		if at := &g.nodes[n]; at.isSymbol() {
			if _, ok := nearest[at.id.File]; !ok {
				nearest[at.id.File] = n
			}
			weight[at.id.File]++
		}
	}
	var hits []hit
	for _, changed := range s.paths {
		if f, ok := g.r.FileByPath(changed); ok && query.IsCode(f) && !query.IsTest(f) {
			hits = append(hits, hit{changed, math.Inf(1), func() []Hop { return []Hop{fileHop(changed, 1, "")} }})
			delete(nearest, f.ID)
		}
	}
	for _, e := range g.namers {
		f := g.r.File(e.From.File)
		if _, changed := slices.BinarySearch(s.paths, f.Path); weight[f.ID] == 0 && !changed && !query.IsTest(f) {
			weight[f.ID]++
			user := hopAt(*g.symbol(e.From))
			user.Line, user.Via = e.Line, vias[viaOf(e)].words
			route := []Hop{user, hopAt(*g.symbol(e.To))}
			hits = append(hits, hit{f.Path, math.Log(search.FileWeight(f)) - namerCost, func() []Hop { return route }})
		}
	}
	for id, n := range nearest {
		if f := g.r.File(id); !query.IsTest(f) {
			score := math.Log(search.FileWeight(f)) - float64(w.stops[n].cost) + math.Log(weight[id])/10
			hits = append(hits, hit{f.Path, score, func() []Hop { return w.route(n) }})
		}
	}
	return sortHits(hits)
}
