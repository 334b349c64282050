package impact

import (
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
	"mars/indexer/query"
)

// A doc often has to change though it names no changed symbol as code. The rules here find such docs by weaker signs. Each
// adds only a few, and they rank last.
const (
	// maxNewSymbols bounds the new symbols whose neighbours are looked up.
	maxNewSymbols = 20
	// maxNeighbours is how far to look on each side of a new symbol for one that the docs describe.
	maxNeighbours = 3
	// maxDocsOfAName is how many docs may use a name from a changed line before it says nothing about any of them.
	maxDocsOfAName = 3
)

// addNamesakes adds the pages that are named after a changed module, as docs/cli.rst is after cli.py.
func (p *affectedDocs) addNamesakes(file graph.File) {
	module := strings.Trim(query.ModuleName(file.Path), "_")
	for _, doc := range slices.Concat(docsNamed(p.r, module), docsNamed(p.r, module+"s")) {
		p.add(doc.Path, 0, likelyDoc, fileHop(doc.Path, 0, "is named after"), fileHop(file.Path, 1, ""))
	}
}

// addNeighboursOf covers a new public symbol. No doc names it yet, but it belongs where the ones beside it are described.
func (p *affectedDocs) addNeighboursOf(added graph.Symbol) {
	if added.Flags&graph.Exported == 0 || len(docs.NameMentions(p.r, added.Name)) > 0 {
		return
	}
	symbols := p.r.Symbols(added.ID.File)
	before := slices.Clone(symbols[1:added.ID.Index])
	slices.Reverse(before)
	for _, side := range [][]graph.Symbol{before, slices.Clone(symbols[added.ID.Index+1:])} {
		side = slices.DeleteFunc(side, func(s graph.Symbol) bool {
			return s.Parent != added.Parent || s.Kind != added.Kind || s.Flags&graph.Exported == 0
		})
		for _, neighbour := range side[:min(len(side), maxNeighbours)] {
			about := newAffectedDocs(p.r)
			about.addSymbol(ChangedSymbol{Symbol: neighbour})
			if found := about.hits(func(doc string) bool { return !recordsThePast(doc) }); len(found) > 0 {
				route := found[0].route()
				route[len(route)-1].Via = "stands beside"
				p.add(found[0].path, 0, likelyDoc, append(route, hopAt(added))...)
				break
			}
		}
	}
}

// addReworded adds the few docs that name something which the change starts or stops using, such as an option.
func (p *affectedDocs) addReworded(name Hop) {
	mentions := slices.DeleteFunc(docs.NameMentions(p.r, name.Name), func(m docs.Mention) bool {
		return m.Form == docs.Sample || recordsThePast(m.Doc)
	})
	if mentions = slices.CompactFunc(mentions, func(a, b docs.Mention) bool { return a.Doc == b.Doc }); len(mentions) <= maxDocsOfAName {
		for _, m := range mentions {
			p.addMention(m, likelyDoc, "mentions", name)
		}
	}
}
