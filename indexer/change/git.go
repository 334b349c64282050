package change

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mars/internal/failure"
	"mars/internal/git"
)

// ErrNoHistory means that a folder is not a git checkout, so nothing says what changed in it.
var ErrNoHistory = errors.New("not a git repository")

// Since returns how the tree at root differs from the commit where it branched off ref, untracked
// files included. With no ref, that is its uncommitted changes.
//
// Only plumbing commands run: `git diff` and `git status` may rewrite the index.
func Since(ctx context.Context, root, ref string) ([]File, error) {
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		return nil, ErrNoHistory
	}
	var tracked, untracked []File
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		tracked, err = trackedSince(ctx, root, ref)
		return err
	})
	group.Go(func() (err error) {
		untracked, err = listFiles(ctx, root, "--others", "--exclude-standard")
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return Merge(append(tracked, untracked...)), nil
}

func trackedSince(ctx context.Context, root, ref string) ([]File, error) {
	base, err := branchPoint(ctx, root, ref)
	if err != nil {
		return nil, err
	}
	unfiltered, err := git.WithoutRepoFilters(ctx, root)
	if err != nil {
		return nil, err
	}
	diff, err := git.Output(ctx, root, slices.Concat(unfiltered, []string{
		"-c", "core.bigFileThreshold=16m", "diff-index", "--patch", "--unified=0", "--no-renames",
		"--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", base, "--",
	})...)
	if err == nil {
		return Parse(string(diff))
	}
	if _, headErr := git.Commit(ctx, root, "HEAD"); errors.Is(headErr, git.ErrNoCommit) {
		return listFiles(ctx, root, "--cached")
	}
	return nil, err
}

// branchPoint returns the merge base, so that what ref gained since is not taken for a change here.
// Where a shallow or unrelated history has none, ref itself serves: that can only add changes.
func branchPoint(ctx context.Context, root, ref string) (string, error) {
	if ref == "" {
		return "HEAD", nil
	}
	commit, err := git.Commit(ctx, root, ref)
	if errors.Is(err, git.ErrNoCommit) {
		return "", failure.New(failure.NotFound, "base_ref %q names no commit", ref).Try("give one branch, tag or commit, such as main or HEAD~1")
	} else if err != nil {
		return "", err
	}
	if base, err := git.Text(ctx, root, "merge-base", commit, "HEAD"); err == nil {
		return base, nil
	}
	return commit, nil
}

func listFiles(ctx context.Context, root string, which ...string) ([]File, error) {
	out, err := git.Output(ctx, root, append([]string{"ls-files", "-z"}, which...)...)
	var files []File
	for name := range strings.SplitSeq(string(out), "\x00") {
		if name != "" {
			files = append(files, File{Path: strings.TrimSuffix(name, "/"), Added: true})
		}
	}
	return files, err
}

// Committed returns a file as the last commit has it, if it does.
func Committed(ctx context.Context, root, file string) ([]byte, bool) {
	source, err := git.Output(ctx, root, "cat-file", "blob", "HEAD:./"+file)
	return source, err == nil
}
