package briefing

import (
	"testing"

	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/outline"
	"mars/indexer/query"
	"mars/indexer/query/querytest"
	"mars/internal/testenv"
)

func contextOf(r querytest.Repo, req Request) string {
	r.T.Helper()
	var block Block
	var err error
	r.Read(func(g graph.Reader) { block, err = Build(r.T.Context(), g, req) })
	testenv.Must(r.T, err)
	return block.Text
}

func TestContext(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+"-- docs/pay.md --\nSee `withinCreditLimit`.\n")
	querytest.WantText(t, contextOf(r, Request{}), Heading+"\nGraph: fresh", "Outline:", "cart/cart.go")

	r.Edit("pay/limit.go", "5000", "9000")
	querytest.WantText(t, contextOf(r, Request{Task: "Add up prices with tax"}),
		"cart/cart.go:9 method cart.Cart.Total", "changed: pay/limit.go", "pay/limit_test.go", "docs/pay.md")

	r.Freeze()
	r.Edit("pay/limit.go", "9000", "1")
	querytest.WantText(t, contextOf(r, Request{Task: "x"}), "Graph: stale", "run code_index")
}

func TestContextOfAHugeChangeFitsItsBudget(t *testing.T) {
	text := contextOf(querytest.NewRepo(t, querytest.Hub(150)), Request{Task: "shared feature", Change: impact.Request{Paths: []string{"."}}})
	if float64(len(text)) > outline.DefaultBudgetTokens*query.BytesPerToken {
		t.Errorf("%d bytes", len(text))
	}
	querytest.WantText(t, text, "tests (150):", "more)", "zcore.py:1")
}
