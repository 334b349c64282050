package indexer_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/indextest"
	"mars/indexer/lang"
	"mars/indexer/lang/golang"
	"mars/internal/testenv"
)

const twoFiles = `-- a.go --
package p

func A() { B() }
-- b.go --
package p

func B() {}
`

// spy is Go, with a hook before each extraction.
type spy struct {
	lang.Language
	extracted atomic.Int64
	before    func(ctx context.Context, path string)
	version   int
}

func newSpy() *spy { return &spy{Language: golang.New()} }

func (s *spy) Version() int { return s.version }

func (s *spy) Extract(ctx context.Context, path string, src []byte) (*lang.Facts, error) {
	if s.extracted.Add(1); s.before != nil {
		s.before(ctx, path)
	}
	return s.Language.Extract(ctx, path, src)
}

func commitAll(t *testing.T, dir string) {
	t.Helper()
	testenv.Git(t, dir, "init", "-q")
	testenv.Commit(t, dir, "files", nil)
}

// manyFiles is an archive of n files, each with a function that calls the one before.
func manyFiles(n int) string {
	var archive strings.Builder
	for i := range n {
		fmt.Fprintf(&archive, "-- f%03d.go --\npackage p\n\nfunc F%d() { F%d() }\n", i, i, max(i-1, 0))
	}
	return archive.String()
}

// look says whether a name is declared, and how fresh that answer is.
func look(tree *indextest.Tree, name string) (found bool, freshness graph.Freshness) {
	tree.Read(func(r graph.Reader) { found, freshness = len(r.Named(name)) > 0, r.Freshness() })
	return found, freshness
}

func wantFresh(t *testing.T, tree *indextest.Tree, name string, want bool) {
	t.Helper()
	if found, freshness := look(tree, name); found != want || freshness.Status != graph.Fresh {
		t.Fatalf("%s: found is %v, not %v; %+v", name, found, want, freshness)
	}
}

func TestRefreshReportsWhatItDid(t *testing.T) {
	tree := indextest.New(t, twoFiles, golang.New())
	check := func(seen, indexed, removed, symbols, edges int) {
		t.Helper()
		r := tree.Refresh()
		got, want := []int{r.FilesSeen, r.FilesIndexed, r.FilesRemoved, r.Symbols, r.Edges}, []int{seen, indexed, removed, symbols, edges}
		if !slices.Equal(got, want) || r.Status != graph.Fresh || r.Skipped == nil {
			t.Fatalf("got %+v, want %v", r, want)
		}
	}
	check(2, 2, 0, 4, 1)
	check(2, 0, 0, 4, 1)
	tree.Write("b.go", "package p\n\nfunc B() {}\n")
	check(2, 0, 0, 4, 1)
	tree.Remove("b.go")
	check(1, 0, 1, 2, 0)
	tree.Remove("a.go")
	check(0, 0, 1, 0, 0)
	wantFresh(t, tree, "A", false)
}

func TestAnEagerReadEndsWithTheFreshGraph(t *testing.T) {
	tree := indextest.New(t, twoFiles, golang.New())
	answers := func(name string) (found []bool) {
		t.Helper()
		testenv.Must(t, tree.Index.ReadEagerly(t.Context(), func(r graph.Reader) error {
			if found = append(found, len(r.Named(name)) > 0); !found[len(found)-1] {
				return errors.New("not found")
			}
			return nil
		}))
		return found
	}
	if got := answers("B"); !slices.Equal(got, []bool{true}) {
		t.Errorf("with no graph to answer from early, the answers were %v", got)
	}
	tree.Write("b.go", "package p\n\nfunc C() {}\n")
	if got := answers("C"); !slices.Equal(got, []bool{false, true}) {
		t.Errorf("after an edit, the answers were %v", got)
	}
	if len(answers("C"))+len(answers("C"))+len(answers("C"))+len(answers("C")) > 6 { // each file's stamp may be saved once more
		t.Error("a fresh graph keeps being asked twice")
	}
	tree.Options.AutoRefreshFiles = 0
	tree.Reopen()
	tree.Remove("a.go")
	tree.Write("b.go", "package p\n\nfunc D() {}\n")
	var last graph.Freshness
	testenv.Must(t, tree.Index.ReadEagerly(t.Context(), func(r graph.Reader) error { last = r.Freshness(); return nil }))
	if last.Status != graph.Stale {
		t.Errorf("a graph that was left behind is %+v", last)
	}
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	tree := indextest.New(t, twoFiles, golang.New())
	file := filepath.Join(tree.Root, "b.go")
	info, err := os.Stat(file)
	testenv.Must(t, err)
	for _, name := range strings.Split("CDEFGHIJ", "") {
		tree.Write("b.go", "package p\n\nfunc "+name+"() {}\n")
		testenv.Must(t, os.Chtimes(file, info.ModTime(), info.ModTime()))
		wantFresh(t, tree, name, true)
	}
}

func TestACommittedFileIsFoundThoughGitStatusIsClean(t *testing.T) {
	tree := indextest.New(t, twoFiles, golang.New())
	commitAll(t, tree.Root)
	tree.Refresh()
	tree.Write("c.go", "package p\nfunc C() {}\n")
	commitAll(t, tree.Root)
	wantFresh(t, tree, "C", true)
}

func TestAQueryRefreshesOnlySoManyFiles(t *testing.T) {
	tree := indextest.New(t, manyFiles(3), golang.New())
	tree.Options.AutoRefreshFiles = 0
	tree.Reopen()
	if found, f := look(tree, "F0"); found || f.Status != graph.Missing || !strings.Contains(f.Message, "code_index") {
		t.Fatalf("before indexing: %v, %+v", found, f)
	}
	tree.Options.AutoRefreshFiles = 2
	tree.Reopen()
	wantFresh(t, tree, "F0", true)
	for i := range 3 {
		tree.Write(fmt.Sprintf("f%03d.go", i), fmt.Sprintf("package p\n\n\nfunc New%d() {}\n", i))
	}
	tree.Read(func(r graph.Reader) {
		if f := r.Freshness(); f.Status != graph.Stale || f.StaleFiles != 3 || len(r.Named("F0")) != 1 {
			t.Errorf("past the limit: %+v", f)
		}
		if _, err := r.Source(0); !errors.Is(err, graph.ErrChanged) {
			t.Errorf("the source of a stale file gave %v", err)
		}
	})
	report, err := tree.Index.Refresh(t.Context(), indexer.RefreshOptions{MaxFiles: 1})
	if err != nil || report.Status != graph.Partial || report.FilesIndexed != 1 || len(report.Skipped) != 2 {
		t.Fatalf("max files: %+v, %v", report, err)
	}
	wantFresh(t, tree, "New2", true)
}

func TestReadAsIsLeavesTheGraphAlone(t *testing.T) {
	tree := indextest.New(t, twoFiles, golang.New())
	status := func() (status graph.Status) {
		testenv.Must(t, tree.Index.ReadAsIs(t.Context(), func(r graph.Reader) error { status = r.Freshness().Status; return nil }))
		return status
	}
	got := []graph.Status{status()}
	tree.Refresh()
	got = append(got, status())
	tree.Remove("b.go")
	got = append(got, status(), status())
	if want := []graph.Status{graph.Missing, graph.Fresh, graph.Stale, graph.Stale}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestACancelledRefreshChangesNothing(t *testing.T) {
	language := newSpy()
	tree := indextest.New(t, twoFiles, language)
	tree.Refresh()
	tree.Write("c.go", "package p\nfunc C() {}\n")
	ctx, cancel := context.WithCancel(t.Context())
	language.before = func(context.Context, string) { cancel() }
	if _, err := tree.Index.Refresh(ctx, indexer.RefreshOptions{Full: true}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	testenv.Must(t, tree.Index.ReadAsIs(t.Context(), func(r graph.Reader) error {
		if len(r.Files()) != 2 || len(r.Skipped()) != 0 {
			t.Errorf("the graph has %v and skips %v", r.Files(), r.Skipped())
		}
		return nil
	}))
	tree.CheckRebuild()
}

func TestAFileThatChangesInMidRefreshIsReadAgain(t *testing.T) {
	language := newSpy()
	tree := indextest.New(t, twoFiles, language)
	var edited atomic.Bool
	language.before = func(_ context.Context, path string) {
		if path == "a.go" && !edited.Swap(true) {
			tree.Write("a.go", "package p\n\n\n\nfunc Moved() { B() }\n")
		}
	}
	if edges := tree.Edges(); !slices.Equal(edges, []string{"a.go:5 p.Moved calls p.B exact"}) {
		t.Errorf("got %v", edges)
	}
}

func TestANewVersionOfALanguageRebuilds(t *testing.T) {
	language := newSpy()
	tree := indextest.New(t, manyFiles(10), language)
	tree.Refresh()
	language.version++
	tree.Reopen()
	if report := tree.Refresh(); report.FilesIndexed != 10 || language.extracted.Load() != 20 {
		t.Errorf("%+v after %d extractions", report, language.extracted.Load())
	}
	tree.CheckRebuild()
}

func TestOddBytesAreOrdinary(t *testing.T) {
	tree := indextest.New(t, twoFiles, golang.New())
	tree.Write("größe/名前.go", "package größe\n// caf\xe9\nconst Wert = \"\xff\"\nfunc Ünï() { Ünï() }\n")
	if report := tree.Refresh(); report.Status != graph.Fresh {
		t.Errorf("got %+v", report)
	}
	if edges := tree.Edges(); !slices.Contains(edges, "größe/名前.go:4 größe.Ünï calls größe.Ünï exact") {
		t.Errorf("got %v", edges)
	}
	tree.Read(func(r graph.Reader) {
		if got := r.Symbol(r.Named("wert")[0]).Signature; got != `const Wert = "?"` {
			t.Errorf("the signature is %q", got)
		}
	})
}

func TestTermsAreCountedPerSymbol(t *testing.T) {
	tree := indextest.New(t, `-- route/table.go --
package p

// addRoute adds routes.
func addRoute() {
	routing()
}

type T struct {
	other int // a route
}
`, golang.New())
	var got []string
	tree.Read(func(r graph.Reader) {
		for _, p := range r.Postings("rout") {
			got = append(got, fmt.Sprint(r.Symbol(p.ID).Name, " ", graph.Kinds[p.Kind], " ", p.InName, p.Doc, p.Body, p.Length))
		}
	})
	want := []string{"table.go file true 0 0 1", "addRoute function true 2 2 10", "other field false 0 1 3"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
