package impact

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/indexer/query/querytest"
)

// TestApplications edits the small applications in testdata. Each line of an archive's comment is a case:
//
//	FILE TEXT => TEST...
//
// It doubles the first TEXT in FILE, after which exactly those test files must be listed, by their base names.
// A name that ends in ? may be listed, and "whole" says that a whole project is taken.
func TestApplications(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txtar")
	if len(names) == 0 {
		t.Fatal("no testdata")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			r := querytest.NewRepo(t, string(archive))
			for line := range strings.Lines(string(txtar.Parse(archive).Comment)) {
				if edit, want, isCase := strings.Cut(line, " =>"); isCase {
					file, text, _ := strings.Cut(edit, " ")
					r.Edit(file, text, text+text)
					wantTests(t, edit, impactOf(r, Request{}), strings.Fields(want))
					r.Edit(file, text+text, text)
				}
			}
			r.CheckRebuild()
		})
	}
}

func wantTests(t *testing.T, edit string, res Result, want []string) {
	t.Helper()
	var got []string
	for _, test := range res.Tests {
		if name := filepath.Base(test); !slices.Contains(want, name+"?") {
			got = append(got, name)
		}
	}
	if res.Selection.All {
		got = append(got, "whole")
	}
	want = slices.DeleteFunc(want, func(name string) bool { return strings.HasSuffix(name, "?") })
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("%s: got %q, want %q\n%s", edit, got, want, res.Text())
	}
}

func application(t *testing.T, name string) querytest.Repo {
	t.Helper()
	archive, err := os.ReadFile("testdata/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	return querytest.NewRepo(t, string(archive))
}

func TestAGoTestThatRequestsAHandlerIsNamedInTheCommand(t *testing.T) {
	r := application(t, "nethttp")
	r.Edit("server.go", "LIST", "edited")
	commands := strings.Join(impactOf(r, Request{}).Commands, "\n")
	querytest.WantText(t, commands, "-run", "TestListThroughTheRouter", "TestListDirectly")
}

func TestAMovedRouteListsTheTestsOfItsOldPath(t *testing.T) {
	r := application(t, "express")
	r.Edit("src/users.js", "'/:id'", "'/by-id/:id'")
	if res := impactOf(r, Request{}); !slices.Contains(res.Tests, "test/users.test.js") {
		t.Error(res.Text())
	}
}

func TestADeletedMigrationOrTemplateTakesTheProject(t *testing.T) {
	r := application(t, "django")
	for _, file := range []string{"shop/migrations/0001_initial.py", "shop/templates/shop/items.html"} {
		r.Remove(file)
		if res := impactOf(r, Request{}); !res.Selection.All || !slices.Contains(res.Tests, "shop/tests/test_items.py") {
			t.Error(res.Text())
		}
		r.Commit()
	}
}

func TestNoAnswerClaimsTestsThatItDoesNotList(t *testing.T) {
	r := querytest.NewRepo(t, "-- lib/a.hs --\nmain = 1\n")
	r.Edit("lib/a.hs", "1", "2")
	res := impactOf(r, Request{})
	querytest.WantText(t, res.Message, "mars does not read haskell", "knows no test file")
	if !res.Partial || !res.Selection.All || strings.Contains(res.Message, "is taken") {
		t.Error(res.Text())
	}
}

func TestASkippedFileTakesItsProject(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop+"-- cart/big.go --\npackage cart\n// "+strings.Repeat("x", 5000)+"\n")
	r.Options.Limits.MaxFileBytes = 4000
	r.Reopen()
	r.Edit("pay/limit.go", "5000", "6000")
	res := impactOf(r, Request{})
	querytest.WantText(t, res.Message, "cart/big.go may use it")
	querytest.WantSet(t, res.Tests, "pay/limit_test.go", "cart/card_test.go", "cart/cart_test.go", "cart/cash_test.go")
}

func TestTheFirstQuestionBuildsTheGraphWhateverItsSize(t *testing.T) {
	r := querytest.NewRepo(t, querytest.Shop)
	r.Options.AutoRefreshFiles = 2
	r.Reopen()
	res := impactOf(r, Request{Paths: []string{"pay/limit.go"}})
	if querytest.WantSet(t, res.Tests, "pay/limit_test.go", "cart/card_test.go"); len(res.Commands) == 0 {
		t.Error(res.Text())
	}
}

func TestASyntaxErrorInAHandlerListsAllThatLoadItsModule(t *testing.T) {
	r := application(t, "fastapi")
	r.Edit("app/items.py", `return "ITEMS"`, `return "ITEMS" +* )`)
	querytest.WantSet(t, impactOf(r, Request{}).Tests, "tests/test_items.py", "tests/test_users.py")
}

func TestAnAliasInAnyFormLeadsToItsModule(t *testing.T) {
	const files = "-- lib/core/index.ts --\nexport * from './f'\n-- lib/core/f.ts --\nexport function f() {\n  return 'EDIT'\n}\n" +
		"-- no.test.ts --\n-- yes.test.ts --\nimport {f} from '@acme/core'\nf()\n"
	for name, settings := range map[string]string{
		"a URL":        "-- vite.config.ts --\nexport default {resolve: {alias: {'@acme': fileURLToPath(new URL('./lib', import.meta.url))}}}\n",
		"a variable":   "-- vitest.config.js --\nconst alias = {'@acme/core': `${__dirname}/lib/core/index.ts`}\nexport default {test: {alias}}\n",
		"jest.config":  "-- jest.config.js --\nmodule.exports = {moduleNameMapper: {'^@acme/(.*)$': '<rootDir>/lib/$1'}}\n",
		"package.json": "-- package.json --\n{\"jest\": {\"moduleNameMapper\": {\"^@acme/(.+)$\": \"<rootDir>/lib/$1\"}}}\n",
	} {
		t.Run(name, func(t *testing.T) { wantOnlyYes(t, files+settings) })
	}
}

func TestACaseThatUsesAnotherCasesRouterIsNamedInTheCommand(t *testing.T) {
	r := querytest.NewRepo(t, `
-- go.mod --
module app
-- app.go --
package app

import "example.com/unknown"

var Router *unknown.Router

func Setup() { Router = unknown.New("/items", list) }

func list() { println("EDIT") }
-- app_test.go --
package app

import (
	"net/http/httptest"
	"testing"
)

func TestSetup(t *testing.T) { Setup() }

func TestRequest(t *testing.T) { Router.ServeHTTP(nil, httptest.NewRequest("GET", "/items", nil)) }

func TestOther(t *testing.T) {}
`)
	r.Edit("app.go", "EDIT", "edited")
	commands := strings.Join(impactOf(r, Request{}).Commands, "\n")
	if querytest.WantText(t, commands, "TestSetup", "TestRequest"); strings.Contains(commands, "TestOther") {
		t.Error(commands)
	}
}
