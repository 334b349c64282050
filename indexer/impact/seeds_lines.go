package impact

import (
	"slices"
	"strings"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/internal/lazy"
)

// edit is what the changed lines of one version of a file belong to.
type edit struct {
	symbols  []int32
	topLevel bool     // code outside every symbol, imports aside
	imports  []string // its changed import lines
	// embedders are the Go types with a changed line that embeds another type.
	embedders []int32
}

// embedding matches a line of a Go struct or interface that holds only a type, and perhaps a tag or a comment.
var embedding = lazy.Regexp(`^\*?[\w.]+(\[.*\])?\s*($|//|\x60)`)

func readEdit(d query.Dialect, symbols []graph.Symbol, v change.Version) edit {
	var e edit
	if len(v.Changed) == 0 {
		return e
	}
	owners := lineOwners(symbols, len(v.Lines))
	for _, line := range v.Changed {
		text := strings.TrimSpace(v.Lines[line-1])
		for _, i := range owners[line] {
			// A route's own line can move requests between it and the routes beside it.
			if s := &symbols[i]; s.Kind == graph.KindRoute && (s.Flags&graph.InlineHandler == 0 || line == s.StartLine) {
				e.symbols = append(e.symbols, s.Parent)
			}
		}
		if d.Packaged && len(owners[line]) == 1 && query.IsType(&symbols[owners[line][0]]) && embedding().MatchString(text) {
			e.embedders = append(e.embedders, owners[line][0])
		}
		inFunction := slices.ContainsFunc(owners[line], func(i int32) bool { return query.IsCallable(symbols[i]) })
		switch {
		case len(owners[line]) > 0 && (inFunction || text != "" || symbols[owners[line][0]].Kind != graph.KindClass):
			e.symbols = append(e.symbols, owners[line]...)
		case text == "" || isRemark(d, text) || symbols[0].DocStart <= line && line <= symbols[0].DocEnd && !isDirective(text):
		case bindsNames(d, text):
			e.imports = append(e.imports, text)
		default:
			e.topLevel = true
		}
	}
	return e
}

// lineOwners returns, for each line, the innermost symbol that holds it, along with any other that is
// declared on it or ends where that one starts. A comment belongs to the symbol that it documents.
func lineOwners(symbols []graph.Symbol, lines int) [][]int32 {
	owners := make([][]int32, lines+1)
	for i := int32(1); int(i) < len(symbols); i++ {
		s := symbols[i]
		alone := []int32{i}
		for line := max(query.FirstLine(s), 1); line <= min(s.EndLine, lines); line++ {
			shared := slices.ContainsFunc(owners[line], func(j int32) bool {
				other := &symbols[j]
				return other.NameLine == line || other.StartLine == line || other.EndLine == line && s.EndLine > line
			})
			if shared {
				owners[line] = append(owners[line], i) // alone is full, so this never writes into it
			} else {
				owners[line] = alone
			}
		}
	}
	return owners
}

// isRemark reports whether a line is only a comment, and one that no tool acts on. A line that opens
// or closes a block comment is none, since it can turn code off or on.
func isRemark(d query.Dialect, text string) bool {
	if d.Comment == "//" && (text == "*" || strings.HasPrefix(text, "* ")) {
		return !strings.Contains(text, "*/")
	}
	return strings.HasPrefix(text, d.Comment) && !isDirective(text)
}

func isDirective(text string) bool {
	marks := []string{"//go:", "//export ", "// +build", "// #", "/// <", "// @", "#!", "# frozen_string_literal:", "# encoding:"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(text, mark) })
}
