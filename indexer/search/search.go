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
}

// Symbols ranks symbols by their names, paths, comments and bodies, and by how much they are used.
func Symbols(r graph.Reader, req Request) (Result, error) {
	res := Result{Answer: query.NewAnswer(r)}
	limit, err := query.Bounded("limit", req.Limit, defaultResults, query.MaxLimit)
	if err != nil {
		return res, err
	}
	text := strings.TrimSpace(req.Query)
	if text == "" {
		return res, errors.New("query is empty: give a name or plain words")
	}
	only, err := newFilter(r, req)
	if err != nil {
		return res, err
	}
	var matched int
	res.Results, matched = NewRanking(r, text, only).Best(limit)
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
		res.Near = speltLike(r, text)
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
	f := Filter{kind: graph.Kind(strings.ToLower(req.Kind)), language: languageLabel(req.Language)}
	if f.kind != "" && !slices.Contains(graph.Kinds, f.kind) {
		return f, fmt.Errorf("kind must be one of %v, not %q", graph.Kinds, req.Kind)
	}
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
