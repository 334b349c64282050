package cross_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mars/indexer"
	"mars/indexer/cross"
	"mars/indexer/graph"
	"mars/indexer/outline"
	"mars/indexer/query/querytest"
	"mars/indexer/search"
	"mars/indexer/snippet"
	"mars/internal/testenv"
)

func gaps(c cross.Coverage) (texts []string) {
	for _, g := range c.Gaps {
		texts = append(texts, g.Repo+" "+string(g.Status))
	}
	return texts
}

func TestAnAnswerSaysWhatItCouldNotLookAt(t *testing.T) {
	f := newFleet(t, "go")
	if res := f.users("Version"); res.Partial || len(res.Fleet.Gaps) > 0 {
		t.Fatalf("a whole fleet has gaps: %v", res.Fleet.Gaps)
	}
	f.Settings.AutoRefreshFiles = 0
	f.write("new/main.go", "package main\n")
	f.edit("status/status.go", "func Report", "\nfunc Report")
	testenv.Must(t, os.RemoveAll(f.repo("lookalike").Root))
	f.write("blog/package.json", "{")
	f.edit("blog/go.mod", "require", "require (")
	res := f.users("Version")
	querytest.WantSet(t, gaps(res.Fleet), "new missing", "lookalike failed", "blog stale", "status stale")
	querytest.WantText(t, res.Text(), "[graph stale, partial]", "Could not look at 1 repo with no graph: new",
		"lookalike (its folder has gone)", "The graph is stale in 2 repos", "status:status.go:6")

	refreshed, err := f.Refresh(t.Context(), indexer.RefreshOptions{})
	testenv.Must(t, err)
	querytest.WantSet(t, gaps(refreshed.Fleet), "lookalike failed", "blog partial")
	querytest.WantText(t, f.users("Version").Text(), "status:status.go:7", "go.mod could not be parsed")
}

func TestAQuestionThatRunsOutOfTimeSaysSo(t *testing.T) {
	f := newFleet(t, "cargo")
	f.Repos[0].Current, f.Patience = true, -time.Second
	res := f.users("area")
	querytest.WantSet(t, gaps(res.Fleet), "plot failed")
	querytest.WantText(t, res.Message, "ask again")
}

func TestDamagedCachesAreMadeAgain(t *testing.T) {
	f := newFleet(t, "go")
	want := f.users("Group.Get").Text()
	for _, damage := range []func(name string) bool{
		func(name string) bool { return strings.HasPrefix(name, "uses-") || name == "library.db" },
		func(name string) bool { return name == "summary.json" || name == "words" },
		func(name string) bool { return name == "mars.graph.db" },
	} {
		damaged := 0
		testenv.Must(t, filepath.WalkDir(f.Home.Dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !damage(entry.Name()) {
				return err
			}
			damaged++
			return os.WriteFile(path, []byte(strings.Repeat("damaged ", 100)), 0o600)
		}))
		if got := f.users("Group.Get").Text(); got != want || damaged == 0 {
			t.Errorf("after damage to %d files:\n%s\nwant:\n%s", damaged, got, want)
		}
	}
}

func TestAQuestionWritesNothingInTheRepos(t *testing.T) {
	f := newFleet(t, "python")
	before := fmt.Sprint(testenv.Snapshot(t, f.dir))
	querytest.WantSet(t, usingRepos(f.users("Reply.parse")), "billing")
	if after := fmt.Sprint(testenv.Snapshot(t, f.dir)); after != before {
		t.Error("the repos changed")
	}
}

func TestAnImportOfARepoOwnModuleIsNoDependency(t *testing.T) {
	mapped, err := newFleet(t, "python").Map(t.Context(), outline.Request{})
	testenv.Must(t, err)
	querytest.WantText(t, mapped.Text(), "billing: python 3. Depends on http; space\n", "own: python 2\n")
}

func TestSearchShowAndMapCoverEveryRepo(t *testing.T) {
	f := newFleet(t, "go")
	found, err := f.Search(t.Context(), search.Request{Query: "New", Limit: 2})
	testenv.Must(t, err)
	querytest.WantText(t, found.Text(), "2 results", "web:web.go:9 function web.New", "blog:page/page.go:11 function page.New")
	source, err := f.Snippet(t.Context(), snippet.Request{Symbol: "Report"})
	testenv.Must(t, err)
	querytest.WantText(t, source.Text(), "status:status.go:5-7", "return Version()")
	mapped, err := f.Map(t.Context(), outline.Request{})
	testenv.Must(t, err)
	querytest.WantText(t, mapped.Text(), "web: go 2. Offers example.com/web. Used by 3 repos", "Depends on kit",
		"In web:", "func New() *Engine")
}

// TestALargeFleet has more repos than a question compares with their graphs or searches.
func TestALargeFleet(t *testing.T) {
	const fillers = 70
	f := newFleet(t, "cargo")
	for i := range fillers {
		f.write(fmt.Sprintf("filler%02d/notes.md", i), fmt.Sprintf("# Notes\n\n## Topic%c%c\n", 'a'+i/26, 'a'+i%26))
	}
	_, err := f.Refresh(t.Context(), indexer.RefreshOptions{})
	testenv.Must(t, err)

	f.edit("plot/src/lib.rs", "    circle.area()", "\n    circle.area()")
	res := f.users("area")
	querytest.WantText(t, res.Text(), "plot:src/lib.rs:6", fmt.Sprintf("%d of the %d repos are taken as last indexed", fillers, fillers+2))

	// A repo that is not compared is still seen once its checkout changes, as by a pull.
	f.write("filler69/Cargo.toml", f.files["plot/Cargo.toml"])
	f.write("filler69/src/lib.rs", f.files["plot/src/lib.rs"])
	querytest.WantSet(t, usingRepos(f.users("area")), "filler69", "plot")

	found, err := f.Search(t.Context(), search.Request{Query: "topiccq"})
	testenv.Must(t, err)
	if len(found.Results) == 0 || found.Results[0].Repo != "filler68" || found.Results[0].Kind != graph.KindHeading {
		t.Errorf("a word of one repo finds:\n%s", found.Text())
	}
	found, err = f.Search(t.Context(), search.Request{Query: "notes", Limit: 5})
	testenv.Must(t, err)
	querytest.WantText(t, found.Text(), "5 results", "46 more repos hold some of the words")
}
