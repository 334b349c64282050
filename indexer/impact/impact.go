// Package impact finds the files, tests and docs that a change may affect.
//
// Changed lines give symbols (seeds.go). From them a region of the graph is built by following edges backwards, holding everything
// that may cause them to run (region.go). A pass forwards over that region works out what each test file can really reach, dropping
// dynamic calls on types that it never uses (live.go). The cheapest routes then rank and explain the hits (walk.go, rank.go). Where
// the graph is blind, whole projects are taken (widen.go). Docs are found apart from that (docs.go). It errs by listing too much.
package impact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/project"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/indexer/tests"
	"mars/internal/failure"
)

const (
	defaultHits  = 50
	defaultShown = 20
)

// Request names a change. What it names in several ways is joined; with nothing named, it is
// the tree's uncommitted changes.
type Request struct {
	Paths   []string // files or folders, every line of which counts as changed
	BaseRef string   // everything since the tree branched off this
	Diff    string   // a unified diff, applied to the tree or not
	Limit   int      // for each list

	// Entries, if there are any, stand in place of a change: they are where one in another repo reaches this one.
	Entries []Entry
	// OnEffect, if set, hears of each symbol through which the change may reach other repos, the nearest first.
	OnEffect func(Effect)

	// These go to tests.Select, whose Choice describes them.
	All       bool
	Recording tests.Recording
	Outputs   []string
	Settings  fs.FS
	Shard     tests.Shard
}

// ChangedSymbol is a symbol that a change touches.
type ChangedSymbol struct {
	graph.Symbol
	// Absent marks a symbol that only the other side of the change has: one that was deleted, or
	// that a diff which is not applied would add. Its lines are those of that version.
	Absent bool `json:"absent,omitempty"`
}

// Result is what a change may affect. Every list is ranked, the likeliest first.
type Result struct {
	query.Answer
	ChangedPaths []string        `json:"changed_paths"`
	Symbols      []ChangedSymbol `json:"symbols"`
	Files        []string        `json:"files"` // the changed source files, then those that depend on them
	Tests        []string        `json:"tests"`
	Docs         []string        `json:"docs"`
	Features     []string        `json:"features"`
	Tickets      []string        `json:"tickets"`
	Scenarios    []string        `json:"scenarios"`
	// Evidence says why each listed path or scenario is there.
	Evidence map[string]string `json:"evidence"`
	// Commands run the affected tests, the omitted ones too.
	Commands []string `json:"commands"`
	// Widened says that part of the change is beyond the graph, so whole projects' tests are listed.
	Widened bool `json:"widened,omitempty"`
	// UnknownPaths are neither in the tree nor in its last commit.
	UnknownPaths []string `json:"unknown_paths,omitempty"`

	// Selection is every test to run, whatever the limit. Tests and Commands come from it.
	Selection tests.Selection `json:"-"`
	// Routes holds Evidence as data: for each listed path, the stops from it to the change.
	Routes map[string][]Hop `json:"-"`

	shown int // entries of each list in the text
}

// SetRepo says which repo the answer is about.
func (res *Result) SetRepo(name string) {
	for i := range res.Symbols {
		res.Symbols[i].Repo = name
	}
}

// hit is a path in a ranked list. Its route is worked out only if it is listed.
type hit struct {
	path  string
	score float64
	route func() []Hop
}

// Of finds the files, tests and docs that a change may affect.
func Of(ctx context.Context, r graph.Reader, req Request) (Result, error) {
	res := Result{Answer: query.NewAnswer(r), Evidence: map[string]string{}, Routes: map[string][]Hop{}}
	res.shown = cmp.Or(req.Limit, defaultShown)
	limit, err := query.Bounded("limit", req.Limit, defaultHits, query.MaxLimit)
	if err != nil {
		return res, err
	}
	changes, err := res.collect(ctx, r, req)
	if err != nil {
		return res, err
	}
	var a analysis
	if len(req.Entries) > 0 {
		a = analyseEntries(r, req.Entries)
	} else {
		a = analyse(ctx, r, changes)
	}
	if req.OnEffect != nil {
		a.eachEffect(req.OnEffect)
	}
	s := a.seeds
	files := dependents(a.region, s)
	mentioning := findAffectedDocs(r, s, files, a.reaching)

	res.ChangedPaths = query.Cut(&res.Answer, "changed_paths", s.paths, limit)
	res.Symbols = query.Cut(&res.Answer, "symbols", s.symbols(), limit)
	if err := res.selectTests(ctx, r, req, a, limit); err != nil {
		return res, err
	}
	res.Files = res.list("files", files, limit)
	res.Docs = res.list("docs", mentioning.docs(), limit)
	if mentioning.common != "" {
		res.Note("Of the many docs that name %s, those that use it most are listed.", mentioning.common)
	}
	res.Features = res.list("features", mentioning.features(), limit)
	res.Tickets = res.list("tickets", mentioning.tickets(), limit)
	res.Scenarios = res.list("scenarios", mentioning.scenarios(), limit)
	res.explain(s, len(a.reaching))
	return res, ctx.Err()
}

// collect gathers the change that a request names.
func (res *Result) collect(ctx context.Context, r graph.Reader, req Request) ([]change.File, error) {
	if len(req.Entries) > 0 {
		return nil, nil
	}
	changes, err := change.Parse(req.Diff)
	if err != nil {
		return nil, failure.New(failure.Usage, "diff: %w", err)
	}
	for _, name := range req.Paths {
		if name = strings.TrimSpace(name); name != "" {
			changes = append(changes, change.File{Path: name})
		}
	}
	if changes, err = inTree(r, changes); err != nil {
		return nil, err
	}
	if len(changes) > 0 && req.BaseRef == "" {
		return change.Merge(changes), nil
	}
	fromGit, err := change.Since(ctx, r.Root(), req.BaseRef)
	switch {
	case errors.Is(err, change.ErrNoHistory):
		res.Note("Could not look for changes: this folder is not a git repository. Pass paths or diff.")
	case err != nil:
		return nil, err
	case len(changes) > 0:
	case len(fromGit) == 0 && req.BaseRef == "":
		res.Note("There are no uncommitted changes. Pass base_ref, paths or diff.")
	case len(fromGit) == 0:
		res.Note("Nothing has changed since %s.", req.BaseRef)
	}
	return change.Merge(append(changes, fromGit...)), nil
}

// inTree spells the changed paths as the graph does, and replaces each folder or glob with its files.
func inTree(r graph.Reader, changes []change.File) ([]change.File, error) {
	var all []change.File
	for _, c := range changes {
		name, inside := query.RepoPath(r, c.Path)
		if !inside {
			return nil, failure.New(failure.Usage, "%q is outside the repo", c.Path).Try("give paths relative to its root")
		}
		files := query.FilesWithin(r, name)
		if len(files) == 0 && strings.Contains(name, "*") {
			files = slices.DeleteFunc(slices.Clone(r.Files()), func(f graph.File) bool { return !search.Filter{Path: name}.AdmitsFile(f) })
		}
		for _, f := range files {
			all = append(all, change.File{Path: f.Path})
		}
		if c.Path = name; len(files) == 0 {
			all = append(all, c)
		}
	}
	return all, nil
}

// list cuts a list to its limit and records the evidence of what is left.
func (res *Result) list(name string, hits []hit, limit int) []string {
	paths := []string{}
	for _, h := range query.Cut(&res.Answer, name, hits, limit) {
		paths = append(paths, h.path)
		if len(res.Routes[h.path]) > 1 || res.Routes[h.path] != nil && res.Evidence[h.path] != "changed" {
			continue // a file in two lists keeps its first reason
		}
		route := h.route()
		res.Routes[h.path], res.Evidence[h.path] = route, narrate(route)
	}
	return paths
}

func (res *Result) explain(s *seeds, reaching int) {
	if len(s.scopes) > 0 && res.Selection.All {
		res.Widened = true
		res.explainScopes(s)
	}
	const mostExplained = 3
	res.UnknownPaths = s.unknown
	for _, name := range s.unknown[:min(len(s.unknown), mostExplained)] {
		res.Note("%s", query.NoSuchPath(s.r, name))
	}
	if len(s.unknown) > mostExplained {
		res.Note("%s not in the repo either.", query.Plural(len(s.unknown)-mostExplained, "more path"))
	}
	if reaching == 0 && (res.Selection.Source != tests.SourceRecording || len(res.Tests) == 0) && len(s.touched) > 0 && !res.Widened {
		res.Note("Tests: none known to reach this change. That does not make it safe.")
	}
}

// explainScopes says which suites are taken whole, and why. It claims no tests where none are listed.
func (res *Result) explainScopes(s *seeds) {
	const most = 3
	scopes := slices.SortedFunc(maps.Keys(s.scopes), compareScopes)
	for _, u := range scopes[:min(len(scopes), most)] {
		c, place := s.scopes[u], u.folder+"/"
		if u.folder == "." {
			place = "the repo"
		}
		taken := fmt.Sprintf("Every %s in %s is taken.", strings.TrimSpace(u.family+" test"), place)
		if !slices.ContainsFunc(res.Selection.Tests, func(t tests.Test) bool { return project.Holds(u.folder, t.Path) }) {
			taken = fmt.Sprintf("mars knows no test file in %s: run its whole suite, if it has one.", place)
		}
		res.Note("Widened for %s: %s. %s", c.path, c.why, taken)
	}
	if len(scopes) > most {
		res.Note("The suites of %s are taken too.", query.Plural(len(scopes)-most, "more folder"))
	}
}

func sortHits(hits []hit) []hit {
	slices.SortFunc(hits, compareHits)
	return hits
}

func compareHits(a, b hit) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return strings.Compare(a.path, b.path)
}
