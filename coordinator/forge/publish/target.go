package publish

import (
	"context"
	"slices"
	"strings"

	"mars/coordinator/forge"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/protocol"
)

// Targets finds each repo's forge.
type Targets struct {
	Servers forge.Servers
	// Scratch is a folder for temporary files.
	Scratch string
}

// Target is a local repo together with its repo on a forge.
type Target struct {
	Repo forge.Repo
	Local
}

// Local is the coordinator's side of a target.
type Local struct{ Root, Scratch string }

// Of goes by the URL of which a repo is the mirror, or else by the checkout's remote named origin.
func (ts Targets) Of(ctx context.Context, r protocol.RepoInfo) (t Target, err error) {
	address := r.Remote
	if address == "" {
		if address, err = git.Text(ctx, r.Root, "config", "--get", "remote.origin.url"); err != nil {
			return t, failure.New(failure.Refused, "%s has no remote named origin, so it is on no forge", r.Root).Try("see docs/forges.md")
		}
	}
	t.Local = Local{r.Root, ts.Scratch}
	t.Repo, err = ts.Servers.Locate(address)
	return t, err
}

// Ref names a pull request of the target.
func (t Target) Ref(pull Pull) forge.Ref {
	return forge.Ref{Repo: t.Repo.Path, Number: pull.Number, Pull: true}
}

// Remote opens the git connection to the forge.
func (t Target) Remote(ctx context.Context) (*forge.Remote, error) {
	return t.Repo.Remote(ctx, t.Root, t.Scratch)
}

// BranchWith returns the branch on the forge into which work that starts at a commit is to be merged: the default branch
// if it holds the commit, or else another that does. A commit that is on none is refused, because the push would publish it too.
func (t Target) BranchWith(ctx context.Context, commit string) (string, error) {
	remote, err := t.Remote(ctx)
	if err != nil {
		return "", err
	}
	defer remote.Close()
	branches, err := remote.Branches(ctx)
	if err != nil || branches.Heads[branches.Default] == commit {
		return branches.Default, err
	}
	tracked, err := git.Text(ctx, t.Root, "for-each-ref", "--format=%(refname:lstrip=3)", "--contains", commit, "refs/remotes/origin/")
	if err != nil {
		return "", err
	}
	for _, name := range slices.Insert(strings.Fields(tracked), 0, branches.Default) {
		if branches.Heads[name] == "" {
			continue
		}
		if tip, err := remote.FetchBranch(ctx, name); err != nil || git.Reaches(ctx, t.Root, tip, commit) {
			return name, err
		}
	}
	return "", failure.New(failure.Refused, "%w: %.12s", ErrUnpushed, commit).Try("push it first, or start from a commit that is pushed")
}

// ForkPoint fetches a branch, and returns the last commit that it shares with head.
func (t Target) ForkPoint(ctx context.Context, remote *forge.Remote, branch, head string) (string, error) {
	tip, err := remote.FetchBranch(ctx, branch)
	if err != nil {
		return "", err
	}
	return git.Text(ctx, t.Root, "merge-base", tip, head)
}
