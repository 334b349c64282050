package impact

import (
	"context"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
)

// touchDeleted records what a file that is not in the tree declared. It is false if no language reads it.
func (s *seeds) touchDeleted(ctx context.Context, file string, source []byte) bool {
	symbols, err := s.r.Outline(ctx, file, source)
	if err != nil || len(symbols) == 0 {
		return false
	}
	for i := range symbols {
		s.touchAbsent(symbols, int32(i))
	}
	s.coverDeletedFile(symbols, strings.Split(string(source), "\n"))
	if query.DialectOf(symbols[0].Language).Dynamic { // a test runner's settings may still ask for it
		s.addScriptNamers(file, func(f graph.File) bool { return query.BuildFamily(f.Path) != "" })
	}
	return true
}

// touchAbsent records a symbol of the other version. Those who named it are found by that name, unless
// they have bound to something else without a word: to an inherited member, or to an overload.
func (s *seeds) touchAbsent(outline []graph.Symbol, index int32) {
	symbol := outline[index]
	if symbol.Kind == graph.KindRoute {
		s.goneRoutes = append(s.goneRoutes, symbol)
		return
	}
	if symbol.Parent > 0 && query.IsCallable(outline[symbol.Parent]) {
		return // no one outside the function could name it
	}
	s.touched = append(s.touched, ChangedSymbol{Symbol: symbol, Absent: true})
	if query.DialectOf(symbol.Language).Dynamic && symbol.Kind != graph.KindFile && symbol.Flags&graph.TestCase == 0 {
		s.addPatchers(symbol)
	}
	name := query.Segments(symbol.QualifiedName)
	if len(name) > 1 && query.IsMember(&symbol) {
		s.addDeclared(name[:len(name)-1], "owned", symbol)
	}
	if len(name) > 0 && query.IsCallable(symbol) && symbol.Flags&graph.Initializer == 0 {
		s.addDeclared(name, "overloads", symbol)
	}
	if symbol.Flags&(graph.Initializer|graph.TestSetup) == 0 {
		return
	}
	for _, f := range query.FilesIn(s.r, query.DirOf(symbol.Path)) {
		if f.Language == symbol.Language && (f.Path == symbol.Path || query.DialectOf(f.Language).Packaged) {
			s.bystanders = append(s.bystanders, bystander{graph.ID{File: f.ID}, "loaded", hopAt(symbol)})
		}
	}
}

// addDeclared makes bystanders of the symbols with a qualified name, where that name is in the same
// scope as it is for the absent symbol.
func (s *seeds) addDeclared(name []string, via string, absent graph.Symbol) {
	d := query.DialectOf(absent.Language)
	for _, id := range s.r.Named(name[len(name)-1]) {
		other := s.r.Symbol(id)
		inScope := other.Path == absent.Path || !d.Imported || d.Packaged && query.DirOf(other.Path) == query.DirOf(absent.Path)
		if inScope && query.DialectOf(other.Language).Family == d.Family && slices.Equal(query.Segments(other.QualifiedName), name) {
			s.bystanders = append(s.bystanders, bystander{id, via, hopAt(absent)})
		}
	}
}
