package impact

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
	"mars/indexer/lang/docs/docsync"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/indexer/terms"
)

// How surely each kind of evidence ties a doc to a change.
const (
	changedDoc    = 10
	headerDoc     = 8
	scenarioID    = 5
	qualifiedUse  = 4
	openChangelog = 3.5
	pathLink      = 3
	uniqueName    = 3
	sharedName    = 1.5
	indirect      = 1
	likelyDoc     = 0.5
)

const (
	// maxDocSymbols bounds the changed symbols that are looked up in the docs.
	maxDocSymbols = 500
	// maxDocsOfASymbol bounds the docs that are listed for one name. A name that is all over the manual, as a library's own
	// is, says little about any one page.
	maxDocsOfASymbol = 8
)

// affectedDocs gathers the docs, features and tickets that speak of a change.
type affectedDocs struct {
	r     graph.Reader
	found map[string]*affectedDoc
	// collecting holds the changelogs that are to record the change.
	collecting map[string]bool
	// common is the first name that too many docs use for all to be listed.
	common string
}

// affectedDoc holds the links from one doc to the change.
type affectedDoc struct {
	tie
	count    int
	sections map[int32]tie
}

// tie is the strongest known reason to list a doc or a section.
type tie struct {
	strength float64
	route    []Hop
}

func newAffectedDocs(r graph.Reader) *affectedDocs {
	return &affectedDocs{r: r, found: map[string]*affectedDoc{}, collecting: map[string]bool{}}
}

func findAffectedDocs(r graph.Reader, s *seeds, dependents []hit, tests []testHit) *affectedDocs {
	p := newAffectedDocs(r)
	for _, changed := range s.paths {
		p.addChangedFile(changed, s.headers[changed])
	}
	symbols := s.symbols()
	for _, symbol := range symbols[:min(len(symbols), maxDocSymbols)] {
		for !symbol.Absent && symbol.Parent > 0 { // docs know a nested function by the one that holds it
			outer := r.Symbols(symbol.ID.File)[symbol.Parent]
			if !query.IsCallable(outer) {
				break
			}
			symbol.Symbol = outer
		}
		p.addSymbol(symbol)
	}
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		for _, m := range docs.NameMentions(r, name) {
			p.addMention(m, sharedName, "mentions", s.settings[name]...)
		}
	}
	p.addChangelogs(s.paths)
	p.addHeadersOf(dependents)
	for _, symbol := range s.added[:min(len(s.added), maxNewSymbols)] {
		p.addNeighboursOf(symbol)
	}
	for _, name := range s.reworded {
		p.addReworded(name)
	}
	if slices.ContainsFunc(r.Files(), func(f graph.File) bool { return docs.IsDoc(f.Language) && docs.RoleOf(f.Path) != docs.Plain }) {
		p.addCitedIDs(s, tests)
		p.addTickets()
	}
	return p
}

// add ties a section of a doc, or with section 0 the whole of it, to the change.
func (p *affectedDocs) add(doc string, section int32, strength float64, route ...Hop) {
	found := p.found[doc]
	if found == nil {
		found = &affectedDoc{sections: map[int32]tie{}}
		p.found[doc] = found
	}
	found.count++
	if strength > found.strength {
		found.tie = tie{strength, route}
	}
	if strength > found.sections[section].strength {
		found.sections[section] = tie{strength, route}
	}
}

func (p *affectedDocs) addMention(m docs.Mention, strength float64, via string, rest ...Hop) {
	p.add(m.Doc, m.Section, strength, append([]Hop{fileHop(m.Doc, m.Line, via)}, rest...)...)
}

func (p *affectedDocs) addChangedFile(file string, header []docsync.Doc) {
	changed := fileHop(file, 1, "")
	if docs.Format(file) != "" && search.IsIndexed(p.r, file) {
		p.add(file, 0, changedDoc, changed)
	}
	p.addHeader(header, headerDoc, []Hop{changed})
	for _, m := range docs.PathMentions(p.r, file) {
		if m.Doc != file && p.means(m, file) {
			p.addMention(m, pathLink, "refers to", changed)
		}
	}
	if code, indexed := p.r.FileByPath(file); indexed && isProduct(code) {
		p.addNamesakes(code)
	}
}

// addHeader adds the docs that the header of the route's first file names.
func (p *affectedDocs) addHeader(header []docsync.Doc, strength float64, route []Hop) {
	for _, doc := range header {
		if name, inside := query.RepoPath(p.r, doc.Path); inside && (search.IsIndexed(p.r, name) || query.Exists(p.r, name)) {
			p.add(name, 0, strength, append([]Hop{fileHop(name, 0, "is named in the MarsDocSync header of")}, route...)...)
		}
	}
}

// addHeadersOf adds the docs of the nearest dependents.
func (p *affectedDocs) addHeadersOf(dependents []hit) {
	const nearest = 20
	holders := map[graph.FileID]bool{}
	for _, posting := range p.r.Postings("marsdocsync") {
		holders[posting.ID.File] = true
	}
	for _, h := range dependents[:min(len(dependents), nearest)] {
		if f, _ := p.r.FileByPath(h.path); holders[f.ID] {
			if route := h.route(); len(route) == 2 {
				source, _ := p.r.Source(f.ID) // a file that has just changed has no header to offer
				p.addHeader(docsync.Parse(source), indirect, route)
			}
		}
	}
}

// means reports whether a path, as a doc wrote it, is file: from the root, from the doc, or as an
// ending that fits no other file.
func (p *affectedDocs) means(m docs.Mention, file string) bool {
	written := strings.TrimPrefix(m.Text, "/")
	fromDoc := path.Join(path.Dir(m.Doc), written)
	if fromDoc == file || written == file && !search.IsIndexed(p.r, fromDoc) {
		return true
	}
	for strings.HasPrefix(written, "../") {
		written = written[len("../"):]
	}
	return strings.HasSuffix("/"+file, "/"+written) &&
		!slices.ContainsFunc(search.FilesNamed(p.r, written), func(f graph.File) bool { return f.Path != file })
}

// addSymbol adds the docs that use a changed symbol's name, as far as they can be shown to mean it.
func (p *affectedDocs) addSymbol(s ChangedSymbol) {
	if file, _ := p.r.FileByPath(s.Path); s.Kind == graph.KindFile || query.ServesTests(file) && s.Flags&graph.TestCase == 0 {
		return
	}
	name, scope := s.Name, query.Segments(s.QualifiedName)
	holder := query.ModuleName(s.Path)
	if len(scope) > 1 {
		holder = scope[len(scope)-2]
	}
	if s.Flags&graph.Constructor != 0 {
		name = holder
	} else if s.Kind == graph.KindField {
		name = strings.TrimLeft(name, "_#") // docs know a private field by its accessor
	}
	aboutHolder := map[string]bool{}
	for _, m := range docs.NameMentions(p.r, holder) {
		aboutHolder[m.Doc] = true
		if m.Form == docs.Members && s.Flags&graph.Exported != 0 {
			p.addMention(m, sharedName, "includes the docs of", hopAt(s.Symbol))
		}
	}
	mentions := append(docs.NameMentions(p.r, name), docs.TitleMentions(p.r, name)...)
	if len(mentions) == 0 {
		return
	}
	unique, rivals := p.namesakes(name, s)
	users := newAffectedDocs(p.r)
	for _, m := range mentions {
		strength := 0.0
		switch {
		case strings.EqualFold(m.Text, holder):
			strength = qualifiedUse
		case rivals[m.Text]:
		case unique && (m.Form != docs.Sample || s.Flags&graph.Exported != 0):
			strength = uniqueName
		case aboutHolder[m.Doc], m.Text == "" && m.Form != docs.Sample && len(rivals) <= 2:
			strength = sharedName
		case len(terms.Split(name)) > 1:
			strength = indirect // so particular a name is rarely shared by chance
		}
		if m.Form == docs.Sample {
			strength *= 0.7
		}
		if strength > 0 {
			users.addMention(m, strength, "mentions", hopAt(s.Symbol))
		}
	}
	for i, h := range users.hits(func(string) bool { return true }) {
		// Every use of a name that has gone is now wrong. Features and tickets have lists of their own.
		if i < maxDocsOfASymbol || s.Absent || docs.RoleOf(h.path) != docs.Plain {
			p.merge(h.path, users.found[h.path])
		} else {
			p.common = cmp.Or(p.common, name)
		}
	}
}

// merge adds the ties that another search found for a doc.
func (p *affectedDocs) merge(doc string, from *affectedDoc) {
	for _, section := range slices.Sorted(maps.Keys(from.sections)) {
		p.add(doc, section, from.sections[section].strength, from.sections[section].route...)
	}
	p.found[doc].count += from.count - len(from.sections)
}

// namesakes reports whether s alone has a name, and gives the holders of the others that have it.
func (p *affectedDocs) namesakes(name string, s ChangedSymbol) (unique bool, holders map[string]bool) {
	holders = map[string]bool{}
	for _, id := range p.r.Named(name) {
		other := p.r.Symbol(id)
		if file := p.r.File(id.File); other.Name != name || !query.IsCode(file) || query.ServesTests(file) ||
			other.Path == s.Path && strings.HasPrefix(s.QualifiedName, other.QualifiedName) {
			continue
		}
		scope := append([]string{query.ModuleName(other.Path)}, query.Segments(other.QualifiedName)...)
		holders[scope[max(0, len(scope)-2)]] = true
	}
	return len(holders) == 0, holders
}

// hits ranks the docs that keep admits: by their strongest tie, then by how many they have.
func (p *affectedDocs) hits(keep func(doc string) bool) []hit {
	var hits []hit
	for _, doc := range slices.Sorted(maps.Keys(p.found)) {
		if found := p.found[doc]; keep(doc) {
			score := found.strength + math.Log(float64(found.count))/4
			if docs.Done(doc) || recordsThePast(doc) && !p.collecting[doc] {
				score /= 4
			}
			hits = append(hits, hit{doc, score, func() []Hop { return found.route }})
		}
	}
	return sortHits(hits)
}

// docs lists the plain docs, and whatever a header names as a doc.
func (p *affectedDocs) docs() []hit {
	return p.hits(func(doc string) bool { return docs.RoleOf(doc) == docs.Plain || p.found[doc].strength == headerDoc })
}

func (p *affectedDocs) features() []hit {
	return p.hits(func(doc string) bool { return docs.RoleOf(doc) == docs.Feature })
}

func (p *affectedDocs) tickets() []hit {
	return p.hits(func(doc string) bool { return docs.RoleOf(doc) == docs.Ticket })
}
