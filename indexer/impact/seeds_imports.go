package impact

import (
	"slices"
	"strings"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/internal/lazy"
)

// bindsNames reports whether a line imports names, rather than a module for what loading it does.
func bindsNames(d query.Dialect, text string) bool {
	words := strings.Fields(text)
	if d.Packaged {
		blank := slices.Contains(words, "_") || slices.Contains(words, ".")
		return !blank && (words[0] == "import" || text == ")" || len(words) <= 2 && strings.HasSuffix(text, `"`))
	}
	return len(words) > 1 && slices.Contains([]string{"import", "from", "use"}, words[0]) &&
		!strings.ContainsAny(words[1], `'"`) && !strings.Contains(text, "*")
}

// importSyntax matches the parts of an import line that bind no name.
var importSyntax = lazy.Regexp(`^from \S+|\bfrom ['"].*|\b(import|use|as|type|static)\b`)

// followImports returns the symbols that changed import lines affect, beyond those whose own lines changed. Index 0 is the file.
//
// Names that are only added, or only dropped, mostly follow the changed symbols' needs. A replaced one rebinds the whole file.
func followImports(d query.Dialect, symbols []graph.Symbol, here change.Version, now, then edit, symbolsChanged bool) []int32 {
	added, dropped := wordsOnlyIn(now.imports, then.imports), wordsOnlyIn(then.imports, now.imports)
	switch {
	case len(now.imports)+len(then.imports) == 0:
		return nil
	// In Python, other modules can import any name that this one does.
	case !symbolsChanged, len(added) > 0 && len(dropped) > 0, len(dropped) > 0 && d.Family == "python":
		return []int32{0}
	}
	bound := func(lines []string) (names []string) {
		for _, line := range lines {
			names = append(names, importSyntax().ReplaceAllString(line, " "))
		}
		return names
	}
	names := append(wordsOnlyIn(bound(now.imports), then.imports), wordsOnlyIn(bound(then.imports), now.imports)...)
	users, follower := change.Version{Lines: here.Lines}, ""
	if d.Packaged {
		follower = "."
	}
	for i, line := range here.Lines {
		uses := func(name string) bool {
			return strings.Contains(line, name+follower) && slices.Contains(search.WordsOf(line), name)
		}
		if _, changed := slices.BinarySearch(here.Changed, i+1); !changed && slices.ContainsFunc(names, uses) {
			users.Changed = append(users.Changed, i+1)
		}
	}
	// A package that still uses a dropped name does not build.
	affected := readEdit(d, symbols, users)
	if affected.topLevel || d.Packaged && len(dropped) > 0 && len(affected.symbols) > 0 {
		return []int32{0}
	}
	return affected.symbols
}

// wordsOnlyIn returns the words that some lines have, and others lack.
func wordsOnlyIn(lines, others []string) (words []string) {
	known := map[string]bool{}
	for _, line := range others {
		for _, word := range search.WordsOf(line) {
			known[word] = true
		}
	}
	for _, line := range lines {
		for _, word := range search.WordsOf(line) {
			if !known[word] {
				words, known[word] = append(words, word), true
			}
		}
	}
	return words
}
