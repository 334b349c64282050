package impact

import (
	"slices"
	"strings"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/lang/docs"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/indexer/terms"
)

// noteWording records what a change says beyond its symbols: what it declares anew, the names that it starts or stops
// using, and the settings that it names in strings, such as "MAX_AGE".
func (s *seeds) noteWording(file graph.File, symbols, outline []graph.Symbol, here, other change.Version) {
	if len(symbols) > len(outline) && slices.ContainsFunc(symbols[1:], func(symbol graph.Symbol) bool {
		_, changed := slices.BinarySearch(here.Changed, symbol.NameLine)
		return changed && (symbol.Parent == 0 || symbol.Kind == graph.KindMethod)
	}) {
		s.extended = append(s.extended, file.Path)
	}
	if query.ServesTests(file) {
		return
	}
	if isProduct(file) {
		s.noteAdded(symbols, outline, here)
		s.noteReworded(file, here, other)
		s.noteReworded(file, other, here)
	}
	for _, v := range []change.Version{other, here} {
		for _, line := range v.Changed {
			for _, name := range settingsOn(v.Lines[line-1]) {
				s.noteSetting(Hop{Name: name, Kind: graph.KindConstant, Path: file.Path, Line: line})
			}
		}
	}
	for _, line := range here.Changed {
		s.noteNeighbours(file, here.Lines, line)
	}
}

// noteAdded takes an empty outline for a change that removes no line.
func (s *seeds) noteAdded(symbols, outline []graph.Symbol, here change.Version) {
	old := map[string]bool{}
	for _, symbol := range outline {
		old[symbol.QualifiedName] = true
	}
	for _, symbol := range symbols[1:] {
		if _, changed := slices.BinarySearch(here.Changed, symbol.NameLine); changed && !old[symbol.QualifiedName] {
			s.added = append(s.added, symbol)
		}
	}
}

// noteReworded records the names of several words that one version's changed lines have, and the other's lack.
func (s *seeds) noteReworded(file graph.File, with, without change.Version) {
	seen := map[string]bool{}
	for _, line := range without.Changed {
		for _, word := range search.WordsOf(without.Lines[line-1]) {
			seen[word] = true
		}
	}
	for _, line := range with.Changed {
		for _, word := range search.WordsOf(with.Lines[line-1]) {
			if !seen[word] && len(s.reworded) < maxDocSymbols && len(terms.Split(word)) > 1 {
				s.reworded = append(s.reworded, Hop{Name: word, Kind: graph.KindVariable, Path: file.Path, Line: line})
			}
			seen[word] = true
		}
	}
}

// settingsOn returns the strings of a line that are spelt like names.
func settingsOn(line string) []string {
	var names []string
	parts := strings.Split(strings.ReplaceAll(line, "'", `"`), `"`)
	for i := 1; i < len(parts)-1; i += 2 {
		if words := search.WordsOf(parts[i]); len(words) == 1 && words[0] == parts[i] && len(terms.Split(parts[i])) > 1 {
			names = append(names, parts[i])
		}
	}
	return names
}

// noteNeighbours covers a setting that is new to a table. No doc names it yet, but it belongs where
// the entries beside it are described.
func (s *seeds) noteNeighbours(file graph.File, lines []string, line int) {
	entry := func(n int) (Hop, bool) {
		if n < 1 || n > len(lines) {
			return Hop{}, false
		}
		key, _, keyed := strings.Cut(lines[n-1], ":")
		if names := settingsOn(key); keyed && len(names) == 1 && strings.Trim(key, " \t\"'") == names[0] {
			return Hop{Name: names[0], Kind: graph.KindConstant, Path: file.Path, Line: n}, true
		}
		return Hop{}, false
	}
	if own, ok := entry(line); ok && len(s.settings) < maxDocSymbols && len(docs.NameMentions(s.r, own.Name)) == 0 {
		for _, n := range []int{line - 1, line + 1} {
			if beside, ok := entry(n); ok {
				beside.Via = "stands beside"
				s.noteSetting(beside, own)
			}
		}
	}
}

func (s *seeds) noteSetting(route ...Hop) {
	if len(s.settings) < maxDocSymbols && s.settings[route[0].Name] == nil {
		s.settings[route[0].Name] = route
	}
}
