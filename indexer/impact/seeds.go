package impact

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"mars/indexer/change"
	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/lang/docs"
	"mars/indexer/lang/docs/docsync"
	"mars/indexer/query"
)

// seeds is a change in the graph's terms.
type seeds struct {
	r     *framework.Graph
	paths []string
	// touched holds the symbols whose lines changed; a file's own symbol stands for its top-level code.
	touched []ChangedSymbol
	// bystanders did not change themselves, but may behave differently: the neighbours of changed
	// top-level code, the type that lost a method, the code that names a changed data file.
	bystanders    []bystander
	unfollowed    []string                 // changed files whose effect the graph cannot follow
	scopes        map[scope]cause          // the tests that those add, each with one such file
	taken         map[scope]bool           // scopes whose code is among the bystanders
	unreadTaken   map[string]bool          // unread languages whose projects are all among the scopes
	unknown       []string                 // paths that exist nowhere
	headers       map[string][]docsync.Doc // by changed path
	extended      []string                 // changed files that declare something new
	added         []graph.Symbol           // what the change declares anew, outside the tests
	redeclared    []graph.Symbol           // compiled symbols whose signatures changed
	changedLines  map[graph.FileID][]int   // in the present version of each edited file
	reworded      []Hop                    // names that only the old lines have, or only the new
	settings      map[string][]Hop         // names in the strings of changed lines, each with its route
	goneRoutes    []graph.Symbol           // routes that only the other side of the change has
	entryLines    map[graph.ID]int         // where each bystander that is an Entry uses the other repo
	filesSearched int                      // for code that names a changed file
}

type bystander struct {
	id    graph.ID
	via   string
	cause Hop
}

func newSeeds(r graph.Reader) *seeds {
	return &seeds{
		r: framework.Wire(r), settings: map[string][]Hop{}, headers: map[string][]docsync.Doc{},
		scopes: map[scope]cause{}, taken: map[scope]bool{}, unreadTaken: map[string]bool{}, changedLines: map[graph.FileID][]int{},
	}
}

func findSeeds(ctx context.Context, r graph.Reader, changes []change.File) *seeds {
	s := newSeeds(r)
	for _, c := range changes {
		if ctx.Err() != nil {
			break
		}
		s.paths = append(s.paths, c.Path)
		s.add(ctx, c)
	}
	s.coverBrokenBuilds()
	s.coverBlindSpots(ctx)
	return s
}

func (s *seeds) add(ctx context.Context, c change.File) {
	file, indexed := s.r.FileByPath(c.Path)
	var source []byte
	err := graph.ErrChanged
	if indexed {
		source, err = s.r.Source(file.ID)
	}
	current := err == nil
	if !current {
		source, err = query.ReadNow(s.r, c.Path, docsync.HeadBytes)
	}
	gone := errors.Is(err, fs.ErrNotExist)
	if gone {
		var known bool
		if source, known = s.lastSeen(ctx, c); !known && !indexed {
			s.unknown = append(s.unknown, c.Path)
			return
		}
	}
	s.headers[c.Path] = docsync.Parse(source)
	switch {
	case framework.IsMigration(c.Path) && !query.IsTest(file) && !isData(c.Path):
		s.takeProject(scope{folder: s.r.Projects.Of(c.Path)}, cause{c.Path, "it is a migration, so any test with a database may run it"})
		if indexed {
			s.touchFile(file)
		}
	case isData(c.Path) || isResource(c.Path) || query.BuildFamily(c.Path) != "" || file.Flags&graph.Config != 0:
		s.widen(c.Path, notCode)
		if indexed && query.IsCode(file) {
			s.touchFile(file)
		}
	case current && file.Flags&graph.Template != 0 && s.r.IsRendered(file):
		s.touched = append(s.touched, ChangedSymbol{Symbol: s.r.Symbols(file.ID)[0]})
		s.addReaders(c.Path)
	case file.Flags&graph.Template != 0 || framework.IsTemplate(c.Path):
		s.widen(c.Path, "it is a template, and no code names it")
	case docs.Format(c.Path) != "":
		s.addReaders(c.Path)
		s.addTextLoaders(c.Path)
	case current:
		before := len(s.touched)
		if s.touchLines(ctx, file, c, source); len(s.touched) > before {
			s.addLoaders(file)
			s.addSampleUsers(file)
		}
	case indexed: // the graph is stale, so its line numbers mean nothing
		s.touchFile(file)
	case !gone || !s.touchDeleted(ctx, c.Path, source):
		s.widen(c.Path, notCode)
	}
}

const notCode = "the graph does not hold it, and any code may read it"

// lastSeen returns the text of a file that is not in the tree: from its hunks, else from git.
func (s *seeds) lastSeen(ctx context.Context, c change.File) (source []byte, known bool) {
	if _, other, ok := c.Versions(nil); ok {
		return other.Source(), true
	}
	if outline, _ := s.r.Outline(ctx, c.Path, nil); c.Deleted && len(outline) == 0 {
		return nil, true // no language would read it
	}
	source, known = change.Committed(ctx, s.r.Root(), c.Path)
	return source, known || c.Deleted || c.Added
}

// touchFile counts every line of a file as changed.
func (s *seeds) touchFile(file graph.File) {
	symbols := s.r.Symbols(file.ID)
	calls := func(e graph.Edge) bool { return e.Type == graph.Calls }
	if query.DialectOf(file.Language).Packaged && !query.IsTest(file) && !slices.ContainsFunc(s.r.Outbound(symbols[0].ID), calls) {
		symbols = symbols[1:] // loading the file runs nothing but what these declare
	}
	for _, symbol := range symbols {
		s.touched = append(s.touched, ChangedSymbol{Symbol: symbol})
	}
}

// touchLines finds the symbols that hold the changed lines, in this version of a file and in the other.
func (s *seeds) touchLines(ctx context.Context, file graph.File, c change.File, source []byte) {
	here, other, ok := c.Versions(source)
	var outline []graph.Symbol
	d := query.DialectOf(file.Language)
	if ok && (len(other.Changed) > 0 || d.Packaged) {
		var err error
		outline, err = s.r.Outline(ctx, file.Path, other.Source())
		ok = err == nil && len(outline) > 0
	}
	if !ok || c.Added || c.Deleted {
		s.touchFile(file)
		return
	}
	symbols := s.r.Symbols(file.ID)
	s.changedLines[file.ID] = here.Changed
	now, then := readEdit(d, symbols, here), readEdit(d, outline, other)
	s.noteWording(file, symbols, outline, here, other)
	touched := now.symbols
	if outline != nil {
		s.headers[file.Path] = append(s.headers[file.Path], docsync.Parse(other.Source())...)
		touched = append(touched, s.matchVersions(symbols, outline, then, here.Lines, other.Lines)...)
	}
	if (now.topLevel || then.topLevel) && file.Flags&graph.Broken != 0 {
		s.widen(file.Path, "it has syntax errors, so the changed line may be in a function that was not read")
	}
	// Python refuses a whole module for one error, and Go a package. The other grammars also fail on code that is valid.
	failsToLoad := file.Flags&graph.Broken != 0 && (file.Language == "python" || d.Packaged)
	failsToLoad = failsToLoad || s.addsFailingImport(file, here) || slices.ContainsFunc(now.symbols, func(i int32) bool {
		return isHeaderChanged(symbols, i, here) && declaration{symbols[i], here.Lines}.needsUnknownName()
	})
	touched = append(touched, followImports(d, symbols, here, now, then, len(touched) > 0)...)
	if now.topLevel || then.topLevel || failsToLoad {
		touched = append(touched, 0)
	}
	slices.Sort(touched)
	touched = slices.Compact(touched)
	renumbered := slices.ContainsFunc(now.symbols, func(i int32) bool { return isEnumerated(symbols[i]) }) ||
		slices.ContainsFunc(then.symbols, func(i int32) bool { return isEnumerated(outline[i]) })
	for i, symbol := range symbols {
		if _, found := slices.BinarySearch(touched, int32(i)); found {
			s.touched = append(s.touched, ChangedSymbol{Symbol: symbol})
		} else if len(touched) > 0 && touched[0] == 0 || renumbered && isEnumerated(symbol) {
			s.bystanders = append(s.bystanders, bystander{symbol.ID, "is in", hopAt(symbols[0])})
		}
	}
}

// isEnumerated reports whether a constant may take its value from its position among others.
func isEnumerated(s graph.Symbol) bool {
	return s.Kind == graph.KindConstant && (!strings.Contains(s.Signature, "=") || strings.Contains(s.Signature, "iota"))
}

// matchVersions returns the present symbols that changed in the other version, and records those that
// only it has. The latter need not hold a changed line: a comment may have swallowed them.
func (s *seeds) matchVersions(symbols, outline []graph.Symbol, then edit, lines, oldLines []string) (touched []int32) {
	present := map[string]int32{}
	for i, key := range lang.Keys(symbols) {
		present[key] = int32(i)
	}
	keys, changed := lang.Keys(outline), slices.Compact(slices.Sorted(slices.Values(then.symbols)))
	for _, i := range changed {
		for ; i > 0; i = outline[i].Parent {
			if at, ok := present[keys[i]]; ok {
				touched = append(touched, at)
				break
			}
			if !query.IsCallable(outline[outline[i].Parent]) {
				break
			}
		}
	}
	old := make([]*graph.Symbol, len(symbols))
	for i, key := range keys {
		was := &outline[i]
		var next *declaration
		if at, ok := present[key]; ok {
			old[at], next = was, &declaration{symbols[at], lines}
		} else {
			if was.Kind == graph.KindRoute { // whoever requested it used the code that registered it
				touched = append(touched, present[keys[was.Parent]])
			}
			s.touchAbsent(outline, int32(i))
		}
		_, isChanged := slices.BinarySearch(changed, int32(i))
		if isChanged && i > 0 && !query.IsCallable(outline[was.Parent]) && s.coverLostUsers(declaration{*was, oldLines}, next) {
			touched = append(touched, 0)
		}
	}
	if query.DialectOf(symbols[0].Language).Packaged {
		s.noteRedeclared(symbols, old, then)
	}
	return touched
}

// isHeaderChanged reports whether a changed line may be in the header of a symbol that is defined as its file loads.
func isHeaderChanged(symbols []graph.Symbol, i int32, v change.Version) bool {
	s := symbols[i]
	inHeader := func(line int) bool {
		text := strings.Trim(v.Lines[line-1], " \t,:")
		return s.StartLine <= line && (line <= s.NameLine || line <= s.EndLine && text != "" && strings.Contains(s.Signature, text))
	}
	return !query.IsCallable(symbols[s.Parent]) && slices.ContainsFunc(v.Changed, inHeader)
}

// symbols lists what changed, declarations before their parts and code before tests.
func (s *seeds) symbols() []ChangedSymbol {
	var ranks [4][]ChangedSymbol
	for _, symbol := range s.touched {
		rank := 0
		if file, _ := s.r.FileByPath(symbol.Path); query.ServesTests(file) {
			rank = 2
		}
		if symbol.Kind == graph.KindFile || symbol.Kind == graph.KindField {
			rank++
		}
		ranks[rank] = append(ranks[rank], symbol)
	}
	return slices.Concat(ranks[:]...)
}
