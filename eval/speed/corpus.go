package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mars/indexer/scan"
)

// longRunBytes is the size of source above which what takes the peer seconds is measured once, and scaling not at all.
const longRunBytes = 10 << 20

// corpus is one folder under measurement.
type corpus struct {
	*bench
	original, scratch    string
	root, peerRoot, home string

	files  []scan.File
	bytes  int64
	edited string // the file that gains functions
	added  int
	cold   sample
	table  table
}

func (b *bench) newCorpus(ctx context.Context, folder string) (*corpus, error) {
	scratch, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return nil, err
	}
	c := &corpus{
		bench: b, original: folder, scratch: scratch,
		root: filepath.Join(scratch, "tree"), peerRoot: filepath.Join(scratch, "peer"), home: filepath.Join(scratch, "home"),
	}
	if err = copyTree(ctx, folder, c.root); err == nil && b.peer != "" {
		err = copyTree(ctx, folder, c.peerRoot)
	}
	if err != nil {
		return nil, err
	}
	if c.files, err = sourceFiles(ctx, c.root); err != nil {
		return nil, err
	}
	for _, file := range c.files {
		c.bytes += file.Stamp.Size
	}
	c.edited, err = fileToEdit(ctx, c.root, c.files)
	return c, err
}

// functionTemplates give a function, by the extension of its file.
var functionTemplates = map[string]string{
	".go": "\nfunc %s() int { return 1 }\n",
	".py": "\n\ndef %s():\n    return 1\n",
	".ts": "\nexport function %s() { return 1 }\n",
}

// minFunctions keeps the edit out of files of prose or data, which cost next to nothing to link.
const minFunctions = 20

// fileToEdit picks, among files that are not tests, the first with real code that is larger than nine in ten.
func fileToEdit(ctx context.Context, root string, files []scan.File) (string, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f scan.File) bool {
		return functionTemplates[filepath.Ext(f.Path)] == "" || strings.Contains(f.Path, "test") || strings.Contains(f.Path, "vendor/")
	})
	if len(files) == 0 {
		return "", errors.New("it has no Go, Python or TypeScript file to edit")
	}
	slices.SortStableFunc(files, func(a, b scan.File) int { return cmp.Compare(a.Stamp.Size, b.Stamp.Size) })
	for _, file := range files[len(files)*9/10:] {
		if functions, err := functionsOf(ctx, root, file.Path); err != nil || len(functions) >= minFunctions {
			return file.Path, err
		}
	}
	return files[len(files)-1].Path, nil
}

// addFunction appends a function to the edited file of a tree, and returns its name.
func (c *corpus) addFunction(root string) (string, error) {
	c.added++
	name := "benchAdded" + strconv.Itoa(c.added)
	file, err := os.OpenFile(filepath.Join(root, c.edited), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	_, err = fmt.Fprintf(file, functionTemplates[filepath.Ext(c.edited)], name)
	return name, errors.Join(err, file.Close())
}

func (c *corpus) measure(ctx context.Context) error {
	steps := []func(context.Context) error{c.coldIndex, c.secondClone, c.refreshAndSearch, c.refreshBody, c.server, c.scaling}
	if c.onlySelection {
		steps = []func(context.Context) error{c.coldIndex, c.selectTests}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *corpus) longRuns() int {
	if c.bytes > longRunBytes || c.onlySelection {
		return 1
	}
	return min(c.runs, 3)
}

func (c *corpus) refresh(ctx context.Context, home, root string) (sample, error) {
	return c.tool(ctx, home, root, "code_index", "{}", "files_indexed")
}

func (c *corpus) indexFromNothing(ctx context.Context, home, root string) (sample, error) {
	if err := os.RemoveAll(home); err != nil {
		return sample{}, err
	}
	return c.refresh(ctx, home, root)
}

func (c *corpus) coldIndex(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	floor, err := median(c.longRuns(), func(int) (sample, error) {
		return timed(exec.CommandContext(ctx, self, "-"+parseOnlyFlag, c.root), "")
	})
	if err != nil {
		return err
	}
	peerState := filepath.Join(c.peerRoot, ".codegraph")
	var peer sample
	c.cold, peer, err = c.inTurns(
		measurement{min(c.runs, 3), func() (sample, error) { return c.indexFromNothing(ctx, c.home, c.root) }},
		measurement{c.longRuns(), func() (sample, error) {
			if err := os.RemoveAll(peerState); err != nil {
				return sample{}, err
			}
			return c.runPeer(ctx, c.peerRoot, "Indexed", "init")
		}},
	)
	c.table.faster("Cold index", c.cold, peer)
	c.table.smaller("Peak memory", c.cold.memory, peer.memory)
	c.table.smaller("Disk, caches included", diskUse(c.home), diskUse(peerState))
	c.table.add("Parsing alone", floor.String(), fmt.Sprintf("the index takes %.1f× that", ratio(c.cold.wall, floor.wall)))
	return err
}

func (c *corpus) secondClone(ctx context.Context) error {
	s, err := median(min(c.runs, 3), func(i int) (sample, error) {
		clone := filepath.Join(c.scratch, "clone"+strconv.Itoa(i))
		if err := copyTree(ctx, c.original, clone); err != nil {
			return sample{}, err
		}
		return c.refresh(ctx, c.home, clone)
	})
	c.table.add("Second clone", s.String(), fmt.Sprintf("%.0f%% of the cold time", 100*ratio(s.wall, c.cold.wall)))
	return err
}

// timeRefresh times a refresh after each of some edits, which edit makes to the tree at a root.
func (c *corpus) timeRefresh(ctx context.Context, label string, edit func(root string) error) error {
	mars, peer, err := c.inTurns(
		measurement{c.runs, func() (sample, error) {
			if err := edit(c.root); err != nil {
				return sample{}, err
			}
			return c.tool(ctx, c.home, c.root, "code_index", "{}", `"files_indexed": 1,`)
		}},
		measurement{c.longRuns(), func() (sample, error) {
			if err := edit(c.peerRoot); err != nil {
				return sample{}, err
			}
			return c.runPeer(ctx, c.peerRoot, "", "sync")
		}},
	)
	c.table.faster(label, mars, peer)
	return err
}

func (c *corpus) refreshAndSearch(ctx context.Context) error {
	newest := map[string]string{} // by root: the function that was added last
	err := c.timeRefresh(ctx, "Refresh after adding a function to `"+c.edited+"`", func(root string) (err error) {
		newest[root], err = c.addFunction(root)
		return err
	})
	if err != nil {
		return err
	}
	mars, peer, err := c.inTurns(
		measurement{c.runs, func() (sample, error) {
			return c.tool(ctx, c.home, c.root, "code_search", fmt.Sprintf(`{"query":%q}`, newest[c.root]), c.edited)
		}},
		measurement{c.runs, func() (sample, error) { return c.runPeer(ctx, c.peerRoot, c.edited, "query", newest[c.peerRoot]) }},
	)
	c.table.faster("One-shot search", mars, peer)
	return err
}

func (c *corpus) refreshBody(ctx context.Context) error {
	if !slices.ContainsFunc(c.files, func(f scan.File) bool { return f.Path == c.alsoEdited }) {
		return nil
	}
	return c.timeRefresh(ctx, "Refresh after an edit inside a function of `"+c.alsoEdited+"`", func(root string) error {
		return c.addStatement(ctx, root, c.alsoEdited)
	})
}

// scaling indexes ten copies of the corpus as one tree.
func (c *corpus) scaling(ctx context.Context) error {
	if c.bytes > longRunBytes {
		return nil
	}
	root := filepath.Join(c.scratch, "tenfold")
	for i := range 10 {
		if err := copyTree(ctx, c.original, filepath.Join(root, strconv.Itoa(i))); err != nil {
			return err
		}
	}
	s, err := c.indexFromNothing(ctx, filepath.Join(c.scratch, "tenfold-home"), root)
	c.table.add("Cold index of ten copies", s.String(),
		fmt.Sprintf("%.1f× the time, %.1f× the memory", ratio(s.wall, c.cold.wall), ratio(s.memory, c.cold.memory)))
	return err
}
