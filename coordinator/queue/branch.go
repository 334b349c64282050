package queue

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/bus"
	"mars/internal/git"
	"mars/internal/home"
	"mars/protocol"
)

const (
	heads         = "refs/heads/"
	deliveryTries = 3
)

// delivery names the branches that hold a job's commits.
type delivery struct {
	branch, head string
	others       []string
}

// deliver brings a job's commits into its repo. It writes only objects and the job's branches.
// If it cannot, it keeps the commits under the home.
func (c *core) deliver(job protocol.Job, work protocol.Work, bundle string) (done delivery, err error) {
	for range deliveryTries {
		if err = git.ReadBundle(c.ctx, job.Repo.Root, bundle, work.Heads()...); err == nil {
			done, err = pointBranches(c.ctx, job, work)
		}
		if err == nil {
			return done, nil
		}
		if !bus.Pause(c.ctx, retryPause/10) {
			return delivery{}, err
		}
	}
	kept := c.Home.Path("undelivered", fmt.Sprintf("%s-%d.bundle", job.ID, job.Run))
	if keepErr := errors.Join(home.MkdirAll(filepath.Dir(kept)), os.Rename(bundle, kept)); keepErr != nil {
		return delivery{}, errors.Join(err, keepErr)
	}
	return delivery{}, fmt.Errorf("%w; `git fetch %s` gets the job's commits", err, kept)
}

func pointBranches(ctx context.Context, job protocol.Job, work protocol.Work) (done delivery, err error) {
	for i, tip := range work.Others {
		name := fmt.Sprintf("%s-other-%d", job.OwnBranch(), i+1)
		if err := updateBranch(ctx, job.Repo.Root, name, tip); err != nil {
			return done, err
		}
		done.others = append(done.others, name)
	}
	if work.Head != job.Commit {
		done.head = work.Head
		done.branch, err = pointBranch(ctx, job, work.Head)
	}
	return done, err
}

// pointBranch moves the branch that the job asked for forward to head. If that would drop commits
// from it, or someone has it checked out, it stays as it is, and the job's own branch is used.
func pointBranch(ctx context.Context, job protocol.Job, head string) (string, error) {
	root := job.Repo.Root
	if job.Branch != "" {
		current, err := git.Commit(ctx, root, heads+job.Branch)
		if err != nil && !errors.Is(err, git.ErrNoCommit) {
			return "", err
		}
		if current == head || current == "" || git.Reaches(ctx, root, head, current) && !checkedOut(ctx, root, job.Branch) {
			return job.Branch, updateBranch(ctx, root, job.Branch, head, current)
		}
	}
	return job.OwnBranch(), updateBranch(ctx, root, job.OwnBranch(), head)
}

// updateBranch writes a ref, and no reflog. With old, it fails unless the ref is there.
func updateBranch(ctx context.Context, root, branch, head string, old ...string) error {
	args := []string{"-c", "core.logAllRefUpdates=false", "-c", "core.fsync=reference", "update-ref", "--no-deref", heads + branch, head}
	return git.Run(ctx, root, append(args, old...)...)
}

func checkedOut(ctx context.Context, root, branch string) bool {
	trees, err := git.Text(ctx, root, "worktree", "list", "--porcelain")
	return err != nil || slices.Contains(strings.Split(trees, "\n"), "branch "+heads+branch)
}
