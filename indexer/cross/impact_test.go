package cross_test

import (
	"fmt"
	"testing"

	"mars/indexer/cross"
	"mars/indexer/query/querytest"
)

func reached(res cross.Impact) (texts []string) {
	for _, r := range res.Repos {
		texts = append(texts, fmt.Sprint(r.Repo, " ", r.Confidence, " through ", r.Through, " ", r.Tests))
	}
	return texts
}

func TestAChangeReachesOnlyTheReposThatUseIt(t *testing.T) {
	for name, c := range map[string]struct {
		archive, repo, file, from, to string
		want                          []string
	}{
		"a function": {"go", "web", "web.go", `return "1"`, `return "2"`, []string{"status exact through [web] []"}},
		"a helper behind an interface": {
			"go", "web", "web.go", `"{}"`, `"[]"`, []string{"blog candidate through [web] [page/show_test.go]"},
		},
		"through another library": {
			"go", "web", "web.go", "return &Engine{}", "return new(Engine)",
			[]string{"kit exact through [web] []", "shop exact through [kit] [routes_test.go]"},
		},
		"a deleted function": {"go", "web", "web.go", "func Version()", "func Release()", []string{"status candidate through [web] []"}},
		"what nobody uses":   {"go", "web", "internal/route/route.go", "Abort() {}", "Abort() { println() }", nil},
		"a deleted method":   {"npm", "router", "src/context.ts", "text(", "write(", []string{"site candidate through [router] []"}},
		"a Python method": {
			"python", "http", "acme_http/client.py", "-> Client:\n", "-> Client:\n    print()\n",
			[]string{"billing exact through [http] []"},
		},
		"what a route runs": {
			"http", "accounts", "app.py", "def load(id):\n", "def load(id):\n    print(id)\n",
			[]string{"mailer candidate through [accounts] []", "portal candidate through [accounts] [src/api.test.ts]"},
		},
		"a renamed route": {
			"http", "accounts", "app.py", `post("/users")`, `post("/people")`,
			// The gateway requests only the route that is gone. The others request what the same code registers.
			[]string{
				"gateway candidate through [accounts] []", "mailer candidate through [accounts] []",
				"portal candidate through [accounts] [src/api.test.ts]", "smoke candidate through [accounts] [test_live.py]",
			},
		},
		"a manifest": {"cargo", "geometry", "Cargo.toml", "0.3.1", "0.3.2", []string{"plot candidate through [geometry] []"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, c.archive)
			f.commit(c.repo)
			f.edit(c.repo+"/"+c.file, c.from, c.to)
			querytest.WantList(t, reached(f.impact(c.repo)), c.want...)
		})
	}
}

func TestImpactSaysHowEachRepoIsReached(t *testing.T) {
	f := newFleet(t, "go")
	f.commit("web")
	f.edit("web/web.go", "return items[0]", "return items[1]")
	querytest.WantText(t, f.impact("web").Text(), "other repos reached from web (1):",
		"blog (exact): 1 use, such as page/page.go:16 calls web:First",
		"page/mount_test.go: TestMount (line 5) calls Mount, which calls web:First",
		"go test ./page -run '^(TestMount)$'", "page/page.go: Mount (line 16) calls web:First")
}
