package impact

import (
	"strings"
	"testing"

	"mars/indexer/graph"
	"mars/indexer/query/querytest"
	"mars/internal/testenv"
)

func changedNames(res Result) []string {
	var all []string
	for _, s := range res.Symbols {
		if s.Absent {
			all = append(all, "-"+s.Name)
		} else {
			all = append(all, s.Name)
		}
	}
	return all
}

func TestImpactWorksFromTheChangedLines(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	r.Edit("pay/limit.go", "5000", "9000")
	res := impactOf(r, Request{})
	querytest.WantList(t, res.ChangedPaths, "pay/limit.go")
	querytest.WantList(t, changedNames(res), "withinCreditLimit")
	querytest.WantList(t, res.Files, "pay/limit.go", "pay/pay.go", "cart/cart.go")
	// cash_test.go makes the same interface call, but never on a Card.
	querytest.WantList(t, res.Tests, "pay/limit_test.go", "cart/card_test.go")
	querytest.WantList(t, res.Commands, "go test ./pay -run '^(TestLimit)$'", "go test ./cart -run '^(TestByCard)$'")
	querytest.WantList(t, []string{res.Evidence["cart/card_test.go"]},
		"TestByCard (line 9) calls Cart.Checkout, which may call Card.Charge, which calls withinCreditLimit")
	if route := res.Routes["cart/card_test.go"]; len(route) != 4 || route[1].Path != "cart/cart.go" || route[1].Line != 19 {
		t.Errorf("route %+v", route)
	}
}

func TestImpactOfEachKindOfEdit(t *testing.T) {
	all := []string{"cart/card_test.go", "cart/cart_test.go", "cart/cash_test.go"}
	for name, c := range map[string]struct {
		file, from, to string
		symbols, tests []string
	}{
		"a removed line":     {"cart/cart.go", "\t\tsum += p\n", "", []string{"Total"}, all},
		"one implementation": {"pay/pay.go", "return true", "return false", []string{"Charge"}, []string{"cart/cash_test.go"}},
		"a test":             {"cart/cart_test.go", "_ = Cart{}", "_ = 1", []string{"TestEmpty"}, []string{"cart/cart_test.go"}},
		"a loose comment":    {"pay/pay.go", "package pay\n", "package pay\n\n// Later: vouchers.\n", nil, nil},
		"a new function":     {"pay/pay.go", "package pay\n", "package pay\n\nimport \"os\"\n\nfunc Quit() { os.Exit(1) }\n", []string{"Quit"}, nil},
		"a new initialiser":  {"cart/cart.go", "// Cart holds", "func init() {}\n\n// Cart holds", []string{"init"}, all},
		"a rename that misses a caller": {
			"pay/limit.go", "func withinCreditLimit", "func allowed",
			[]string{"allowed", "-withinCreditLimit"}, append(all, "pay/limit_test.go"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := querytest.NewRepo(t, querytest.Shop)
			r.Edit(c.file, c.from, c.to)
			res := impactOf(r, Request{})
			querytest.WantSet(t, changedNames(res), c.symbols...)
			querytest.WantSet(t, res.Tests, c.tests...)
		})
	}
}

func TestNewCodeListsTheTestFileNamedAfterItsFile(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	r.Edit("pay/limit.go", "package pay\n", "package pay\n\nfunc Raise() {}\n")
	res := impactOf(r, Request{})
	querytest.WantList(t, res.Tests, "pay/limit_test.go")
	querytest.WantText(t, res.Text(), "none known to reach", "it is named after pay/limit.go")
}

func TestImpactOfADeletedFile(t *testing.T) {
	for file, c := range map[string]struct{ archive, user, test string }{
		"pay/limit.go": {querytest.Shop, "pay/pay.go", "pay/limit_test.go"},
		"zcore.py":     {querytest.Hub(1), "app/m0.py", "tests/test_m0.py"},
		"lib/index.ts": {
			"-- lib/index.ts --\nexport default function f() {}\n-- use.ts --\nimport g from './lib'\nexport function h() { g() }\n" +
				"-- use.test.ts --\nimport {h} from './use'\nh()\n-- other.test.ts --\n",
			"use.ts", "use.test.ts",
		},
	} {
		t.Run(file, func(t *testing.T) {
			r := querytest.NewRepo(t, c.archive)
			r.Remove(file)
			for _, req := range []Request{{}, {Paths: []string{file}}} {
				res := impactOf(r, req)
				if len(res.Files) == 0 || len(res.Tests) == 0 || res.Files[0] != c.user || res.Tests[0] != c.test || res.Widened {
					t.Errorf("%+v:\n%s", req, res.Text())
				}
			}
		})
	}
}

func TestImpactOfABranchStartsAtItsMergeBase(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	testenv.Git(t, r.Root, "branch", "topic")
	r.Edit("cart/cart.go", "sum := 0", "sum := 1")
	r.Commit()
	testenv.Git(t, r.Root, "checkout", "--quiet", "topic")
	r.Edit("pay/limit.go", "5000", "9000")
	r.Commit()
	querytest.WantText(t, impactOf(r, Request{}).Message, "no uncommitted changes")
	r.Write("pay/new.go", "package pay\n")
	querytest.WantList(t, impactOf(r, Request{BaseRef: "main"}).ChangedPaths, "pay/limit.go", "pay/new.go")
}

func TestImpactOfADiffAppliedOrNot(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	r.Edit("pay/pay.go", "\treturn true", "\tprintln()\n\tprintln()\n\treturn true")
	diff := testenv.Git(t, r.Root, "diff") + "\n"
	querytest.WantList(t, impactOf(r, Request{Diff: diff}).Tests, "cart/cash_test.go")
	testenv.Git(t, r.Root, "checkout", ".")
	querytest.WantList(t, impactOf(r, Request{Diff: strings.ReplaceAll(diff, "\n", "\r\n")}).Tests, "cart/cash_test.go")

	r.Edit("pay/pay.go", "return true", "return cents > 0") // now it fits neither way, so the whole file counts
	querytest.WantSet(t, impactOf(r, Request{Diff: diff}).Tests, "cart/card_test.go", "cart/cash_test.go")
}

func TestAChangeBeyondTheGraphWidensTheAnswer(t *testing.T) {
	cart := []string{"cart/card_test.go", "cart/cart_test.go", "cart/cash_test.go"}
	goTests := append([]string{"pay/limit_test.go"}, cart...)
	for file, want := range map[string][]string{
		"go.sum":                 goTests,
		"requirements-dev.txt":   {"tool/test_tool.py"},
		"Makefile":               append([]string{"tool/test_tool.py"}, goTests...),
		"cart/testdata/big.json": cart,
		"pay/rates.sql":          append([]string{"tool/test_tool.py"}, goTests...),
	} {
		t.Run(file, func(t *testing.T) {
			r := querytest.NewRepo(t, querytest.Shop+"-- tool/test_tool.py --\ndef test_x(): pass\n")
			r.Write(file, "x\n")
			res := impactOf(r, Request{})
			querytest.WantSet(t, res.Tests, want...)
			querytest.WantText(t, res.Message, "Widened", file)
			if strings.Contains(strings.Join(res.Commands, "\n"), "-run") {
				t.Errorf("commands are narrowed: %q", res.Commands)
			}
		})
	}
}

func TestScratchFilesWidenNothingUnlessCodeNamesThem(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+"-- test_words.py --\ndef test(): open('words.txt')\n")
	for _, file := range []string{"notes.txt", "debug.log", "fix.patch", ".golangci.yml", "pay/limit.go.orig", "words.txt"} {
		r.Write(file, "x\n")
	}
	res := impactOf(r, Request{})
	if querytest.WantList(t, res.Tests, "test_words.py"); res.Widened {
		t.Errorf("widened:\n%s", res.Text())
	}
	r.Write("cart/testdata/README", "x\n")
	querytest.WantText(t, impactOf(r, Request{}).Message, "Widened", "cart/testdata/README")
}

func TestATestThatTalksAboutTheChangeComesFirst(t *testing.T) {
	const call = "import lib\ndef test(): lib.run("
	r := querytest.NewRepo(t, "-- lib.py --\ndef backoff(options):\n    return options['jitter'] + 1\ndef run(options): backoff(options)\n"+
		"-- test_a.py --\n"+call+")\n-- test_b.py --\n"+call+"{'jitter': 2})\n-- test_lib_more.py --\n"+call+")\n")
	r.Edit("lib.py", "+ 1", "+ 2")
	querytest.WantList(t, impactOf(r, Request{}).Tests, "test_lib_more.py", "test_b.py", "test_a.py")
}

func TestWideningPutsTheTestThatNamesTheFileFirst(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+"-- cart/z_test.go --\npackage cart\nimport \"testing\"\nfunc TestZ(t *testing.T) { t.Log(\"testdata/big_order.json\") }\n")
	r.Write("cart/testdata/big_order.json", "{}")
	querytest.WantList(t, impactOf(r, Request{Limit: 1}).Tests, "cart/z_test.go")
}

func TestImpactTakesAGlobAsSearchDoes(t *testing.T) {
	res := impactOf(querytest.NewRepo(t, querytest.Shop), Request{Paths: []string{"limit*.go"}, BaseRef: "HEAD"})
	querytest.WantList(t, res.ChangedPaths, "pay/limit.go", "pay/limit_test.go")
	querytest.WantList(t, []string{res.Message}, "")
}

func TestImpactSaysWhatItCouldNotSee(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	querytest.WantText(t, impactOf(r, Request{Paths: []string{"pay/limt.go"}}).Message, "No such path", "Did you mean pay/limit.go?")
	r.Write("LICENSE", "x")
	r.Write("pay/x.go", "package pay\nfunc Lonely() {}\n")
	querytest.WantText(t, impactOf(r, Request{}).Text(), "none known", "does not make it safe")

	r.Freeze()
	r.Edit("pay/limit.go", "package pay\n", "package pay\n\n\n\n\n\n\n\n")
	res := impactOf(r, Request{})
	querytest.WantText(t, res.Message, "stale", "Every test in the repo is taken")
	querytest.WantList(t, res.Tests, "pay/limit_test.go", "cart/card_test.go", "cart/cart_test.go", "cart/cash_test.go")

	r.Remove(".git")
	querytest.WantText(t, impactOf(r, Request{}).Message, "Could not look for changes")
}

func TestImpactOfAHugeDiffIsCutAndCounted(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Hub(120))
	res := impactOf(r, Request{Paths: []string{"app", "zcore.py"}, Limit: 10})
	if len(res.Tests) != 10 || res.Omitted["tests"] != 110 || res.Omitted["changed_paths"] != 111 || len(res.Evidence) != 20 {
		t.Errorf("omitted %v, %d pieces of evidence", res.Omitted, len(res.Evidence))
	}
	querytest.WantText(t, res.Text(), "tests (120):", "(+110 more)")
	if n := strings.Count(strings.Join(res.Commands, " "), "tests/test_m"); n != 120 {
		t.Errorf("the commands run %d test files, want all 120", n)
	}
}

func impactOf(r querytest.Repo, req Request) Result {
	r.T.Helper()
	return querytest.Ask(r, func(g graph.Reader) (Result, error) { return Of(r.T.Context(), g, req) })
}

func TestWrongQuestionsAreErrors(t *testing.T) {
	querytest.NewRepo(t, querytest.Shop).Read(func(g graph.Reader) {
		for want, req := range map[string]Request{
			"is outside the repo": {Paths: []string{"../x.go"}},
			"names no commit":     {BaseRef: "nope"},
			"pass a unified diff": {Diff: "cart.go"},
		} {
			_, err := Of(t.Context(), g, req)
			querytest.WantError(t, err, want)
		}
	})
}
