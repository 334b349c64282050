package query

import (
	"strings"
	"testing"

	"mars/internal/testenv"
)

func changedNames(res ImpactResult) []string {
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
	r := newRepo(t, shop)
	r.edit("pay/limit.go", "5000", "9000")
	res := r.impact(ImpactRequest{})
	wantList(t, res.ChangedPaths, "pay/limit.go")
	wantList(t, changedNames(res), "withinCreditLimit")
	wantList(t, res.Files, "pay/limit.go", "pay/pay.go", "cart/cart.go")
	// cash_test.go makes the same interface call, but never on a Card.
	wantList(t, res.Tests, "pay/limit_test.go", "cart/card_test.go")
	wantList(t, res.Commands, "go test ./pay -run '^(TestLimit)$'", "go test ./cart -run '^(TestByCard)$'")
	wantList(t, []string{res.Evidence["cart/card_test.go"]},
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
		"a rename": {
			"pay/limit.go", "func withinCreditLimit", "func allowed",
			[]string{"allowed", "-withinCreditLimit"}, []string{"cart/card_test.go", "pay/limit_test.go"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t, shop)
			r.edit(c.file, c.from, c.to)
			res := r.impact(ImpactRequest{})
			wantSet(t, changedNames(res), c.symbols...)
			wantSet(t, res.Tests, c.tests...)
		})
	}
}

func TestNewCodeListsTheTestFileNamedAfterItsFile(t *testing.T) {
	r := newRepo(t, shop)
	r.edit("pay/limit.go", "package pay\n", "package pay\n\nfunc Raise() {}\n")
	res := r.impact(ImpactRequest{})
	wantList(t, res.Tests, "pay/limit_test.go")
	wantText(t, res.Text(), "none known to reach", "it is named after pay/limit.go")
}

func TestImpactOfADeletedFile(t *testing.T) {
	for file, c := range map[string]struct{ archive, user, test string }{
		"pay/limit.go": {shop, "pay/pay.go", "pay/limit_test.go"},
		"zcore.py":     {hub(1), "app/m0.py", "tests/test_m0.py"},
		"lib/index.ts": {
			"-- lib/index.ts --\nexport default function f() {}\n-- use.ts --\nimport g from './lib'\nexport function h() { g() }\n" +
				"-- use.test.ts --\nimport {h} from './use'\nh()\n-- other.test.ts --\n",
			"use.ts", "use.test.ts",
		},
	} {
		t.Run(file, func(t *testing.T) {
			r := newRepo(t, c.archive)
			r.Remove(file)
			for _, req := range []ImpactRequest{{}, {Paths: []string{file}}} {
				res := r.impact(req)
				if len(res.Files) == 0 || len(res.Tests) == 0 || res.Files[0] != c.user || res.Tests[0] != c.test || res.Widened {
					t.Errorf("%+v:\n%s", req, res.Text())
				}
			}
		})
	}
}

func TestImpactOfABranchStartsAtItsMergeBase(t *testing.T) {
	r := newRepo(t, shop)
	testenv.Git(t, r.Root, "branch", "topic")
	r.edit("cart/cart.go", "sum := 0", "sum := 1")
	r.commit()
	testenv.Git(t, r.Root, "checkout", "--quiet", "topic")
	r.edit("pay/limit.go", "5000", "9000")
	r.commit()
	wantText(t, r.impact(ImpactRequest{}).Message, "no uncommitted changes")
	r.Write("pay/new.go", "package pay\n")
	wantList(t, r.impact(ImpactRequest{BaseRef: "main"}).ChangedPaths, "pay/limit.go", "pay/new.go")
}

func TestImpactOfADiffAppliedOrNot(t *testing.T) {
	r := newRepo(t, shop)
	r.edit("pay/pay.go", "\treturn true", "\tprintln()\n\tprintln()\n\treturn true")
	diff := testenv.Git(t, r.Root, "diff") + "\n"
	wantList(t, r.impact(ImpactRequest{Diff: diff}).Tests, "cart/cash_test.go")
	testenv.Git(t, r.Root, "checkout", ".")
	wantList(t, r.impact(ImpactRequest{Diff: strings.ReplaceAll(diff, "\n", "\r\n")}).Tests, "cart/cash_test.go")

	r.edit("pay/pay.go", "return true", "return cents > 0") // now it fits neither way, so the whole file counts
	wantSet(t, r.impact(ImpactRequest{Diff: diff}).Tests, "cart/card_test.go", "cart/cash_test.go")
}

func TestAChangeBeyondTheGraphWidensTheAnswer(t *testing.T) {
	cart := []string{"cart/card_test.go", "cart/cart_test.go", "cart/cash_test.go"}
	goTests := append([]string{"pay/limit_test.go"}, cart...)
	for file, want := range map[string][]string{
		"go.sum":                 goTests,
		"requirements-dev.txt":   {"tool/test_tool.py"},
		"Makefile":               append([]string{"tool/test_tool.py"}, goTests...),
		"cart/testdata/big.json": cart,
		"pay/rates.sql":          goTests, // pay may embed it, and cart imports pay
	} {
		t.Run(file, func(t *testing.T) {
			r := newRepo(t, shop+"-- tool/test_tool.py --\ndef test_x(): pass\n")
			r.Write(file, "x\n")
			res := r.impact(ImpactRequest{})
			wantSet(t, res.Tests, want...)
			wantText(t, res.Message, "Widened", file)
			if strings.Contains(strings.Join(res.Commands, "\n"), "-run") {
				t.Errorf("commands are narrowed: %q", res.Commands)
			}
		})
	}
}

func TestScratchFilesWidenNothingUnlessCodeNamesThem(t *testing.T) {
	r := newRepo(t, shop+"-- test_words.py --\ndef test(): open('words.txt')\n")
	for _, file := range []string{"notes.txt", "debug.log", "fix.patch", ".golangci.yml", "pay/limit.go.orig", "words.txt"} {
		r.Write(file, "x\n")
	}
	res := r.impact(ImpactRequest{})
	if wantList(t, res.Tests, "test_words.py"); res.Widened {
		t.Errorf("widened:\n%s", res.Text())
	}
	r.Write("cart/testdata/README", "x\n")
	wantText(t, r.impact(ImpactRequest{}).Message, "Widened", "cart/testdata/README")
}

func TestATestThatTalksAboutTheChangeComesFirst(t *testing.T) {
	const call = "import lib\ndef test(): lib.run("
	r := newRepo(t, "-- lib.py --\ndef backoff(options):\n    return options['jitter'] + 1\ndef run(options): backoff(options)\n"+
		"-- test_a.py --\n"+call+")\n-- test_b.py --\n"+call+"{'jitter': 2})\n-- test_lib_more.py --\n"+call+")\n")
	r.edit("lib.py", "+ 1", "+ 2")
	wantList(t, r.impact(ImpactRequest{}).Tests, "test_lib_more.py", "test_b.py", "test_a.py")
}

func TestWideningPutsTheTestThatNamesTheFileFirst(t *testing.T) {
	r := newRepo(t, shop+"-- cart/z_test.go --\npackage cart\nimport \"testing\"\nfunc TestZ(t *testing.T) { t.Log(\"testdata/big_order.json\") }\n")
	r.Write("cart/testdata/big_order.json", "{}")
	wantList(t, r.impact(ImpactRequest{Limit: 1}).Tests, "cart/z_test.go")
}

func TestImpactTakesAGlobAsSearchDoes(t *testing.T) {
	res := newRepo(t, shop).impact(ImpactRequest{Paths: []string{"limit*.go"}, BaseRef: "HEAD"})
	wantList(t, res.ChangedPaths, "pay/limit.go", "pay/limit_test.go")
	wantList(t, []string{res.Message}, "")
}

func TestImpactSaysWhatItCouldNotSee(t *testing.T) {
	r := newRepo(t, shop)
	wantText(t, r.impact(ImpactRequest{Paths: []string{"pay/nope.go"}}).Message, "Not in the tree", "pay/nope.go")
	r.Write("LICENSE", "x")
	r.Write("pay/x.go", "package pay\nfunc Lonely() {}\n")
	wantText(t, r.impact(ImpactRequest{}).Text(), "none known", "does not make it safe")

	r.freeze()
	r.edit("pay/limit.go", "package pay\n", "package pay\n\n\n\n\n\n\n\n")
	res := r.impact(ImpactRequest{})
	wantText(t, res.Message, "stale")
	wantList(t, res.Tests, "pay/limit_test.go", "cart/card_test.go")

	r.Remove(".git")
	wantText(t, r.impact(ImpactRequest{}).Message, "Could not look for changes")
}

func TestImpactOfAHugeDiffIsCutAndCounted(t *testing.T) {
	r := newRepo(t, hub(120))
	res := r.impact(ImpactRequest{Paths: []string{"app", "zcore.py"}, Limit: 10})
	if len(res.Tests) != 10 || res.Omitted["tests"] != 110 || res.Omitted["changed_paths"] != 111 || len(res.Evidence) != 20 {
		t.Errorf("omitted %v, %d pieces of evidence", res.Omitted, len(res.Evidence))
	}
	wantText(t, res.Text(), "tests (120):", "(+110 more)")
	if n := strings.Count(strings.Join(res.Commands, " "), "tests/test_m"); n != 120 {
		t.Errorf("the commands run %d test files, want all 120", n)
	}
}
