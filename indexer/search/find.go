package search

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/project"
	"mars/indexer/query"
)

// MaxCandidates is how many of the symbols that fit an ambiguous name are listed.
const MaxCandidates = 30

// Match is what a `symbol` argument names: one symbol, several candidates, or nothing.
type Match struct {
	Symbol     *graph.Symbol  `json:"symbol"`
	Candidates []graph.Symbol `json:"candidates"` // when several match; none is picked
	Near       []graph.Symbol `json:"near"`       // when none does
}

// Found is the answer of Find.
type Found struct {
	query.Answer
	Match
}

// SetRepo says which repo the answer is about.
func (m *Match) SetRepo(name string) {
	m.Candidates, m.Near = query.WithRepo(name, m.Candidates), query.WithRepo(name, m.Near)
	if m.Symbol != nil {
		m.Symbol = &query.WithRepo(name, []graph.Symbol{*m.Symbol})[0]
	}
}

// NamesIn returns the lower-cased names of which a graph must declare one for a `symbol` argument, other than a route, to match.
func NamesIn(spec string) []string {
	spec = strings.ToLower(strings.TrimSpace(spec))
	file, _ := SplitLine(spec)
	_, title, _ := strings.Cut(spec, "#")
	parts := query.Segments(spec)
	return append([]string{spec, path.Base(file), title}, parts[max(0, len(parts)-1):]...)
}

// Fit says how well a symbol that Find gave fits its argument. Lower is better, and Find gives only those that fit best.
func Fit(s graph.Symbol, spec string) int {
	if fit := nameFit(s, query.Segments(spec)); fit != noFit && s.Kind != graph.KindHeading {
		return fit
	}
	return noFit
}

// Find resolves a name, a qualified name, a file, path:line or path:name.
func Find(r graph.Reader, spec string) (Found, error) {
	found := Found{Answer: query.NewAnswer(r), Match: Match{Candidates: []graph.Symbol{}, Near: []graph.Symbol{}}}
	if spec = strings.TrimSpace(spec); spec == "" {
		return found, errors.New("symbol is empty: give a name, Type.Method or path:line")
	}
	switch matches := resolve(r, spec); len(matches) {
	case 0:
		found.Near = nearMatches(r, spec)
		found.explainAbsence(r, spec)
	case 1:
		found.Symbol = &matches[0]
	default:
		sortByProminence(r, matches)
		found.Candidates = query.Cut(&found.Answer, "candidates", matches, MaxCandidates)
		found.Note("%q is ambiguous: %d symbols match. Ask again with a qualified name or a path:line.", spec, len(matches))
	}
	return found, nil
}

func (f *Found) explainAbsence(r graph.Reader, spec string) {
	file, line := SplitLine(spec)
	file, _ = query.RepoPath(r, file)
	if indexed, ok := r.FileByPath(file); ok && line > 0 {
		f.Note("%q not found: the file has %s.", spec, query.Plural(r.Symbols(indexed.ID)[0].EndLine, "line"))
		return
	}
	for _, skipped := range r.Skipped() {
		if project.Holds(skipped.Path, file) {
			f.Note("Could not look: %s is not indexed (%s). Read it with file_read.", skipped.Path, skipped.Reason)
			return
		}
	}
	if f.Status == graph.Missing {
		f.Note("Could not look for %q: there is no graph yet.", spec)
		return
	}
	if language := project.UnreadLanguage(file); language != "" && query.Exists(r, file) {
		f.Note("Could not look: mars does not read %s. Read %s with file_read.", language, file)
		return
	}
	if name, _, _ := strings.Cut(file, ":"); query.IsMistypedPath(r, name) && len(FilesNamed(r, name)) == 0 {
		f.Note("%q not found. %s", spec, query.NoSuchPath(r, name))
		return
	}
	f.Note("%q not found in the graph. Try code_search, or grep for what is not declared in this repo.", spec)
}

// NoSymbolText is the page of an answer that has no symbol.
func (f Found) NoSymbolText() string {
	if len(f.Candidates) > 0 {
		p := f.Open("Ambiguous")
		p.Symbols(f.Candidates)
		p.More(f.Omitted["candidates"], "candidates")
		return p.String()
	}
	p := f.Open("No match")
	p.Near(f.Near)
	return p.String()
}

func resolve(r graph.Reader, spec string) []graph.Symbol {
	file, line := SplitLine(spec)
	var matches []graph.Symbol
	if line > 0 {
		for _, f := range FilesNamed(r, file) {
			if s, ok := SymbolAt(r.Symbols(f.ID), line); ok {
				matches = append(matches, s)
			}
		}
		return matches
	}
	for _, id := range r.Named(spec) {
		if s := r.Symbol(id); s.Kind == graph.KindRoute {
			matches = append(matches, s)
		}
	}
	if len(matches) > 0 {
		return matches
	}
	if matches = symbolsNamed(r, spec); len(matches) > 0 && !IsIndexed(r, spec) {
		return matches
	}
	matches = nil
	for _, f := range FilesNamed(r, spec) {
		matches = append(matches, r.Symbols(f.ID)[0])
	}
	return matches
}

func IsIndexed(r graph.Reader, file string) bool {
	_, ok := r.FileByPath(file)
	return ok
}

// SplitLine splits "path:12", "path:12-30" or "path:12:5". line is 0 for any other form.
func SplitLine(spec string) (file string, line int) {
	file = spec
	for range 2 {
		colon := strings.LastIndexByte(file, ':')
		first, _, _ := strings.Cut(file[colon+1:], "-")
		n, err := strconv.Atoi(first)
		if colon <= 0 || err != nil || n < 1 {
			break
		}
		file, line = file[:colon], n
	}
	return file, line
}

// FilesNamed returns the file at a path or, failing that, those whose paths end with it.
func FilesNamed(r graph.Reader, name string) []graph.File {
	name, _ = query.RepoPath(r, name)
	if f, ok := r.FileByPath(name); ok {
		return []graph.File{f}
	}
	var files []graph.File
	for _, id := range r.Named(path.Base(name)) {
		if f := r.File(id.File); id.Index == 0 && strings.HasSuffix(f.Path, "/"+name) {
			files = append(files, f)
		}
	}
	return files
}

// SymbolAt returns the function declared on a line, else the innermost symbol that holds the line.
func SymbolAt(symbols []graph.Symbol, line int) (graph.Symbol, bool) {
	if i := slices.IndexFunc(symbols, func(s graph.Symbol) bool { return query.IsCallable(s) && s.NameLine == line }); i >= 0 {
		return symbols[i], true
	}
	best := -1
	for i, s := range symbols {
		if s.StartLine > line || line > s.EndLine {
			continue
		}
		// Of symbols that share their lines, as in `class A { x = 1 }`, the first is the one declared there.
		if best <= 0 || s.EndLine-s.StartLine < symbols[best].EndLine-symbols[best].StartLine {
			best = i
		}
	}
	if best < 0 {
		return graph.Symbol{}, false
	}
	return symbols[best], true
}

// symbolsNamed returns the symbols that fit a name best: by the whole qualified name, else by its end,
// else by qualifiers that appear in order in the symbol's path and name. Code hides headings.
func symbolsNamed(r graph.Reader, spec string) []graph.Symbol {
	want := query.Segments(spec)
	if len(want) == 0 {
		return nil
	}
	name := want[len(want)-1]
	var tiers [noFit + 1][]graph.Symbol
	for _, id := range r.Named(name) {
		s := r.Symbol(id)
		if s.Name != name || s.Kind == graph.KindFile || s.Kind == graph.KindHeading {
			continue
		}
		if fit := nameFit(s, want); fit != noFit {
			tiers[fit] = append(tiers[fit], s)
		}
	}
	_, title, _ := strings.Cut(spec, "#")
	for _, id := range slices.Concat(r.Named(spec), r.Named(title)) {
		if s := r.Symbol(id); s.Kind == graph.KindHeading && (s.Name == spec || s.QualifiedName == spec) {
			tiers[noFit] = append(tiers[noFit], s)
		}
	}
	for _, tier := range tiers {
		if len(tier) > 0 {
			return withoutPrototypes(tier)
		}
	}
	return nil
}

// How a qualified name fits a symbol, from the best.
const (
	fitsWhole = iota
	fitsEnd
	fitsInOrder
	noFit
)

func nameFit(s graph.Symbol, want []string) int {
	switch have := query.Segments(s.QualifiedName); {
	case len(want) > 1 && slices.Equal(have, want):
		return fitsWhole
	case len(want) == 1 || len(have) >= len(want) && slices.Equal(have[len(have)-len(want):], want):
		return fitsEnd
	case inOrder(want, append(query.Segments(s.Path), have...)):
		return fitsInOrder
	}
	return noFit
}

// withoutPrototypes drops the C and C++ declarations whose definitions are among the symbols.
func withoutPrototypes(symbols []graph.Symbol) []graph.Symbol {
	defined := map[string]bool{}
	for _, s := range symbols {
		defined[s.QualifiedName] = defined[s.QualifiedName] || s.Flags&graph.Abstract == 0
	}
	return slices.DeleteFunc(symbols, func(s graph.Symbol) bool {
		return s.Flags&graph.Abstract != 0 && query.DialectOf(s.Language).Family == "c" && defined[s.QualifiedName]
	})
}

func inOrder(want, have []string) bool {
	for _, h := range have {
		if len(want) > 0 && want[0] == h {
			want = want[1:]
		}
	}
	return len(want) == 0
}

// sortByProminence puts first the symbols that someone who gives only a name most likely means.
func sortByProminence(r graph.Reader, symbols []graph.Symbol) {
	weight := make(map[graph.ID]float64, len(symbols))
	for _, s := range symbols {
		weight[s.ID] = FileWeight(r.File(s.ID.File)) * KindWeight(s.Kind) * popularity(r, s.ID)
	}
	slices.SortFunc(symbols, func(a, b graph.Symbol) int {
		return cmp.Or(cmp.Compare(weight[b.ID], weight[a.ID]), query.ComparePlaces(a, b))
	})
}
