package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"mars/eval/accuracy/truth"
	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/lang/all"
	"mars/indexer/search"
)

// mean averages shares, one for each function that has one.
type mean struct {
	sum   float64
	count int

	parts, wholes int
}

func (m *mean) add(part, whole int) {
	if whole > 0 {
		m.sum += float64(part) / float64(whole)
		m.count++
	}
	m.parts, m.wholes = m.parts+part, m.wholes+whole
}

func (m mean) value() float64 { return m.sum / float64(max(m.count, 1)) }

// pooled gives each edge or call the same weight, where value gives it to each function.
func (m mean) pooled() float64 { return float64(m.parts) / float64(max(m.wholes, 1)) }

// result is the score of a checkout. The exact figures count only the edges that are marked exact.
type result struct {
	functions, calls            int
	precision, recall           mean
	exactPrecision, exactRecall mean
	mistakes                    []string
}

func (r *result) String() string {
	return fmt.Sprintf("%d functions, %d calls; precision / recall by function %.3f / %.3f, pooled %.3f / %.3f, of exact edges %.3f / %.3f",
		r.functions, r.calls, r.precision.value(), r.recall.value(), r.precision.pooled(), r.recall.pooled(),
		r.exactPrecision.value(), r.exactRecall.value())
}

// score indexes a checkout, and compares the callers of each function in the truth with those that a trace lists.
func score(ctx context.Context, checkout string, known *truth.Truth) (*result, error) {
	cache, err := os.MkdirTemp("", "mars-accuracy-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(cache)
	index, err := indexer.Open(indexer.Options{Root: checkout, CacheDir: cache, Languages: all.Languages(), AutoRefreshFiles: 1})
	if err != nil {
		return nil, err
	}
	defer index.Close()
	var total *result
	err = index.Read(ctx, func(r graph.Reader) error {
		total = &result{}
		for _, function := range known.Calls {
			total.add(known, function, callers(r, function))
		}
		return nil
	})
	return total, err
}

// edge is a line that the graph gives as a call of some function.
type edge struct {
	path       string
	line       int
	confidence graph.Confidence
}

// callers returns the calls that a trace of a function lists if it has no limit: each line once, and the exact ones first.
func callers(r graph.Reader, function truth.Function) (edges []edge) {
	file, ok := r.FileByPath(function.Path)
	if !ok {
		return nil
	}
	symbol, ok := search.SymbolAt(r.Symbols(file.ID), function.Line)
	if !ok {
		return nil
	}
	inbound, seen := r.Inbound(symbol.ID), map[edge]bool{}
	for _, confidence := range []graph.Confidence{graph.Exact, graph.Candidate} {
		for _, e := range inbound {
			place := edge{path: r.File(e.File).Path, line: e.Line}
			if e.Type == graph.Calls && e.Confidence == confidence && !seen[place] {
				seen[place] = true
				edges = append(edges, edge{place.path, place.line, confidence})
			}
		}
	}
	return edges
}

// counts says how many of a function's edges are right and wrong, and how many of its calls have an edge.
type counts struct{ right, wrong, found int }

func (r *result) add(known *truth.Truth, function truth.Function, edges []edge) {
	var every, exact counts
	callee := fmt.Sprintf("%s (%s:%d)", function.Name, function.Path, function.Line)
	for _, e := range edges {
		right, wrong := known.Judge(function, e.path, e.line)
		isExact := e.confidence == graph.Exact
		every.right, every.wrong = every.right+oneIf(right), every.wrong+oneIf(wrong)
		exact.right, exact.wrong = exact.right+oneIf(right && isExact), exact.wrong+oneIf(wrong && isExact)
		if wrong {
			r.mistakes = append(r.mistakes, fmt.Sprintf("%s:%d: wrong %s edge to %s", e.path, e.line, e.confidence, callee))
		}
	}
	for _, site := range function.Sites {
		at := slices.IndexFunc(edges, func(e edge) bool { return site.Holds(e.path, e.line) })
		if at < 0 {
			r.mistakes = append(r.mistakes, fmt.Sprintf("%s:%d: missed call of %s", site.Path, site.First, callee))
			continue
		}
		every.found++
		exact.found += oneIf(edges[at].confidence == graph.Exact)
	}
	r.functions++
	r.calls += len(function.Sites)
	r.precision.add(every.right, every.right+every.wrong)
	r.recall.add(every.found, len(function.Sites))
	r.exactPrecision.add(exact.right, exact.right+exact.wrong)
	r.exactRecall.add(exact.found, len(function.Sites))
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
