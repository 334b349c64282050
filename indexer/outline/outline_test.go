package outline

import (
	"testing"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/query/querytest"
)

func TestMapFitsItsBudgetWithTheCentreFirst(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Hub(40))
	for _, tokens := range []int{60, 200, 500} {
		res := outlineOf(r, Request{BudgetTokens: tokens})
		if size := len(res.Text()); float64(size) > float64(tokens)*query.BytesPerToken || res.Files[0].Path != "zcore.py" || len(res.Files)+res.Omitted["files"] != 81 {
			t.Errorf("%d tokens gave %d bytes:\n%s", tokens, size, res.Text())
		}
	}
}

func TestMapFocus(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	for focus, want := range map[string]string{"credit limit": "pay/limit.go", "cart/": "cart/cart.go", "pay/pay.go": "pay/pay.go"} {
		querytest.WantList(t, []string{outlineOf(r, Request{Focus: focus}).Files[0].Path}, want)
	}
	querytest.WantText(t, outlineOf(r, Request{Focus: "zzz"}).Text(), "Nothing matches the focus", "9 func (c *Cart) Total() int")
}

func outlineOf(r querytest.Repo, req Request) Result {
	r.T.Helper()
	return querytest.Ask(r, func(g graph.Reader) (Result, error) { return Map(g, req) })
}

func TestWrongQuestionsAreErrors(t *testing.T) {
	querytest.NewRepo(t, querytest.Shop).Read(func(g graph.Reader) {
		for want, req := range map[string]Request{
			"budget_tokens must be ": {BudgetTokens: -1},
		} {
			_, err := Map(g, req)
			querytest.WantError(t, err, want)
		}
	})
}
