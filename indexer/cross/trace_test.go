package cross_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mars/indexer/graph"
	"mars/indexer/graphs"
	"mars/indexer/query"
	"mars/indexer/query/querytest"
	"mars/indexer/trace"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
)

var archives = []string{"go", "python", "npm", "maven", "cargo", "http"}

// symbols lists, for each file and symbol of each repo, an argument that names it.
func (f *fleet) symbols() (specs []string) {
	for _, repo := range f.Repos {
		index, err := graphs.Open(f.Home, f.Settings, repo.Root)
		testenv.Must(f.t, err)
		testenv.Must(f.t, index.Read(f.t.Context(), func(r graph.Reader) error {
			for _, file := range r.Files() {
				for _, s := range r.Symbols(file.ID) {
					if s.Kind == graph.KindRoute || s.Kind == graph.KindFile {
						specs = append(specs, repo.Name+":"+s.QualifiedName)
					} else {
						specs = append(specs, repo.Name+":"+s.Path+":"+s.QualifiedName)
					}
				}
			}
			return nil
		}))
		testenv.Must(f.t, index.Close())
	}
	return specs
}

// crossings traces every symbol, and returns by direction the edges between two repos.
func (f *fleet) crossings() map[string][]trace.Edge {
	edges := map[string][]trace.Edge{}
	for _, spec := range f.symbols() {
		for _, e := range f.trace(trace.Request{Symbol: spec}).Edges {
			if e.Repo != e.ToRepo {
				edges[e.Direction] = append(edges[e.Direction], e)
			}
		}
	}
	return edges
}

func calls(edges []trace.Edge) (texts []string) {
	for _, e := range edges {
		text := fmt.Sprintf("%s/%s:%d %s:%s", e.Repo, e.Path, e.Line, e.ToRepo, query.ShortName(e.Target))
		if e.Confidence != graph.Exact {
			text += "?"
		}
		if e.Type == graph.Calls {
			texts = append(texts, text)
		}
	}
	return texts
}

func TestCallsAcrossReposAreThoseThatAreMarked(t *testing.T) {
	for _, archive := range archives {
		t.Run(archive, func(t *testing.T) {
			f := newFleet(t, archive)
			var want []string
			for path, text := range f.files {
				for i, line := range strings.Split(text, "\n") {
					_, marks, _ := strings.Cut(strings.Replace(line, "# =>", "// =>", 1), "// =>")
					for mark := range strings.SplitSeq(marks, "=>") {
						if marks != "" {
							want = append(want, fmt.Sprintf("%s:%d %s", path, i+1, strings.TrimSpace(mark)))
						}
					}
				}
			}
			edges := f.crossings()
			querytest.WantSet(t, calls(edges[trace.Inbound]), want...)
			// Seen from the caller, a call on an interface leads to the interface's method alone.
			want = slices.DeleteFunc(want, func(mark string) bool { return strings.HasSuffix(mark, "JSON.Render?") })
			querytest.WantSet(t, calls(edges[trace.Outbound]), want...)
		})
	}
}

func TestKeptLinksEqualNewOnes(t *testing.T) {
	for _, archive := range archives[:len(archives)-1] {
		t.Run(archive, func(t *testing.T) {
			f, random := newFleet(t, archive), rand.New(rand.NewPCG(1, 2))
			original := maps.Clone(f.files)
			paths := slices.Sorted(maps.Keys(original))
			f.crossings()
			for range 2 {
				for range 3 {
					path := paths[random.IntN(len(paths))]
					lines := strings.SplitAfter(original[path], "\n")
					switch _, present := f.files[path]; random.IntN(3) {
					case 0:
						at := random.IntN(len(lines))
						f.write(path, strings.Join(slices.Delete(lines, at, at+1), ""))
					case 1:
						if present {
							f.remove(path)
							break
						}
						fallthrough
					default:
						f.write(path, "\n"+original[path])
					}
				}
				rebuilt := *f
				rebuilt.Home = home.Home{Dir: testenv.Dir(t)}
				kept, _ := json.MarshalIndent(f.crossings(), "", " ")
				made, _ := json.MarshalIndent(rebuilt.crossings(), "", " ")
				if diff := cmp.Diff(string(made), string(kept)); diff != "" {
					t.Fatalf("the kept links differ from new ones:\n%s", diff)
				}
			}
		})
	}
}

func TestAnEditToALibraryMovesItsUsersEdges(t *testing.T) {
	f := newFleet(t, "go")
	querytest.WantSet(t, usingRepos(f.users("Group.Get")), "blog", "shop")
	f.write("web/get.go", "package web\n\nfunc (e *Engine) Get(path string, handle any) {}\n")
	querytest.WantSet(t, usingRepos(f.users("Group.Get")))
	querytest.WantSet(t, usingRepos(f.users("Engine.Get")), "blog", "shop")
	f.edit("kit/kit.go", "*server.Engine", "*server.Group")
	querytest.WantSet(t, usingRepos(f.users("Group.Get")), "shop")
}

func TestATraceGoesOnFromRepoToRepo(t *testing.T) {
	f := newFleet(t, "http")
	res := f.trace(trace.Request{Symbol: "load", Direction: trace.Inbound, Depth: 4})
	querytest.WantText(t, res.Text(), "accounts:app.py:8 app.show_user calls it",
		"portal:src/api.ts:6 api.user calls GET /users/{id} (candidate)", "portal:src/api.test.ts:3")
	res = f.trace(trace.Request{Symbol: "address", Direction: trace.Outbound, Depth: 3})
	querytest.WantText(t, res.Text(), "app.show_user calls app.load at accounts:app.py:26")
}

func TestNoRepoCrowdsOutTheOthers(t *testing.T) {
	f := newFleet(t, "go")
	f.write("web/many.go", "package web\n\nfunc many() {\n"+strings.Repeat("\tVersion()\n", 50)+"}\n")
	res := f.trace(trace.Request{Symbol: "Version", Direction: trace.Inbound, Limit: 4})
	querytest.WantSet(t, usingRepos(res), "status")
	querytest.WantText(t, res.Text(), "(+47 more edges", "inbound edges by repo: web 50, status 1")
}

func TestANameInSeveralReposIsAmbiguous(t *testing.T) {
	f := newFleet(t, "go")
	querytest.WantText(t, f.users("New").Text(), "Ambiguous", "blog:page/page.go:11", "web:web.go:9")
	for _, spec := range []string{"web.New", "web:New", "web-id:web.go:9", "web.go:9"} {
		if s := f.users(spec).Symbol; s == nil || s.Repo != "web" || s.Name != "New" {
			t.Errorf("%s names %v", spec, s)
		}
	}
	querytest.WantText(t, f.users("blog:Version").Text(), "No match", "not found")
}

func TestAPackageThatTwoReposOfferGivesCandidates(t *testing.T) {
	f := newFleet(t, "cargo")
	for path, text := range maps.Clone(f.files) {
		if rest, ok := strings.CutPrefix(path, "geometry/"); ok {
			f.write("fork/"+rest, text)
		}
	}
	querytest.WantSet(t, calls(f.users("fork:area").Edges), "plot/src/lib.rs:5 fork:Circle.area?")
	querytest.WantSet(t, calls(f.users("geometry:area").Edges), "plot/src/lib.rs:5 geometry:Circle.area?")
	f.Repos[slices.Index(f.Repos, f.repo("fork"))].Current = true
	querytest.WantSet(t, calls(f.users("fork:area").Edges), "plot/src/lib.rs:5 fork:Circle.area")
}

func TestAnotherVersionIsNamed(t *testing.T) {
	for archive, c := range map[string]struct{ symbol, file, from, to, want string }{
		"python": {"Client.send", "billing/requirements.txt", ">=2", "==1.9", "billing requires acme-http ==1.9, and http is at 2.1.0"},
		"npm":    {"Router.on", "site/package.json", "^4.0.0", "~4.1.0", "site requires @acme/router ~4.1.0, and router is at 4.2.0"},
		"maven":  {"plus", "orders/pom.xml", "1.4.0", "1.2.0", "orders requires com.acme:money 1.2.0, and money is at 1.4.0"},
		"cargo":  {"area", "plot/Cargo.toml", `"0.3"`, `"0.2"`, "plot requires acme-geometry 0.2, and geometry is at 0.3.1"},
		"go":     {"Version", "status/go.mod", "v0.0.0", "v1.1.0", "status requires example.com/web v1.1.0, and web is at v1.2.0"},
	} {
		t.Run(archive, func(t *testing.T) {
			f := newFleet(t, archive)
			if archive == "go" {
				f.commit("web")
				testenv.Git(t, f.repo("web").Root, "tag", "v1.2.0")
			}
			if before := f.users(c.symbol); len(before.OtherVersions) > 0 {
				t.Errorf("before the edit: %v", before.OtherVersions)
			}
			f.edit(c.file, c.from, c.to)
			res := f.users(c.symbol)
			querytest.WantText(t, res.Message, c.want)
			if len(res.OtherVersions) != 1 || len(usingRepos(res)) != 1 {
				t.Errorf("got the versions %v and the users %v, want one of each", res.OtherVersions, usingRepos(res))
			}
		})
	}
}

func TestAUserOfAnotherMajorVersionIsNamed(t *testing.T) {
	f := newFleet(t, "go")
	f.edit("web/go.mod", "example.com/web", "example.com/web/v2")
	res := f.users("Version")
	querytest.WantSet(t, usingRepos(res))
	querytest.WantText(t, res.Message, "and web is at example.com/web/v2")
}

func TestUsersOfAHandlerIncludeTheClientsOfItsRoute(t *testing.T) {
	f := newFleet(t, "http")
	handler := protocol.SymbolName{Path: "app.py", QualifiedName: "app.show_user"}
	names := []protocol.SymbolName{{Path: "app.py", QualifiedName: "app.load"}, handler, {Path: "new.py"}}
	got, err := f.Users(t.Context(), protocol.Repo{Root: f.repo("accounts").Root}, names)
	testenv.Must(t, err)
	want := protocol.OutsideUsers{Symbols: []protocol.UsedSymbol{{SymbolName: handler, Users: []protocol.OutsideUser{
		{Repo: "mailer", Uses: 1, Path: "send.py", Line: 5}, {Repo: "portal", Uses: 1, Path: "src/api.ts", Line: 6},
	}}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
