package query

import (
	"context"
	"slices"

	"mars/indexer/graph"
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
	if dialectOf(symbols[0].Language).dynamic { // a test runner's settings may still ask for it
		s.addScriptNamers(file, func(f graph.File) bool { return buildFamily(f.Path) != "" })
	}
	return true
}

// touchAbsent records a symbol of the other version. Those who named it are found by that name, unless
// they have bound to something else without a word: to an inherited member, or to an overload.
func (s *seeds) touchAbsent(outline []graph.Symbol, index int32) {
	symbol := outline[index]
	if symbol.Parent > 0 && isCallable(outline[symbol.Parent]) {
		return // no one outside the function could name it
	}
	s.touched = append(s.touched, ChangedSymbol{Symbol: symbol, Absent: true})
	name := segments(symbol.QualifiedName)
	if len(name) > 1 && isMember(&symbol) {
		s.addDeclared(name[:len(name)-1], "owned", symbol)
	}
	if len(name) > 0 && isCallable(symbol) && symbol.Flags&graph.Initializer == 0 {
		s.addDeclared(name, "overloads", symbol)
	}
	if symbol.Flags&(graph.Initializer|graph.TestSetup) == 0 {
		return
	}
	for _, f := range filesIn(s.r, dirOf(symbol.Path)) {
		if f.Language == symbol.Language && (f.Path == symbol.Path || dialectOf(f.Language).packaged) {
			s.bystanders = append(s.bystanders, bystander{graph.ID{File: f.ID}, "loaded", hopAt(symbol)})
		}
	}
}

// addDeclared makes bystanders of the symbols with a qualified name, where that name is in the same
// scope as it is for the absent symbol.
func (s *seeds) addDeclared(name []string, via string, absent graph.Symbol) {
	d := dialectOf(absent.Language)
	for _, id := range s.r.Named(name[len(name)-1]) {
		other := s.r.Symbol(id)
		inScope := other.Path == absent.Path || !d.imported || d.packaged && dirOf(other.Path) == dirOf(absent.Path)
		if inScope && dialectOf(other.Language).family == d.family && slices.Equal(segments(other.QualifiedName), name) {
			s.bystanders = append(s.bystanders, bystander{id, via, hopAt(absent)})
		}
	}
}
