package impact

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/indexer/terms"
	"mars/internal/lazy"
)

// maxFilesSearched bounds the files that are read, for one change, in search of code that names a changed file.
const maxFilesSearched = 20_000

// addReaders finds the code that opens or embeds a changed file which is not code. It reports whether Go code embeds it.
func (s *seeds) addReaders(file string) (embedded bool) {
	quoted := regexp.MustCompile("[\"'`/]" + literal(path.Base(file)) + "[\"'`]")
	s.addNamers(file, cmp.Or(trimExtension(file), path.Base(file)), func(_ graph.File, line string) bool {
		return quoted.MatchString(line) && !strings.Contains(line, "MarsDocSync:")
	})
	s.addNamers(file, "embed", func(f graph.File, line string) bool {
		found := embeds(query.DirOf(f.Path), line, file)
		embedded = embedded || found
		return found
	})
	return embedded
}

// addFolderNamers finds the code that names a folder above a file, and then lists it or computes the rest of the path.
func (s *seeds) addFolderNamers(file, name string, also func(f graph.File, line string) bool) {
	const quote, inPath = "[\"'`]", "[^\"'`\\s:]"
	named := regexp.MustCompile(quote + "(" + inPath + "*/)?" + literal(name) + "(/?" + quote + "|/" + inPath + "*[*{%$])")
	s.addNamers(file, name, func(f graph.File, line string) bool {
		return query.BuildFamily(f.Path) == "" && named.MatchString(line) && also(f, line)
	})
}

// addTextLoaders finds the code that may open a changed doc by a computed name, as an application does with its prompts and mails.
func (s *seeds) addTextLoaders(file string) {
	if query.NameMatches(file, "README.* CHANGELOG.* CONTRIBUTING.* AGENTS.md CLAUDE.md") {
		return
	}
	isManual, dir := query.UnderFolder(file, "docs", "doc"), query.DirOf(file)
	for ; dir != "." && !slices.ContainsFunc(query.FilesIn(s.r, dir), query.IsCode); dir = query.DirOf(dir) {
		// An application that says "docs" mostly means an address.
		s.addFolderNamers(file, path.Base(dir), func(f graph.File, _ string) bool { return !isManual || query.ServesTests(f) })
	}
	if dir == query.DirOf(file) && dir != "." {
		extension := path.Ext(file)
		computed := regexp.MustCompile("([\"'`}*]|%[sv])" + literal(extension) + "[\"'`]")
		for _, f := range query.FilesIn(s.r, dir) {
			if query.IsCode(f) {
				s.addLinesOf(f, file, extension, func(_ graph.File, line string) bool { return computed.MatchString(line) })
			}
		}
	}
}

var importsByPath = lazy.Regexp(`\b(from|import|require)\b`)

// addSampleUsers covers a changed script in a sample project or an example. A test gives that folder to the code under test, which
// loads the script by a name that only the sample holds.
func (s *seeds) addSampleUsers(file graph.File) {
	if !query.DialectOf(file.Language).Dynamic || query.IsTest(file) {
		return
	}
	isUse := func(f graph.File, line string) bool {
		return query.ServesTests(f) && !importsByPath().MatchString(line)
	}
	for dir := query.DirOf(file.Path); dir != "."; dir = query.DirOf(dir) {
		if query.UnderFolder(dir, "test", "tests", "__tests__", "spec") || query.UnderFolder(dir+"/.", "example", "examples", "samples") {
			s.addFolderNamers(file.Path, path.Base(dir), isUse)
		}
	}
}

// addDataSharers finds the code outside owner that reads owner's test data by the name of its folder.
func (s *seeds) addDataSharers(file, owner string) {
	if owner != "." {
		name, _, _ := strings.Cut(strings.TrimPrefix(file, owner+"/"), "/")
		parent := regexp.MustCompile("[\"'`/]" + literal(path.Base(owner)) + "[\"'`/]")
		s.addFolderNamers(file, name, func(_ graph.File, line string) bool { return parent.MatchString(line) })
	}
}

// embeds reports whether a line of Go in folder is a directive that embeds file.
func embeds(folder, line, file string) bool {
	patterns, ok := strings.CutPrefix(strings.TrimSpace(line), "//go:embed ")
	for pattern := range strings.FieldsSeq(patterns) {
		pattern = path.Join(folder, strings.TrimPrefix(strings.Trim(pattern, "\"`"), "all:"))
		for name := file; ok && name != "."; name = query.DirOf(name) {
			if matched, _ := path.Match(pattern, name); matched {
				return true
			}
		}
	}
	return false
}

// addLoaders covers a changed script that nothing imports. If it runs at all, something loads it by
// name: a test runner's config, a subprocess, a dotted path in a setting.
func (s *seeds) addLoaders(file graph.File) {
	if !query.DialectOf(file.Language).Dynamic || query.IsTest(file) || s.r.IsLoadedByFramework(file) ||
		len(s.r.Inbound(graph.ID{File: file.ID})) > 0 {
		return
	}
	s.addScriptNamers(file.Path, func(graph.File) bool { return true })
}

// addScriptNamers finds the strings that name a script, in some files.
func (s *seeds) addScriptNamers(file string, in func(graph.File) bool) {
	name := query.ModuleName(file)
	quoted := regexp.MustCompile(`["']([^"'\s]*[./])?` + literal(name) + `([./:][^"'\s]*)?["']`)
	s.addNamersIn(in, file, name, func(_ graph.File, line string) bool { return quoted.MatchString(line) })
}

var patches = lazy.Regexp(`(?i)patch|setattr|getattr|spy|stub|mock`)

// addPatchers finds the tests that name a symbol in a string in order to replace it. They fail once it is gone.
func (s *seeds) addPatchers(symbol graph.Symbol) {
	s.addNamersIn(query.ServesTests, symbol.Path, symbol.Name, func(_ graph.File, line string) bool {
		quoted := func(form string) bool { return strings.Contains(line, fmt.Sprintf(form, symbol.Name)) }
		return quoted(`.%s"`) || quoted(`.%s'`) || (quoted(`"%s"`) || quoted(`'%s'`)) && patches().MatchString(line)
	})
}

func literal(name string) string { return regexp.QuoteMeta(strings.ToValidUTF8(name, "")) }

// addNamers makes a bystander of each symbol with a line that holds word and names file. If that is in
// a build file, the change is one to the build.
func (s *seeds) addNamers(file, word string, names func(f graph.File, line string) bool) {
	s.addNamersIn(func(graph.File) bool { return true }, file, word, names)
}

// addNamersIn is addNamers for some of the files.
func (s *seeds) addNamersIn(in func(graph.File) bool, file, word string, names func(f graph.File, line string) bool) {
	words := terms.Of(word)
	if len(words) == 0 {
		return
	}
	runs := search.SplitByFile(s.r.Postings(slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })))
	runs = slices.DeleteFunc(runs, func(postings []graph.Posting) bool { return !in(s.r.File(postings[0].ID.File)) })
	if s.filesSearched += len(runs); s.filesSearched > maxFilesSearched {
		s.addScope(scope{folder: s.r.Projects.Of(file)}, cause{file, "too much code may name it to be searched"})
		return
	}
	for _, postings := range runs {
		if f := s.r.File(postings[0].ID.File); f.Path != file && !docs.IsDoc(f.Language) {
			s.addLinesOf(f, file, word, names)
		}
	}
}

// addLinesOf is addNamers for the lines of one file.
func (s *seeds) addLinesOf(f graph.File, file, word string, names func(f graph.File, line string) bool) {
	source, _ := s.r.Source(f.ID) // a file that has just changed is a seed of its own
	number := 0
	for line := range strings.Lines(string(source)) {
		if number++; !strings.Contains(line, word) || !names(f, line) {
			continue
		}
		if family := query.BuildFamily(f.Path); family != "" && query.IsCode(f) {
			s.addScope(scope{query.DirOf(f.Path), family}, cause{file, f.Path + " names it"})
		} else {
			s.bystanders = append(s.bystanders, bystander{s.ownerOf(f, number), "names", fileHop(file, 1, "")})
		}
	}
}

// ownerOf returns the innermost symbol that holds a line, or has it in its comment.
func (s *seeds) ownerOf(f graph.File, line int) graph.ID {
	owner := graph.ID{File: f.ID}
	for _, symbol := range s.r.Symbols(f.ID)[1:] {
		if query.FirstLine(symbol) <= line && line <= symbol.EndLine {
			owner = symbol.ID
		}
	}
	return owner
}
