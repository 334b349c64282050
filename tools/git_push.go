package tools

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/protocol"
	"mars/tools/sandbox"
)

func init() {
	register(Tool{
		Name:        "git_push",
		Description: "Push a branch to one of the repo's remotes, under its own name. It never forces, and never deletes.",
		Access:      Publishing,
		Timeout:     2 * gitTimeout,
	}, gitPush)
}

type gitPushArgs struct {
	Remote string `json:"remote" default:"origin" help:"The name of a remote that the repo has."`
	Branch string `json:"branch" help:"The branch; the current one by default."`
}

type gitPushResult struct {
	processResult
	Remote string `json:"remote"`
	Branch string `json:"branch"`
}

func gitPush(ctx context.Context, s *Session, a gitPushArgs) (r gitPushResult, err error) {
	if err := s.needCheckout(ctx); err != nil {
		return r, err
	}
	remotes, err := git.Text(ctx, s.Root, "remote")
	if err != nil {
		return r, err
	}
	if remotes == "" {
		return r, badArgument("remote", "cannot be pushed to: the repo has no remote")
	}
	if names := strings.Fields(remotes); !slices.Contains(names, a.Remote) {
		return r, badArgument("remote", "is not one of the repo's remotes, which are %v", names)
	}
	if a.Branch == "" {
		if a.Branch, err = s.currentBranch(ctx); err != nil {
			return r, err
		}
	}
	if err := s.checkBranchName(ctx, "branch", a.Branch); err != nil {
		return r, err
	}
	runner, err := s.pushRunner(ctx, a.Remote)
	if err == nil && s.BeforePush != nil {
		err = s.BeforePush(ctx)
	}
	if err != nil {
		return r, err
	}
	r.Remote, r.Branch = a.Remote, a.Branch
	ref := "refs/heads/" + a.Branch
	r.processResult, err = s.changeGit(ctx, runner, "push", "--no-follow-tags", "--recurse-submodules=no", "--", a.Remote, ref+":"+ref)
	return r, err
}

// pushRunner lets a sandboxed push write a remote that is a folder on this host.
// The remote comes from git's configuration, which no agent can change.
func (s *Session) pushRunner(ctx context.Context, remote string) (sandbox.Runner, error) {
	if s.Profile == protocol.ProfileHost {
		return s.runner(), nil
	}
	url, err := git.Text(ctx, s.Root, "remote", "get-url", "--push", "--", remote)
	if err != nil {
		return nil, err
	}
	dir := strings.TrimPrefix(url, "file://")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.Root, dir)
	}
	box := *s.Sandbox
	if _, err := os.Stat(dir); err != nil && !box.Network {
		return nil, failure.New(failure.Refused, "the sandbox cannot reach the remote %s: it has no network", remote).
			Try("set sandbox.network, or use --execution-profile host where the push needs your git login")
	} else if err == nil && !under(s.Root, filepath.Clean(dir)) {
		box.Writable = append(slices.Clone(box.Writable), filepath.Clean(dir))
	}
	return box, nil
}
