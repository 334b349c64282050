package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mars/indexer/graph"
)

const defaultResults = 20

// SearchRequest asks for the symbols that fit a name or plain words.
type SearchRequest struct {
	Query    string
	Kind     string
	Language string
	Path     string // a file, a folder or a glob
	Limit    int
}

// SearchResult lists symbols, best first.
type SearchResult struct {
	Answer
	Results []graph.Symbol `json:"results"`
	Near    []graph.Symbol `json:"near,omitempty"` // names spelt like the query, when nothing matches
}

// Search ranks symbols by their names, paths, comments and bodies, and by how much they are used.
func Search(r graph.Reader, req SearchRequest) (SearchResult, error) {
	res := SearchResult{Answer: newAnswer(r)}
	limit, err := bounded("limit", req.Limit, defaultResults, MaxLimit)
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
	res.Results, matched = newRanking(r, text, only).best(limit)
	res.omit("results", matched-len(res.Results))
	switch {
	case len(res.Results) > 0:
	case res.Status == graph.Missing:
		res.note("Could not look: there is no graph yet.")
	case only != filter{} && !slices.ContainsFunc(r.Files(), only.admitsFile):
		res.note("No indexed file passes the path and language filters. Languages here: %s.", languageCounts(r))
	default:
		res.Near = speltLike(r, text)
		res.note("Nothing in the graph matches. Try other words or fewer filters; grep also reads files that are not indexed.")
	}
	return res, nil
}

// Text is the result as a model reads it.
func (res SearchResult) Text() string {
	p := res.open("%s", plural(len(res.Results), "result"))
	p.symbols(res.Results)
	p.more(res.Omitted["results"], "weaker matches")
	p.near(res.Near)
	return p.String()
}

// filter narrows a search. Its zero value admits everything.
type filter struct {
	kind     graph.Kind
	language string
	path     string
}

func newFilter(r graph.Reader, req SearchRequest) (filter, error) {
	f := filter{kind: graph.Kind(strings.ToLower(req.Kind)), language: languageLabel(req.Language)}
	if f.kind != "" && !slices.Contains(graph.Kinds, f.kind) {
		return f, fmt.Errorf("kind must be one of %v, not %q", graph.Kinds, req.Kind)
	}
	if req.Path != "" {
		var inside bool
		if f.path, inside = repoPath(r, req.Path); !inside {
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

func (f filter) admitsFile(file graph.File) bool {
	switch {
	case f.language != "" && file.Language != f.language:
		return false
	case f.path == "" || within(file.Path, f.path):
		return true
	}
	return doublestar.MatchUnvalidated(f.path, file.Path) ||
		!strings.Contains(f.path, "/") && doublestar.MatchUnvalidated("**/"+f.path, file.Path)
}

func (f filter) admitsKind(kind graph.Kind) bool { return f.kind == "" || f.kind == kind }
