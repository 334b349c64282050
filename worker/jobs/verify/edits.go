package verify

import (
	"bytes"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/lang/all"
	"mars/indexer/tests"
	"mars/internal/git"
)

// largestParsedFile bounds the files that are parsed to see whether they hold tests. Larger ones are judged by name.
const largestParsedFile = 4 << 20

// testPaths matches what serves tests whatever its language: their folders, data, snapshots and runners' settings.
var testPaths = []string{
	"**/{test,tests,spec,__tests__,testdata,__fixtures__,__snapshots__,__mocks__}/**", "**/*.snap",
	"**/{pytest.ini,tox.ini,.rspec,.mocharc.*,phpunit.xml*}", "**/{jest,vitest,playwright}.{config,setup}.*", "**/karma.conf.*",
}

// testEdits is what a change does to the files that judge it.
type testEdits struct {
	// restore lists the files that serve only tests or steer their runner, whether the change added, edited or deleted them.
	restore []string
	// inline holds, for source files with tests inside, the head's text with the base's tests put back.
	inline map[string][]byte
	// suites lists the changed files that hold tests on the base.
	suites []string
}

func findTestEdits(ctx context.Context, base, head *os.Root, changed []string) testEdits {
	edits := testEdits{inline: map[string][]byte{}}
	for _, name := range changed {
		before, after := parse(ctx, base, name), parse(ctx, head, name)
		if before.Flags&(graph.TestFile|graph.InlineTests) != 0 || before.src != nil && tests.IsNamedLikeTest(name) {
			edits.suites = append(edits.suites, name)
		}
		// What a file is on the base decides, so that a change cannot turn a test into source, or source into a test.
		known := before
		if before.src == nil {
			known = after
		}
		if known.servesTests(name) || steersRunner(name, before.src, after.src) {
			edits.restore = append(edits.restore, name)
		} else if text := withTestsOf(before, after); !bytes.Equal(text, after.src) {
			edits.inline[name] = text
		}
	}
	return edits
}

// ServesTests reports whether a file with this path and text is a test, or is there only for tests.
func ServesTests(ctx context.Context, name string, src []byte) bool {
	return parseText(ctx, name, src).servesTests(name)
}

// parsed is one version of a file. src is nil if there is no such file.
type parsed struct {
	lang.Facts
	src []byte
}

func (p parsed) servesTests(name string) bool {
	return matchesAny(testPaths, name) || p.Flags&(graph.TestFile|graph.TestSupport) != 0 ||
		len(p.Symbols) == 0 && tests.IsNamedLikeTest(name)
}

func parse(ctx context.Context, tree *os.Root, name string) parsed {
	info, err := tree.Lstat(name)
	if err != nil {
		return parsed{}
	}
	if info.Mode().IsRegular() && info.Size() <= largestParsedFile {
		if src, err := tree.ReadFile(name); err == nil {
			return parseText(ctx, name, src)
		}
	}
	return parsed{src: []byte{}}
}

func parseText(ctx context.Context, name string, src []byte) parsed {
	languages := all.Languages()
	if at := slices.IndexFunc(languages, func(l lang.Language) bool { return l.Match(name) != "" }); at >= 0 {
		if facts, err := languages[at].Extract(ctx, name, bytes.TrimPrefix(src, []byte("\uFEFF"))); err == nil {
			return parsed{*facts, src}
		}
	}
	return parsed{src: src}
}

// withTestsOf returns the text of after, in which each test that before has too is as before has it.
func withTestsOf(before, after parsed) []byte {
	oldLines, lines := bytes.SplitAfter(before.src, []byte("\n")), bytes.SplitAfter(after.src, []byte("\n"))
	old := map[string]graph.Symbol{}
	for _, symbol := range before.Symbols {
		if symbol.Flags&graph.TestCase != 0 {
			old[symbol.QualifiedName] = symbol
		}
	}
	for _, symbol := range after.Symbols {
		was, isTest := old[symbol.QualifiedName]
		if isTest && within(was, oldLines) && within(symbol, lines) {
			clear(lines[symbol.StartLine-1 : symbol.EndLine])
			lines[symbol.StartLine-1] = bytes.Join(oldLines[was.StartLine-1:was.EndLine], nil)
		}
	}
	return bytes.Join(lines, nil)
}

func within(s graph.Symbol, lines [][]byte) bool {
	return 1 <= s.StartLine && s.StartLine <= s.EndLine && s.EndLine <= len(lines)
}

// takeWhole adds all the tests of some files to a selection. One that is made on the head cannot name the tests that are gone.
func takeWhole(selection tests.Selection, files []string) tests.Selection {
	for _, name := range files {
		if at := slices.IndexFunc(selection.Tests, func(t tests.Test) bool { return t.Path == name }); at >= 0 {
			selection.Tests[at].Names = nil
		} else if !slices.Contains(selection.Ignored, name) && !strings.Contains("/"+name, "/testdata/") {
			selection.Tests = append(selection.Tests, tests.Files(name)...)
		}
	}
	return selection
}

// restoreNamedIn also restores the changed scripts that the test commands name, and the makefile of one that runs make.
func (e *testEdits) restoreNamedIn(commands, changed []string) {
	named := map[string]bool{}
	for word := range strings.FieldsSeq(strings.Join(commands, " ")) {
		named[path.Clean(strings.Trim(word, `'"`))] = true
	}
	for _, name := range changed {
		isScript := named[name] && !slices.Contains(e.suites, name) || name == "Makefile" && named["make"]
		if isScript && !slices.Contains(e.restore, name) {
			e.restore = append(e.restore, name)
		}
	}
}

// undo puts the base's tests into a checkout of the head.
func (e testEdits) undo(ctx context.Context, base string, c *checkout) error {
	for name, text := range e.inline {
		if err := c.files.WriteFile(name, text, 0o644); err != nil {
			return err
		}
	}
	if len(e.restore) == 0 {
		return nil
	}
	return git.Stream(ctx, c.files.Name(), strings.NewReader(strings.Join(e.restore, "\x00")), nil,
		"--literal-pathspecs", "restore", "--source="+base, "--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
}
