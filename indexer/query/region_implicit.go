package query

import (
	"slices"
	"strings"

	"mars/indexer/graph"
)

// unasked says why s may run, with no edge into it, when its owner or else its file is in use.
func (g *region) unasked(s *graph.Symbol, owner graph.ID, owned bool) (via, bool) {
	switch {
	case s.Name == "__init_subclass__":
		return 0, false
	case s.Flags&graph.Constructor != 0, owned && s.Kind != graph.KindMethod && isType(g.symbol(owner)):
		return viaCreate, true
	case owned && !isType(g.symbol(owner)):
		return viaDefine, true
	case s.Flags&graph.Implicit != 0 && !g.onlyWrapped(s), owned && s.Flags&graph.TestSetup != 0:
		return viaImplicit, true
	case s.Kind == graph.KindMethod && dialectOf(s.Language).dynamic && s.Flags&graph.TestCase == 0 && len(g.r.Inbound(s.ID)) == 0:
		// With duck typing, a method that nothing here calls is likely there for outside code.
		return viaImplicit, true
	case s.Flags&graph.Initializer != 0, s.Flags&graph.TestSetup != 0 && dialectOf(s.Language).packaged:
		return viaLoad, true
	}
	return 0, false
}

// onlyWrapped reports whether s is implicit only for its decorators, and each of them merely wraps it.
// Another decorator may register what it is given, to call it later.
func (g *region) onlyWrapped(s *graph.Symbol) bool {
	if s.StartLine == s.NameLine || strings.HasPrefix(s.Name, "__") || s.Flags&graph.TestSetup != 0 {
		return false
	}
	wrappers := map[int]bool{} // by line
	for _, e := range g.r.Outbound(s.ID) {
		if e.Line < s.NameLine && e.Type == graph.Calls && e.Confidence == graph.Exact && g.isWrapper(g.symbol(e.To)) {
			wrappers[e.Line] = true
		}
	}
	return len(wrappers) == s.NameLine-s.StartLine
}

// isWrapper reports whether a decorator defines one function, and itself touches nothing in the repo
// where it could leave its argument.
func (g *region) isWrapper(decorator *graph.Symbol) bool {
	inner := 0
	for _, s := range g.r.Symbols(decorator.ID.File)[decorator.ID.Index+1:] {
		if s.StartLine > decorator.EndLine {
			break
		}
		inner++
	}
	edges := g.r.Outbound(decorator.ID)
	harmless := map[graph.ID]bool{{File: decorator.ID.File, Index: decorator.ID.Index + 1}: true}
	for _, e := range edges {
		harmless[e.To] = harmless[e.To] || e.TypeOnly
	}
	return decorator.Kind == graph.KindFunction && inner == 1 && !slices.ContainsFunc(edges, func(e graph.Edge) bool {
		return !harmless[e.To] && e.Confidence != graph.Weak
	})
}

// computedOnLoad reports whether s is a value whose making calls something as its file loads.
func (g *region) computedOnLoad(s *graph.Symbol, d dialect, owner graph.ID, owned bool) bool {
	switch {
	case isCallable(*s), isType(s) && !d.eagerClasses, owned && isCallable(*g.symbol(owner)):
		return false
	case owned && !d.eagerClasses && isType(g.symbol(owner)):
		return false
	}
	return slices.ContainsFunc(g.r.Outbound(s.ID), func(e graph.Edge) bool { return e.Type == graph.Calls })
}

// followSubclassing adds what defines a subclass of a class, which is when Python calls its hook.
func (g *region) followSubclassing(n int32, class graph.ID) {
	for _, e := range g.r.Inbound(class) {
		if e.Type == graph.Extends {
			g.link(n, step{user: g.definer(g.symbol(e.From)), guard: none, line: int32(e.Line), via: viaLoad})
		}
	}
}
