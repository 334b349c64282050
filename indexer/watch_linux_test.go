package indexer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"mars/indexer/indextest"
	"mars/indexer/lang"
	"mars/indexer/lang/golang"
	"mars/internal/testenv"
)

func TestAWatchedTreeIsNeverStaleWhenCalledFresh(t *testing.T) {
	tree := indextest.New(t, twoFiles+"-- .gitignore --\nhidden/\n-- hidden/deep/h.go --\npackage h\nfunc Hidden() {}\n", golang.New())
	commitAll(t, tree.Root)
	tree.Index.Watch()
	for i := range 25 {
		name, file := fmt.Sprint("F", i), fmt.Sprintf("new%d/deep/f.go", i%3)
		tree.Write(file, "package deep\nfunc "+name+"() {}\n")
		wantFresh(t, tree, name, true)
		wantFresh(t, tree, name, true)
	}
	testenv.Must(t, os.Rename(filepath.Join(tree.Root, "new0"), filepath.Join(tree.Root, "moved")))
	wantFresh(t, tree, "F24", true)
	tree.Write("moved/deep/f.go", "package deep\nfunc Moved() {}\n")
	wantFresh(t, tree, "Moved", true)
	tree.Remove("moved")
	wantFresh(t, tree, "Moved", false)

	wantFresh(t, tree, "Hidden", false)
	testenv.Git(t, tree.Root, "add", "-f", "hidden")
	wantFresh(t, tree, "Hidden", true)
	tree.Write("hidden/deep/h.go", "package h\nfunc Edited() {}\n")
	wantFresh(t, tree, "Edited", true)
	tree.CheckRebuild()
}

func TestAMovedFolderStaysWatchedWhenItsOldNameIsUsedAgain(t *testing.T) {
	// Which of the two names a scan meets first depends on the file system, so both get a turn.
	for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		tree := indextest.New(t, twoFiles, golang.New())
		tree.Index.Watch()
		write := func(folder, function string) {
			t.Helper()
			tree.Write(folder+"/deep/f.go", "package deep\nfunc "+function+"() {}\n")
			wantFresh(t, tree, function, true)
		}
		write(names[0], "First")
		testenv.Must(t, os.Rename(filepath.Join(tree.Root, names[0]), filepath.Join(tree.Root, names[1])))
		write(names[0], "Second")
		write(names[1], "Third")
	}
}

// scanCounter counts the paths that scans ask it about.
type scanCounter struct {
	lang.Language
	asked atomic.Int64
}

func (s *scanCounter) Match(path string) string {
	s.asked.Add(1)
	return s.Language.Match(path)
}

func TestAQuietWatchedTreeIsNotScanned(t *testing.T) {
	language := &scanCounter{Language: golang.New()}
	tree := indextest.New(t, twoFiles, language)
	tree.Index.Watch()
	wantFresh(t, tree, "A", true)
	before := language.asked.Load()
	if wantFresh(t, tree, "A", true); language.asked.Load() != before {
		t.Error("the second read scanned the tree")
	}
}
