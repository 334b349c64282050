package docs_test

import (
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang/docs"
)

func FuzzExtract(f *testing.F) {
	indextest.FuzzExtract(f, docs.New(), []string{"a.md", "templates/a.html", "a.rst", "a.feature"}, "../../impact/testdata/*.txtar",
		"---\ntitle: A\n---\n# One\n\nSee `Cart.Total` and [it](../a.go#L3).\n\nTwo\n---\n```go\nf()\n```\n",
		"<h1>One <code>f</code></h1><a href=\"a.py\">x</a><pre>g()</pre>{% include \"b.html\" %}{{ a.b|c }}",
		"=====\nTitle\n=====\n\n.. autoclass:: a.B\n   :members:\n\n:func:`~a.f` and ``g``::\n\n    h()\n",
		"@F-001\nFeature: Pay\n  Rule: Cards\n  @F-001-S001\n  Scenario Outline: By card\n    Given `Card`\n    \"\"\"\n    x\n    \"\"\"\n",
	)
}
