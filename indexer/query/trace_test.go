package query

import (
	"fmt"
	"strings"
	"testing"
)

func TestAMethodOfAnOutsideTypeHasNoEdge(t *testing.T) {
	r := newRepo(t, `
-- go.mod --
module m
-- a.go --
package m

import "os"

type A struct{}
type B struct{}

func (A) Close() error { return nil }
func (B) Close() error { return nil }

func use(f *os.File, a A, b B) {
	f.Close()
	a.Close()
	b.Close()
}
`)
	wantList(t, r.users("A.Close"), "a.go:13 calls exact")
	wantList(t, r.users("B.Close"), "a.go:14 calls exact")
}

func TestAnInterfaceCallIsACandidateForEachImplementer(t *testing.T) {
	r := newRepo(t, shop)
	wantList(t, r.users("Card.Charge"), "cart/cart.go:19 calls candidate")
	wantList(t, r.users("Cash.Charge"), "cart/cart.go:19 calls candidate")
}

func TestCallersAreFoundThroughAliases(t *testing.T) {
	r := newRepo(t, `
-- tsconfig.json --
{ // paths, with a comment
  "compilerOptions": {"baseUrl": ".", "paths": {"@lib/*": ["lib/*"]}},
}
-- lib/f.ts --
function first() {}
export {first as renamed}
export default function second() {}
-- app.ts --
import other, {renamed} from '@lib/f'
renamed()
other()
-- m.py --
def third(): pass
-- app.py --
import m as x
x.third()
`)
	wantList(t, r.users("first")[:1], "app.ts:2 calls exact")
	wantList(t, r.users("second")[:1], "app.ts:3 calls exact")
	wantList(t, r.users("third"), "app.py:2 calls exact")
	wantText(t, r.trace(TraceRequest{Symbol: "app.ts"}).Text(), "app.ts:1 imports lib/f.ts")
	wantText(t, r.trace(TraceRequest{Symbol: "m.py"}).Text(), "app.py:1 imports it")
}

func TestCallbacksAndFunctionValues(t *testing.T) {
	r := newRepo(t, `
-- a.js --
function leaf() {}
function outer(xs) {
  xs.forEach(() => leaf())
  xs.map(leaf)
}
`)
	wantList(t, r.users("leaf"), "a.js:3 calls exact", "a.js:4 references exact")
	wantText(t, r.trace(TraceRequest{Symbol: "leaf"}).Text(), "outer calls it", "outer references it")
}

func TestNoCallersIsNoneKnown(t *testing.T) {
	res := newRepo(t, shop+"-- pay/x.go --\npackage pay\nfunc Lonely() {}\n").trace(TraceRequest{Symbol: "Lonely", Direction: Inbound})
	wantText(t, res.Message, "none known")
	if text := res.Text(); strings.Contains(text, "unused") || strings.Contains(text, "safe") {
		t.Error(text)
	}
}

func TestTraceDepthAndLimit(t *testing.T) {
	r := newRepo(t, "-- a.py --\ndef a():\n    b()\n    a()\ndef b(): c()\ndef c(): pass\n"+
		"def many():\n"+strings.Repeat("    b()\n", 10))
	var got []string
	for _, e := range r.trace(TraceRequest{Symbol: "a.py:1", Direction: Outbound, Depth: 5}).Edges {
		got = append(got, fmt.Sprint(e.Depth, e.Target.Name))
	}
	wantList(t, got, "1b", "1a", "2c")

	res := r.trace(TraceRequest{Symbol: "b", Limit: 4})
	if len(res.Edges) != 4 || res.Edges[3].Direction != Outbound || res.Omitted["edges"] != 8 {
		t.Errorf("want three callers, the callee and a count of the rest:\n%s", res.Text())
	}
	wantText(t, res.Text(), "a.py:7,8 ", "+8 more edges")
}
