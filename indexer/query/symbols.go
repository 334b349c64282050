package query

import (
	"cmp"
	"strings"

	"mars/indexer/graph"
)

func IsCallable(s graph.Symbol) bool {
	return s.Kind == graph.KindFunction || s.Kind == graph.KindMethod
}

func IsType(s *graph.Symbol) bool {
	return s.Kind == graph.KindClass || s.Kind == graph.KindType || s.Kind == graph.KindInterface
}

func IsMember(s *graph.Symbol) bool { return s.Kind == graph.KindMethod || s.Kind == graph.KindField }

// Segments splits a qualified name as any language spells it: "pkg.(*T).M()", "a::b", "C#m", "x/y.py:f".
func Segments(name string) []string {
	parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(`./:#()*&\`, r) })
	if last := len(parts) - 1; last >= 0 && (strings.HasPrefix(name, "#"+parts[last]) || strings.Contains(name, ".#"+parts[last])) {
		parts[last] = "#" + parts[last] // a JavaScript private name
	}
	return parts
}

func ComparePlaces(a, b graph.Symbol) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), a.StartLine-b.StartLine, int(a.ID.Index-b.ID.Index))
}

// ShortName names a symbol briefly: a file by its path, a member with its type, anything else alone.
func ShortName(s graph.Symbol) string {
	if s.Kind == graph.KindFile {
		return s.Path
	}
	if parts := Segments(strings.TrimSuffix(s.QualifiedName, s.Name)); IsMember(&s) && len(parts) > 0 {
		return parts[len(parts)-1] + "." + s.Name
	}
	return s.Name
}
