// Package querytest gives the tests of the query packages a small indexed git checkout to ask about.
//
// NewRepo commits a txtar archive and indexes it with every language. A test then edits files, and puts its question through Ask,
// which also checks what must hold for every answer. The sample repos that several packages use are here too.
package querytest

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
	"mars/indexer/query"
	"mars/internal/testenv"
)

// Repo is a small indexed git checkout.
type Repo struct {
	*indextest.Tree
	T *testing.T
}

// NewRepo commits the files of a txtar archive on the branch main.
func NewRepo(t *testing.T, archive string) Repo {
	t.Helper()
	t.Parallel()
	r := Repo{indextest.New(t, archive, all.Languages()...), t}
	testenv.Git(t, r.Root, "init", "--quiet", "--initial-branch=main")
	r.Commit()
	return r
}

func (r Repo) Commit() { testenv.Commit(r.T, r.Root, "Change", nil) }

// Edit replaces text that must occur in a file.
func (r Repo) Edit(file, from, to string) {
	r.T.Helper()
	var source []byte
	var err error
	r.Read(func(g graph.Reader) { source, err = query.ReadNow(g, file, 1<<20) })
	if err != nil || !strings.Contains(string(source), from) {
		r.T.Fatalf("%s does not hold %q (%v)", file, from, err)
	}
	r.Write(file, strings.Replace(string(source), from, to, 1))
}

// Freeze stops queries from refreshing the graph, as too many changes would.
func (r Repo) Freeze() {
	r.Refresh()
	r.Options.AutoRefreshFiles = 0
	r.Reopen()
}

// Ask runs a query and checks what holds for every answer.
func Ask[R interface{ Text() string }](r Repo, query func(graph.Reader) (R, error)) R {
	r.T.Helper()
	var answer R
	var err error
	r.Read(func(g graph.Reader) { answer, err = query(g) })
	testenv.Must(r.T, err)
	encoded, err := json.Marshal(answer)
	testenv.Must(r.T, err)
	if text := strings.Replace(string(encoded), `"symbol":null`, "", 1); strings.Contains(text, ":null") {
		r.T.Errorf("an empty list is null in %s", text)
	}
	if text := answer.Text(); !utf8.ValidString(text) || !strings.Contains(text, "[graph ") {
		r.T.Errorf("the text is not UTF-8, or does not give the graph's state:\n%s", text)
	}
	return answer
}

func Names(symbols []graph.Symbol) []string {
	var all []string
	for _, s := range symbols {
		all = append(all, s.Name)
	}
	return all
}

func WantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func WantSet(t *testing.T, got []string, want ...string) {
	t.Helper()
	WantList(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))...)
}

func WantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// Shop is the repo that most tests use.
const Shop = `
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

// Hub returns a repo of many modules that all use one, each with a test.
func Hub(modules int) string {
	var archive strings.Builder
	archive.WriteString("-- zcore.py --\ndef shared():\n    return 1\n")
	for i := range modules {
		fmt.Fprintf(&archive, "-- app/m%d.py --\nfrom zcore import shared\ndef feature%d():\n    return shared()\n", i, i)
		fmt.Fprintf(&archive, "-- tests/test_m%d.py --\nfrom app.m%d import feature%d\ndef test_it():\n    feature%d()\n", i, i, i, i)
	}
	return archive.String()
}

// WantError fails the test unless err says want.
func WantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
