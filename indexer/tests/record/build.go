package record

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mars/indexer/tests"
)

// A builder turns traces into a Recording.
type builder struct {
	sources
	tree    tree
	tests   []Test
	numbers map[string]int // positions in tests, by path
	usage   map[string]*usage
}

// usage is what the traces say about one file.
type usage struct {
	readers, users testSet
	readIn         []string
	readUnseen     bool
	functions      []functionUsage // in the order of the file's shape
}

type functionUsage struct {
	tests  testSet
	cached bool
}

// A target is what a node stands for. It is the zero value for a node that is no file of the tree.
type target struct {
	file   *usage
	opened bool
	// functions are all that hold the node's line. An enclosing function counts too, since a closure uses what that computed.
	functions []*functionUsage
	// untracked marks a script that git ignores. It may be built from source that the test then depends on unseen.
	untracked bool
}

func newBuilder(s sources, t tree) *builder {
	return &builder{sources: s, tree: t, numbers: map[string]int{}, usage: map[string]*usage{}}
}

func (b *builder) targetOf(n node) target {
	file, opened := n.opened()
	line := 0
	if !opened {
		var isCode bool
		if file, line, isCode = n.code(); !isCode {
			return target{}
		}
	}
	if _, inTree := b.tree.ids[file]; !inTree {
		return target{untracked: !opened}
	}
	var functions []function
	if src := b.files[file]; src != nil {
		functions = src.functions
	}
	if b.usage[file] == nil {
		b.usage[file] = &usage{functions: make([]functionUsage, len(functions))}
	}
	t := target{file: b.usage[file], opened: opened}
	for i, f := range functions {
		if f.first <= line && line <= f.last {
			t.functions = append(t.functions, &t.file.functions[i])
		}
	}
	return t
}

// add credits one command's trace to its tests.
func (b *builder) add(t *trace) {
	b.linkImports(t)
	for _, n := range b.hiddenCaches {
		if _, ran := t.numbers[n]; ran {
			t.link(cachedNode, n)
		}
	}
	// Collecting a test file loads it before any test runs, but on behalf of that file alone.
	atStart := t.reach(startNode, func(n node) bool {
		file, line, isCode := n.code()
		return isCode && line == 0 && b.files[file] != nil && b.files[file].isTest
	})
	// A cached function's imports are credited through the modules that hold it.
	behindCaches := t.reach(cachedNode, func(n node) bool { _, line, isCode := n.code(); return isCode && line == 0 })
	targets := make([]target, len(t.nodes))
	for i, n := range t.nodes {
		targets[i] = b.targetOf(n)
	}
	for _, i := range behindCaches {
		if targets[i].opened {
			targets[i].file.readUnseen = true
		}
		for _, f := range targets[i].functions {
			f.cached = true
		}
	}
	for _, n := range t.nodes {
		file, isTest := n.test()
		if !isTest || b.files[file] == nil {
			continue
		}
		number, known := b.numbers[file]
		if !known {
			number, b.numbers[file], b.tests = len(b.tests), len(b.tests), append(b.tests, Test{Path: file})
		}
		own := t.reach(n, nil)
		for position, i := range slices.Concat(own, atStart) {
			isOwn := position < len(own)
			if t.nodes[i] == unseenNode {
				b.tests[number].Partial = "it uses another process"
			} else if targets[i].untracked && isOwn && b.files[file].family == scriptFamily {
				b.tests[number].Partial = "it runs code that git ignores"
			}
			targets[i].credit(number, b.files[file].family, isOwn)
		}
	}
}

// credit notes that a test used the target. A module that only the start-up loaded is left to the graph, which knows who needs it.
func (t target) credit(test int, family string, isOwn bool) {
	switch {
	case t.file == nil:
	case t.opened:
		t.file.readers.add(test)
		if !slices.Contains(t.file.readIn, family) {
			t.file.readIn = append(t.file.readIn, family)
		}
	case isOwn || len(t.functions) > 0:
		t.file.users.add(test)
	}
	for _, f := range t.functions {
		f.tests.add(test)
	}
}

// linkImports adds what a trace of Python cannot show. A module is loaded once, for its first importer, but every
// other importer depends on that too, and so does whoever runs one of its functions.
func (b *builder) linkImports(t *trace) {
	for i := 0; i < len(t.nodes); i++ {
		n := t.nodes[i]
		file, line, isCode := n.code()
		src := b.files[file]
		if !isCode || src == nil || src.family != pythonFamily {
			continue
		}
		loaded := []string{file}
		if line == 0 {
			// A module's package is loaded before it.
			loaded = []string{path.Join(path.Dir(strings.TrimSuffix(file, "/__init__.py")), "__init__.py")}
		}
		for _, module := range slices.Concat(loaded, src.imports[line]) {
			t.link(n, codeNode(module, 0))
		}
	}
}

// recording leaves out what it knows of a file that changed while the suite ran.
func (b *builder) recording(after tree, report tests.Report) *Recording {
	rec := &Recording{Version: formatVersion, Commit: b.tree.commit, Tests: b.tests, Files: map[string]*File{}}
	ids := map[string]setID{}
	idOf := func(set testSet) setID {
		set = bytes.TrimRight(set, "\x00")
		id, known := ids[string(set)]
		if !known {
			id, ids[string(set)], rec.Sets = setID(len(ids)), setID(len(ids)), append(rec.Sets, set)
		}
		return id
	}
	idOf(nil)
	for _, name := range slices.Sorted(maps.Keys(b.tree.ids)) {
		file := &File{Uncommitted: true}
		rec.Files[name] = file
		if b.tree.ids[name] != after.ids[name] {
			continue
		}
		file.ID, file.Uncommitted = b.tree.ids[name], b.tree.uncommitted[name]
		use, src := b.usage[name], b.files[name]
		if use == nil {
			continue
		}
		file.Readers, file.Users = idOf(use.readers), idOf(use.users)
		if !use.readUnseen && file.Readers != 0 && !b.isUnwatched(name) {
			file.ReadIn = use.readIn
		}
		if src == nil {
			continue
		}
		file.Outline, file.TopLevel, file.Functions = src.outline, src.topLevel, map[string]Function{}
		for i, f := range use.functions {
			if len(f.tests) > 0 {
				cached := f.cached || use.readUnseen || src.configures
				file.Functions[src.functions[i].key] = Function{Hash: src.functions[i].hash, Tests: idOf(f.tests), Cached: cached}
			}
		}
	}
	markUnfinished(rec.Tests, report)
	return rec
}

func (b *builder) isUnwatched(file string) bool {
	return slices.ContainsFunc(b.unwatched, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, file) })
}

// markUnfinished marks the test files that did not pass. Once they do, they will run code that they have not reached here.
func markUnfinished(recorded []Test, report tests.Report) {
	passed, failed := map[string]bool{}, map[string]bool{}
	for _, result := range report.Results {
		passed[result.File] = passed[result.File] || result.Status == tests.Passed
		failed[result.File] = failed[result.File] || result.Status == tests.Failed
	}
	for i, test := range recorded {
		// A command from tests.yaml may give one result for all its files.
		_, reported := passed[test.Path]
		switch {
		case failed[test.Path]:
			recorded[i].Partial = "it failed"
		case reported && !passed[test.Path]:
			recorded[i].Partial = "all its tests were skipped"
		case !reported && !report.OK():
			recorded[i].Partial = cmp.Or(test.Partial, "it may not have run to its end")
		}
	}
}
