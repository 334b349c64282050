package impact

import (
	"slices"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/query"
)

// unasked says why s may run, with no edge into it, when its owner or else its file is in use.
func (g *region) unasked(s *graph.Symbol, owner graph.ID, owned, used bool) (via, bool) {
	switch {
	case s.Name == "__init_subclass__":
		return 0, false
	case s.Flags&graph.Constructor != 0, owned && s.Kind != graph.KindMethod && query.IsType(g.symbol(owner)):
		return viaCreate, true
	case owned && !query.IsType(g.symbol(owner)):
		return viaDefine, !g.r.IsRegistered(s)
	case s.Flags&graph.Implicit != 0, owned && s.Flags&graph.TestSetup != 0:
		return viaImplicit, true
	case s.Kind == graph.KindMethod && query.DialectOf(s.Language).Dynamic && s.Flags&graph.TestCase == 0 && !used:
		// With duck typing, a method that nothing here calls is likely there for outside code.
		return viaImplicit, true
	case s.Flags&graph.Initializer != 0, s.Flags&graph.TestSetup != 0 && query.DialectOf(s.Language).Packaged:
		return viaLoad, true
	}
	return 0, false
}

// computedOnLoad reports whether s is a value whose making calls something as its file loads.
func (g *region) computedOnLoad(s *graph.Symbol, d query.Dialect, owner graph.ID, owned bool) bool {
	switch {
	case query.IsCallable(*s), query.IsType(s), owned && query.IsCallable(*g.symbol(owner)):
		return false
	case owned && !d.EagerClasses && query.IsType(g.symbol(owner)):
		return false
	}
	return g.makesCalls(s)
}

func (g *region) makesCalls(s *graph.Symbol) bool {
	calls, known := g.callers[s.ID]
	if !known {
		calls = slices.ContainsFunc(g.r.Reader.Outbound(s.ID), func(e graph.Edge) bool { return e.Type == graph.Calls })
		g.callers[s.ID] = calls
	}
	return calls
}

// runsWhenDefined reports whether an edge out of from is taken as from is defined, though nothing may
// use it: a decorator, or a call in a Python class's body, along with what such a call may be given.
func (g *region) runsWhenDefined(e graph.Edge, from *graph.Symbol) bool {
	switch d := query.DialectOf(from.Language); {
	case !d.EagerClasses || from.Kind != graph.KindClass:
		return d.Dynamic && e.Type == graph.Calls && e.Line < from.NameLine
	case e.Type == graph.References:
		return e.Confidence != graph.Weak && g.makesCalls(from)
	}
	return e.Type == graph.Calls || e.Type == graph.Imports
}

// followSubclassing adds what defines a subclass of a class, which is when Python calls its hook.
func (g *region) followSubclassing(n int32, class graph.ID) {
	for _, e := range g.r.Inbound(class) {
		if e.Type == graph.Extends {
			g.link(n, step{user: g.definer(g.symbol(e.From)), guard: none, line: int32(e.Line), via: viaLoad})
		}
	}
}

// followFolderLoads adds what loads the modules of a folder by a computed name, and so would have loaded
// one that is gone. Any of those that are left shows who that is.
func (g *region) followFolderLoads(n int32, dir string) {
	for _, f := range query.FilesIn(g.r, dir) {
		if !query.DialectOf(f.Language).Dynamic || query.ServesTests(f) || query.Stem(f.Path) == "__init__" {
			continue
		}
		for _, e := range g.r.Inbound(graph.ID{File: f.ID}) {
			if e.Type == graph.Imports && e.Confidence == graph.Weak {
				g.link(n, step{user: g.symbolNode(e.From), guard: none, line: int32(e.Line), via: viaName})
			}
		}
		return
	}
}

// followUses adds the steps that frameworks take with no edge to show for them.
func (g *region) followUses(n int32, uses []framework.Use, how via) {
	for _, u := range uses {
		next := step{user: g.placeNode(u.By), guard: none, line: int32(u.Line), via: how}
		if u.If != nil {
			next.guard = g.placeNode(*u.If)
		}
		g.link(n, next)
	}
}

func (g *region) placeNode(p framework.Place) int32 {
	if p.Group == nil {
		return g.symbolNode(p.ID)
	}
	n, ok := g.groups[p.Group]
	if !ok {
		n = g.add(node{group: p.Group})
		g.groups[p.Group] = n
	}
	return n
}

// isImportedPlainly reports whether a holder is a module that the application imports, and only by import
// statements. Outside code, such as a plugin loader, then has no way to hand that module back.
func (g *region) isImportedPlainly(holder graph.ID) bool {
	plain, known := g.plainlyImported[holder]
	if !known && holder.Index == 0 {
		for _, e := range g.r.Inbound(holder) {
			if !query.ServesTests(g.r.File(e.File)) {
				if plain = e.Confidence != graph.Weak; !plain {
					break
				}
			}
		}
		g.plainlyImported[holder] = plain
	}
	return plain
}

// followWrapped covers the function that a decorator returns in place of the one that it is given. It runs when the
// decorated function is called, and not as the decorator is applied. It is false for any other symbol.
func (g *region) followWrapped(n int32, s *graph.Symbol) bool {
	symbols := g.r.Symbols(s.ID.File)
	decorator := &symbols[s.Parent]
	if decorator.Flags&graph.Wrapper == 0 || !query.IsCallable(*s) {
		return false
	}
	if query.IsCallable(symbols[decorator.Parent]) { // a decorator that takes arguments
		decorator = &symbols[decorator.Parent]
	}
	if decorator.Parent != 0 {
		return false
	}
	type place struct {
		file graph.FileID
		line int
	}
	edges, applied := g.r.Inbound(decorator.ID), map[place]bool{}
	g.edges += len(edges)
	for _, e := range edges {
		if e.Type == graph.Calls && e.Line < g.symbol(e.From).NameLine {
			applied[place{e.File, e.Line}] = true
			g.link(n, step{user: g.symbolNode(e.From), guard: none, line: int32(e.Line), via: viaWrap})
		}
	}
	for _, e := range edges {
		if !applied[place{e.File, e.Line}] && !e.TypeOnly && e.Type != graph.Imports {
			g.linkUse(n, step{user: g.symbolNode(e.From), guard: none, line: int32(e.Line), via: viaWrap}, e, g.symbol(e.From))
		}
	}
	return len(applied) > 0
}
