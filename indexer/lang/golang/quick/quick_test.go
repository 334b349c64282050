package quick_test

import (
	"bytes"
	"flag"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"mars/indexer/lang/golang/quick"
)

var corpus = flag.String("corpus", filepath.Join(build.Default.GOROOT, "src", "internal", "types", "testdata"), "a folder of Go to compare on")

// compare fails the test if the quick parser returns anything but go/parser's tree. It reports whether the source is
// sound, and whether the quick parser took it.
func compare(t *testing.T, name string, src []byte) (sound, taken bool) {
	t.Helper()
	if !utf8.Valid(src) {
		return false, false
	}
	ours, theirs := token.NewFileSet(), token.NewFileSet()
	got := quick.Parse(ours, name, src, true)
	want, err := parser.ParseFile(theirs, name, src, parser.ParseComments|parser.SkipObjectResolution)
	switch {
	case got == nil:
		if ours.Base() != 1 {
			t.Errorf("%s: it gave up, but added the file", name)
		}
	case err != nil:
		t.Errorf("it took a file with an error: %v\n%.2000s", err, src)
	case !reflect.DeepEqual(got, withoutUnread(want)):
		t.Errorf("%s: -go/parser +quick:\n%.3000s", name, cmp.Diff(want, got))
	case !slices.Equal(ours.File(1).Lines(), theirs.File(1).Lines()):
		t.Errorf("%s: the lines differ", name)
	}
	return err == nil, got != nil
}

func withoutUnread(file *ast.File) *ast.File {
	file.GoVersion = ""
	ast.Inspect(file, func(n ast.Node) bool {
		switch n.(type) {
		case *ast.Field, *ast.ImportSpec, *ast.ValueSpec, *ast.TypeSpec:
			reflect.ValueOf(n).Elem().FieldByName("Comment").SetZero()
		}
		return true
	})
	return file
}

// TestAgreesWithGoParser reads, by default, the type checker's tests, which hold the oddest Go there is.
func TestAgreesWithGoParser(t *testing.T) {
	sound, taken := 0, 0
	err := filepath.WalkDir(*corpus, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".go") {
			return err
		}
		src, err := os.ReadFile(name)
		if isSound, isTaken := compare(t, name, src); isTaken {
			sound, taken = sound+1, taken+1
		} else if isSound {
			sound++
		}
		return err
	})
	if os.IsNotExist(err) {
		t.Skip(err) // some distributions of Go leave out its tests
	}
	if t.Logf("it took %d of %d sound files", taken, sound); err != nil || 10*taken <= 9*sound {
		t.Errorf("want over nine in ten taken; error: %v", err)
	}
}

// samples are the declarations of testdata/forms.txt, each as a file.
func samples(t testing.TB) (files [][]byte) {
	text, err := os.ReadFile("testdata/forms.txt")
	if err != nil {
		t.Fatal(err)
	}
	for declaration := range bytes.SplitSeq(text, []byte("\n----\n")) {
		files = append(files, append([]byte("// Package p.\npackage p\n"), declaration...))
	}
	return files
}

func TestTakesEveryCommonForm(t *testing.T) {
	for _, src := range samples(t) {
		for _, src := range [][]byte{src, bytes.ReplaceAll(src, []byte("\n"), []byte("\r\n"))} {
			if _, taken := compare(t, "sample.go", src); !taken {
				t.Errorf("it gave up on:\n%s", src)
			}
		}
	}
}

// TestTakesNoBrokenFile puts tokens in, and takes bytes out, at random. Most results are broken, and the rest are odd.
func TestTakesNoBrokenFile(t *testing.T) {
	inserts := append(strings.Fields(`( ) [ ] { } , ; : . ... * ~ | <- = := += ++ x 0 0x 1. 09 é " ' \ // /* */ /**/ range type func chan`),
		"", "", "\n", "\r", "`", "\x00", "\uFEFF", " x ", "// c\n", "/*line :0*/")
	random := rand.New(rand.NewPCG(1, 2))
	for _, src := range samples(t) {
		for range 1500 {
			at, insert := random.IntN(len(src)), inserts[random.IntN(len(inserts))]
			compare(t, "edited.go", slices.Concat(src[:at], []byte(insert), src[min(at+random.IntN(3), len(src)):]))
		}
	}
}

func TestLeavesDeepNestingToGoParser(t *testing.T) {
	for _, repeated := range []string{"-x+", "!", "x.", "[]", "*"} {
		if src := "package p; var _ = " + strings.Repeat(repeated, 20_000) + "x"; quick.Parse(token.NewFileSet(), "", []byte(src), false) != nil {
			t.Errorf("it took 20,000 of %q", repeated)
		}
	}
}

func FuzzAgreesWithGoParser(f *testing.F) {
	for _, src := range samples(f) {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src []byte) { compare(t, "fuzzed.go", src) })
}
