package indexer_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/indexer/indextest"
	"mars/indexer/lang/all"
	"mars/indexer/lang/golang"
)

var (
	seed  = flag.Uint64("seed", 1, "of the random edits")
	edits = flag.Int("edits", 12, "how many rounds of random edits each archive gets")
)

// TestRefreshEqualsRebuild edits the test archives of every language at random, and
// after each round compares all that the graph can answer with a rebuild.
func TestRefreshEqualsRebuild(t *testing.T) {
	archives, _ := filepath.Glob("lang/*/testdata/*.txtar")
	applications, _ := filepath.Glob("impact/testdata/*.txtar")
	if archives = append(archives, applications...); len(applications) == 0 {
		t.Fatal("no archives")
	}
	for i, name := range archives {
		t.Run(strings.ReplaceAll(name, "/", "_"), func(t *testing.T) {
			t.Parallel()
			archive, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			e := newEditor(t, archive, rand.New(rand.NewPCG(*seed, uint64(i))))
			e.tree.Refresh()
			for round := range *edits {
				e.log = nil
				for range 1 + e.random.IntN(3) {
					e.edit()
				}
				if round%4 == 0 {
					e.tree.Reopen()
				}
				if diff := e.tree.DiffRebuild(); diff != "" {
					t.Fatalf("round %d:\n%s\n-rebuilt +refreshed:\n%s", round, strings.Join(e.log, "\n"), diff)
				}
			}
		})
	}
}

// TestSegmentsOfManySizesAgreeWithARebuild covers what the small archives cannot:
// segments too large to merge at once, in which newer ones silence older postings.
func TestSegmentsOfManySizesAgreeWithARebuild(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	tree := indextest.New(t, "", golang.New())
	write := func(file int) {
		text := []byte("package p\n")
		for i := range 10 + random.IntN(60) {
			text = fmt.Appendf(text, "func F%dx%d() { F%dx%d() } // w%x w%x\n", file, i, random.IntN(40), random.IntN(70), random.Uint64(), random.Uint64())
		}
		tree.Write(fmt.Sprintf("f%d.go", file), string(text))
	}
	for _, step := range []struct{ write, remove int }{{40, 0}, {1, 0}, {8, 1}, {2, 0}, {0, 25}, {3, 0}} {
		files := random.Perm(40)
		for _, file := range files[:step.write] {
			write(file)
		}
		for _, file := range files[len(files)-step.remove:] {
			tree.Remove(fmt.Sprintf("f%d.go", file))
		}
		tree.CheckRebuild()
	}
}

type editor struct {
	tree            *indextest.Tree
	random          *rand.Rand
	original, files map[string]string
	paths, words    []string
	log             []string
}

var (
	word   = regexp.MustCompile(`[A-Za-z_]\w*`)
	marker = regexp.MustCompile(`(?m)//@.*$`)
)

func newEditor(t *testing.T, archive []byte, random *rand.Rand) *editor {
	t.Helper()
	e := &editor{tree: indextest.New(t, string(archive), all.Languages()...), random: random, original: map[string]string{}}
	for _, file := range txtar.Parse(archive).Files {
		text := marker.ReplaceAllString(string(file.Data), "")
		e.original[file.Name] = text
		e.paths = append(e.paths, file.Name)
		e.words = append(e.words, word.FindAllString(text, -1)...)
	}
	e.files = maps.Clone(e.original)
	return e
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (e *editor) write(name, text string) {
	e.log = append(e.log, fmt.Sprintf("-- %s was --\n%s-- %s is --\n%s", name, e.files[name], name, text))
	e.files[name] = text
	e.tree.Write(name, text)
}

func (e *editor) remove(name string) {
	e.log = append(e.log, "removed "+name)
	delete(e.files, name)
	e.tree.Remove(name)
}

func (e *editor) edit() {
	present := slices.Sorted(maps.Keys(e.files))
	choice := e.random.IntN(12)
	if len(present) == 0 || choice < 3 { // mending keeps the tree from decaying into noise
		e.mend(present)
		return
	}
	name := pick(e.random, present)
	text := e.files[name]
	switch choice {
	case 3:
		e.remove(name)
	case 4, 5: // move or copy
		to := path.Join(path.Dir(pick(e.random, e.paths)), pick(e.random, []string{"", "x", "_"})+path.Base(name))
		if e.write(to, text); choice == 4 && to != name {
			e.remove(name)
		}
	case 6, 7, 8: // rename everywhere in the file, or in one place
		e.write(name, e.rename(text, choice == 6))
	default:
		e.write(name, e.shuffle(text))
	}
}

func (e *editor) mend(present []string) {
	for _, name := range slices.Concat(present, e.paths) {
		if was, existed := e.original[name]; e.random.IntN(2) == 0 {
			continue
		} else if !existed {
			e.remove(name)
		} else if now, exists := e.files[name]; !exists || now != was {
			e.write(name, was)
		}
	}
}

func (e *editor) rename(text string, everywhere bool) string {
	places := word.FindAllStringIndex(text, -1)
	if len(places) == 0 {
		return text + "\n"
	}
	at, to := pick(e.random, places), pick(e.random, e.words)
	if everywhere {
		return regexp.MustCompile(`\b`+text[at[0]:at[1]]+`\b`).ReplaceAllString(text, to)
	}
	return text[:at[0]] + to + text[at[1]:]
}

// shuffle deletes a line, or inserts a few from any file.
func (e *editor) shuffle(text string) string {
	lines := strings.SplitAfter(text, "\n")
	at := e.random.IntN(len(lines))
	if e.random.IntN(2) == 0 {
		return strings.Join(slices.Delete(lines, at, at+1), "")
	}
	donor := strings.SplitAfter(e.original[pick(e.random, e.paths)], "\n")
	from := e.random.IntN(len(donor))
	return strings.Join(slices.Insert(lines, at, donor[from:min(from+1+e.random.IntN(3), len(donor))]...), "")
}
