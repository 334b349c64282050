package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/lazy"
)

// ErrNoHistory means that a folder is not a git checkout, so nothing says what changed in it.
var ErrNoHistory = errors.New("not a git repository")

// Since returns how the tree at root differs from the commit where it branched off ref, untracked
// files included. With no ref, that is its uncommitted changes.
//
// Only plumbing commands run: `git diff` and `git status` may rewrite the index.
func Since(ctx context.Context, root, ref string) ([]File, error) {
	base, err := FindBase(ctx, root, ref)
	if err != nil {
		return nil, err
	}
	var tracked, untracked []File
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		tracked, err = trackedSince(ctx, root, base.Commit)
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

func trackedSince(ctx context.Context, root, base string) ([]File, error) {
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

// Base is the commit with which a tree is compared.
type Base struct {
	Commit string
	// Note is set if Commit is not where the tree branched off, and says what to do about that.
	Note string
}

// FindBase returns the merge base of ref and HEAD, so that what ref gained since is not taken for a change here. Where a
// shallow or unrelated history has none, ref itself serves, which takes the changes of both sides. With no ref it is HEAD.
//
// A CI clone has no local branches, so a branch is also looked for on the remote origin.
func FindBase(ctx context.Context, root, ref string) (Base, error) {
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		return Base{}, ErrNoHistory
	}
	if ref == "" {
		return Base{Commit: "HEAD"}, nil
	}
	commit, err := git.Commit(ctx, root, ref)
	if errors.Is(err, git.ErrNoCommit) {
		commit, err = git.Commit(ctx, root, "origin/"+strings.TrimPrefix(ref, "refs/heads/"))
	}
	if errors.Is(err, git.ErrNoCommit) {
		return Base{}, failure.New(failure.NotFound, "the base %q names no commit here", ref).Try("%s", howToGet(ctx, root, ref))
	} else if err != nil {
		return Base{}, err
	}
	if base, err := git.Text(ctx, root, "merge-base", commit, "HEAD"); err == nil {
		return Base{Commit: base}, nil
	}
	note := fmt.Sprintf("HEAD shares no commit with %s here, so every difference from it counts as a change.", ref)
	if isShallow(ctx, root) {
		note += " For fewer tests, run `git fetch --unshallow origin` first."
	}
	return Base{commit, note}, ctx.Err()
}

func isShallow(ctx context.Context, root string) bool {
	answer, _ := git.Text(ctx, root, "rev-parse", "--is-shallow-repository")
	return answer == "true"
}

var (
	fullHash   = lazy.Regexp(`^[0-9a-f]{40,64}$`)
	ancestor   = lazy.Regexp(`^(.+?)(?:~(\d*)|\^1?)$`)
	branchName = lazy.Regexp(`^\w[\w./+@-]*$`)
)

// howToGet names the fetch that brings a missing ref into a clone.
func howToGet(ctx context.Context, root, ref string) string {
	const plain = "give one branch, tag or commit, such as main or HEAD~1"
	if remote, _ := git.Text(ctx, root, "config", "--get", "remote.origin.url"); remote == "" {
		return plain
	}
	shallow, depth := isShallow(ctx, root), ""
	if shallow {
		depth = " --depth=1"
	}
	branch := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/remotes/"), "origin/")
	switch m := ancestor().FindStringSubmatch(ref); {
	case strings.Trim(ref, "0") == "":
		return "CI gives that for a branch's first push; use the default branch as the base"
	case fullHash().MatchString(ref):
		return fmt.Sprintf("run `git fetch%s origin %s`", depth, ref)
	case m != nil && shallow:
		return fmt.Sprintf("this clone is shallow; run `git fetch --deepen=%s origin`", cmp.Or(m[2], "1"))
	case branchName().MatchString(branch):
		fetch := fmt.Sprintf("git fetch%s origin %s:refs/remotes/origin/%[2]s", depth, branch)
		return "if it is a branch of origin, run `" + fetch + "`; else " + plain
	}
	return plain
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
