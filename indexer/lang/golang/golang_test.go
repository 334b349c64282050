package golang_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"mars/indexer/graph"
	"mars/indexer/indextest"
	"mars/indexer/lang/golang"
)

// TestEdges checks each archive's marked lines. A line that ends in "//@ calls p.F; references p.T candidate"
// has exactly those edges, and a bare "//@" has none.
func TestEdges(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	if len(archives) == 0 {
		t.Fatal("no archives")
	}
	for _, name := range archives {
		archive, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			tree := indextest.New(t, string(archive), golang.New())
			checkMarks(t, tree, archive)
			for _, file := range txtar.Parse(archive).Files {
				tree.Write(file.Name, "\xef\xbb\xbf"+strings.ReplaceAll(string(file.Data), "\n", "\r\n"))
			}
			checkMarks(t, tree, archive)
		})
	}
}

func checkMarks(t *testing.T, tree *indextest.Tree, archive []byte) {
	t.Helper()
	found := map[string][]string{}
	for _, edge := range tree.Edges() {
		fields := strings.Fields(edge)
		found[fields[0]] = append(found[fields[0]], strings.TrimSuffix(strings.Join(fields[2:], " "), " exact"))
	}
	for _, file := range txtar.Parse(archive).Files {
		for i, line := range strings.Split(string(file.Data), "\n") {
			_, mark, marked := strings.Cut(line, "//@")
			if !marked {
				continue
			}
			at := fmt.Sprintf("%s:%d", file.Name, i+1)
			want := slices.DeleteFunc(strings.Split(strings.TrimSpace(mark), "; "), func(s string) bool { return s == "" })
			slices.Sort(want)
			slices.Sort(found[at])
			if !slices.Equal(want, found[at]) {
				t.Errorf("%s:\n got %s\nwant %s", at, strings.Join(found[at], "; "), strings.Join(want, "; "))
			}
		}
	}
}

func TestSymbols(t *testing.T) {
	tree := indextest.New(t, `-- a.go --
// Package p is documented.
package p

// Server serves.
type Server struct {
	Addr, host string // where
}

type Getter interface {
	Get(key string) (string, error)
}

const (
	// Low is least.
	Low = iota
	high
)

var table = build()

func init() {}

// String names it.
func (s *Server) String(
	long bool,
) string {
	return ""
}
-- a_test.go --
package p

func TestMain(m *testing.M) {}
func TestServer(t *testing.T) {}
func Testify() {}
`, golang.New())
	flags := map[graph.SymbolFlags]string{
		graph.TestCase: "test", graph.TestSetup: "setup", graph.Initializer: "init", graph.Abstract: "abstract", graph.Implicit: "implicit",
	}
	var got []string
	tree.Read(func(r graph.Reader) {
		for _, file := range r.Files() {
			for _, s := range r.Symbols(file.ID) {
				got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %d-%d doc %d: %s %s",
					s.Kind, s.QualifiedName, s.StartLine, s.EndLine, s.DocStart, s.Signature, flags[s.Flags&^graph.Exported])))
			}
		}
	})
	want := []string{
		"file a.go 1-28 doc 1: package p",
		"type p.Server 5-7 doc 4: type Server struct",
		"field p.Server.Addr 6-6 doc 0: Addr string",
		"field p.Server.host 6-6 doc 0: host string",
		"interface p.Getter 9-11 doc 0: type Getter interface",
		"method p.Getter.Get 10-10 doc 0: Get(key string) (string, error) abstract",
		"constant p.Low 15-15 doc 14: const Low = iota",
		"constant p.high 16-16 doc 0: const high",
		"variable p.table 19-19 doc 0: var table = build() init",
		"function p.init 21-21 doc 0: func init() init",
		"method p.Server.String 24-28 doc 23: func (s *Server) String(long bool) string implicit",
		"file a_test.go 1-5 doc 0: package p",
		"function p.TestMain 3-3 doc 0: func TestMain(m *testing.M) setup",
		"function p.TestServer 4-4 doc 0: func TestServer(t *testing.T) test",
		"function p.Testify 5-5 doc 0: func Testify()",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCallbacksAreCreditedToTheNearestName(t *testing.T) {
	tree := indextest.New(t, `-- a.go --
package p
func leaf() {}
func outer() { go func() { leaf() }() }
var hook = func() { leaf() }
var _ = func() int { leaf(); return 0 }()
`, golang.New())
	want := []string{"a.go:3 p.outer calls p.leaf exact", "a.go:4 p.hook calls p.leaf exact", "a.go:5 a.go calls p.leaf exact"}
	if diff := cmp.Diff(want, tree.Edges()); diff != "" {
		t.Error(diff)
	}
}

func TestAMethodKnowsItsTypeInAnotherFile(t *testing.T) {
	tree := indextest.New(t, "-- a.go --\npackage p\ntype T[E any] int\n-- b.go --\npackage p\nfunc (t *T[E]) M() {}\n", golang.New())
	tree.Read(func(r graph.Reader) {
		if owner, ok := r.Owner(r.Named("M")[0]); !ok || r.Symbol(owner).QualifiedName != "p.T" {
			t.Errorf("the owner of M is %v, %v", owner, ok)
		}
	})
}

func TestCallersOfDeletedCodeAreMentions(t *testing.T) {
	tree := indextest.New(t, `-- go.mod --
module example.com/m
-- lib/keep.go --
package lib
type T struct{}
-- lib/gone.go --
package lib
func Gone() {}
func (T) Lost() {}
-- main.go --
package main
import "example.com/m/lib"
func main() { lib.Gone(); lib.T{}.Lost() }
`, golang.New())
	tree.Refresh()
	tree.Remove("lib/gone.go")
	tree.Read(func(r graph.Reader) {
		for _, name := range []string{"Gone", "Lost"} {
			if found := r.Mentions(name); len(found) != 1 || r.Symbol(found[0].From).Name != "main" {
				t.Errorf("the mentions of %s are %v", name, found)
			}
		}
	})
}

func TestTheCostFollowsTheChange(t *testing.T) {
	const core = "package core\ntype T struct{}\nfunc (T) M() {}\nfunc F() {}\n"
	tree := indextest.New(t, `-- go.mod --
module example.com/m
-- core/a.go --
`+core+`-- mid/mid.go --
package mid
import "example.com/m/core"
func Make() core.T { return core.T{} }
-- far/far.go --
package far
import "example.com/m/mid"
func G() { mid.Make().M() }
-- other/other.go --
package other
import "example.com/m/core"
func H() { core.F() }
`, golang.New())
	tree.Refresh()
	for _, step := range []struct {
		what, path, text string
		linked           int
	}{
		{"a new function", "core/a.go", core + "func New() {}\n", 1},
		{"a comment, a body and an import", "core/a.go", "// c\n" + strings.NewReplacer("F() {}", "F() { os.Exit(1) }", "type", "import \"os\"\ntype").Replace(core), 1},
		{"a new file", "core/b.go", "package core\nfunc B() {}\n", 1},
		{"a requirement", "go.mod", "module example.com/m\nrequire example.org/x v1.0.0\n", 1},
		{"a new method", "core/b.go", "package core\nfunc (t T) N(a int) (b int)\n", 4},
		{"the names of parameters", "core/b.go", "package core\nfunc (self T) N(in int) (out int)\n", 1},
	} {
		tree.Write(step.path, step.text)
		if got := tree.Refresh().FilesLinked; got != step.linked {
			t.Errorf("%s linked %d files, not %d", step.what, got, step.linked)
		}
		tree.CheckRebuild()
	}
}

func TestDeepNesting(t *testing.T) {
	nested := func(depth int) string {
		return "package p\nfunc f() " + strings.Repeat("{", depth) + "g()" + strings.Repeat("}", depth) + "\n"
	}
	tree := indextest.New(t, "-- g.go --\npackage p\nfunc g() {}\n", golang.New())
	tree.Write("within.go", nested(10000))
	tree.Write("past.go", nested(16000))
	tree.Write("text.go", "package p\nconst s = `"+strings.Repeat("{", 16000)+"`\n")
	want := []graph.Skipped{{Path: "past.go", Reason: "nested more than 15000 levels deep"}}
	if report := tree.Refresh(); report.Status != graph.Partial || !slices.Equal(report.Skipped, want) {
		t.Errorf("got %+v", report)
	}
	if edges := tree.Edges(); !slices.Equal(edges, []string{"within.go:2 p.f calls p.g exact"}) {
		t.Errorf("got %v", edges)
	}
}

// TestNarrowedImportsChangeNoLink links each file of each archive alone, as after an edit, when imports have only what it can reach.
func TestNarrowedImportsChangeNoLink(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		tree := indextest.New(t, string(txtar.Format(archive)), golang.New())
		whole := tree.Edges()
		for _, file := range archive.Files {
			tree.Write(file.Name, string(file.Data)+"\n")
			tree.Refresh()
		}
		if diff := cmp.Diff(whole, tree.Edges()); diff != "" || len(whole) == 0 {
			t.Errorf("%s: -whole +narrowed:\n%s", name, diff)
		}
	}
}

func TestAHugePackageIsLinkedInSeveralRuns(t *testing.T) {
	tree := indextest.New(t, "", golang.New())
	var want []string
	for i := range 4 {
		next := (i + 1) % 4
		tree.Write(fmt.Sprintf("%d.go", i), fmt.Sprintf("package p\nfunc f%d() { f%d() }\n", i, next)+strings.Repeat("// padding\n", 100_000))
		want = append(want, fmt.Sprintf("%d.go:2 p.f%d calls p.f%d exact", i, i, next))
	}
	if diff := cmp.Diff(want, tree.Edges()); diff != "" {
		t.Error(diff)
	}
}

func TestANewSealedInterfaceFindsTheTypesThatEmbedItsMethod(t *testing.T) {
	tree := indextest.New(t, `-- go.mod --
module example.com/m
-- lib/base.go --
package lib
type Base struct{}
func (Base) seal() {}
-- app/app.go --
package app
import "example.com/m/lib"
type Job struct{ lib.Base }
`, golang.New())
	tree.Refresh()
	tree.Write("lib/sealed.go", "package lib\ntype Sealed interface{ seal() }\n")
	if edges := tree.Edges(); !slices.Contains(edges, "app/app.go:3 app.Job implements lib.Sealed exact") {
		t.Errorf("got %v", edges)
	}
}
