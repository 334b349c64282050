package impact

import (
	"maps"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
	"mars/indexer/query"
)

// maxCiters bounds the symbols and test files that are read for the ids that they cite.
const maxCiters = 200

// addCitedIDs adds the scenarios, features and tickets whose ids stand in the changed code or in the
// tests that reach it.
func (p *affectedDocs) addCitedIDs(s *seeds, tests []testHit) {
	sources := map[graph.FileID][]byte{}
	cite := func(id graph.ID, strength float64, route func() []Hop) {
		if _, ok := sources[id.File]; !ok {
			sources[id.File], _ = p.r.Source(id.File) // a file that has just changed cites nothing
		}
		symbol := p.r.Symbol(id)
		for _, cited := range docs.IDs(string(query.LineRange(sources[id.File], query.FirstLine(symbol), symbol.EndLine))) {
			p.addDefinitionOf(cited, strength, route())
		}
	}
	for _, symbol := range s.touched[:min(len(s.touched), maxCiters)] {
		if !symbol.Absent {
			cite(symbol.ID, scenarioID, func() []Hop { return []Hop{hopAt(symbol.Symbol)} })
		}
	}
	for _, t := range tests[:min(len(tests), maxCiters)] {
		cases := t.cases
		if len(cases) == 0 {
			cases = []graph.ID{{File: t.file.ID}}
		}
		for _, id := range cases {
			cite(id, sharedName, func() []Hop {
				route := t.route()
				start := hopAt(p.r.Symbol(id))
				start.Via = "reaches"
				return []Hop{start, route[len(route)-1]}
			})
			p.addEvidenceClaims(t, id)
		}
	}
}

// addEvidenceClaims adds the features and tickets that name an affected test or its file.
func (p *affectedDocs) addEvidenceClaims(t testHit, id graph.ID) {
	mentions := docs.NameMentions(p.r, p.r.Symbol(id).Name)
	for _, m := range docs.PathMentions(p.r, t.path) {
		if p.means(m, t.path) {
			mentions = append(mentions, m)
		}
	}
	for _, m := range mentions {
		if docs.RoleOf(m.Doc) != docs.Plain {
			route := t.route()
			p.addMention(m, indirect, "names", fileHop(t.path, 1, "reaches"), route[len(route)-1])
		}
	}
}

// addDefinitionOf ties the heading or the file that defines an id to the route of what cites it.
func (p *affectedDocs) addDefinitionOf(id string, strength float64, route []Hop) {
	if strings.Contains(id, "-S") {
		for _, m := range docs.IDMentions(p.r, id) {
			if f, ok := p.r.FileByPath(m.Doc); ok && docs.ScenarioID(p.r.Symbols(f.ID)[m.Section]) == id {
				p.addMention(m, strength, "is cited by", route...)
			}
		}
		return
	}
	for _, name := range p.r.Names(strings.ToLower(id), maxCiters) {
		for _, found := range p.r.Named(name) {
			if doc := p.r.File(found.File).Path; found.Index == 0 && docs.FileID(doc) == id && docs.RoleOf(doc) != docs.Plain {
				p.add(doc, 0, strength, append([]Hop{fileHop(doc, 0, "is cited by")}, route...)...)
			}
		}
	}
}

// addTickets adds the tickets that cite an affected feature or scenario.
func (p *affectedDocs) addTickets() {
	cited := map[string]hit{}
	for _, h := range p.features() {
		if id := docs.FileID(h.path); id != "" {
			cited[id] = h
		}
	}
	for _, h := range p.scenarios() {
		cited[h.path] = h
	}
	for _, id := range slices.Sorted(maps.Keys(cited)) {
		for _, m := range docs.IDMentions(p.r, id) {
			if docs.RoleOf(m.Doc) == docs.Ticket {
				route := slices.Clone(cited[id].route())
				route[0].Name = id
				p.addMention(m, indirect, "cites", route...)
			}
		}
	}
}

// scenarios lists the scenarios that are tied to the change, or that lie under a heading that is.
// When no scenario of a feature is singled out, all count.
func (p *affectedDocs) scenarios() []hit {
	best := map[string]hit{}
	for _, feature := range p.features() {
		file, ok := p.r.FileByPath(feature.path)
		if !ok {
			continue
		}
		found, symbols := p.found[feature.path], p.r.Symbols(file.ID)
		ties := map[string]tie{}
		for _, section := range slices.Sorted(maps.Keys(found.sections)) {
			for at := section; at > 0; at = symbols[at].Parent {
				if id := docs.ScenarioID(symbols[at]); id != "" && found.sections[section].strength > ties[id].strength {
					ties[id] = found.sections[section]
				}
			}
		}
		if len(ties) == 0 || found.strength >= headerDoc {
			for _, heading := range symbols {
				if id := docs.ScenarioID(heading); id != "" && ties[id].strength == 0 {
					start := hopAt(heading)
					start.Name, start.Via = heading.Name, "is in"
					ties[id] = tie{indirect / 2.0, append([]Hop{start}, found.route...)}
				}
			}
		}
		for id, t := range ties {
			if t.strength > best[id].score {
				best[id] = hit{id, t.strength, func() []Hop { return t.route }}
			}
		}
	}
	return sortHits(slices.Collect(maps.Values(best)))
}
