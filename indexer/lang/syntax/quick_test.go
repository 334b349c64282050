package syntax

import (
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	kotlin "github.com/tree-sitter-grammars/tree-sitter-kotlin/bindings/go"
	clang "github.com/tree-sitter/tree-sitter-c/bindings/go"
	cpp "github.com/tree-sitter/tree-sitter-cpp/bindings/go"
	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
	"golang.org/x/tools/txtar"
)

var corpus = flag.String("corpus", "", "a folder of source on which to compare the quick parser with tree-sitter")

var grammarsByExtension = map[string]*Grammar{
	".py": pythonGrammar, ".ts": NewGrammar(typescript.LanguageTypescript), ".tsx": tsxGrammar, ".js": tsxGrammar,
	".java": NewGrammar(java.Language), ".kt": NewGrammar(kotlin.Language), ".rs": NewGrammar(rust.Language),
	".c": NewGrammar(clang.Language), ".cpp": NewGrammar(cpp.Language), ".cc": NewGrammar(cpp.Language),
}

// comparison counts the files that it has compared.
type comparison struct {
	*testing.T
	files int
}

// file fails the test unless the quick parser gives tree-sitter's tree, or gives up where that has an error.
func (c *comparison) file(name string, src []byte) {
	g := grammarsByExtension[filepath.Ext(name)]
	if g == nil {
		return
	}
	want, err := g.parseWithin(src, MaxParseTime, MaxParseMemory, false)
	if err != nil {
		return
	}
	got, err := g.Parse(src)
	if err != nil {
		c.Fatalf("%s: %v", name, err)
	}
	if c.files++; got.quick == want.HasError {
		c.Errorf("%s: has a syntax error: %v; taken by the quick parser: %v", name, want.HasError, got.quick)
	}
	if got.HasError != want.HasError || !slices.Equal(got.nodes, want.nodes) || !slices.Equal(got.comments, want.comments) {
		at := firstDifference(got, want)
		c.Errorf("%s:%d: the trees differ in %.200q\ngot  %.600s\nwant %.600s",
			name, Node{got, at}.Line(), Node{got, at}.Text(), Node{got, at}, Node{want, at})
	}
}

// firstDifference returns the parent of the first node that differs in more than its place in the list.
func firstDifference(a, b *Tree) uint32 {
	for i := range min(len(a.nodes), len(b.nodes)) {
		x, y := a.nodes[i], b.nodes[i]
		if x.after = y.after; x != y {
			return max(min(x.parent, y.parent), 1)
		}
	}
	return 1
}

// TestQuickParserAgreesWithTreeSitter takes every language's test files, as they are and with a few bytes changed.
func TestQuickParserAgreesWithTreeSitter(t *testing.T) {
	archives, _ := filepath.Glob("../*/testdata/*.txtar")
	random := rand.New(rand.NewPCG(1, 2))
	c := &comparison{T: t}
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			c.file(name+"/"+file.Name, file.Data)
			for _, insert := range []string{"", "\r\n", "é", "\xff", "\x00", "/* c */", "# c\n"} {
				at := random.IntN(len(file.Data) + 1)
				c.file(name+"/"+file.Name, slices.Concat(file.Data[:at], []byte(insert), file.Data[min(at+1, len(file.Data)):]))
			}
			c.file(name+"/"+file.Name, append([]byte("\uFEFF"), file.Data...))
		}
	}
	if c.files == 0 {
		t.Error("no file was compared")
	}
}

func TestQuickParserOnACorpus(t *testing.T) {
	if *corpus == "" {
		t.Skip("name a folder with -corpus")
	}
	c := &comparison{T: t}
	err := filepath.WalkDir(*corpus, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || grammarsByExtension[filepath.Ext(name)] == nil {
			return err
		}
		src, err := os.ReadFile(name)
		c.file(name, src)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("compared %d files", c.files)
}
