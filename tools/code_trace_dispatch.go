package tools

import (
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/internal/lazy"
	"mars/tools/lsp"
)

func declares(places []lsp.Location, symbol graph.Symbol) bool {
	return slices.ContainsFunc(places, func(l lsp.Location) bool { return l.Path == symbol.Path && l.Line == symbol.NameLine })
}

// mayReach errs towards yes: a wrongly removed edge costs more than a candidate left standing.
func mayReach(g graph.Reader, b lsp.Binding, target graph.Symbol) bool {
	if len(b.Definitions) == 0 || declares(b.Definitions, target) || declares(b.Implementations, target) {
		return true
	}
	if b.Closed {
		return false
	}
	// The trace's own ID belongs to an earlier snapshot.
	target, known := declaredAt(g, target.Path, target.NameLine, target.Name)
	return !known || slices.ContainsFunc(b.Definitions, func(l lsp.Location) bool {
		if l.External {
			owner, isMember := g.Owner(target.ID)
			return isMember && hasUnknownSupertype(g, owner)
		}
		bound, known := declaredAt(g, l.Path, l.Line, target.Name)
		return !known || mayStandFor(g, bound, target)
	})
}

func declaredAt(g graph.Reader, path string, line int, name string) (graph.Symbol, bool) {
	if file, ok := g.FileByPath(path); ok {
		for _, symbol := range g.Symbols(file.ID) {
			if symbol.NameLine == line && symbol.Name == name {
				return symbol, true
			}
		}
	}
	return graph.Symbol{}, false
}

// mayStandFor reports whether a use of bound can end up at target: as another declaration
// of it, as a value that holds it, or by dispatch.
func mayStandFor(g graph.Reader, bound, target graph.Symbol) bool {
	holdsValue := bound.Kind == graph.KindField || bound.Kind == graph.KindVariable || bound.Kind == graph.KindConstant
	if bound.QualifiedName == target.QualifiedName || holdsValue && bound.Kind != target.Kind {
		return true
	}
	boundType, isMember := g.Owner(bound.ID)
	targetType, isMemberToo := g.Owner(target.ID)
	if !isMember || !isMemberToo {
		return false
	}
	if t := g.Symbol(boundType); t.Kind != graph.KindClass || strings.Contains(t.Signature, "Protocol") {
		return true // any type of the right shape will do
	}
	if slices.Contains(lineage(boundType, g.Outbound), targetType) {
		return false // bound overrides target
	}
	// One class may descend from both, as with a mixin.
	heirs := lineage(boundType, g.Inbound)
	return slices.ContainsFunc(lineage(targetType, g.Inbound), func(id graph.ID) bool { return slices.Contains(heirs, id) })
}

// lineage lists a type and its supertypes, given Outbound, or its subtypes, given Inbound.
func lineage(id graph.ID, edges func(graph.ID) []graph.Edge) []graph.ID {
	all := []graph.ID{id}
	for i := 0; i < len(all); i++ {
		for _, e := range edges(all[i]) {
			for _, end := range []graph.ID{e.From, e.To} {
				if (e.Type == graph.Implements || e.Type == graph.Extends) && !slices.Contains(all, end) {
					all = append(all, end)
				}
			}
		}
	}
	return all
}

var signatureWord = lazy.Regexp(`[\pL_][\pL\pN_]*`)

// hasUnknownSupertype reports whether a type may descend from one outside the repo. The graph
// has no edges to those, so any word after a type's name that it cannot account for counts.
func hasUnknownSupertype(g graph.Reader, id graph.ID) bool {
	known := []string{"extends", "implements", "public", "protected", "private", "final", "object", "struct"}
	var words []string
	for _, ancestor := range lineage(id, g.Outbound) {
		symbol := g.Symbol(ancestor)
		own := signatureWord().FindAllString(symbol.Signature, -1)
		known, words = append(known, symbol.Name), append(words, own[slices.Index(own, symbol.Name)+1:]...)
	}
	return slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(known, word) })
}
