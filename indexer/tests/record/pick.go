package record

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/project"
	"mars/indexer/query"
	"mars/indexer/tests"
	"mars/internal/git"
)

// Pick chooses the tests for a change. It implements tests.Recording; the package comment gives the rules.
func (rec *Recording) Pick(
	ctx context.Context, r graph.Reader, changes []change.File, byGraph tests.GraphFunc,
) (_ tests.Picks, used bool, err error) {
	p := &picker{rec: rec, r: r, byGraph: byGraph, answers: map[string]tests.Picks{}, why: map[string]string{}, doubted: map[string]bool{}}
	if r.Freshness().Status != graph.Fresh || !slices.ContainsFunc(rec.Tests, func(t Test) bool { return p.isTest(t.Path) }) {
		return tests.Picks{}, false, nil
	}
	now, err := readTree(ctx, r.Root())
	if errors.Is(err, change.ErrNoHistory) {
		return tests.Picks{}, false, nil
	} else if err != nil {
		return tests.Picks{}, false, err
	}
	all, err := p.askGraph(ctx, changes)
	if err != nil {
		return tests.Picks{}, false, err
	}
	coveredIn := coverage{}
	for _, c := range changes {
		coveredIn[c.Path] = p.followChange(ctx, c)
	}
	isCode := func(c change.File) bool { file, indexed := r.FileByPath(c.Path); return indexed && query.IsCode(file) }
	if len(p.why)+len(all.Tests)+len(all.Projects) == 0 && !slices.ContainsFunc(changes, isCode) {
		return all, true, nil // a change to prose does not bring in what other commits have touched
	}
	direct := maps.Clone(p.why)
	unexplained := p.followCommits(now)
	if !slices.ContainsFunc(changes, func(c change.File) bool { return !p.isTest(c.Path) }) {
		// Other commits cannot have made the application run a test file, so the graph is enough for the tests that they touched.
		for test := range p.why {
			p.doubted[test] = p.doubted[test] || direct[test] == ""
		}
		p.why = maps.Clone(direct)
	}
	if err := p.addUncovered(ctx, all, changes, coveredIn); err != nil {
		return tests.Picks{}, false, err
	}
	if err := p.addUnreliable(ctx, all, unexplained, now); err != nil {
		return tests.Picks{}, false, err
	}
	projects, err := p.projects(ctx, all, changes, coveredIn)
	return tests.Picks{Tests: p.ranked(all, direct), Projects: projects}, true, err
}

// coverage gives, for each changed path, the language families in which the recording alone knows what it affects.
type coverage map[string][]string

type picker struct {
	rec     *Recording
	r       graph.Reader
	byGraph tests.GraphFunc
	answers map[string]tests.Picks // the graph's, by the paths that it was asked about

	why       map[string]string // the tests that the recording chose
	fromGraph []tests.Pick
	doubted   map[string]bool // tests that may no longer run as they were recorded
}

func (p *picker) isTest(path string) bool {
	file, indexed := p.r.FileByPath(path)
	return indexed && query.HoldsTests(file)
}

// isProgram reports whether a file is compiled or loaded, rather than opened by the code that uses it.
func isProgram(file graph.File) bool { return query.IsCode(file) && file.Language != "template" }

func (p *picker) askGraph(ctx context.Context, changes []change.File) (picks tests.Picks, err error) {
	var key strings.Builder
	for _, c := range changes {
		key.WriteString(c.Path + "\x00")
	}
	picks, asked := p.answers[key.String()]
	if !asked && len(changes) > 0 {
		picks, err = p.byGraph(ctx, changes)
		p.answers[key.String()] = picks
	}
	return picks, err
}

func (p *picker) take(set setID, why string) {
	for test := range p.rec.testsIn(set) {
		if p.why[test] == "" && p.isTest(test) {
			p.why[test] = why
		}
	}
}

func (p *picker) doubt(set setID) {
	for test := range p.rec.testsIn(set) {
		p.doubted[test] = true
	}
}

// currentShape returns a source file as it is now. It is false if the graph has no sound reading of it.
func (p *picker) currentShape(path string) (shape, []byte, bool) {
	file, indexed := p.r.FileByPath(path)
	if !indexed || file.Flags&graph.Broken != 0 {
		return shape{}, nil, false
	}
	text, err := p.r.Source(file.ID)
	if err != nil {
		return shape{}, nil, false
	}
	return shapeOf(p.r.Symbols(file.ID), splitLines(text)), text, true
}

// bothShapes returns a source file's shapes on the two sides of a change.
func (p *picker) bothShapes(ctx context.Context, c change.File) (here, other shape, ok bool) {
	here, text, ok := p.currentShape(c.Path)
	if !ok || c.Added || c.Deleted {
		return here, other, false
	}
	_, version, ok := c.Versions(text)
	if !ok {
		return here, other, false
	}
	symbols, err := p.r.Outline(ctx, c.Path, version.Source())
	if err != nil || len(symbols) == 0 {
		return here, other, false
	}
	return here, shapeOf(symbols, splitLines(version.Source())), true
}

// followChange takes the tests that touched a changed file. It returns the language families in which that is all
// that the change needs.
func (p *picker) followChange(ctx context.Context, c change.File) (coveredIn []string) {
	recorded := p.rec.Files[c.Path]
	if recorded == nil {
		return nil
	}
	p.take(recorded.Readers, "opened "+c.Path+" when recorded")
	file, indexed := p.r.FileByPath(c.Path)
	if recorded.Outline == 0 {
		// A runner or a compiler reads its settings where no collector sees it, and a file's existence can matter too.
		if indexed && (isProgram(file) || file.Flags&graph.Config != 0) || query.BuildFamily(c.Path) != "" || c.Added || c.Deleted {
			return nil
		}
		p.take(recorded.Users, "used "+c.Path+" when recorded")
		return recorded.ReadIn
	}
	here, other, ok := p.bothShapes(ctx, c)
	if !ok {
		p.take(recorded.Users, "used "+c.Path+" when recorded")
		return nil
	}
	covered := here.outline == other.outline && query.BuildFamily(c.Path) == "" && !query.HoldsTests(file)
	hashes, otherHashes := here.hashes(), other.hashes()
	for _, f := range slices.Concat(here.functions, other.functions) {
		if hashes[f.key] != otherHashes[f.key] {
			ran, known := recorded.Functions[f.key]
			p.take(ran.Tests, "ran "+f.name+" in "+c.Path+" when recorded")
			covered = covered && known && !ran.Cached
		}
	}
	if here.topLevel != other.topLevel {
		p.take(recorded.Users, "used "+c.Path+" when recorded, and its top-level code changed")
	}
	if !covered {
		return nil
	}
	return []string{familyOf(file.Language)}
}

// followCommits takes the tests that touched anything that differs from the recorded tree. It returns the
// paths whose difference may affect other tests too.
func (p *picker) followCommits(now tree) (unexplained []string) {
	const since = " has changed since the recording"
	paths := slices.Concat(slices.Collect(maps.Keys(now.ids)), slices.Collect(maps.Keys(p.rec.Files)))
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return now.ids[path] != "" && p.rec.Files[path] != nil && p.rec.Files[path].ID == now.ids[path]
	})
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		recorded := p.rec.Files[path]
		if p.isTest(path) {
			p.why[path] = cmp.Or(p.why[path], "it is new or"+since)
		}
		if recorded == nil {
			unexplained = append(unexplained, path)
			continue
		}
		// Settings that the runner or the application reads at start-up would select the whole suite until the next recording.
		if query.BuildFamily(path) != "" || p.isEveryTest(recorded.Readers) {
			p.doubt(recorded.Readers)
		} else {
			p.take(recorded.Readers, "opened "+path+", which"+since)
		}
		if recorded.Outline == 0 {
			if _, exists := now.ids[path]; !exists || len(recorded.ReadIn) == 0 || query.BuildFamily(path) != "" {
				unexplained = append(unexplained, path)
			}
			continue
		}
		current, _, _ := p.currentShape(path) // without one, every function differs
		explained, hashes := current.outline == recorded.Outline, current.hashes()
		for _, key := range slices.Sorted(maps.Keys(recorded.Functions)) {
			if ran := recorded.Functions[key]; ran.Hash != hashes[key] {
				p.take(ran.Tests, "ran "+key+" in "+path+", which"+since)
				explained = explained && !ran.Cached
			}
		}
		if current.topLevel != recorded.TopLevel {
			p.doubt(recorded.Users)
		}
		if !explained {
			unexplained = append(unexplained, path)
		}
	}
	return unexplained
}

// addUncovered adds the graph's tests for the changes that the recording does not cover. That depends on the test's
// language: a trace of Python says nothing of a browser test that reaches the same function.
func (p *picker) addUncovered(ctx context.Context, all tests.Picks, changes []change.File, coveredIn coverage) error {
	var families []string
	for _, pick := range all.Tests {
		if family := p.familyOfTest(pick.Path); !slices.Contains(families, family) {
			families = append(families, family)
		}
	}
	for _, family := range families {
		isCovered := func(c change.File) bool { return slices.Contains(coveredIn[c.Path], family) }
		picks, err := p.askGraph(ctx, slices.DeleteFunc(slices.Clone(changes), isCovered))
		if err != nil {
			return err
		}
		for _, pick := range picks.Tests {
			if p.familyOfTest(pick.Path) == family {
				p.fromGraph = append(p.fromGraph, pick)
			}
		}
	}
	return nil
}

func (p *picker) familyOfTest(path string) string {
	file, _ := p.r.FileByPath(path)
	return familyOf(file.Language)
}

// addUnreliable lets the graph decide for the tests whose trace is missing, incomplete or possibly out of date.
func (p *picker) addUnreliable(ctx context.Context, all tests.Picks, unexplained []string, now tree) error {
	reliable := map[string]bool{}
	for _, test := range p.rec.Tests {
		reliable[test.Path] = test.Partial == "" && !p.doubted[test.Path]
	}
	// Asking the graph about every commit since the recording is slow, so it is done only if a test depends on the answer.
	if slices.ContainsFunc(all.Tests, func(pick tests.Pick) bool { return reliable[pick.Path] && p.why[pick.Path] == "" }) {
		differences, err := p.differences(ctx, unexplained, now)
		if err != nil {
			return err
		}
		affected := tests.Picks{}
		if len(differences) > 0 {
			if affected, err = p.byGraph(ctx, differences); err != nil {
				return err
			}
		}
		for _, pick := range affected.Tests {
			reliable[pick.Path] = false
		}
	}
	for _, pick := range all.Tests {
		if !reliable[pick.Path] {
			p.fromGraph = append(p.fromGraph, pick)
		}
	}
	return nil
}

// differences says how some files differ from the recorded tree: by line if git has that tree, and else as a whole.
func (p *picker) differences(ctx context.Context, paths []string, now tree) ([]change.File, error) {
	byLine := map[string]change.File{}
	if root := p.r.Root(); len(paths) > 0 && git.IsID(p.rec.Commit) && git.Reaches(ctx, root, now.commit, p.rec.Commit) {
		changes, err := change.Since(ctx, root, p.rec.Commit)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			byLine[c.Path] = c
		}
	}
	var differences []change.File
	for _, path := range paths {
		c, known := byLine[path]
		if recorded := p.rec.Files[path]; !known || recorded != nil && recorded.Uncommitted {
			_, exists := now.ids[path]
			c = change.File{Path: path, Added: recorded == nil, Deleted: !exists}
		}
		differences = append(differences, c)
	}
	return differences, nil
}

// ranked orders the tests: those that touched the change, then the graph's, then those that touched another commit's
// changes. Within each group the graph's order holds.
func (p *picker) ranked(all tests.Picks, direct map[string]string) []tests.Pick {
	chosen, group := map[string]tests.Pick{}, map[string]int{}
	for path, why := range p.why {
		file, _ := p.r.FileByPath(path)
		chosen[path], group[path] = tests.Pick{Test: tests.Test{Path: path, Language: file.Language}, Why: why}, 2
	}
	// A later pick of one test answers for the whole change, so its names include those of an earlier one.
	for _, pick := range p.fromGraph {
		if group[pick.Path] = 1; p.why[pick.Path] == "" {
			chosen[pick.Path] = pick
		}
	}
	for path := range direct {
		group[path] = 0
	}
	rank := map[string]int{}
	for i, pick := range all.Tests {
		rank[pick.Path] = i - len(all.Tests)
	}
	return slices.SortedFunc(maps.Values(chosen), func(a, b tests.Pick) int {
		return cmp.Or(group[a.Path]-group[b.Path], rank[a.Path]-rank[b.Path], strings.Compare(a.Path, b.Path))
	})
}

// projects returns the suites that are still taken whole: those for a change that the recording does not cover, and
// those with a part of which it knows nothing.
func (p *picker) projects(ctx context.Context, all tests.Picks, changes []change.File, coveredIn coverage) ([]tests.Project, error) {
	isCovered := func(c change.File) bool { return len(coveredIn[c.Path]) > 0 }
	uncovered, err := p.askGraph(ctx, slices.DeleteFunc(slices.Clone(changes), isCovered))
	projects := slices.Clone(uncovered.Projects)
	for _, taken := range all.Projects {
		overlaps := func(dir string) bool { return project.Holds(taken.Dir, dir) || project.Holds(dir, taken.Dir) }
		if slices.ContainsFunc(p.rec.Unrecorded, overlaps) && !slices.Contains(projects, taken) {
			projects = append(projects, taken)
		}
	}
	return projects, err
}

// isEveryTest reports whether a set holds all the recorded tests.
func (p *picker) isEveryTest(set setID) bool {
	return len(slices.Collect(p.rec.testsIn(set))) == len(p.rec.Tests)
}
