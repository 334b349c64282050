package tests

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/scan"
	"mars/internal/failure"
)

// The values of Selection.Source.
const (
	SourceGraph     = "graph"
	SourceRecording = "recording"
)

// Pick is a test, and the reason for running it.
type Pick struct {
	Test
	Why string
}

// Project is a folder whose whole suite must run, because the effect of a change to Cause cannot be followed.
type Project struct{ Dir, Cause, Why string }

// Picks is what one source chooses for a change. Tests is ranked, and holds the known tests of the projects too.
type Picks struct {
	Tests    []Pick
	Projects []Project
}

// GraphFunc picks tests from the code graph.
type GraphFunc func(ctx context.Context, changes []change.File) (Picks, error)

// Recording picks tests by what they executed in an earlier run.
type Recording interface {
	// Pick asks byGraph about whatever the recording cannot vouch for. If used is false, the graph alone decides.
	Pick(ctx context.Context, r graph.Reader, changes []change.File, byGraph GraphFunc) (p Picks, used bool, err error)
}

// Choice is what Select chooses from.
type Choice struct {
	Changes []change.File
	// All takes every test, whatever changed.
	All       bool
	Graph     GraphFunc
	Recording Recording // may be nil
	// Outputs are the files in the repo that the command itself writes, such as a report. They are no part of a change.
	Outputs []string
	// Settings is as in Request.
	Settings fs.FS
	Shard    Shard
}

// Selection is the tests to run. It is plain data, and may be run in another checkout.
type Selection struct {
	Tests []Test // the likeliest to fail first
	// Projects are the folders whose whole suite is taken. There a runner is also left to find tests by itself.
	Projects []string
	// Ignored are the files that would be among Tests but for tests.yaml.
	Ignored []string
	// All reports whether a whole suite is taken. It stays true in a shard, which has no Projects.
	All    bool
	Source string
	// Reasons has an entry for each changed file that took a whole suite or none, then one for each test.
	Reasons []Reason
}

// Paths lists the test files.
func (s Selection) Paths() []string { return pathsOf(s.Tests) }

// Reason says why something holds for a path.
type Reason struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

// Select chooses the tests for a change.
func Select(ctx context.Context, r graph.Reader, c Choice) (Selection, error) {
	s := &selector{Choice: c, r: r, tree: openTree(r.Root(), c.Settings), position: map[string]int{}}
	s.selection = Selection{Source: SourceGraph, Reasons: []Reason{}}
	var err error
	if s.config, err = readConfig(s.tree.settings); err != nil {
		return s.selection, err
	}
	switch {
	case c.All:
		err = s.takeEverything(ctx, "", "every test was asked for")
	case len(c.Changes) > 0:
		err = s.follow(ctx)
	}
	if err != nil {
		return s.selection, err
	}
	if c.Shard.Count > 1 {
		if err := s.keepShard(ctx); err != nil {
			return s.selection, err
		}
	}
	for _, p := range s.picks {
		s.selection.Tests = append(s.selection.Tests, p.Test)
		s.explain(p.Path, p.Why)
	}
	return s.selection, nil
}

type selector struct {
	Choice
	r      graph.Reader
	tree   *tree
	config config

	selection Selection
	picks     []Pick
	position  map[string]int // in picks
	known     []Test         // see knownTests
}

func (s *selector) follow(ctx context.Context) error {
	byGraph := func(ctx context.Context, changes []change.File) (Picks, error) {
		if changes = slices.DeleteFunc(slices.Clone(changes), s.isRuledOut); len(changes) == 0 {
			return Picks{}, nil
		}
		return s.Graph(ctx, changes)
	}
	var picks Picks
	var recorded bool
	var err error
	changes := slices.DeleteFunc(slices.Clone(s.Changes), s.isRuledOut)
	if s.Recording != nil && len(changes) > 0 {
		if picks, recorded, err = s.Recording.Pick(ctx, s.r, changes, byGraph); err != nil {
			return err
		}
	}
	if recorded {
		s.selection.Source = SourceRecording
	} else if picks, err = byGraph(ctx, s.Changes); err != nil {
		return err
	}
	for _, p := range picks.Tests {
		if file, _ := s.r.FileByPath(p.Path); !isSample(p.Path, file) {
			s.add(p)
		}
	}
	for _, p := range picks.Projects {
		if err := s.takeProject(ctx, p); err != nil {
			return err
		}
	}
	for _, p := range s.tree.doctestProjects(changes) {
		if err := s.takeSuite(ctx, p); err != nil {
			return err
		}
	}
	return s.applyRules(ctx)
}

// isRuledOut reports whether the rules alone decide what a change needs. A list of tests replaces the guess for a file
// that the graph cannot read. For source it only adds, so that a rule cannot lose a function's own tests by accident.
func (s *selector) isRuledOut(c change.File) bool {
	if slices.Contains(s.Outputs, c.Path) {
		return true
	}
	file, indexed := s.r.FileByPath(c.Path)
	isSource := indexed && file.Flags&graph.Config == 0 || !indexed && len(runnersOf(c.Path)) > 0
	return slices.ContainsFunc(s.config.Rules, func(r rule) bool { return r.Changed.match(c.Path) && (!isSource || r.runs("none")) })
}

func (s *selector) applyRules(ctx context.Context) error {
	if slices.ContainsFunc(s.Changes, func(c change.File) bool { return c.Path == ConfigFile }) {
		if err := s.takeEverything(ctx, ConfigFile, "it decides how every test is chosen and run"); err != nil {
			return err
		}
	}
	for n, r := range s.config.Rules {
		i := slices.IndexFunc(s.Changes, func(c change.File) bool { return r.Changed.match(c.Path) })
		if i < 0 {
			continue
		}
		changed, name := s.Changes[i].Path, fmt.Sprintf("rule %d of %s", n+1, ConfigFile)
		var err error
		switch {
		case r.runs("all"):
			err = s.takeEverything(ctx, changed, name+" runs every test for it")
		case r.runs("none") || len(r.Run) == 0:
			s.explain(changed, name+" runs no test for it")
		default:
			err = s.addMatching(ctx, r.Run, name+" runs it for "+changed)
		}
		if err != nil {
			return err
		}
	}
	return s.addMatching(ctx, s.config.Always, ConfigFile+" always runs it")
}

func (s *selector) explain(file, why string) {
	s.selection.Reasons = append(s.selection.Reasons, Reason{file, why})
}

// add keeps a test's first rank and reason, and the wider of two sets of names.
func (s *selector) add(p Pick) {
	i, taken := s.position[p.Path]
	switch {
	case taken && i < 0:
	case taken && (len(p.Names) == 0 || len(s.picks[i].Names) == 0):
		s.picks[i].Names = nil
	case taken:
		s.picks[i].Names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.picks[i].Names, p.Names))))
	case s.config.Ignore.match(p.Path):
		s.position[p.Path] = -1
		s.selection.Ignored = append(s.selection.Ignored, p.Path)
	default:
		s.position[p.Path] = len(s.picks)
		s.picks = append(s.picks, p)
	}
}

func (s *selector) takeEverything(ctx context.Context, cause, why string) error {
	return s.takeSuite(ctx, Project{".", cause, why})
}

// takeSuite is takeProject for a project that no source has picked tests from.
func (s *selector) takeSuite(ctx context.Context, p Project) error {
	known, err := s.knownTests(ctx)
	if err != nil {
		return err
	}
	reason := p.Why
	if p.Cause != "" {
		reason = "the whole suite runs for " + p.Cause
	}
	for _, t := range known {
		if within(t.Path, p.Dir) {
			s.add(Pick{t, reason})
		}
	}
	return s.takeProject(ctx, p)
}

// takeProject adds the project's tests that the graph does not hold. Those that it holds were picked already.
func (s *selector) takeProject(ctx context.Context, p Project) error {
	if p.Cause != "" {
		s.explain(p.Cause, p.Why)
	}
	s.selection.All = true
	if slices.Contains(s.selection.Projects, p.Dir) {
		return nil
	}
	s.selection.Projects = append(s.selection.Projects, p.Dir)
	known, err := s.knownTests(ctx)
	for _, t := range known {
		if _, indexed := s.r.FileByPath(t.Path); !indexed && within(t.Path, p.Dir) {
			s.add(Pick{t, "the whole suite runs for " + p.Cause})
		}
	}
	return err
}

// addMatching adds the tests that patterns name. A pattern that matches no known test may name files that only the
// repo's own command can run. One that matches no file at all is a mistake, which would otherwise lose tests silently.
func (s *selector) addMatching(ctx context.Context, list patterns, why string) error {
	for _, pattern := range list {
		match := func(file string) bool { return matches(pattern, file) }
		found, err := s.testsMatching(ctx, pattern)
		if err != nil {
			return err
		}
		if len(found) == 0 && !slices.ContainsFunc(s.Changes, func(c change.File) bool { return c.Deleted && match(c.Path) }) {
			return failure.New(failure.Refused, "%s: %s matches no file", ConfigFile, pattern).
				Try("give a path or a glob from the repo's root")
		}
		for _, t := range found {
			s.add(Pick{t, why})
		}
	}
	return nil
}

func (s *selector) testsMatching(ctx context.Context, pattern string) ([]Test, error) {
	if s.tree.has(".", pattern) {
		return Files(pattern), nil
	}
	known, err := s.knownTests(ctx)
	found := slices.DeleteFunc(slices.Clone(known), func(t Test) bool { return !matches(pattern, t.Path) })
	if len(found) > 0 || err != nil {
		return found, err
	}
	return s.scan(ctx, func(file string) bool { return matches(pattern, file) })
}

// knownTests lists every test file by path: the graph's, and those beyond the graph that are named like tests.
func (s *selector) knownTests(ctx context.Context) ([]Test, error) {
	if s.known != nil {
		return s.known, nil
	}
	byName, err := s.scan(ctx, IsNamedLikeTest)
	s.known = []Test{}
	for _, t := range byName {
		if _, indexed := s.r.FileByPath(t.Path); !indexed && !isSample(t.Path, graph.File{}) {
			s.known = append(s.known, t)
		}
	}
	for _, f := range s.r.Files() {
		if f.Flags&(graph.TestFile|graph.InlineTests) != 0 && !isSample(f.Path, f) {
			s.known = append(s.known, Test{Path: f.Path, Language: f.Language})
		}
	}
	slices.SortFunc(s.known, func(a, b Test) int { return strings.Compare(a.Path, b.Path) })
	return s.known, err
}

func (s *selector) scan(ctx context.Context, wanted func(file string) bool) (found []Test, err error) {
	const mostFiles = 1_000_000
	scanner := scan.Scanner{Root: s.r.Root(), Wanted: wanted, MaxFiles: mostFiles, MaxFileBytes: math.MaxInt64}
	listing, err := scanner.Scan(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("look for test files: %w", err)
	}
	for _, f := range listing.Files {
		found = append(found, Test{Path: f.Path})
	}
	return found, nil
}

// IsNamedLikeTest reports whether some runner takes a file with this path for a test.
func IsNamedLikeTest(file string) bool {
	return slices.ContainsFunc(runnersOf(file), func(r runner) bool {
		return slices.ContainsFunc(r.traits().testFiles, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) })
	})
}

// isSample reports whether a file only looks like a test: it is data for other tests, or a minified library.
func isSample(file string, f graph.File) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if folder == "testdata" || folder == "__fixtures__" || folder == "node_modules" {
			return true
		}
	}
	return hasExtension(file, scriptExtensions) && !IsNamedLikeTest(file) &&
		(f.Flags&graph.Generated != 0 || strings.Contains(path.Base(file), ".min."))
}

// Shard is one of Count shares of a selection. Index starts at 1. The zero value is all of it.
type Shard struct{ Index, Count int }

// ParseShard reads "2/4".
func ParseShard(text string) (s Shard, err error) {
	_, err = fmt.Sscanf(text, "%d/%d", &s.Index, &s.Count)
	if err != nil || s.Index < 1 || s.Index > s.Count || strings.Trim(text, "0123456789 ") != "/" {
		return s, failure.New(failure.Usage, "--shard %q is not of the form I/N, with I from 1 to N", text)
	}
	return s, nil
}

// keepShard deals out all the repo's tests, not only the selected ones. So a test belongs to the same shard on every
// machine, even if the machines select differently because only some of them restored a recording.
func (s *selector) keepShard(ctx context.Context) error {
	known, err := s.knownTests(ctx)
	shardOf := map[string]int{}
	for _, t := range known {
		if key := s.unitOf(t.Path); shardOf[key] == 0 {
			shardOf[key] = len(shardOf)%s.Shard.Count + 1
		}
	}
	// Only a project whose tests are unknown cannot be split, and the first shard runs it.
	s.selection.Projects = slices.DeleteFunc(s.selection.Projects, func(dir string) bool {
		return s.Shard.Index > 1 || slices.ContainsFunc(s.picks, func(p Pick) bool { return within(p.Path, dir) })
	})
	s.picks = slices.DeleteFunc(s.picks, func(p Pick) bool { return cmp.Or(shardOf[s.unitOf(p.Path)], 1) != s.Shard.Index })
	return err
}

func (s *selector) unitOf(file string) string {
	if own := ownCommand(s.config.Command); own != "" && !own.namesTests() && own.takes(file) {
		return ConfigFile
	}
	switch a := s.tree.assign(file); {
	case a.runner == nil || a.runner.traits().unit == oneFile:
		return file
	case a.runner.traits().unit == oneFolder:
		return path.Dir(file)
	default:
		return a.runner.traits().name + " in " + a.dir
	}
}
