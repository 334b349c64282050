package indextest

import (
	"bytes"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// RunDamaged indexes seeded, damaged copies of each testdata/*.txtar: cut short, with pieces
// removed or doubled, and with bytes that are not text. No file may be skipped for it.
func RunDamaged(t *testing.T, languages ...lang.Language) {
	t.Helper()
	const copies = 25
	names, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatalf("no testdata/*.txtar (%v)", err)
	}
	tree, random := New(t, "", languages...), rand.New(rand.NewPCG(1, 2)) //nolint:gosec // a fixed seed is the point
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		tree.must(err)
		for i := range copies {
			for _, file := range archive.Files {
				tree.Write(filepath.Join(filepath.Base(name)+strconv.Itoa(i), file.Name), damage(random, string(file.Data)))
			}
		}
	}
	if report := tree.Refresh(); len(report.Skipped) > 0 {
		t.Errorf("skipped %v", report.Skipped)
	}
	tree.Read(func(r graph.Reader) {
		for _, file := range r.Files() {
			if i := slices.IndexFunc(r.Symbols(file.ID), isMalformed); i >= 0 {
				t.Errorf("%s has the symbol %+v", file.Path, r.Symbols(file.ID)[i])
			}
		}
	})
}

func damage(random *rand.Rand, text string) string {
	for range 1 + random.IntN(4) {
		at := random.IntN(len(text) + 1)
		end := min(len(text), at+1+random.IntN(12))
		switch random.IntN(8) {
		case 0:
			text = text[:at]
		case 1:
			text = text[:at] + "\xff\xc3" + text[at:]
		case 2, 3:
			text = text[:end] + text[at:]
		default:
			text = text[:at] + text[end:]
		}
	}
	return text
}

func isMalformed(s graph.Symbol) bool {
	text := s.Name + s.QualifiedName + s.Signature
	return text != strings.ToValidUTF8(text, "") || s.Kind != graph.KindFile && (s.StartLine < 1 || s.EndLine < s.StartLine)
}

// FuzzExtract gives a language any bytes under each of some file names, starting from the files of the archives
// that a glob names and from more seeds. It may refuse them, but must not panic or give a symbol that is out of place.
func FuzzExtract(f *testing.F, language lang.Language, names []string, archives string, seeds ...string) {
	f.Helper()
	found, _ := filepath.Glob(archives) // the pattern is a constant of the test
	for _, name := range found {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			if language.Match(file.Name) != "" {
				seeds = append(seeds, string(file.Data))
			}
		}
	}
	if len(seeds) == 0 {
		f.Fatal("no seeds")
	}
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		lines := bytes.Count(src, []byte{'\n'}) + 1
		for _, name := range names {
			facts, err := language.Extract(t.Context(), name, src)
			if err != nil {
				continue
			}
			for i, s := range facts.Symbols[1:] {
				if s.StartLine < 1 || s.StartLine > lines || s.EndLine > lines || int(s.Parent) > i {
					t.Fatalf("%s has %d lines, and the symbol %+v", name, lines, s)
				}
			}
		}
	})
}
