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
		follower = "." // a package's name is only ever used before a dot
	}
	for i, line := range here.Lines {
		uses := func(name string) bool { return strings.Contains(line, name+follower) && hasWord(line, name) }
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

var relativeImport = lazy.Regexp(`^from \.|['"]\.\.?/`)

// addsFailingImport reports whether a changed import line may keep a file from loading: it names a module of the repo or a
// member of one that is not there, or it closes a circle of imports.
func (s *seeds) addsFailingImport(file graph.File, here change.Version) bool {
	d, self := query.DialectOf(file.Language), graph.ID{File: file.ID}
	var targets []graph.FileID
	for _, line := range here.Changed {
		text := strings.TrimSpace(here.Lines[line-1])
		if !d.Imported || text == "" || !bindsNames(d, text) || strings.HasPrefix(text, "import type ") || s.ownerOf(file, line) != self {
			continue
		}
		edges := slices.DeleteFunc(s.r.Written(self), func(e graph.Edge) bool { return e.Line != line })
		isUnbound := func(word string) bool {
			return slices.ContainsFunc(s.r.Mentions(word), func(m graph.Mention) bool { return m.From == self && m.Line == line })
		}
		if len(edges) == 0 && relativeImport().MatchString(text) || len(edges) > 0 && slices.ContainsFunc(search.WordsOf(text), isUnbound) {
			return true
		}
		for _, e := range edges {
			if e.Type == graph.Imports && !e.TypeOnly {
				targets = append(targets, e.To.File)
			}
		}
	}
	return !query.IsTest(file) && s.leadsBack(targets, file)
}

// leadsBack reports whether loading some files loads another, or its package. It says so too if they load too many to tell.
func (s *seeds) leadsBack(files []graph.FileID, to graph.File) bool {
	const mostFiles = 2000
	packaged, seen := query.DialectOf(to.Language).Packaged, map[graph.FileID]bool{}
	for ; len(files) > 0 && len(seen) < mostFiles; files = files[1:] {
		if seen[files[0]] {
			continue
		}
		unit := []graph.File{s.r.File(files[0])}
		if packaged {
			unit = slices.DeleteFunc(slices.Clone(query.FilesIn(s.r, query.DirOf(unit[0].Path))), query.IsTest)
		}
		for _, f := range unit {
			if seen[f.ID] = true; f.ID == to.ID {
				return true
			}
			for _, e := range s.r.Written(graph.ID{File: f.ID}) {
				if e.Type == graph.Imports && !e.TypeOnly && e.Confidence != graph.Weak {
					files = append(files, e.To.File)
				}
			}
		}
	}
	return len(files) > 0
}

func hasWord(line, word string) bool {
	return strings.Contains(line, word) && slices.Contains(search.WordsOf(line), word)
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
