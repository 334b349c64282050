package tools

import (
	"context"
	"errors"
	"strings"

	"mars/internal/git"
)

func init() {
	register(Tool{
		Name:        "git_diff",
		Description: "Show the uncommitted changes, staged or not, as a diff from HEAD, and name the untracked files.",
		Access:      ReadOnly,
	}, gitDiff)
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

func gitDiff(ctx context.Context, s *Session, a pathsArgs) (r gitDiffResult, err error) {
	specs, err := s.pathspecs(a.Paths)
	if err != nil {
		return r, err
	}
	base, err := git.Commit(ctx, s.Root, "HEAD")
	if errors.Is(err, git.ErrNoCommit) {
		base, err = git.Text(ctx, s.Root, "hash-object", "-t", "tree", "--stdin") // the empty tree
	}
	if err != nil {
		return r, err
	}
	if r.Untracked, err = s.untracked(ctx, specs); err != nil {
		return r, err
	}
	diff := &capture{limit: s.MaxOutputBytes}
	err = s.readGit(ctx, diff, a.Paths, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short", "--ignore-submodules=dirty", base)
	r.Diff, r.Truncated = diff.text(s.MaxOutputBytes - min(len(r.Text()), s.MaxOutputBytes/4))
	return r, err
}

func (s *Session) untracked(ctx context.Context, specs []string) ([]string, error) {
	return gitPaths(ctx, s.Root, append([]string{"ls-files", "-z", "--others", "--exclude-standard"}, specs...)...)
}
