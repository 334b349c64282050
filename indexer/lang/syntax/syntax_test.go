package syntax

import (
	"strings"
	"testing"
	"time"

	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

var (
	pythonGrammar = NewGrammar(python.Language)
	tsxGrammar    = NewGrammar(typescript.LanguageTSX)
)

func mustParse(t *testing.T, g *Grammar, src string) Node {
	t.Helper()
	tree, err := g.Parse([]byte(src))
	if err != nil {
		t.Fatal(err)
	}
	return tree.Root()
}

func TestTreeHasNoPunctuationOrComments(t *testing.T) {
	got := mustParse(t, pythonGrammar, "f(  # why\n  a, b + 1)\n").First().First().String()
	want := "(call function:(identifier) arguments:(argument_list (identifier) " +
		"(binary_operator left:(identifier) operator:'+' right:(integer))))"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAbsentNodesChain(t *testing.T) {
	n := mustParse(t, pythonGrammar, "").Field("body").First().Next().Parent().Last().Child("x")
	if n.OK() || n.Kind() != "" || n.Text() != "" || n.Header(n) != "" {
		t.Errorf("got %s, want the absent node", n)
	}
}

func TestHeaderAndComment(t *testing.T) {
	const src = "x = 1  # not mine\n# one\n# two\ndef f(a,\n      b) -> int:\n    pass\n"
	for name, src := range map[string]string{"plain": src, "CRLF": strings.ReplaceAll(src, "\n", "\r\n"), "BOM": "\uFEFF" + src} {
		def := mustParse(t, pythonGrammar, src).Child("function_definition")
		if got := def.Header(def.Field("body")); got != "def f(a, b) -> int" || def.Line() != 4 || def.EndLine() != 6 {
			t.Errorf("%s: header %q on lines %d-%d", name, got, def.Line(), def.EndLine())
		}
		if start, end := def.CommentAbove(); start != 2 || end != 3 {
			t.Errorf("%s: comment on lines %d-%d", name, start, end)
		}
	}
}

func TestDepthLimits(t *testing.T) {
	nest := func(open, shut string, n int) string { return strings.Repeat(open, n) + "x" + strings.Repeat(shut, n) }
	for _, c := range []struct{ name, src, reason string }{
		{"10,000 braces", nest("{", "}", 10_000), ""},
		{"10,000 calls", nest("f(", ")", 10_000), ""},
		{"16,000 braces", nest("{", "}", 16_000), "brackets are nested"},
		{"60,000 operators", nest("!", "", 60_000), "levels deep"},
	} {
		_, err := tsxGrammar.Parse([]byte(c.src))
		if (err == nil) != (c.reason == "") || err != nil && !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.reason)
		}
	}
}

func TestTimeAndMemoryLimits(t *testing.T) {
	src := []byte(strings.Repeat("f(a, b);\n", 200_000))
	_, err := tsxGrammar.parseWithin(src, time.Millisecond, MaxParseMemory, true)
	if err == nil || !strings.Contains(err.Error(), "more than 1ms") {
		t.Errorf("got %v, want the time limit", err)
	}
	if _, err := tsxGrammar.parseWithin(src, MaxParseTime, 1<<20, true); err == nil || !strings.Contains(err.Error(), "more than 1 MiB") {
		t.Errorf("got %v, want the memory limit", err)
	}
}
