package dynamic_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mars/indexer/graph"
	"mars/indexer/indextest"
	"mars/indexer/lang/python"
	"mars/indexer/lang/typescript"
)

func newTree(t *testing.T, archive string) *indextest.Tree {
	t.Helper()
	return indextest.New(t, archive, python.New(), typescript.New())
}

func wantEdge(t *testing.T, tree *indextest.Tree, edge string) {
	t.Helper()
	if edges := tree.Edges(); !slices.Contains(edges, edge) {
		t.Errorf("no %q among %q", edge, edges[:min(len(edges), 20)])
	}
}

func TestAnEditRelinksOnlyTheFilesThatReadIt(t *testing.T) {
	const factory = "from shapes import Circle, Square\ndef make(): return %s()\ndef other(): ...\n"
	tree := newTree(t, `
-- shapes.py --
class Circle:
    def area(self): ...
class Square:
    def area(self): ...
-- user.py --
from factory import make
make().area()
-- bystander.py --
from factory import other
other()
`)
	tree.Write("factory.py", fmt.Sprintf(factory, "Circle"))
	wantEdge(t, tree, "user.py:2 user.py calls shapes.Circle.area exact")

	tree.Write("factory.py", "def added(): ...\n# moved down\n"+fmt.Sprintf(factory, "Circle"))
	if linked := tree.Refresh().FilesLinked; linked != 1 {
		t.Errorf("a new function relinked %d files, want only its own", linked)
	}
	tree.Write("factory.py", fmt.Sprintf(factory, "Square"))
	if linked := tree.Refresh().FilesLinked; linked != 2 {
		t.Errorf("a new result relinked %d files, want its own and its caller's", linked)
	}
	wantEdge(t, tree, "user.py:2 user.py calls shapes.Square.area exact")
	tree.CheckRebuild()
}

func TestAChangeOfSettingsRebindsImports(t *testing.T) {
	tree := newTree(t, `
-- main.ts --
import { f } from '@/lib'
f()
-- old/lib.ts --
export function f() {}
-- new/lib/index.ts --
export { g as f } from './g'
-- new/lib/g.ts --
export function g() {}
`)
	for folder, target := range map[string]string{"old": "lib.f", "new": "g.g"} {
		tree.Write("tsconfig.json", `{"compilerOptions": {"paths": {"@/*": ["./`+folder+`/*"]}}}`)
		wantEdge(t, tree, "main.ts:2 main.ts calls "+target+" exact")
		tree.CheckRebuild()
	}
}

func nest(open, inner, shut string, levels int) string {
	return strings.Repeat(open, levels) + inner + strings.Repeat(shut, levels)
}

func TestTenThousandLevelsAreLinked(t *testing.T) {
	const levels = 10_000
	for file, code := range map[string]string{
		"blocks.ts":    "function f() {}\n" + nest("{", "f()", "}", levels),
		"callbacks.js": "function f() {}\n" + nest("g(x => ", "f()", ")", levels),
		"objects.ts":   "function f() {}\n" + nest("g({a:", "f()", "})", levels/2),
		"chain.ts":     "function f() {}\nf()" + strings.Repeat(".then(g)", levels),
		"lists.py":     "def f(): ...\n" + nest("[", "f()", "]", levels),
		"sum.py":       "def f(): ...\nf()" + strings.Repeat(" + 1", levels),
	} {
		t.Run(file, func(t *testing.T) {
			tree := newTree(t, "")
			tree.Write(file, code)
			stem, _, _ := strings.Cut(file, ".")
			wantEdge(t, tree, fmt.Sprintf("%s:2 %s calls %s.f exact", file, file, stem))
		})
	}
}

func TestDeeperNestingIsSkippedAlone(t *testing.T) {
	tree := newTree(t, "-- ok.js --\nfunction f() { f() }\n")
	tree.Write("deep.js", nest("{", "", "}", 16_000))
	tree.Write("deep.py", nest("{", "", "}", 16_000))
	report := tree.Refresh()
	if report.Status != graph.Partial || len(report.Skipped) != 2 {
		t.Fatalf("got %+v, want two files skipped", report)
	}
	for _, skipped := range report.Skipped {
		if !strings.Contains(skipped.Reason, "nested more than") {
			t.Errorf("%s was skipped because %q", skipped.Path, skipped.Reason)
		}
	}
	wantEdge(t, tree, "ok.js:1 ok.f calls ok.f exact")
}

// Each of these would never finish if inference followed it to the end.
func TestInferenceIsBounded(t *testing.T) {
	var doubling strings.Builder
	doubling.WriteString("type T0<A> = A\n")
	for i := 1; i <= 60; i++ {
		fmt.Fprintf(&doubling, "type T%d<A> = T%d<A[]> | T%[2]d<Promise<A>>\n", i, i-1)
	}
	tree := newTree(t, `
-- types.ts --
class Box { open() {} }
type Forever<A> = Forever<A[]> | Promise<Forever<A>>
interface Grows<A> extends Grows<Grows<A>> { next: Grows<Grows<A>> }
function loop<A extends B, B extends A>(a: A, f: Forever<Box>, g: Grows<Box>, t: T60<Box>) {
  a.x(loop(a).y, (await f)[0][0].z, g.next.next.next.w, t[0][0].v)
  new Box().open()
}
`+doubling.String())
	wantEdge(t, tree, "types.ts:6 types.loop calls types.Box.open exact")
}
