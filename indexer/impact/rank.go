package impact

import (
	"math"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/search"
)

const (
	// maxWalkWork bounds the steps spent on giving each test its own walk. The tests that are left
	// share one, whose routes may pass a type that only another test uses.
	maxWalkWork = 100_000
	// breadthWeight raises a test for each factor of e in its number of ways to the change.
	breadthWeight = 0.4
	// benchmarkCost lowers a benchmark, which an ordinary run of the tests leaves out.
	benchmarkCost = 5
)

// testHit is an affected test file.
type testHit struct {
	hit
	file graph.File
	// cases are the tests that reach the change. None means that all may.
	cases []graph.ID
}

// rankTests lists the test files that can reach the change, the likeliest to run it first.
func rankTests(g *region, s *seeds) []testHit {
	live := findLive(g)
	affinity := newAffinity(s)
	affected := live.reaching(g.seeds)
	shared := g.walk(live.takenAtAll)
	var tests []testHit
	position := map[graph.FileID]int{}
	for t, file := range live.tests {
		if hasBit(affected, t) {
			position[file.ID] = t
			tests = append(tests, judge(shared, file, live.roots[t], affinity.of(file)))
		}
	}
	byScore := func(a, b testHit) int { return compareHits(a.hit, b.hit) }
	slices.SortFunc(tests, byScore)
	for i, work := 0, 0; i < len(tests) && work < maxWalkWork; i++ {
		file := tests[i].file
		t := position[file.ID]
		own := g.walk(func(s step) bool { return live.takes(s, t) })
		tests[i], work = judge(own, file, live.roots[t], affinity.of(file)), work+own.work
	}
	nearby := s.testsInScopes()
	for i, t := range tests {
		tests[i].cases = withSenders(g, t)
		if _, ok := nearby[t.file.ID]; ok {
			tests[i].cases = nil
			delete(nearby, t.file.ID)
		}
	}
	for id, cause := range nearby {
		file := g.r.File(id)
		route := func() []Hop { return []Hop{fileHop(file.Path, 0, "may depend on"), fileHop(cause, 1, "")} }
		tests = append(tests, testHit{hit: hit{file.Path, -1000 + float64(sharedFolders(file.Path, cause)), route}, file: file})
	}
	slices.SortFunc(tests, byScore)
	return tests
}

// homesOfNewTests returns the test files, not yet listed, that are named after a file with new code.
// Nothing can reach that code yet, but they are where its tests will go.
func homesOfNewTests(s *seeds, listed []testHit) []testHit {
	if len(s.extended) == 0 {
		return nil
	}
	taken := map[graph.FileID]bool{}
	for _, t := range listed {
		taken[t.file.ID] = true
	}
	bySubject := map[string][]graph.File{}
	for _, f := range s.r.Files() {
		if query.IsTest(f) {
			subject := subjectOf(f.Path)
			bySubject[subject] = append(bySubject[subject], f)
		}
	}
	var homes []testHit
	for _, extended := range s.extended {
		namesakes := bySubject[search.Squash(query.ModuleName(extended))]
		for _, f := range namesakes {
			beside := query.DirOf(f.Path) == query.DirOf(extended)
			if !taken[f.ID] && (beside || len(namesakes) == 1 && !query.DialectOf(f.Language).Packaged) {
				taken[f.ID] = true
				route := func() []Hop { return []Hop{fileHop(f.Path, 0, "is named after"), fileHop(extended, 1, "")} }
				homes = append(homes, testHit{hit: hit{path: f.Path, route: route}, file: f})
			}
		}
	}
	return homes
}

// judge scores a test file by its ways to the change: mostly the cheapest, and somewhat their number.
func judge(w *walk, file graph.File, roots []int32, affinity float64) testHit {
	cost := func(n int32) float64 {
		if strings.HasPrefix(w.g.symbol(w.g.nodes[n].id).Name, "Benchmark") {
			return float64(w.stops[n].cost) + benchmarkCost
		}
		return float64(w.stops[n].cost)
	}
	var reached []int32
	best := int32(none)
	for _, n := range roots {
		if w.stops[n].reached {
			reached = append(reached, n)
			if best == none || cost(n) < cost(best) {
				best = n
			}
		}
	}
	cheapest := cost(best)
	var ways float64
	for _, n := range reached {
		s, count := w.stops[n], 1.0
		if s.next != none {
			count = math.Sqrt(float64(w.g.nodes[s.next].steps[s.index].count))
		}
		ways += count * math.Exp(cheapest-cost(n))
	}
	score := -cheapest + breadthWeight*math.Log(ways) + affinity
	return testHit{hit{file.Path, score, func() []Hop { return w.route(best) }}, file, casesAmong(w.g, reached)}
}

// casesAmong returns the test cases among a test file's reached nodes, or nil if what was reached
// may run for any of them: the file's top level, a class of tests, or a case that subclasses inherit.
func casesAmong(g *region, reached []int32) []graph.ID {
	var cases []graph.ID
	for _, n := range reached {
		s := g.symbol(g.nodes[n].id)
		holdsCases := query.IsType(s) && slices.ContainsFunc(g.r.Symbols(s.ID.File), func(c graph.Symbol) bool {
			return c.Parent == s.ID.Index && c.Flags&graph.TestCase != 0
		})
		if s.Kind == graph.KindFile || holdsCases {
			return nil
		}
		if s.Flags&graph.TestCase == 0 {
			continue
		}
		if s.Parent > 0 && slices.ContainsFunc(g.r.Inbound(graph.ID{File: s.ID.File, Index: s.Parent}),
			func(e graph.Edge) bool { return e.Type == graph.Extends }) {
			return nil
		}
		cases = append(cases, s.ID)
	}
	return cases
}

// withSenders adds to a file's cases those that send a request to an unknown route. The cases of a file share its
// variables, so one may be served by a router that another has built.
func withSenders(g *region, t testHit) []graph.ID {
	if t.cases == nil {
		return nil
	}
	cases := t.cases
	for _, sender := range g.r.UnplacedSenders(t.file.ID) {
		if g.symbol(sender).Flags&graph.TestCase == 0 {
			return nil
		}
		if !slices.Contains(cases, sender) {
			cases = append(cases, sender)
		}
	}
	return cases
}

// sharedFolders counts the leading folders that two paths have in common.
func sharedFolders(a, b string) int {
	n := 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] == '/' {
			n++
		}
	}
	return n
}
