package search

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
)

const (
	maxNear = 5
	// nearScan bounds the names that are compared with a misspelt one.
	nearScan = 20_000
)

// nearMatches returns what a name that matches nothing may have meant: names spelt like it, else
// the results of a search for its words.
func nearMatches(r graph.Reader, spec string) []graph.Symbol {
	file, line := SplitLine(spec)
	name := path.Base(file)
	if parts := query.Segments(spec); line == 0 && len(parts) > 0 && !strings.Contains(spec, "/") {
		name = parts[len(parts)-1]
	}
	near := speltLike(r, name)
	if len(near) == 0 {
		near, _ = NewRanking(r, name, Filter{}).Best(maxNear)
	}
	return near
}

// speltLike returns the symbols whose names are within a few edits of name, the closest first.
func speltLike(r graph.Reader, name string) []graph.Symbol {
	near := []graph.Symbol{}
	want := []rune(strings.ToLower(name))
	if len(want) == 0 {
		return near
	}
	type spelling struct {
		name     string
		distance int
	}
	var spellings []spelling
	most := min(3, (len(want)+1)/4)
	for _, other := range r.Names(string(want[0]), nearScan) {
		if gap := len(other) - len(name); gap < -most || gap > most {
			continue
		}
		if d := query.EditDistance(want, []rune(other)); d <= most {
			spellings = append(spellings, spelling{other, d})
		}
	}
	slices.SortStableFunc(spellings, func(a, b spelling) int { return cmp.Compare(a.distance, b.distance) })
	for _, s := range spellings[:min(len(spellings), maxNear)] {
		var same []graph.Symbol
		for _, id := range r.Named(s.name) {
			same = append(same, r.Symbol(id))
		}
		sortByProminence(r, same)
		near = append(near, same...)
	}
	return near[:min(len(near), maxNear)]
}
