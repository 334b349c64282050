package nominal_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/indextest"
)

// A line of testdata/impact that ends in @tests(a b) must, when it changes, select exactly the test
// files with those base names. @deleted(a b) says the same of deleting it.
var expectation = regexp.MustCompile(`@(tests|deleted)\(([^)]*)\)`)

func TestImpactIsSafeAndNarrow(t *testing.T) {
	names, _ := filepath.Glob("testdata/impact/*.txtar")
	if len(names) == 0 {
		t.Fatal("no testdata")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			tree := indextest.New(t, string(txtar.Format(archive)), families()...)
			for _, file := range archive.Files {
				for i, line := range strings.Split(string(file.Data), "\n") {
					for _, m := range expectation.FindAllStringSubmatch(line, -1) {
						diff := fmt.Sprintf("@@ -%d +%d @@\n-%s \n+%s\n", i+1, i+1, line, line)
						if m[1] == "deleted" {
							diff = fmt.Sprintf("@@ -%d +%d,0 @@\n-%s\n", i+1, i, line)
							tree.Write(file.Name, strings.Replace(string(file.Data), line+"\n", "", 1))
						}
						got := selected(t, tree, "--- a/"+file.Name+"\n+++ b/"+file.Name+"\n"+diff)
						if tree.Write(file.Name, string(file.Data)); !slices.Equal(got, strings.Fields(m[2])) {
							t.Errorf("%s:%d: got @%s(%s) for: %s", file.Name, i+1, m[1], strings.Join(got, " "), line)
						}
					}
				}
			}
		})
	}
}

func selected(t *testing.T, tree *indextest.Tree, diff string) (tests []string) {
	t.Helper()
	tree.Read(func(r graph.Reader) {
		result, err := impact.Of(t.Context(), r, impact.Request{Diff: diff})
		if err != nil {
			t.Fatal(err)
		}
		tests = nil
		for _, test := range result.Tests {
			tests = append(tests, strings.TrimSuffix(filepath.Base(test), filepath.Ext(test)))
		}
	})
	slices.Sort(tests)
	return tests
}
