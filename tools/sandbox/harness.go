package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
)

const (
	harnessDir = ".harness"
	// DecisionsDir is the one part of .harness that agents add to, through a tool.
	DecisionsDir = harnessDir + "/decisions"
)

// harnessState is where a repository stands before a command's git work is carried back.
//
// A served job reads its manifest from a commit, and git can commit what no
// file holds. So read-only files are not enough: in the index and on every
// branch, a file of .harness may only stay as it was or become what the work tree has.
type harnessState struct {
	root string
	// tips maps HEAD and each branch to its commit.
	tips   map[string]string
	staged map[string]string
}

func readHarnessState(ctx context.Context, root string) (harnessState, error) {
	h := harnessState{root: root, tips: map[string]string{}}
	branches, err := git.Text(ctx, root, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads")
	if err != nil {
		return h, err
	}
	for line := range strings.Lines(branches) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		h.tips[name] = id
	}
	h.tips["HEAD"], _ = git.Commit(ctx, root, "HEAD") // none before the first commit
	h.staged, err = harnessFiles(ctx, root, 1, "ls-files", "--stage", "-z")
	return h, err
}

// unchanged reads the repository again, and refuses a change to .harness that the work tree does not have.
func (h harnessState) unchanged(ctx context.Context) error {
	now, err := readHarnessState(ctx, h.root)
	if err != nil {
		return err
	}
	for name, id := range now.tips {
		if old := cmp.Or(h.tips[name], h.tips["HEAD"]); id != old && id != "" {
			after, err := h.committed(ctx, id)
			if err == nil {
				err = h.compare(ctx, after, old, nil)
			}
			if err != nil {
				return err
			}
		}
	}
	if maps.Equal(h.staged, now.staged) {
		return nil
	}
	return h.compare(ctx, now.staged, h.tips["HEAD"], h.staged)
}

// compare wants each file of after to be as in a commit, as it was staged, or as in the work tree.
func (h harnessState) compare(ctx context.Context, after map[string]string, commit string, staged map[string]string) error {
	before, err := h.committed(ctx, commit)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if id := after[name]; id != before[name] && (staged == nil || id != staged[name]) && id != h.inWorkTree(ctx, name) {
			return fmt.Errorf("it changed %s, which is protected", name)
		}
	}
	return nil
}

func (h harnessState) committed(ctx context.Context, commit string) (map[string]string, error) {
	if commit == "" {
		return nil, nil
	}
	return harnessFiles(ctx, h.root, 2, "ls-tree", "-r", "-z", commit)
}

// harnessFiles maps each file that git lists under .harness to its object id, which is the given field of its line.
func harnessFiles(ctx context.Context, root string, field int, args ...string) (map[string]string, error) {
	out, err := git.Output(ctx, root, append(args, "--", harnessDir)...)
	files := map[string]string{}
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if about, name, ok := strings.Cut(entry, "\t"); ok && !strings.HasPrefix(name, DecisionsDir+"/") {
			files[name] = strings.Fields(about)[field]
		}
	}
	return files, err
}

// inWorkTree gives the object id that git would give a file, or "" if there is none.
func (h harnessState) inWorkTree(ctx context.Context, name string) string {
	var id strings.Builder
	if target, err := os.Readlink(filepath.Join(h.root, name)); err == nil {
		_ = git.Stream(ctx, h.root, strings.NewReader(target), &id, "hash-object", "--stdin")
	} else if unfiltered, err := git.WithoutRepoFilters(ctx, h.root); err == nil {
		_ = git.Stream(ctx, h.root, nil, &id, append(unfiltered, "hash-object", "--", name)...)
	}
	return strings.TrimSpace(id.String())
}
