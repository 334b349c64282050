package framework_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/indexer/graph"
	"mars/indexer/indextest"
	"mars/indexer/lang"
	"mars/indexer/lang/all"
	"mars/indexer/query/querytest"
)

// TestRoutes lists the routes of the applications that package impact edits, each with its handlers and its requests.
func TestRoutes(t *testing.T) {
	for application, want := range map[string][]string{
		"django": {
			"ANY /admin/{rest...} < test_list", "ANY /api/orders/{pk}/ > orders < test_one",
			"ANY /items/ > items < test_redirect < test_list", "ANY /items/{pk}/ > Detail < test_one",
		},
		"flask": {
			"GET /health > health < old < test", "GET /old > old", "POST /old > old < test",
			"GET /notes/{id} > show < test", "GET /notes/missing/page > fallback",
		},
		"fastapi": {"GET /items > list_items < test", "GET /users/{user_id} > read_user < test"},
		"express": {"GET /health > limit > format < health.test.js", "GET /users/{id} > show < users.test.js"},
		"hono":    {"GET /api/books < books.test.ts < pool.test.ts", "GET /api/ping < ping.test.ts < sdk.test.ts < typed.test.ts"},
		"nethttp": {"GET /items/{id} > list < TestListThroughTheRouter", "ANY /ping < TestPing"},
		"gin":     {"POST /api/status > status < TestStatus", "GET /api/users/{id} > show < TestUsers"},
		"chi":     {"GET /articles/{id} > article < TestArticle", "GET /admin/accounts > accounts < TestAdmin"},
		"spring":  {"GET /api/owners/{id} > owners < owners", "POST /vets > vets < vets"},
	} {
		t.Run(application, func(t *testing.T) {
			t.Parallel()
			archive, err := os.ReadFile("../impact/testdata/" + application + ".txtar")
			if err != nil {
				t.Fatal(err)
			}
			for _, lineEnd := range []string{"\n", "\r\n"} {
				tree := indextest.New(t, "", all.Languages()...)
				for _, file := range txtar.Parse(archive).Files {
					tree.Write(file.Name, strings.ReplaceAll(string(file.Data), "\n", lineEnd))
				}
				tree.Read(func(r graph.Reader) { querytest.WantSet(t, routes(r), want...) })
			}
		})
	}
}

func routes(r graph.Reader) []string {
	var all []string
	for _, file := range r.Files() {
		for _, s := range r.Symbols(file.ID) {
			if s.Kind != graph.KindRoute {
				continue
			}
			text := s.Name
			for _, e := range r.Outbound(s.ID) {
				if e.Type == graph.Calls && e.Confidence == graph.Exact {
					text += " > " + r.Symbol(e.To).Name
				}
			}
			for _, e := range r.Inbound(s.ID) {
				text += " < " + r.Symbol(e.From).Name
			}
			all = append(all, text)
		}
	}
	return all
}

func FuzzFrameworks(f *testing.F) {
	indextest.FuzzExtract(f, everyLanguage{}, []string{"urls.py", "test_a.py", "a.ts", "a.test.ts", "a.go", "a_test.go", "A.java", "A.kt"},
		"../impact/testdata/*.txtar")
}

// everyLanguage reads a file with the language of its name.
type everyLanguage struct{ lang.Language }

func (everyLanguage) Match(string) string { return "any" }

func (everyLanguage) Extract(ctx context.Context, name string, src []byte) (*lang.Facts, error) {
	languages := all.Languages()
	return languages[slices.IndexFunc(languages, func(l lang.Language) bool { return l.Match(name) != "" })].Extract(ctx, name, src)
}
