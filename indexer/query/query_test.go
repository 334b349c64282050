package query

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mars/indexer/graph"
	"mars/indexer/indextest"
	"mars/indexer/lang/all"
	"mars/internal/testenv"
)

// repo is a small indexed git checkout.
type repo struct {
	*indextest.Tree
	t *testing.T
}

// newRepo commits the files of a txtar archive on the branch main.
func newRepo(t *testing.T, archive string) repo {
	t.Helper()
	t.Parallel()
	r := repo{indextest.New(t, archive, all.Languages()...), t}
	testenv.Git(t, r.Root, "init", "--quiet", "--initial-branch=main")
	r.commit()
	return r
}

func (r repo) commit() { testenv.Commit(r.t, r.Root, "Change", nil) }

// edit replaces text that must occur in a file.
func (r repo) edit(file, from, to string) {
	r.t.Helper()
	var source []byte
	var err error
	r.Read(func(g graph.Reader) { source, err = readNow(g, file, maxReread) })
	if err != nil || !strings.Contains(string(source), from) {
		r.t.Fatalf("%s does not hold %q (%v)", file, from, err)
	}
	r.Write(file, strings.Replace(string(source), from, to, 1))
}

// freeze stops queries from refreshing the graph, as too many changes would.
func (r repo) freeze() {
	r.Refresh()
	r.Options.AutoRefreshFiles = 0
	r.Reopen()
}

// ask runs a query and checks what holds for every answer.
func ask[R interface{ Text() string }](r repo, query func(graph.Reader) (R, error)) R {
	r.t.Helper()
	var answer R
	var err error
	r.Read(func(g graph.Reader) { answer, err = query(g) })
	testenv.Must(r.t, err)
	encoded, err := json.Marshal(answer)
	testenv.Must(r.t, err)
	if text := strings.Replace(string(encoded), `"symbol":null`, "", 1); strings.Contains(text, ":null") {
		r.t.Errorf("an empty list is null in %s", text)
	}
	if text := answer.Text(); !utf8.ValidString(text) || !strings.Contains(text, "[graph ") {
		r.t.Errorf("the text is not UTF-8, or does not give the graph's state:\n%s", text)
	}
	return answer
}

func (r repo) search(req SearchRequest) SearchResult {
	r.t.Helper()
	return ask(r, func(g graph.Reader) (SearchResult, error) { return Search(g, req) })
}

func (r repo) snippet(req SnippetRequest) SnippetResult {
	r.t.Helper()
	return ask(r, func(g graph.Reader) (SnippetResult, error) { return Snippet(r.t.Context(), g, req) })
}

func (r repo) trace(req TraceRequest) TraceResult {
	r.t.Helper()
	return ask(r, func(g graph.Reader) (TraceResult, error) { return Trace(g, req) })
}

func (r repo) impact(req ImpactRequest) ImpactResult {
	r.t.Helper()
	return ask(r, func(g graph.Reader) (ImpactResult, error) { return Impact(r.t.Context(), g, req) })
}

func (r repo) outline(req MapRequest) MapResult {
	r.t.Helper()
	return ask(r, func(g graph.Reader) (MapResult, error) { return Map(g, req) })
}

// users lists the inbound edges of a symbol, imports aside, as "path:line type confidence".
func (r repo) users(symbol string) []string {
	r.t.Helper()
	res := r.trace(TraceRequest{Symbol: symbol, Direction: Inbound})
	if res.Symbol == nil {
		r.t.Fatal(res.Text())
	}
	var edges []string
	for _, e := range res.Edges {
		if e.Type == graph.Calls || e.Type == graph.References {
			edges = append(edges, fmt.Sprintf("%s:%d %s %s", e.Path, e.Line, e.Type, e.Confidence))
		}
	}
	return edges
}

func names(symbols []graph.Symbol) []string {
	var all []string
	for _, s := range symbols {
		all = append(all, s.Name)
	}
	return all
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func wantSet(t *testing.T, got []string, want ...string) {
	t.Helper()
	wantList(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestWrongQuestionsAreErrors(t *testing.T) {
	r := newRepo(t, shop)
	r.Read(func(g graph.Reader) {
		errorOf := func(_ any, err error) error { return err }
		for want, err := range map[string]error{
			"query is empty":         errorOf(Search(g, SearchRequest{Query: " "})),
			"kind must be one of":    errorOf(Search(g, SearchRequest{Query: "x", Kind: "macro"})),
			"limit must be from 1":   errorOf(Search(g, SearchRequest{Query: "x", Limit: MaxLimit + 1})),
			"direction must be":      errorOf(Trace(g, TraceRequest{Symbol: "x", Direction: "up"})),
			"symbol is empty":        errorOf(Snippet(t.Context(), g, SnippetRequest{})),
			"is outside the repo":    errorOf(Impact(t.Context(), g, ImpactRequest{Paths: []string{"../x.go"}})),
			"names no commit":        errorOf(Impact(t.Context(), g, ImpactRequest{BaseRef: "nope"})),
			"pass a unified diff":    errorOf(Impact(t.Context(), g, ImpactRequest{Diff: "cart.go"})),
			"budget_tokens must be ": errorOf(Map(g, MapRequest{BudgetTokens: -1})),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		}
	})
}

// shop is the repo that most tests use.
const shop = `
-- go.mod --
module shop
-- cart/cart.go --
package cart

import "shop/pay"

// Cart holds what a customer is about to buy.
type Cart struct{ Prices []int }

// Total adds up the prices.
func (c *Cart) Total() int {
	sum := 0
	for _, p := range c.Prices {
		sum += p
	}
	return sum
}

// Checkout takes the money.
func (c *Cart) Checkout(m pay.Method) bool {
	return m.Charge(c.Total())
}
-- cart/cart_test.go --
package cart

import "testing"

func TestTotal(t *testing.T) { new(Cart).Total() }

func TestEmpty(t *testing.T) { _ = Cart{} }
-- cart/card_test.go --
package cart

import (
	"testing"

	"shop/pay"
)

func TestByCard(t *testing.T) { new(Cart).Checkout(pay.Card{}) }
-- cart/cash_test.go --
package cart

import (
	"testing"

	"shop/pay"
)

func TestByCash(t *testing.T) { new(Cart).Checkout(pay.Cash{}) }
-- pay/pay.go --
package pay

type Method interface{ Charge(cents int) bool }

type Card struct{}

func (Card) Charge(cents int) bool {
	return withinCreditLimit(cents)
}

type Cash struct{}

func (Cash) Charge(cents int) bool {
	return true
}
-- pay/limit.go --
package pay

// withinCreditLimit refuses amounts that the bank would decline.
func withinCreditLimit(cents int) bool {
	return cents < 5000
}
-- pay/limit_test.go --
package pay

import "testing"

func TestLimit(t *testing.T) { withinCreditLimit(1) }
`
