package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/eval/accuracy/truth"
	"mars/internal/testenv"
)

var update = flag.Bool("update", false, "make the truth.json of each archive again, with its language's tools")

// keptTruth is the file in which an archive keeps its truth, if the language's tools are too large or too slow for CI.
const keptTruth = "truth.json"

// minFunctions keeps a program, or a maker that has gone wrong, from passing with next to nothing to score.
const minFunctions = 10

// TestCallers scores the program in each testdata/LANGUAGE.txtar. The archive's comment ends with the least that passes:
//
//	precision 1.00, recall 1.00
//
// The truth is made on the spot, unless the archive holds it. To make a kept one again after changing its program:
//
//	go test ./eval/accuracy -run TestCallers/rust -update
func TestCallers(t *testing.T) {
	names, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatalf("no testdata/*.txtar (%v)", err)
	}
	for _, name := range names {
		language := strings.TrimSuffix(filepath.Base(name), ".txtar")
		t.Run(language, func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			testenv.Must(t, err)
			var precision, recall float64
			floor := archive.Comment[max(0, strings.LastIndex(string(archive.Comment), "precision ")):]
			if _, err := fmt.Sscanf(string(floor), "precision %f, recall %f", &precision, &recall); err != nil {
				t.Fatalf("the comment of %s does not end with its least precision and recall: %v", name, err)
			}
			dir, digest := extract(t, archive)
			kept := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == keptTruth })
			var known *truth.Truth
			if kept < 0 || *update && slices.Contains(truth.Languages(), language) {
				known = makeTruth(t, language, dir)
				if known.Commit = digest; kept >= 0 {
					archive.Files[kept].Data = known.Format()
					testenv.Must(t, os.WriteFile(name, txtar.Format(archive), 0o600))
				}
			} else {
				known, err = truth.Parse(archive.Files[kept].Data)
				testenv.Must(t, err)
			}
			if known.Commit != digest {
				t.Fatalf("the program has changed since %s was made, and its \"commit\" is now %s: run with -update", keptTruth, digest)
			}
			got, err := score(t.Context(), dir, known)
			testenv.Must(t, err)
			t.Logf("%s\n%s", got, strings.Join(got.mistakes, "\n"))
			if got.precision.value() < precision || got.recall.value() < recall || got.functions < minFunctions {
				t.Errorf("want precision %.2f and recall %.2f, over at least %d functions", precision, recall, minFunctions)
			}
		})
	}
}

// extract writes an archive's program to a folder, and returns a digest of it, which stands for a commit.
func extract(t *testing.T, archive *txtar.Archive) (dir, digest string) {
	t.Helper()
	program := slices.DeleteFunc(slices.Clone(archive.Files), func(f txtar.File) bool { return f.Name == keptTruth })
	dir = testenv.Dir(t)
	for _, file := range program {
		testenv.Write(t, dir, map[string]string{file.Name: string(file.Data)})
	}
	return dir, fmt.Sprintf("%.6x", sha256.Sum256(txtar.Format(&txtar.Archive{Files: program})))
}

func makeTruth(t *testing.T, language, dir string) *truth.Truth {
	t.Helper()
	for _, program := range truth.Programs(language) {
		testenv.Need(t, program)
	}
	if language == "typescript" {
		t.Setenv("NODE_PATH", filepath.Dir(testenv.Runner(t, "node_modules/typescript")))
	}
	known, err := truth.Make(t.Context(), language, dir)
	testenv.Must(t, err)
	return known
}

// The graph is right about this program, and each truth disagrees with it in a known way.
func TestScoreCountsEachKindOfMistake(t *testing.T) {
	dir := testenv.Dir(t)
	testenv.Write(t, dir, map[string]string{"a.go": "package a\nfunc f() {}\nfunc g() {\n\tf()\n\tf()\n\t_ = 0\n}\n"})
	for _, c := range []struct {
		name, checked, places string
		precision, recall     float64
	}{
		{"all right", "a.go", `"sites": [["a.go", 4, 4], ["a.go", 5, 5]]`, 1, 1},
		{"a site of several lines", "a.go", `"sites": [["a.go", 3, 5]]`, 1, 1},
		{"a missed call", "a.go", `"sites": [["a.go", 4, 5], ["a.go", 6, 6]]`, 1, 0.5},
		{"a wrong edge", "a.go", `"sites": [["a.go", 4, 4]]`, 0.5, 1},
		{"an allowed edge", "a.go", `"sites": [["a.go", 4, 4]], "allowed": [["a.go", 5, 5]]`, 1, 1},
		{"an edge from a file that was not checked", "b.go", `"sites": [["a.go", 4, 4]]`, 1, 1},
		{"a line that never ran", "a.go", `"sites": [["a.go", 4, 4]], "wrong": []`, 1, 1},
		{"a line that ran a namesake", "a.go", `"sites": [["a.go", 4, 4]], "wrong": [["a.go", 5, 5]]`, 0.5, 1},
	} {
		known, err := truth.Parse(fmt.Appendf(nil,
			`{"checked_files": [%q], "calls": [{"path": "a.go", "name": "f", "line": 2, %s}]}`, c.checked, c.places))
		testenv.Must(t, err)
		known, err = truth.Parse(known.Format())
		testenv.Must(t, err)
		got, err := score(t.Context(), dir, known)
		testenv.Must(t, err)
		if got.precision.value() != c.precision || got.recall.value() != c.recall {
			t.Errorf("%s: got %s, want precision %v and recall %v", c.name, got, c.precision, c.recall)
		}
	}
}
