// Package search finds symbols. Symbols ranks them against plain words with BM25 over names, paths,
// comments and bodies. Find resolves one name, path or path:line, and never picks among several matches.
package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mars/indexer/graph"
	"mars/indexer/project"
	"mars/indexer/query"
)

const defaultResults = 20

// Request asks for the symbols that fit a name or plain words.
type Request struct {
	Query    string
	Kind     string
	Language string
	Path     string // a file, a folder or a glob
	Limit    int
}

// Result lists symbols, best first.
type Result struct {
	query.Answer
	Results []graph.Symbol `json:"results"`
	Near    []graph.Symbol `json:"near,omitempty"` // names spelt like the query, when nothing matches
	Scores  []float64      `json:"-"`              // of Results
}

// SetRepo says which repo the answer is about.
func (res *Result) SetRepo(name string) {
	res.Results, res.Near = query.WithRepo(name, res.Results), query.WithRepo(name, res.Near)
}

// Symbols ranks symbols by their names, paths, comments and bodies, and by how much they are used.
func Symbols(r graph.Reader, req Request) (Result, error) { return SymbolsAmong(r, req, nil) }

// Checked returns the request with its defaults, or says what is wrong with it.
func (req Request) Checked() (_ Request, err error) {
	if req.Limit, err = query.Bounded("limit", req.Limit, defaultResults, query.MaxLimit); err != nil {
		return req, err
	}
	if req.Query = strings.TrimSpace(req.Query); req.Query == "" {
		return req, errors.New("query is empty: give a name or plain words")
	}
	if req.Kind != "" && !slices.Contains(graph.Kinds, graph.Kind(strings.ToLower(req.Kind))) {
		return req, fmt.Errorf("kind must be one of %v, not %q", graph.Kinds, req.Kind)
	}
	req.Kind, req.Language = strings.ToLower(req.Kind), languageLabel(req.Language)
	return req, nil
}

// SymbolsAmong is Symbols for one of several graphs. Given the rarity of each term in all of them, their scores can be compared.
func SymbolsAmong(r graph.Reader, req Request, rarity map[string]float64) (Result, error) {
	res := Result{Answer: query.NewAnswer(r)}
	req, err := req.Checked()
	if err != nil {
		return res, err
	}
	only, err := newFilter(r, req)
	if err != nil {
		return res, err
	}
	best, matched := newRanking(r, req.Query, only, rarity).bestScored(req.Limit)
	res.Results = symbolsOf(r, best)
	for _, s := range best {
		res.Scores = append(res.Scores, s.score)
	}
	res.Omit("results", matched-len(res.Results))
	switch {
	case len(res.Results) > 0:
	case res.Status == graph.Missing:
		res.Note("Could not look: there is no graph yet.")
	case only.Path != "" && !strings.Contains(only.Path, "*") && !query.Exists(r, only.Path) &&
		!slices.ContainsFunc(r.Files(), only.AdmitsFile):
		res.Note("%s", query.NoSuchPath(r, only.Path))
	case only != Filter{} && !slices.ContainsFunc(r.Files(), only.AdmitsFile):
		res.Note("No indexed file passes the path and language filters. Languages here: %s.", query.LanguageCounts(r))
	default:
		res.Near = speltLike(r, req.Query)
		res.Note("Nothing in the graph matches. Try other words or fewer filters; grep also reads files that are not indexed.")
	}
	return res, nil
}

// Text is the result as a model reads it.
func (res Result) Text() string {
	p := res.Open("%s", query.Plural(len(res.Results), "result"))
	p.Symbols(res.Results)
	p.More(res.Omitted["results"], "weaker matches")
	p.Near(res.Near)
	return p.String()
}

// Filter narrows a search. Its zero value admits everything.
type Filter struct {
	kind     graph.Kind
	language string
	Path     string
}

func newFilter(r graph.Reader, req Request) (Filter, error) {
	f := Filter{kind: graph.Kind(req.Kind), language: req.Language}
	if req.Path != "" {
		var inside bool
		if f.Path, inside = query.RepoPath(r, req.Path); !inside {
			return f, fmt.Errorf("path %q is outside the repo", req.Path)
		}
	}
	return f, nil
}

// languageLabel accepts a language under its usual short names too.
func languageLabel(name string) string {
	switch name = strings.ToLower(name); name {
	case "golang":
		return "go"
	case "py":
		return "python"
	case "ts", "tsx":
		return "typescript"
	case "js", "jsx":
		return "javascript"
	case "md":
		return "markdown"
	case "c++":
		return "cpp"
	}
	return name
}

func (f Filter) AdmitsFile(file graph.File) bool {
	switch {
	case f.language != "" && file.Language != f.language:
		return false
	case f.Path == "" || project.Holds(f.Path, file.Path):
		return true
	}
	return doublestar.MatchUnvalidated(f.Path, file.Path) ||
		!strings.Contains(f.Path, "/") && doublestar.MatchUnvalidated("**/"+f.Path, file.Path)
}

func (f Filter) admitsKind(kind graph.Kind) bool { return f.kind == "" || f.kind == kind }
