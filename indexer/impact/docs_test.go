package impact

import (
	"fmt"
	"testing"

	"mars/indexer/query/querytest"
)

const papersOfShop = `
-- README.md --
Nothing about the code.
-- docs/limits.md --
# Limits
The rule is in [one file](../pay/limit.go).
-- docs/api.rst --
API
===
See :func:` + "`withinCreditLimit`" + `.
-- docs/cash.html --
<p>Call <code>Cash.Charge</code>.</p>
-- docs/card.md --
Call ` + "`Card.Charge`" + `.
-- docs/design.md --
# Design
-- docs/features/F-001-pay.md --
# F-001 Paying
### F-001-S001 Over the limit
withinCreditLimit says no.
### F-001-S002 In cash
### F-001-S003 Covered by a test
-- docs/features/F-002-other.md --
### F-002-S001 Something else
-- spec/limit.feature --
Feature: Limits
  Scenario: Too much
    When withinCreditLimit is asked
  Scenario: Unrelated
-- docs/tickets/done/T-001-first.md --
---
id: T-001
files: [pay/limit.go]
---
-- docs/tickets/backlog/T-002-raise.md --
---
id: T-002
scenarios: [F-001-S001]
---
-- docs/tickets/backlog/T-003-other.md --
---
id: T-003
scenarios: [F-002-S001]
---
`

func TestImpactOnDocsFeaturesAndTickets(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+papersOfShop)
	r.Edit("pay/limit.go", "package pay", "/*\nMarsDocSync:\ndocs:\n- docs/design.md\n- docs/missing.md\n*/\n\npackage pay")
	r.Edit("pay/limit_test.go", "func TestLimit", "// Covers F-001-S003.\nfunc TestLimit")
	r.Commit()
	r.Edit("pay/limit.go", "5000", "9000")

	res := impactOf(r, Request{})
	querytest.WantList(t, res.Docs, "docs/design.md", "docs/limits.md", "docs/api.rst")
	querytest.WantSet(t, res.Features, "docs/features/F-001-pay.md", "spec/limit.feature")
	querytest.WantSet(t, res.Scenarios, "F-001-S001", "F-001-S003", "spec/limit.feature:2")
	querytest.WantList(t, res.Tickets, "docs/tickets/backlog/T-002-raise.md", "docs/tickets/done/T-001-first.md")
	querytest.WantText(t, res.Text(), "docs/api.rst: line 3 mentions withinCreditLimit", "MarsDocSync header of pay/limit.go", "cites F-001-S001")
}

func TestADocAboutANamesakeIsLeftOut(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+papersOfShop)
	r.Edit("pay/pay.go", "return true", "return false")
	querytest.WantList(t, impactOf(r, Request{}).Docs, "docs/cash.html")
}

func TestDocsOfDeletedCodeAreFound(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+papersOfShop)
	r.Remove("pay/limit.go")
	querytest.WantSet(t, impactOf(r, Request{}).Docs, "docs/api.rst", "docs/limits.md")
}

func TestAHeaderThatNamesAFeatureBringsAllItsScenarios(t *testing.T) {
	r := querytest.NewRepo(t, papersOfShop+"-- web/app.css --\n/* MarsDocSync: [\"docs/features/F-001-pay.md\"] */\n")
	res := impactOf(r, Request{Paths: []string{"web/app.css"}})
	querytest.WantList(t, res.Features, "docs/features/F-001-pay.md")
	querytest.WantList(t, res.Scenarios, "F-001-S001", "F-001-S002", "F-001-S003")
}

func TestDocsOfASettingAndOfAnOuterFunction(t *testing.T) {
	r := querytest.NewRepo(t, "-- app.py --\ndef load(env):\n    def read():\n        return env['MAX_AGE']\n    return read, env['OTHER_KEY']\n"+
		"-- age.md --\nSet MAX_AGE.\n-- load.md --\nCall `load`.\n-- other.md --\nSet OTHER_KEY.\n")
	r.Edit("app.py", "['MAX_AGE']", ".get('MAX_AGE')")
	querytest.WantList(t, impactOf(r, Request{}).Docs, "load.md", "age.md")
}

func TestANewSettingBelongsWhereItsNeighboursAreDescribed(t *testing.T) {
	r := querytest.NewRepo(t, "-- app.py --\nDEFAULTS = {\n    'MAX_AGE': 1,\n}\n-- docs/config.md --\nSet `MAX_AGE`.\n-- docs/other.md --\nSet `MIN_AGE`.\n")
	r.Edit("app.py", "}", "    'MAX_SIZE': 2,\n}")
	res := impactOf(r, Request{})
	querytest.WantList(t, res.Docs, "docs/config.md")
	querytest.WantText(t, res.Evidence["docs/config.md"], "mentions MAX_AGE, which stands beside MAX_SIZE")
}

func TestTheNearestChangelogIsListedIfItCollectsUnreleasedChanges(t *testing.T) {
	r := querytest.NewRepo(t, `
-- docs/changes.rst --
Version 2.0
-----------

Unreleased

-   Something else.
-- core.py --
def run(): return 1
-- tests/test_core.py --
def test_run(): assert 1
-- docs/conf.py --
logo = 1
-- examples/demo.py --
def demo(): return 1
-- kept/CHANGELOG.md --
`+"\ufeff# Changelog\r\n\r\n## [Unreleased](https://example.com/a/very/long/address/compare/v1.0.0...HEAD)\r\n"+`
-- kept/lib.py --
def kept(): return 1
-- released/CHANGELOG.md --
# Changelog
Changes that are still unreleased are listed when we make a release, by a script.
## 1.1
- Drop the unreleased flag.
## 1.0
## 0.9 (unreleased)
-- released/lib.py --
def released(): return 1
-- generated/NEWS.md --
# Upcoming
<!-- towncrier release notes start -->
-- generated/lib.py --
def generated(): return 1
`)
	for changed, want := range map[string][]string{
		"core.py": {"docs/changes.rst"}, "kept/lib.py": {"kept/CHANGELOG.md"},
		"tests/test_core.py": nil, "docs/conf.py": nil, "examples/demo.py": nil, "released/lib.py": nil, "generated/lib.py": nil,
	} {
		querytest.WantList(t, impactOf(r, Request{Paths: []string{changed}}).Docs, want...)
	}
	querytest.WantText(t, impactOf(r, Request{Paths: []string{"core.py"}}).Text(), "line 4 collects the unreleased changes to core.py")
}

func TestDocsThatDoNotNameTheChangeAsCode(t *testing.T) {
	r := querytest.NewRepo(t, `
-- lib/server.js --
export class Server {
  constructor() {
    this._keepAlive = true;
  }
  listen(options) {
    return options.port;
  }
  closeAll() {}
}
-- lib/route.js --
export function build() { return 1; }
-- docs/reference.md --
### listen
-- docs/story.md --
### Listen
We listen.
-- docs/closing.md --
Call closeAll.
-- docs/options.md --
Set bodyLimit.
-- docs/alive.md --
Call keepAlive.
-- docs/Routes.md --
Nothing by name.
`)
	for _, c := range []struct {
		file, from, to string
		want           []string
		why            string
	}{
		{"lib/server.js", "options.port", "options.host", []string{"docs/reference.md"}, "line 1 mentions Server.listen"},
		{"lib/server.js", "options.host", "options.bodyLimit", []string{"docs/reference.md", "docs/options.md"}, "mentions bodyLimit"},
		{"lib/server.js", "= true", "= false", []string{"docs/alive.md"}, "mentions Server._keepAlive"},
		{"lib/server.js", "  closeAll() {}\n", "  closeAll() {}\n  drain() {}\n", []string{"docs/closing.md"},
			"mentions Server.closeAll, which stands beside Server.drain"},
		{"lib/route.js", "1", "2", []string{"docs/Routes.md"}, "it is named after lib/route.js"},
	} {
		r.Edit(c.file, c.from, c.to)
		res := impactOf(r, Request{})
		querytest.WantList(t, res.Docs, c.want...)
		querytest.WantText(t, res.Text(), c.why)
		r.Commit()
	}
}

func TestANameThatIsAllOverTheManualListsThePagesThatUseItMost(t *testing.T) {
	archive := "-- app.py --\ndef create_app(): return 1\n-- z.md --\n# One\nCall create_app.\n# Two\nCall create_app again.\n"
	for i := range maxDocsOfASymbol + 3 {
		archive += fmt.Sprintf("-- page%d.md --\nCall create_app.\n", i)
	}
	r := querytest.NewRepo(t, archive)
	r.Edit("app.py", "1", "2")
	res := impactOf(r, Request{})
	if len(res.Docs) != maxDocsOfASymbol || res.Docs[0] != "z.md" {
		t.Errorf("an edit lists %v", res.Docs)
	}
	querytest.WantText(t, res.Text(), "Of the many docs that name create_app")
	r.Edit("app.py", "create_app", "make_app")
	if docs := impactOf(r, Request{}).Docs; len(docs) != maxDocsOfASymbol+4 {
		t.Errorf("a rename lists only %v", docs)
	}
}
