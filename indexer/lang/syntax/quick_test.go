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
	csharp "github.com/tree-sitter/tree-sitter-c-sharp/bindings/go"
	clang "github.com/tree-sitter/tree-sitter-c/bindings/go"
	cpp "github.com/tree-sitter/tree-sitter-cpp/bindings/go"
	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	php "github.com/tree-sitter/tree-sitter-php/bindings/go"
	ruby "github.com/tree-sitter/tree-sitter-ruby/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
	"golang.org/x/tools/txtar"
)

var (
	corpus = flag.String("corpus", "", "a folder of source on which to compare the quick parser with tree-sitter")
	edits  = flag.Int("edits", 4, "how many copies of each file, with a few bytes changed, to compare too")
)

var grammarsByExtension = map[string]*Grammar{
	".py": pythonGrammar, ".ts": NewGrammar(typescript.LanguageTypescript), ".tsx": tsxGrammar, ".js": tsxGrammar,
	".java": NewGrammar(java.Language), ".kt": NewGrammar(kotlin.Language), ".rs": NewGrammar(rust.Language),
	".c": NewGrammar(clang.Language), ".cpp": NewGrammar(cpp.Language), ".cc": NewGrammar(cpp.Language),
	".cs": NewGrammar(csharp.Language), ".rb": NewGrammar(ruby.Language), ".php": NewGrammar(php.LanguagePHP),
}

// comparison counts the files that it has compared.
type comparison struct {
	*testing.T
	random *rand.Rand
	files  map[string]int // by extension
}

func newComparison(t *testing.T) *comparison {
	return &comparison{T: t, random: rand.New(rand.NewPCG(1, 2)), files: map[string]int{}}
}

var inserts = []string{
	"", "\n", "\r\n", "é", "\xff", "\xe2\x82", "\x00", "\uFEFF", "/* c */", "# c\n", "(", ")", "{", "<", ">", "\"", " x ",
}

// fileAndEdits compares a file, and copies of it that each lose a few bytes and gain a few, or are cut short.
func (c *comparison) fileAndEdits(name string, src []byte) {
	c.file(name, src)
	for range *edits {
		at, insert := c.random.IntN(len(src)+1), inserts[c.random.IntN(len(inserts))]
		lost := []int{0, 0, 1, 1, 2, 8, 40, len(src)}[c.random.IntN(8)]
		c.file(name, slices.Concat(src[:at], []byte(insert), src[min(at+lost, len(src)):]))
	}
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
	if c.files[filepath.Ext(name)]++; got.quick == want.HasError {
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
	c := newComparison(t)
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			c.fileAndEdits(name+"/"+file.Name, file.Data)
			c.file(name+"/"+file.Name, append([]byte("\uFEFF"), file.Data...))
		}
	}
	if len(c.files) == 0 {
		t.Error("no file was compared")
	}
}

func TestQuickParserOnACorpus(t *testing.T) {
	if *corpus == "" {
		t.Skip("name a folder with -corpus")
	}
	c := newComparison(t)
	err := filepath.WalkDir(*corpus, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || grammarsByExtension[filepath.Ext(name)] == nil {
			return err
		}
		src, err := os.ReadFile(name)
		c.fileAndEdits(name, src)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("compared %v", c.files)
}
