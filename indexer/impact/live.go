package impact

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
)

// liveness says which nodes of a region each test file can run. It is rapid type analysis, done for
// all test files at once with one bit each: a dynamic call reaches a method only in a test that also
// reaches the method's type.
type liveness struct {
	tests []graph.File
	roots [][]int32 // by test: the nodes that its runner starts
	words int
	bits  []uint64 // by node, then by test
}

func findLive(g *region) *liveness {
	l := &liveness{}
	position := map[graph.FileID]int{}
	for n := range g.nodes {
		at := &g.nodes[n]
		if !at.isSymbol() {
			continue
		}
		file := g.r.File(at.id.File)
		if !isRoot(file, g.symbol(at.id), at.changed) {
			continue
		}
		t, ok := position[file.ID]
		if !ok {
			t, position[file.ID] = len(l.tests), len(l.tests)
			l.tests, l.roots = append(l.tests, file), append(l.roots, nil)
		}
		l.roots[t] = append(l.roots[t], int32(n))
	}
	l.words = (len(l.tests) + 63) / 64
	l.bits = make([]uint64, len(g.nodes)*l.words)
	for t, roots := range l.roots {
		for _, n := range roots {
			l.of(n)[t/64] |= 1 << (t % 64)
		}
	}
	for group, n := range g.groups {
		for t, file := range l.tests {
			if group.Includes != nil && group.Includes(file) {
				l.of(n)[t/64] |= 1 << (t % 64)
			}
		}
	}
	l.propagate(g)
	return l
}

// isRoot reports whether running a file's tests may start one of its symbols. Where tests share their
// file with code, or their helpers with a folder, the runner starts only what it knows by name;
// elsewhere anything may be started.
func isRoot(file graph.File, s *graph.Symbol, changed bool) bool {
	named := s.Kind == graph.KindFile || s.Flags&graph.TestCase != 0
	if !query.IsTest(file) {
		return named && query.HoldsTests(file)
	}
	return named || changed || !query.DialectOf(s.Language).Packaged || strings.HasPrefix(s.Name, "Test")
}

func (l *liveness) of(n int32) []uint64 { return l.bits[int(n)*l.words:][:l.words] }

func hasBit(bits []uint64, test int) bool { return bits[test/64]&(1<<(test%64)) != 0 }

// reaching returns the bits of the tests that can run any of the seeds.
func (l *liveness) reaching(seeds []seed) []uint64 {
	all := make([]uint64, l.words)
	for _, s := range seeds {
		for i, bits := range l.of(s.node) {
			all[i] |= bits
		}
	}
	return all
}

// takes reports whether a test can take a step.
func (l *liveness) takes(s step, test int) bool {
	return hasBit(l.of(s.user), test) && (s.guard == none || hasBit(l.of(s.guard), test))
}

// takenAtAll reports whether any test can take a step.
func (l *liveness) takenAtAll(s step) bool {
	for i, bits := range l.of(s.user) {
		if bits != 0 && (s.guard == none || bits&l.of(s.guard)[i] != 0) {
			return true
		}
	}
	return false
}

// propagate runs to a fixed point. Users were mostly found after what they use, so each pass goes
// from the last node to the first; a step is read again only if one of its ends has grown.
func (l *liveness) propagate(g *region) {
	grew := make([]int32, len(g.nodes)) // the pass in which each node last gained a bit
	for pass, again := int32(1), l.words > 0; again; pass++ {
		again = false
		for n := int32(len(g.nodes)) - 1; n >= 0; n-- {
			for _, s := range g.nodes[n].steps {
				fresh := grew[s.user] >= pass-1 || s.guard != none && grew[s.guard] >= pass-1
				if fresh && l.merge(n, s) {
					grew[n], again = pass, true
				}
			}
		}
	}
}

func (l *liveness) merge(n int32, s step) (grew bool) {
	own, user, guard := l.of(n), l.of(s.user), l.of(s.user)
	if s.guard != none {
		guard = l.of(s.guard)
	}
	for i := range own {
		if gained := user[i] & guard[i] &^ own[i]; gained != 0 {
			own[i] |= gained
			grew = true
		}
	}
	return grew
}
