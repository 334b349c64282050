package indexer_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/indextest"
	"mars/indexer/lang/golang"
	"mars/internal/testenv"
)

func withGraphFile(t *testing.T, tree *indextest.Tree) string {
	t.Helper()
	tree.Options.GraphPath = filepath.Join(t.TempDir(), "odd ?#% name", "mars.graph.db")
	tree.Reopen()
	return tree.Options.GraphPath
}

func TestADamagedGraphIsBuiltAgain(t *testing.T) {
	damages := map[string]func([]byte) []byte{
		"emptied":   func([]byte) []byte { return nil },
		"cut short": func(b []byte) []byte { return b[:len(b)/2] },
		"not SQLite": func(b []byte) []byte {
			return bytes.Repeat([]byte("junk"), len(b)/4)
		},
		"a changed byte": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("func F7"), []byte("func G7")) },
	}
	for name, damage := range damages {
		for _, full := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " full=", full), func(t *testing.T) {
				tree := indextest.New(t, manyFiles(40), golang.New())
				file := withGraphFile(t, tree)
				tree.Refresh()
				testenv.Must(t, tree.Index.Close())
				for _, file := range []string{file, filepath.Join(tree.Options.CacheDir, "facts.db")} {
					sound, err := os.ReadFile(file)
					testenv.Must(t, err)
					if bytes.Equal(sound, damage(sound)) {
						t.Fatal("nothing was damaged")
					}
					testenv.Must(t, os.WriteFile(file, damage(sound), 0o600))
				}
				tree.Reopen()
				if full {
					report, err := tree.Index.Refresh(t.Context(), indexer.RefreshOptions{Full: true})
					if err != nil || report.FilesIndexed != 40 {
						t.Fatalf("got %+v, %v", report, err)
					}
				}
				tree.CheckRebuild()
			})
		}
	}
}

func TestAGraphDeletedUnderALiveIndexIsBuiltAgain(t *testing.T) {
	tree := indextest.New(t, twoFiles, golang.New())
	file := withGraphFile(t, tree)
	tree.Index.Watch()
	wantFresh(t, tree, "A", true)
	testenv.Must(t, os.Remove(file))
	wantFresh(t, tree, "A", true)
}

func TestManyIndexersShareOneGraph(t *testing.T) {
	tree := indextest.New(t, manyFiles(20), golang.New())
	file := withGraphFile(t, tree)
	var running sync.WaitGroup
	for worker := range 4 {
		ix, err := indexer.Open(tree.Options)
		testenv.Must(t, err)
		running.Go(func() {
			defer ix.Close()
			for round := range 8 {
				name := fmt.Sprintf("W%dR%d", worker, round)
				tree.Write(fmt.Sprintf("w%d.go", worker), "package p\nfunc "+name+"() { F1() }\n")
				_, err := ix.Refresh(t.Context(), indexer.RefreshOptions{Full: round == worker})
				if err == nil {
					err = ix.Read(t.Context(), func(r graph.Reader) error {
						if len(r.Named(name)) != 1 {
							return fmt.Errorf("%s is missing: %+v", name, r.Freshness())
						}
						return nil
					})
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	tree.CheckRebuild()
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the graph file is %v, %v", info, err)
	}
}

func TestALingeringReaderKeepsItsSnapshotAndTheLogShrinksAfterIt(t *testing.T) {
	tree := indextest.New(t, twoFiles, golang.New())
	file := withGraphFile(t, tree)
	logSize := func() int64 {
		info, err := os.Stat(file + "-wal")
		testenv.Must(t, err)
		return info.Size()
	}
	edit := func(i int) {
		tree.Write("b.go", fmt.Sprintf("package p\nfunc B%d() {}\n", i))
		tree.Refresh()
	}
	i := 0
	tree.Read(func(r graph.Reader) {
		for ; logSize() < 2<<20; i++ {
			edit(i)
		}
		if old := r.Named("B"); len(old) != 1 || len(r.Inbound(old[0])) != 1 {
			t.Errorf("the snapshot lost B: %v", old)
		}
	})
	if edit(i); logSize() > 1<<20 {
		t.Errorf("the log still has %d bytes", logSize())
	}
}

// sibling indexes another folder with the same cache and languages.
func sibling(t *testing.T, of *indextest.Tree, root string) *indextest.Tree {
	t.Helper()
	tree := indextest.New(t, "")
	tree.Root, tree.Options = root, of.Options
	tree.Options.Root, tree.Options.GraphPath = root, ""
	tree.Reopen()
	return tree
}

func TestAWorktreeStartsFromTheCheckoutAndHasItsOwnAnswers(t *testing.T) {
	language := newSpy()
	main := indextest.New(t, manyFiles(20), language)
	withGraphFile(t, main)
	commitAll(t, main.Root)
	main.Refresh()
	root := filepath.Join(main.Root, "nested")
	testenv.Git(t, main.Root, "worktree", "add", "-q", root)
	linked := sibling(t, main, root)
	linked.Write("f019.go", "package p\nfunc Branch() { F1() }\n")
	if report := linked.Refresh(); report.FilesIndexed != 1 || report.FilesLinked != 1 || language.extracted.Load() != 21 {
		t.Errorf("%+v after %d extractions", report, language.extracted.Load())
	}
	wantFresh(t, linked, "Branch", true)
	wantFresh(t, linked, "F19", false)
	wantFresh(t, main, "Branch", false)
	linked.CheckRebuild()

	views := func() int {
		files, _ := filepath.Glob(filepath.Join(main.Options.CacheDir, "views", "*.db"))
		return len(files)
	}
	if indexer.Evict(main.Options.CacheDir, 1); views() != 1 {
		t.Fatalf("%d views while the worktree is there", views())
	}
	main.Remove("nested")
	if indexer.Evict(main.Options.CacheDir, 1); views() != 0 {
		t.Errorf("%d views after it has gone from a full cache", views())
	}
	if report := main.Refresh(); report.FilesIndexed != 0 {
		t.Errorf("the checkout's own graph was lost: %+v", report)
	}
}

func TestTreesTakeOverTheViewOfOneThatHasGone(t *testing.T) {
	language := newSpy()
	main := indextest.New(t, manyFiles(20), language)
	withGraphFile(t, main)
	main.Refresh()
	copyOfMain := func() *indextest.Tree {
		root := t.TempDir()
		testenv.Must(t, os.CopyFS(root, os.DirFS(main.Root)))
		return sibling(t, main, root)
	}
	leave := func(tree *indextest.Tree) {
		testenv.Must(t, errors.Join(tree.Index.Close(), os.RemoveAll(tree.Root)))
	}
	gone := copyOfMain()
	gone.Refresh()
	gone.Write("f000.go", "package p\nfunc Own() {}\n")
	gone.Refresh()
	leave(gone)
	orphan, err := os.Stat(gone.Index.GraphPath())
	testenv.Must(t, err)

	var trees []*indextest.Tree
	var refreshing sync.WaitGroup
	for range 6 {
		trees = append(trees, copyOfMain())
	}
	for _, tree := range trees {
		refreshing.Go(func() { tree.Refresh() })
	}
	refreshing.Wait()
	heirs := 0
	for _, tree := range trees {
		wantFresh(t, tree, "Own", false)
		wantFresh(t, tree, "F19", true)
		if view, err := os.Stat(tree.Index.GraphPath()); err == nil && os.SameFile(view, orphan) {
			heirs++
		}
		leave(tree)
	}
	if heirs != 1 || language.extracted.Load() > 27 {
		t.Errorf("%d trees have the orphan's file, after %d extractions", heirs, language.extracted.Load())
	}
	indexer.Evict(main.Options.CacheDir, 1<<30)
	if files, _ := filepath.Glob(filepath.Join(main.Options.CacheDir, "views", "*.db")); len(files) != 4 {
		t.Errorf("%d of 6 orphans are kept", len(files))
	}
}

func TestViewsAreBounded(t *testing.T) {
	first := indextest.New(t, twoFiles, golang.New())
	first.Options.Limits.CacheBytes = 1
	for range 5 {
		tree := sibling(t, first, t.TempDir())
		tree.Write("a.go", "package p\nfunc A() {}\n")
		wantFresh(t, tree, "A", true)
	}
	if files, _ := filepath.Glob(filepath.Join(first.Options.CacheDir, "views", "*.db")); len(files) > 2 {
		t.Errorf("%d views are kept", len(files))
	}
}

func TestSwitchingBackReusesFacts(t *testing.T) {
	language := newSpy()
	tree := indextest.New(t, manyFiles(10), language)
	commitAll(t, tree.Root)
	tree.Refresh()
	for i := range 10 {
		tree.Write(fmt.Sprintf("f%03d.go", i), "package p\n"+strings.Repeat("\n", i))
	}
	tree.Refresh()
	testenv.Git(t, tree.Root, "checkout", "-q", ".")
	if report := tree.Refresh(); report.FilesIndexed != 10 || language.extracted.Load() != 20 {
		t.Errorf("%+v after %d extractions", report, language.extracted.Load())
	}
	tree.CheckRebuild()
}
