package tools

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"mars/internal/git"
)

func init() {
	register(Tool{
		Name: "git_diff",
		Description: "Show the uncommitted changes, staged or not, as a diff from HEAD, and name the untracked files. With base_ref, " +
			"committed changes show too.",
		Access: ReadOnly,
	}, gitDiff)
}

type gitDiffArgs struct {
	pathsArgs
	BaseRef string `json:"base_ref" help:"A branch or commit: show everything since the current branch left it."`
}

type gitDiffResult struct {
	Diff      string   `json:"diff"`
	Untracked []string `json:"untracked"`
	Truncated bool     `json:"truncated"`
}

func (r gitDiffResult) truncated() bool { return r.Truncated }

func (r gitDiffResult) Text() string {
	switch {
	case len(r.Untracked) > 0:
		return r.Diff + "[untracked: " + strings.Join(r.Untracked, ", ") + "]"
	case r.Diff == "":
		return "no changes"
	}
	return r.Diff
}

func gitDiff(ctx context.Context, s *Session, a gitDiffArgs) (r gitDiffResult, err error) {
	specs, err := s.pathspecs(ctx, a.Paths)
	if err != nil {
		return r, err
	}
	base, err := s.diffBase(ctx, a.BaseRef)
	if err != nil {
		return r, err
	}
	if r.Untracked, err = s.untracked(ctx, specs); err != nil {
		return r, err
	}
	diff := &capture{limit: s.MaxOutputBytes}
	err = s.readGit(ctx, diff, a.Paths, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short",
		"--ignore-submodules=dirty", base)
	r.Diff, r.Truncated = diff.text(s.MaxOutputBytes - min(len(r.Text()), s.MaxOutputBytes/4))
	return r, err
}

func (s *Session) diffBase(ctx context.Context, ref string) (string, error) {
	base, err := git.Commit(ctx, s.Root, cmp.Or(ref, "HEAD"))
	switch {
	case errors.Is(err, git.ErrNoCommit) && ref == "":
		return git.Text(ctx, s.Root, "hash-object", "-t", "tree", "--stdin") // the empty tree
	case errors.Is(err, git.ErrNoCommit):
		return "", badArgument("base_ref", "names no commit")
	case err == nil && ref != "":
		if fork, err := git.Text(ctx, s.Root, "merge-base", base, "HEAD"); err == nil {
			return fork, nil
		}
		return s.commitInHistory(ctx, "base_ref", ref)
	}
	return base, err
}

func (s *Session) untracked(ctx context.Context, specs []string) ([]string, error) {
	return gitPaths(ctx, s.Root, append([]string{"ls-files", "-z", "--others", "--exclude-standard"}, specs...)...)
}
