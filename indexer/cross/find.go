package cross

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/indexer/snippet"
	"mars/indexer/terms"
)

// maxSearched bounds the graphs that are opened to find a name that many repos declare.
const maxSearched = 64

// find resolves a `symbol` argument, which may start with a repo's name and a colon. It never picks among several matches.
func (q *question) find(ctx context.Context, spec string) (home *member, _ search.Found, err error) {
	found := search.Found{Match: search.Match{Candidates: []graph.Symbol{}, Near: []graph.Symbol{}}}
	if spec = strings.TrimSpace(spec); spec == "" {
		return nil, found, errors.New("symbol is empty: give a name, Type.Method or path:line")
	}
	spec, holders, sure := q.holdersOf(ctx, spec)
	unsearched := max(0, len(holders)-maxSearched)
	holders = holders[:len(holders)-unsearched]
	answers, err := ask(ctx, q, holders, func(r graph.Reader) (search.Found, error) { return search.Find(r, spec) })
	if err != nil {
		return nil, found, err
	}
	var matches []graph.Symbol
	best, more := 0, 0
	for _, m := range holders {
		answer := answers[m]
		answer.SetRepo(m.Name)
		own := answer.Candidates
		if answer.Symbol != nil {
			own = []graph.Symbol{*answer.Symbol}
		}
		if len(own) == 0 {
			found.Near = append(found.Near, answer.Near[:min(len(answer.Near), max(0, maxNear-len(found.Near)))]...)
			continue
		}
		if fit := search.Fit(own[0], spec); matches == nil || fit < best {
			matches, best, more, home = nil, fit, 0, m
		} else if fit > best {
			continue
		}
		matches, more = append(matches, own...), more+answer.Omitted["candidates"]
	}
	switch {
	case len(matches) == 1:
		found.Symbol, found.Near = &matches[0], found.Near[:0]
	case len(matches) > 1:
		found.Near, found.Candidates = found.Near[:0], query.Cut(&found.Answer, "candidates", matches, search.MaxCandidates)
		found.Omit("candidates", more)
		found.Note("%q is ambiguous: %d symbols match. Ask again with a qualified name, repo:name or repo:path:line.",
			spec, len(matches)+more)
	case sure && answers[holders[0]].Message != "":
		found.Message = answers[holders[0]].Message
	default:
		found.Note("%q not found in the graphs. Try code_search.", spec)
	}
	if unsearched > 0 {
		found.Partial = true
		found.Note("Could not look at %d more repos that declare the name: start the symbol with a repo's name and a colon.", unsearched)
	}
	return home, found, nil
}

const maxNear = 5

// holdersOf returns the repos that may hold a symbol, the likeliest first, and its name less any repo's. It is sure if the
// name means one repo.
func (q *question) holdersOf(ctx context.Context, spec string) (name string, holders []*member, sure bool) {
	prefix, _, _ := strings.Cut(spec, ":")
	if r, ok := q.Repos.Named(prefix); ok && r.Own(spec) != spec {
		return r.Own(spec), []*member{q.member(r)}, true
	}
	if q.current() != nil && isFileIn(q.current().Root, prefix) {
		return spec, []*member{q.current()}, true
	}
	if strings.HasPrefix(spec, "/") || strings.Contains(spec, " /") {
		path := strings.TrimSuffix(spec[strings.IndexByte(spec, '/'):], "/")
		return spec, slices.DeleteFunc(q.readable(), func(m *member) bool {
			// A summary lacks the routes of examples, so in a small fleet every graph is asked.
			return len(q.members) > maxSearched &&
				!slices.ContainsFunc(m.summary.Routes, func(r servedRoute) bool { return strings.TrimSuffix(r.Path, "/") == path })
		}), false
	}
	var words []word
	for _, name := range search.NamesIn(spec) {
		words = append(words, nameWord([]byte(name)))
	}
	names := len(words)
	for _, term := range terms.Of(spec) {
		words = append(words, termWord([]byte(term)))
	}
	// Of many repos that declare a name, those that hold all of its qualifiers come first.
	counts := q.holders(ctx, words)
	var others []*member
	for _, m := range q.readable() {
		if slices.Max(counts[m][:names]) == 0 {
			continue
		} else if slices.Contains(counts[m][names:], 0) {
			others = append(others, m)
		} else {
			holders = append(holders, m)
		}
	}
	if len(holders) == 0 || len(holders)+len(others) <= maxSearched {
		holders = append(holders, others...)
	}
	if current := q.current(); current != nil && (len(holders) == 0 || slices.Contains(holders, current)) {
		holders = append([]*member{current}, slices.DeleteFunc(holders, func(m *member) bool { return m == current })...)
	} else if len(holders) == 0 && len(q.members) <= maxNear {
		holders = q.readable() // for the names that are spelt alike
	}
	return spec, holders, false
}

func isFileIn(root, file string) bool {
	if !filepath.IsAbs(file) {
		file = filepath.Join(root, file)
	}
	info, err := os.Lstat(file)
	return err == nil && info.Mode().IsRegular() && filepath.Ext(file) != "" && strings.HasPrefix(file, root+string(filepath.Separator))
}

// holders looks some words up in every readable member.
func (q *question) holders(ctx context.Context, words []word) map[*member][]int {
	counts := make(map[*member][]int, len(q.members))
	for _, m := range q.readable() {
		counts[m] = make([]int, len(words))
	}
	// If ctx ends, the next step says so.
	_ = forEach(ctx, q.readable(), func(_ context.Context, m *member) error {
		copy(counts[m], m.holders(words))
		return nil
	})
	return counts
}

// ask puts one question to the fresh graphs of some members. One that cannot be read has no answer.
func ask[T any](ctx context.Context, q *question, members []*member, question func(graph.Reader) (T, error)) (map[*member]T, error) {
	var mu sync.Mutex
	answers := map[*member]T{}
	err := forEach(ctx, members, func(ctx context.Context, m *member) error {
		if err := q.checkOne(ctx, m); err != nil || m.summary == nil {
			return err
		}
		var answer T
		err := q.read(ctx, m, func(r graph.Reader) (err error) {
			answer, err = question(r)
			return err
		})
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			answers[m] = answer
		}
		return err
	})
	return answers, err
}

// Snippet is the source of a symbol of any repo.
type Snippet struct {
	snippet.Result
	Fleet Coverage `json:"fleet"`
}

// Snippet finds a symbol in any repo, and reads it there.
func (f Fleet) Snippet(ctx context.Context, req snippet.Request) (res Snippet, err error) {
	q, err := f.begin(ctx)
	if err != nil {
		return res, err
	}
	home, found, err := q.find(ctx, req.Symbol)
	if res.Found = found; err == nil && found.Symbol != nil {
		req.Symbol = home.Own(req.Symbol)
		err = q.read(ctx, home, func(r graph.Reader) (err error) {
			res.Result, err = snippet.Read(ctx, r, req)
			return err
		})
		res.SetRepo(home.Name)
	}
	res.Fleet = q.cover(&res.Answer)
	return res, err
}
