package nominal_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/indexer/graph"
	"mars/indexer/indextest"
	"mars/indexer/lang"
	"mars/indexer/lang/cpp"
	"mars/indexer/lang/java"
	"mars/indexer/lang/kotlin"
	"mars/indexer/lang/rust"
	"mars/indexer/lang/swift"
	"mars/indexer/resolve/nominal"
)

func families() []lang.Language {
	return []lang.Language{
		nominal.Family("jvm", java.Dialect(), kotlin.Dialect()), nominal.Family("rust", rust.Dialect()),
		nominal.Family("c", cpp.Dialect()), nominal.Family("swift", swift.Dialect()),
	}
}

// A half-typed file is ordinary input: nothing may panic, which would show as a skipped file.
func TestDamagedSourceIsIndexed(t *testing.T) {
	for _, language := range []string{"java", "kotlin", "rust", "cpp", "swift"} {
		names, _ := filepath.Glob("../../lang/" + language + "/testdata/*.txtar")
		if len(names) == 0 {
			t.Fatalf("%s has no testdata", language)
		}
		for _, name := range names {
			t.Run(language+"/"+filepath.Base(name), func(t *testing.T) {
				t.Parallel()
				archive, err := txtar.ParseFile(name)
				if err != nil {
					t.Fatal(err)
				}
				tree, random := indextest.New(t, "", families()...), rand.New(rand.NewPCG(1, 2))
				for round := range 20 {
					for _, file := range archive.Files {
						tree.Write(filepath.Join(strings.Repeat("x", round+1), file.Name), damage(string(file.Data), random))
					}
				}
				if skipped := tree.Refresh().Skipped; len(skipped) > 0 {
					t.Errorf("skipped %v", skipped)
				}
			})
		}
	}
}

func damage(source string, random *rand.Rand) string {
	const scraps = "(){}[]<>.,:;=#@\"'`\\\n\xff"
	for range 1 + random.IntN(4) {
		at := random.IntN(len(source) + 1)
		switch end := min(at+random.IntN(12), len(source)); random.IntN(5) {
		case 0:
			source = source[:at]
		case 1, 2:
			source = source[:at] + source[end:]
		default:
			source = source[:at] + scraps[random.IntN(len(scraps)):][:1] + source[at:]
		}
	}
	return source
}

func TestDeepNestingIsWithinTheLimit(t *testing.T) {
	deep := func(open, inner, shut string) string {
		return strings.Repeat(open, 10_000) + inner + strings.Repeat(shut, 10_000)
	}
	for file, source := range map[string]string{
		"A.java":  "class A { void g() {} void f() " + deep("{", "g();", "}") + "}",
		"a.kt":    "fun g() {}\nfun f() = " + deep("(", "g()", ")") + "\n",
		"a.rs":    "fn g() {} fn f() " + deep("{", "g();", "}"),
		"a.c":     "void g(void) {} void f(void) " + deep("{", "g();", "}"),
		"a.swift": "func g() {}\nfunc f() " + deep("{", "g()", "}"),
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			tree := indextest.New(t, "", families()...)
			tree.Write(file, source)
			if edges := tree.Edges(); !slices.ContainsFunc(edges, func(e string) bool { return strings.HasSuffix(e, "g "+string(graph.Exact)) }) {
				t.Errorf("no exact call of g among %v", edges)
			}
		})
	}
}

func TestATypeThatDoublesWithEachLineIsLinked(t *testing.T) {
	tree := indextest.New(t, "", families()...)
	tree.Write("a.rs", "fn g() {} fn f() { let a = 1u8; "+strings.Repeat("let a = (a, a); outside(a);", 100)+" g(); }")
	if edges := tree.Edges(); !slices.Contains(edges, "a.rs:1 f calls g exact") {
		t.Errorf("no exact call of g among %v", edges)
	}
}

func TestSwiftPastTheNestingLimitIsSkipped(t *testing.T) {
	tree := indextest.New(t, "", families()...)
	tree.Write("a.swift", strings.Repeat("{", 16_000))
	if skipped := tree.Refresh().Skipped; len(skipped) != 1 || !strings.Contains(skipped[0].Reason, "nested") {
		t.Errorf("skipped %v", skipped)
	}
}

func TestEditingABodyRelinksOnlyItsFile(t *testing.T) {
	tree := indextest.New(t, `
-- A.java --
class A { static int f() { return 1; } }
-- B.java --
class B { int g() { return A.f(); } }
`, families()...)
	tree.Refresh()
	tree.Write("A.java", "\n\nclass A { static int f() { return 22; } }")
	if linked := tree.Refresh().FilesLinked; linked != 1 {
		t.Errorf("linked %d files", linked)
	}
	tree.CheckRebuild()
}
