package query

import (
	"fmt"
	"strings"
	"testing"

	"mars/indexer/graph"
	"mars/internal/testenv"
)

// hub returns a repo of many modules that all use one, each with a test.
func hub(modules int) string {
	var archive strings.Builder
	archive.WriteString("-- zcore.py --\ndef shared():\n    return 1\n")
	for i := range modules {
		fmt.Fprintf(&archive, "-- app/m%d.py --\nfrom zcore import shared\ndef feature%d():\n    return shared()\n", i, i)
		fmt.Fprintf(&archive, "-- tests/test_m%d.py --\nfrom app.m%d import feature%d\ndef test_it():\n    feature%d()\n", i, i, i, i)
	}
	return archive.String()
}

func TestMapFitsItsBudgetWithTheCentreFirst(t *testing.T) {
	r := newRepo(t, hub(40))
	for _, tokens := range []int{60, 200, 500} {
		res := r.outline(MapRequest{BudgetTokens: tokens})
		if size := len(res.Text()); float64(size) > float64(tokens)*bytesPerToken || res.Files[0].Path != "zcore.py" || len(res.Files)+res.Omitted["files"] != 81 {
			t.Errorf("%d tokens gave %d bytes:\n%s", tokens, size, res.Text())
		}
	}
}

func TestMapFocus(t *testing.T) {
	r := newRepo(t, shop)
	for focus, want := range map[string]string{"credit limit": "pay/limit.go", "cart/": "cart/cart.go", "pay/pay.go": "pay/pay.go"} {
		wantList(t, []string{r.outline(MapRequest{Focus: focus}).Files[0].Path}, want)
	}
	wantText(t, r.outline(MapRequest{Focus: "zzz"}).Text(), "Nothing matches the focus", "9 func (c *Cart) Total() int")
}

func (r repo) context(req ContextRequest) string {
	r.t.Helper()
	var block ContextBlock
	var err error
	r.Read(func(g graph.Reader) { block, err = Context(r.t.Context(), g, req) })
	testenv.Must(r.t, err)
	return block.Text
}

func TestContext(t *testing.T) {
	r := newRepo(t, shop+"-- docs/pay.md --\nSee `withinCreditLimit`.\n")
	wantText(t, r.context(ContextRequest{}), ContextHeading+"\nGraph: fresh", "Outline:", "cart/cart.go")

	r.edit("pay/limit.go", "5000", "9000")
	wantText(t, r.context(ContextRequest{Task: "Add up prices with tax"}),
		"cart/cart.go:9 method cart.Cart.Total", "changed: pay/limit.go", "pay/limit_test.go", "docs/pay.md")

	r.freeze()
	r.edit("pay/limit.go", "9000", "1")
	wantText(t, r.context(ContextRequest{Task: "x"}), "Graph: stale", "run code_index")
}

func TestContextOfAHugeChangeFitsItsBudget(t *testing.T) {
	text := newRepo(t, hub(150)).context(ContextRequest{Task: "shared feature", Change: ImpactRequest{Paths: []string{"."}}})
	if float64(len(text)) > defaultBudgetTokens*bytesPerToken {
		t.Errorf("%d bytes", len(text))
	}
	wantText(t, text, "tests (150):", "more)", "zcore.py:1")
}
