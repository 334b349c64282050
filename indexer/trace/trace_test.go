package trace

import (
	"fmt"
	"strings"
	"testing"

	"mars/indexer/graph"
	"mars/indexer/query/querytest"
)

func TestAMethodOfAnOutsideTypeHasNoEdge(t *testing.T) {
	r := querytest.NewRepo(t, `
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
	querytest.WantList(t, usersOf(r, "A.Close"), "a.go:13 calls exact")
	querytest.WantList(t, usersOf(r, "B.Close"), "a.go:14 calls exact")
}

func TestAnInterfaceCallIsACandidateForEachImplementer(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	querytest.WantList(t, usersOf(r, "Card.Charge"), "cart/cart.go:19 calls candidate")
	querytest.WantList(t, usersOf(r, "Cash.Charge"), "cart/cart.go:19 calls candidate")
}

func TestCallersAreFoundThroughAliases(t *testing.T) {
	r := querytest.NewRepo(t, `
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
	querytest.WantList(t, usersOf(r, "first")[:1], "app.ts:2 calls exact")
	querytest.WantList(t, usersOf(r, "second")[:1], "app.ts:3 calls exact")
	querytest.WantList(t, usersOf(r, "third"), "app.py:2 calls exact")
	querytest.WantText(t, traceOf(r, Request{Symbol: "app.ts"}).Text(), "app.ts:1 imports lib/f.ts")
	querytest.WantText(t, traceOf(r, Request{Symbol: "m.py"}).Text(), "app.py:1 imports it")
}

func TestCallbacksAndFunctionValues(t *testing.T) {
	r := querytest.NewRepo(t, `
-- a.js --
function leaf() {}
function outer(xs) {
  xs.forEach(() => leaf())
  xs.map(leaf)
}
`)
	querytest.WantList(t, usersOf(r, "leaf"), "a.js:3 calls exact", "a.js:4 references exact")
	querytest.WantText(t, traceOf(r, Request{Symbol: "leaf"}).Text(), "outer calls it", "outer references it")
}

func TestNoCallersIsNoneKnown(t *testing.T) {
	res := traceOf(querytest.NewRepo(t, querytest.Shop+"-- pay/x.go --\npackage pay\nfunc Lonely() {}\n"), Request{Symbol: "Lonely", Direction: Inbound})
	querytest.WantText(t, res.Message, "none known")
	if text := res.Text(); strings.Contains(text, "unused") || strings.Contains(text, "safe") {
		t.Error(text)
	}
}

func TestTraceDepthAndLimit(t *testing.T) {
	r := querytest.NewRepo(t, "-- a.py --\ndef a():\n    b()\n    a()\ndef b(): c()\ndef c(): pass\n"+
		"def many():\n"+strings.Repeat("    b()\n", 10))
	var got []string
	for _, e := range traceOf(r, Request{Symbol: "a.py:1", Direction: Outbound, Depth: 5}).Edges {
		got = append(got, fmt.Sprint(e.Depth, e.Target.Name))
	}
	querytest.WantList(t, got, "1b", "1a", "2c")

	res := traceOf(r, Request{Symbol: "b", Limit: 4})
	if len(res.Edges) != 4 || res.Edges[3].Direction != Outbound || res.Omitted["edges"] != 8 {
		t.Errorf("want three callers, the callee and a count of the rest:\n%s", res.Text())
	}
	querytest.WantText(t, res.Text(), "a.py:7,8 ", "+8 more edges")
}

func traceOf(r querytest.Repo, req Request) Result {
	r.T.Helper()
	return querytest.Ask(r, func(g graph.Reader) (Result, error) { return Follow(g, req) })
}

// users lists the inbound edges of a symbol, imports aside, as "path:line type confidence".
func usersOf(r querytest.Repo, symbol string) []string {
	r.T.Helper()
	res := traceOf(r, Request{Symbol: symbol, Direction: Inbound})
	if res.Symbol == nil {
		r.T.Fatal(res.Text())
	}
	var edges []string
	for _, e := range res.Edges {
		if e.Type == graph.Calls || e.Type == graph.References {
			edges = append(edges, fmt.Sprintf("%s:%d %s %s", e.Path, e.Line, e.Type, e.Confidence))
		}
	}
	return edges
}

func TestWrongQuestionsAreErrors(t *testing.T) {
	querytest.NewRepo(t, querytest.Shop).Read(func(g graph.Reader) {
		for want, req := range map[string]Request{
			"direction must be": {Symbol: "x", Direction: "up"},
			"symbol is empty":   {},
		} {
			_, err := Follow(g, req)
			querytest.WantError(t, err, want)
		}
	})
}

func TestNotFoundIsAnAnswer(t *testing.T) {
	querytest.WantText(t, traceOf(querytest.NewRepo(t, querytest.Shop), Request{Symbol: "zzz"}).Text(), "not found")
}
