package snippet

import (
	"strings"
	"testing"

	"mars/indexer/graph"
	"mars/indexer/query/querytest"
)

const limitSource = "func withinCreditLimit(cents int) bool {\n\treturn cents < 5000\n}"

func TestWaysToNameASymbol(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+"-- lib/text/wrap.py --\nclass Wrapper:\n    def fill(self):\n        def pad(): pass\n        return 1\n")
	for spec, want := range map[string]string{
		"Total":                           "Total",
		"Cart.Total":                      "Total",
		"cart.(*Cart).Total()":            "Total",
		"cart/cart.go:9":                  "Total",
		"./cart/cart.go:12:3":             "Total",
		"cart.go:9-15":                    "Total",
		r.Root + "/cart/cart.go:9":        "Total",
		"cart/cart.go:Total":              "Total",
		"cart/cart.go:6":                  "Cart",
		"cart/cart.go:3":                  "cart.go",
		"cart/cart.go":                    "cart.go",
		"text.wrap.Wrapper.fill":          "fill",
		"lib/text/wrap.py::Wrapper::fill": "fill",
		"lib/text/wrap.py:3":              "pad",
		"lib/text/wrap.py:4":              "fill",
	} {
		if res := snippetOf(r, Request{Symbol: spec}); res.Symbol == nil || res.Symbol.Name != want {
			t.Errorf("%s: want %s, got %s", spec, want, res.Text())
		}
	}
}

func TestAnAmbiguousNamePicksNone(t *testing.T) {
	res := snippetOf(querytest.NewRepo(t, querytest.Shop), Request{Symbol: "Charge"})
	if res.Symbol != nil || res.Source != "" || len(res.Candidates) != 3 {
		t.Errorf("want three candidates and no source:\n%s", res.Text())
	}
	querytest.WantText(t, res.Text(), "ambiguous", "pay/pay.go:7 method pay.Card.Charge")
}

func TestNotFoundIsAnAnswer(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	querytest.WantList(t, querytest.Names(snippetOf(r, Request{Symbol: "Cart.Totl"}).Near), "Total")
	querytest.WantList(t, querytest.Names(snippetOf(r, Request{Symbol: "Card.Total"}).Near), "Total")
	querytest.WantText(t, snippetOf(r, Request{Symbol: "pay/limit.go:99"}).Text(), "the file has 6 lines")
}

func TestCouldNotLookDiffersFromNotFound(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+"-- big.go --\npackage shop\n// "+strings.Repeat("x", 5000)+"\n")
	r.Options.Limits.MaxFileBytes = 4000
	r.Reopen()
	querytest.WantText(t, snippetOf(r, Request{Symbol: "big.go:1"}).Text(), "partial", "Could not look: big.go is not indexed")
}

func TestSnippetIsCutToMaxLines(t *testing.T) {
	res := snippetOf(querytest.NewRepo(t, querytest.Shop), Request{Symbol: "Total", MaxLines: 2})
	querytest.WantList(t, []string{res.Doc, res.Source}, "// Total adds up the prices.", "func (c *Cart) Total() int {\n\tsum := 0")
	querytest.WantText(t, res.Text(), "+5 more lines", "from line 11")
}

func TestSnippetFollowsInsertedLines(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	r.Edit("pay/limit.go", "package pay\n", "package pay\n\nvar a = 1\n")
	if res := snippetOf(r, Request{Symbol: "withinCreditLimit"}); res.Source != limitSource || res.Status != graph.Fresh {
		t.Errorf("after a refresh:\n%s", res.Text())
	}
	r.Freeze()
	r.Edit("pay/limit.go", "package pay\n", "package pay\n\nvar b = 1\n")
	for _, spec := range []string{"withinCreditLimit", "pay/limit.go:8", "pay/limit.go:10"} {
		if res := snippetOf(r, Request{Symbol: spec}); res.Source != limitSource || res.Status != graph.Stale || res.Symbol.StartLine != 8 {
			t.Errorf("%s in a stale graph:\n%s", spec, res.Text())
		}
	}
	r.Write("pay/limit.go", "package pay\n\n\n\n\nfunc other() {\n}\n")
	if res := snippetOf(r, Request{Symbol: "withinCreditLimit"}); res.Symbol != nil || res.Source != "" {
		t.Errorf("a removed function has source:\n%s", res.Text())
	}
}

func TestSnippetOfOddBytes(t *testing.T) {
	r := querytest.NewRepo(t, "")
	r.Write("é/größe.py", "\ufeffdef größe():\r\n    return 'caf\xe9'\r\n")
	querytest.WantList(t, []string{snippetOf(r, Request{Symbol: "größe"}).Source}, "def größe():\n    return 'caf\ufffd'")
}

func snippetOf(r querytest.Repo, req Request) Result {
	r.T.Helper()
	return querytest.Ask(r, func(g graph.Reader) (Result, error) { return Read(r.T.Context(), g, req) })
}
