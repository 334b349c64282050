package tools

import (
	"context"

	"mars/internal/git"
)

func init() {
	register(Tool{
		Name:        "git_branch",
		Description: "Switch to a branch, making it at the current commit if it does not exist. Uncommitted changes come along.",
		Access:      Mutating,
		Timeout:     2 * gitTimeout,
	}, gitBranch)
}

type gitBranchArgs struct {
	Name string `json:"name" required:"true" help:"The branch."`
}

type gitBranchResult struct {
	processResult
	Branch string `json:"branch"`
}

func gitBranch(ctx context.Context, s *Session, a gitBranchArgs) (r gitBranchResult, err error) {
	if err := s.needCheckout(ctx); err != nil {
		return r, err
	}
	if err := s.checkBranchName(ctx, "name", a.Name); err != nil {
		return r, err
	}
	args := []string{"switch", "--create", a.Name}
	if _, err := git.Commit(ctx, s.Root, "refs/heads/"+a.Name); err == nil {
		args = []string{"switch", a.Name}
	}
	if r.processResult, err = s.changeGit(ctx, s.runner(), args...); err == nil {
		r.Branch, err = s.currentBranch(ctx)
	}
	return r, err
}
