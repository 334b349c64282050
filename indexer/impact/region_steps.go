package impact

import (
	"path"
	"slices"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/tests"
)

// via says why a step exists.
type via uint8

const (
	viaCall via = iota
	viaReference
	viaInherit
	viaImport
	viaDispatch // a candidate edge
	// The rest are too loose to make a file a dependent, but tests must follow them.
	viaName     // a weak edge, or a name that was bound to nothing
	viaDefine   // the user declares it in its body
	viaCreate   // the user is the type that it constructs or is a field of
	viaImplicit // the user is a type whose method outside code may call
	viaMember   // the user is a method, so its type is in use
	viaLoad     // it runs when the user is loaded
	viaPackage  // it is loaded along with the user
	viaRequest  // it is a route, and the user sends a request that fits
	viaRender   // it is a template that the user names
	viaWrap     // it stands in for the user, which it decorates
	viaEnter    // it is a group, and the user is one of its members
)

// vias gives each kind of step its words and its cost: roughly, how unlikely it is, in nats, that the
// step is taken when its user runs.
var vias = [...]struct {
	words string
	cost  float32
}{
	viaCall:      {"calls", 0.7},
	viaReference: {"uses", 1.3},
	viaInherit:   {"inherits from", 1.3},
	viaImport:    {"imports", 1},
	viaDispatch:  {"may call", 2.2},
	viaName:      {"may reach", 4},
	viaDefine:    {"defines", 0.5},
	viaCreate:    {"is set up by", 0.3},
	viaImplicit:  {"may run", 3},
	viaMember:    {"belongs to", 1.5},
	viaLoad:      {"runs on load", 1},
	viaPackage:   {"loads", 0.5},
	viaRequest:   {"requests", 0.4},
	viaRender:    {"renders", 0.7},
	viaWrap:      {"is wrapped in", 0.7},
	viaEnter:     {"goes through", 3},
}

func viaOf(e graph.Edge) via {
	switch {
	case e.Type == graph.Imports:
		return viaImport
	case e.Confidence == graph.Weak:
		return viaName
	case e.Type == graph.Extends || e.Type == graph.Implements:
		return viaInherit
	case e.Confidence == graph.Candidate:
		return viaDispatch
	case e.Type == graph.Calls:
		return viaCall
	}
	return viaReference
}

func (g *region) symbol(id graph.ID) *graph.Symbol { return &g.r.Symbols(id.File)[id.Index] }

func (g *region) expandSymbol(n int32, s *graph.Symbol) {
	if s.Kind == graph.KindRoute {
		g.followEdges(n, s, none)
		return
	}
	d := query.DialectOf(s.Language)
	if g.edges > maxRegionEdges && d.Imported && (!d.Packaged || !query.ServesTests(g.r.File(s.ID.File))) {
		g.always(n, g.fileNode(s.ID.File), viaImplicit)
		return
	}
	if g.followWrapped(n, s) {
		return
	}
	holder, guard := g.fileNode(s.ID.File), int32(none)
	owner, owned := g.r.Owner(s.ID)
	if owned {
		holder = g.symbolNode(owner)
	}
	if owned && query.IsMember(s) && query.IsType(g.symbol(owner)) {
		guard = holder
	}
	used := g.followEdges(n, s, guard)
	if d.Dynamic && !query.IsMember(s) && (!d.FullNames || !query.IsType(s)) && (!owned || !query.IsCallable(*g.symbol(owner))) {
		g.followName(n, s.Name, d, holder)
	}
	if how, ok := g.unasked(s, owner, owned, used); ok {
		g.always(n, holder, how)
	}
	if s.Name == "__init_subclass__" && owned {
		g.followSubclassing(n, owner)
	}
	// Python's import asks a module's __getattr__ for names of its own, which lead no further.
	if g.computedOnLoad(s, d, owner, owned) || s.Name == "__getattr__" && !owned && g.nodes[n].changed {
		g.always(n, g.fileNode(s.ID.File), viaLoad)
	}
	if s.Kind == graph.KindClass {
		for _, member := range g.r.Symbols(s.ID.File)[s.ID.Index+1:] {
			if member.StartLine > s.EndLine {
				break
			}
			if member.Parent == s.ID.Index && member.Kind == graph.KindMethod && (g.nodes[n].changed || member.Flags&graph.Constructor != 0) {
				g.always(n, g.symbolNode(member.ID), viaMember)
			}
		}
	}
}

// followEdges adds a step for each edge into s that can make it run, and reports whether s has any edge.
func (g *region) followEdges(n int32, s *graph.Symbol, guard int32) (used bool) {
	edges := g.r.Inbound(s.ID)
	g.edges += len(edges)
	dispatched := 0
	for _, e := range edges {
		if e.Dispatched {
			dispatched++
		}
	}
	crowded := guard != none && dispatched > g.dispatches
	if crowded {
		g.always(n, guard, viaImplicit)
	}
	for _, e := range edges {
		if e.Dispatched && (crowded && query.DirOf(g.r.File(e.File).Path) != query.DirOf(s.Path) || s.Flags&graph.Constructor != 0) {
			continue // the step from its type covers these
		}
		from := g.symbol(e.From)
		if g.runsNothing(e, from, s, g.nodes[n].changed) {
			if g.nodes[n].changed {
				g.namers = append(g.namers, e)
			}
			continue
		}
		next := step{user: g.symbolNode(e.From), guard: none, line: int32(e.Line), via: viaOf(e)}
		if e.Confidence != graph.Exact && next.user != guard {
			next.guard = guard
		}
		switch {
		case next.user == guard && next.via == viaName:
			next.via = viaImplicit
		case e.Dispatched && next.guard == none && next.user != guard && query.DialectOf(s.Language).Dynamic:
			next.guard = g.definer(s) // a member of an object, which exists only once the code around it has run
		case s.Kind == graph.KindRoute && e.Confidence != graph.Weak:
			next.via = viaRequest
		case s.Kind == graph.KindFile && e.Type == graph.References && g.r.File(s.ID.File).Flags&graph.Template != 0:
			if next.via = viaRender; g.nodes[n].changed && from.Parent == 0 && !query.IsCallable(*from) && !query.IsType(from) {
				g.always(n, g.fileNode(e.File), viaLoad) // it may be compiled as that file loads
			}
		}
		g.linkUse(n, next, e, from)
	}
	return len(edges) > 0
}

// linkUse adds the step for an edge out of from, and another if defining from is enough to take it.
func (g *region) linkUse(n int32, next step, e graph.Edge, from *graph.Symbol) {
	g.link(n, next)
	if g.runsWhenDefined(e, from) {
		g.link(n, step{user: g.definer(from), guard: next.guard, line: next.line, via: viaLoad})
	}
}

// runsNothing reports whether an edge only describes a shape. That carries a change to the shape
// itself, but says nothing of what runs.
func (g *region) runsNothing(e graph.Edge, from, to *graph.Symbol, changed bool) bool {
	isShape := to.Kind == graph.KindInterface || to.Kind == graph.KindType || to.Flags&graph.Abstract != 0
	switch {
	case e.TypeOnly:
		return !isShape || from.Kind == graph.KindFile && !query.IsTest(g.r.File(from.ID.File))
	case e.Type == graph.Implements && !query.IsType(to):
		return !isShape || !changed
	case query.DialectOf(from.Language).Packaged && (from.Kind == graph.KindInterface || from.Flags&graph.Abstract != 0):
		return to.Kind != graph.KindInterface && !changed
	}
	return false
}

// definer returns the function, else the file, whose running defines s.
func (g *region) definer(s *graph.Symbol) int32 {
	symbols := g.r.Symbols(s.ID.File)
	parent := s.Parent
	for parent > 0 && !query.IsCallable(symbols[parent]) {
		parent = symbols[parent].Parent
	}
	return g.symbolNode(graph.ID{File: s.ID.File, Index: parent})
}

// followName adds the uses of a name that were bound to nothing. As a member of an unknown value,
// it can mean a symbol only where that symbol's holder is in use.
func (g *region) followName(n int32, name string, d query.Dialect, holder int32) {
	mentions := g.r.Mentions(name)
	g.edges += len(mentions)
	for _, m := range mentions {
		if query.DialectOf(g.r.File(m.From.File).Language).Family != d.Family {
			continue
		}
		if m.Type == graph.Imports && g.nodes[n].absent == nil {
			continue // it names a module that was not found
		}
		if m.Foreign && d.Family == "python" && holder != none && g.isImportedPlainly(g.nodes[holder].id) {
			continue
		}
		next := step{user: g.symbolNode(m.From), guard: none, line: int32(m.Line), via: viaName}
		if m.Member {
			next.guard = holder
		} else if g.nodes[n].absent != nil {
			next.via = viaOf(graph.Edge{Type: m.Type, Confidence: graph.Exact})
		}
		g.linkUse(n, next, graph.Edge{Type: m.Type, Line: m.Line}, g.symbol(m.From))
	}
}

// expandAbsent finds the users of a deleted symbol or file: what is left of an edge is a name.
func (g *region) expandAbsent(n int32, s graph.Symbol) {
	d := query.DialectOf(s.Language)
	switch {
	case s.Kind != graph.KindFile:
		g.followName(n, s.Name, d, none)
	case d.Packaged:
		if len(query.FilesIn(g.r, query.DirOf(s.Path))) == 0 {
			g.followName(n, path.Base(query.DirOf(s.Path)), d, none)
		}
	default:
		for _, name := range slices.Compact([]string{query.ModuleName(s.Path), query.Stem(s.Path), trimExtension(s.Path), path.Base(s.Path)}) {
			g.followName(n, name, d, none)
		}
		g.followFolderLoads(n, query.DirOf(s.Path))
	}
	for i, s := range g.nodes[n].steps {
		if s.via == viaName {
			g.nodes[n].steps[i].via = viaDispatch // nothing better is left to show
		}
	}
	if !tests.IsNamedLikeTest(s.Path) {
		g.followUses(n, g.r.UsesOfAbsent(&s), viaImplicit)
	}
}

func (g *region) expandFile(n int32, f graph.File) {
	if query.DialectOf(f.Language).Packaged {
		g.always(n, g.packageOf(f.ID), viaPackage)
		return
	}
	g.followEdges(n, g.symbol(graph.ID{File: f.ID}), none)
}

// expandFolder finds what loads a package: its test files, and the packages that import any of its files.
func (g *region) expandFolder(n int32, at folder) {
	if !at.tests {
		g.always(n, g.folderNode(folder{at.path, true}), viaPackage)
	}
	importers := map[int32]bool{}
	for _, f := range query.FilesIn(g.r, at.path) {
		if !query.DialectOf(f.Language).Packaged || query.ServesTests(f) != at.tests {
			continue
		}
		if at.tests {
			g.always(n, g.fileNode(f.ID), viaPackage)
		}
		for _, e := range g.r.Inbound(graph.ID{File: f.ID}) {
			if importer := g.packageOf(e.From.File); !importers[importer] {
				importers[importer] = true
				g.always(n, importer, viaImport)
			}
		}
	}
}

func trimExtension(file string) string {
	name := path.Base(file)
	return name[:len(name)-len(path.Ext(name))]
}
