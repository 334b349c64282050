package tools

import (
	"strings"
	"testing"

	"mars/internal/testenv"
)

func TestGraphTools(t *testing.T) {
	s := hostSession(t, map[string]string{
		"go.mod":      "module m\n",
		"add.go":      "package m\n\n// Add sums two numbers.\nfunc Add(a, b int) int {\n\treturn a + b\n}\n",
		"add_test.go": "package m\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) { Add(1, 2) }\n",
	})
	if got := mustCall(t, s, "code_index", `{}`).Output; !strings.HasPrefix(got, "Graph fresh: 3 files, 3 indexed and 0 removed") {
		t.Error(got)
	}
	const add = "add.go:4 function m.Add: func Add(a, b int) int"
	wantOutput(t, s, "code_search", `{"query":"sum of numbers"}`, "1 result [graph fresh]\n"+add+"\n")
	wantOutput(t, s, "code_trace", `{"symbol":"Add","direction":"inbound"}`, add+" [graph fresh]\ninbound (1):\n  add_test.go:5 m.TestAdd calls it\n")
	wantOutput(t, s, "code_map", `{"focus":"add.go"}`, "Map [graph fresh]\nadd.go\n  4 func Add(a, b int) int\n")

	testenv.Write(t, s.Root, map[string]string{"add.go": "package m\n\n// Add sums two numbers.\nfunc Add(a, b int) int {\n\treturn b + a\n}\n"})
	wantOutput(t, s, "code_snippet", `{"symbol":"Add"}`,
		"add.go:4-6 function m.Add [graph fresh]\n// Add sums two numbers.\nfunc Add(a, b int) int {\n\treturn b + a\n}\n")
	wantOutput(t, s, "code_impact", `{}`, `Impact of 1 changed file [graph fresh]
changed: add.go
symbols: Add add.go:4
tests (1):
  add_test.go: TestAdd (line 5) calls Add
commands:
  go test . -run '^(TestAdd)$'
`)
	wantError(t, s, "code_impact", `{"paths":["../x.go"]}`, "outside the repo")
	wantError(t, s, "code_search", `{"query":"x","limit":2001}`, "limit")
}
