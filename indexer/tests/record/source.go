package record

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/internal/lazy"
)

// sources is what a Recorder needs to know of the code. It is read from the graph before the suite runs.
type sources struct {
	files map[string]*source
	// caches tells the Python collector which functions keep a result. A line holds "function" or "property", the first
	// and last line of the work that is done only once, and the function's node.
	caches []byte
	// hiddenCaches are those of them that do not run at all once the result is kept.
	hiddenCaches []node
	// unwatched holds patterns of files that may be read where no collector looks, such as by go:embed.
	unwatched []string
}

type source struct {
	shape
	family string
	isTest bool
	// imports lists the files that it imports, by the first line of the function that does so, or by 0 at the top level.
	imports map[int][]string
	// configures marks a runner's config script and what it imports. The runner may bundle those and run them unseen.
	configures bool
}

func readSources(r graph.Reader) sources {
	s := sources{files: map[string]*source{}}
	for _, file := range r.Files() {
		family := familyOf(file.Language)
		if !query.IsCode(file) || file.Flags&graph.Broken != 0 || !slices.Contains([]string{goFamily, pythonFamily, scriptFamily}, family) {
			continue
		}
		text, err := r.Source(file.ID)
		if err != nil {
			continue // it has just changed, and the graph will decide for it
		}
		symbols, lines := r.Symbols(file.ID), splitLines(text)
		src := &source{shape: shapeOf(symbols, lines), family: family, isTest: query.IsTest(file)}
		if family != goFamily {
			src.imports = importsOf(r, symbols)
		}
		s.files[file.Path] = src
		switch family {
		case pythonFamily:
			s.findCaches(file.Path, symbols, lines)
		case goFamily:
			s.unwatched = append(s.unwatched, readBeforeGoTests(file.Path, src.functions, lines)...)
		case scriptFamily:
			for _, match := range jsonImport().FindAllSubmatch(text, -1) {
				s.unwatched = append(s.unwatched, path.Join(path.Dir(file.Path), string(match[1])))
			}
		}
	}
	for file, src := range s.files {
		if src.family == scriptFamily && strings.Contains(path.Base(file), ".config.") {
			s.markConfig(file)
		}
	}
	return s
}

func importsOf(r graph.Reader, symbols []graph.Symbol) map[int][]string {
	imports := map[int][]string{}
	for _, symbol := range symbols {
		line := 0
		if query.IsCallable(symbol) {
			line = symbol.StartLine
		}
		for _, edge := range r.Outbound(symbol.ID) {
			if edge.Type == graph.Imports && !edge.TypeOnly {
				imports[line] = append(imports[line], r.File(edge.To.File).Path)
			}
		}
	}
	return imports
}

// jsonImport matches an import that Node's own loader reads without going through the fs module.
var jsonImport = lazy.Regexp(`["'](\.[^"'\n]*\.json)["'],?\s*\{?\s*(?:with|assert)\b`)

func (s *sources) markConfig(file string) {
	if src := s.files[file]; src != nil && !src.configures {
		src.configures = true
		for _, imported := range slices.Concat(slices.Collect(maps.Values(src.imports))...) {
			s.markConfig(imported)
		}
	}
}

func (s *sources) findCaches(file string, symbols []graph.Symbol, lines []string) {
	var functions []pythonFunction
	var starts []int
	storedBy := map[string][]string{}
	for _, symbol := range symbols {
		if !query.IsCallable(symbol) || symbol.Flags&graph.TestCase != 0 || symbol.StartLine < 1 || symbol.EndLine > len(lines) {
			continue
		}
		first, last := bodyOf(symbol, lines)
		first = min(first, last+1)
		f := pythonFunction{name: symbol.Name, header: lines[symbol.StartLine-1 : first-1], body: lines[first-1 : last]}
		functions, starts = append(functions, f), append(starts, symbol.StartLine)
		storedBy[f.name] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(append(f.lastingStores(), storedBy[f.name])...))))
	}
	for i, f := range functions {
		n, bodyStart := codeNode(file, starts[i]), starts[i]+len(f.header)
		if slices.ContainsFunc(f.header, propertyDecorator().MatchString) {
			s.caches = fmt.Appendln(s.caches, "property", starts[i], bodyStart+len(f.body), n)
		} else if hasCacheDecorator(f.header) {
			s.hiddenCaches = append(s.hiddenCaches, n)
			s.caches = fmt.Appendln(s.caches, "function", starts[i], bodyStart+len(f.body), n)
		} else if first, last, found := f.guardedWork(storedBy); found {
			s.caches = fmt.Appendln(s.caches, "function", bodyStart+first, bodyStart+last, n)
		}
	}
}
