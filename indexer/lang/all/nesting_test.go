package all_test

import (
	"slices"
	"strings"
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/all"
)

// The readers of these three copy their locals for each closure, and recurse along a chain of calls.
func TestDeepClosuresAndLongChainsAreRead(t *testing.T) {
	const depth = 2000
	deep := func(open, inner, shut string) string {
		return strings.Repeat(open, depth) + inner + strings.Repeat(shut, depth)
	}
	for file, source := range map[string]string{
		"a.cs":  "class A { void g() {} void f() { " + deep("h(x => {", "g();", "});") + deep("", "x", ".h()") + "; } }",
		"a.rb":  "class A\n def g; end\n def f\n" + deep("h { |x| ", "g", " }") + "\n" + deep("", "x", ".h") + "\n end\nend\n",
		"a.php": "<?php function g() {} " + deep("h(function ($x) {", "g();", "});") + deep("", "$x", "->h()") + ";",
	} {
		t.Run(file, func(t *testing.T) {
			tree := indextest.New(t, "", all.Languages()...)
			tree.Write(file, source)
			if edges := tree.Edges(); !slices.ContainsFunc(edges, func(e string) bool { return strings.HasSuffix(e, "g exact") }) {
				t.Errorf("no exact call of g among %v", edges)
			}
		})
	}
}
