// Package indextest indexes small trees for tests.
//
// A Tree is a txtar archive written to a temporary folder, with a real index that every read refreshes. CheckRebuild compares it with
// a graph built from nothing. A language's tests need little more than RunMarkers, which checks the edges and symbols that comments in
// its archives expect, and RunDamaged and FuzzExtract, which give it broken input.
package indextest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/terms"
)

// Tree is a temporary folder with an index of its own.
type Tree struct {
	Root    string
	Index   *indexer.Index
	Options indexer.Options

	t testing.TB
}

// New writes the files of a txtar archive to a new folder. Every read refreshes the graph.
func New(t testing.TB, archive string, languages ...lang.Language) *Tree {
	t.Helper()
	tree := &Tree{Root: t.TempDir(), t: t}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		tree.Write(file.Name, string(file.Data))
	}
	tree.Options = indexer.Options{Root: tree.Root, CacheDir: t.TempDir(), Languages: languages, AutoRefreshFiles: 1 << 20}
	tree.Reopen()
	tree.Root = tree.Index.Root()
	return tree
}

// Reopen opens the index again with the current Options, as another process would.
func (tree *Tree) Reopen() {
	tree.t.Helper()
	ix, err := indexer.Open(tree.Options)
	tree.must(err)
	tree.t.Cleanup(func() { tree.must(ix.Close()) })
	tree.Index = ix
}

func (tree *Tree) must(err error) {
	tree.t.Helper()
	if err != nil {
		tree.t.Fatal(err)
	}
}

// Write creates or replaces a file.
func (tree *Tree) Write(path, content string) {
	tree.t.Helper()
	full := filepath.Join(tree.Root, path)
	tree.must(os.MkdirAll(filepath.Dir(full), 0o700))
	tree.must(os.WriteFile(full, []byte(content), 0o600))
}

// Remove deletes a file or a folder.
func (tree *Tree) Remove(path string) {
	tree.t.Helper()
	tree.must(os.RemoveAll(filepath.Join(tree.Root, path)))
}

// Refresh indexes what changed.
func (tree *Tree) Refresh() graph.Report {
	tree.t.Helper()
	report, err := tree.Index.Refresh(tree.t.Context(), indexer.RefreshOptions{})
	tree.must(err)
	return report
}

// Read calls use with a refreshed snapshot.
func (tree *Tree) Read(use func(graph.Reader)) {
	tree.t.Helper()
	tree.must(tree.Index.Read(tree.t.Context(), func(r graph.Reader) error {
		use(r)
		return nil
	}))
}

// Edges lists every edge, sorted, as "path:line from type to confidence" with qualified names.
func (tree *Tree) Edges() []string {
	tree.t.Helper()
	var lines []string
	tree.Read(func(r graph.Reader) {
		lines = nil
		for _, file := range r.Files() {
			for _, s := range r.Symbols(file.ID) {
				for _, e := range r.Inbound(s.ID) {
					lines = append(lines, fmt.Sprintf("%s:%d %s %s %s %s",
						r.File(e.File).Path, e.Line, r.Symbol(e.From).QualifiedName, e.Type, s.QualifiedName, e.Confidence))
				}
			}
		}
	})
	slices.Sort(lines)
	return lines
}

// CheckRebuild fails the test unless the refreshed graph answers every question
// exactly as a graph built from nothing does.
func (tree *Tree) CheckRebuild() {
	tree.t.Helper()
	if diff := tree.DiffRebuild(); diff != "" {
		tree.t.Fatalf("the refreshed graph differs from a rebuild (-rebuilt +refreshed):\n%s", diff)
	}
}

// DiffRebuild returns how the refreshed graph differs from a rebuild, or "".
func (tree *Tree) DiffRebuild() string {
	tree.t.Helper()
	options := tree.Options
	options.GraphPath, options.CacheDir = "", tree.t.TempDir()
	ix, err := indexer.Open(options)
	tree.must(err)
	defer func() { tree.must(ix.Close()) }()
	var refreshed, rebuilt []string
	tree.Read(func(r graph.Reader) { refreshed = dump(r) })
	(&Tree{Index: ix, t: tree.t}).Read(func(r graph.Reader) { rebuilt = dump(r) })
	if slices.Equal(rebuilt, refreshed) {
		return ""
	}
	return cmp.Diff(rebuilt, refreshed)
}

// dump lists all that a Reader can say.
func dump(r graph.Reader) []string {
	var lines []string
	add := func(parts ...any) { lines = append(lines, strings.TrimSpace(fmt.Sprintln(parts...))) }
	name := func(id graph.ID) string {
		return fmt.Sprintf("%s#%d(%s)", r.File(id.File).Path, id.Index, r.Symbol(id).QualifiedName)
	}
	add(r.Totals(), r.Skipped(), r.Unread(), r.Names("", 1<<30))
	words := map[string]bool{}
	for _, file := range r.Files() {
		add(file, r.Dependencies(file.ID))
		for _, s := range r.Symbols(file.ID) {
			add(s)
			for _, e := range slices.Concat(r.Inbound(s.ID), r.Outbound(s.ID)) {
				add(name(e.From), e.Type, name(e.To), e.Confidence, e.File, e.Line, e.Dispatched, e.TypeOnly)
			}
			if !words[s.Name] {
				words[s.Name] = true
				add(s.Name, r.Named(s.Name), r.Mentions(s.Name))
				for _, term := range terms.Of(s.Name) {
					add(term, r.Postings(term))
				}
			}
		}
	}
	return lines
}
