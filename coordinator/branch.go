package coordinator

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

// deliver brings a job's commits into its repo, and returns the branch that holds them. It writes
// only objects and that one ref. If it cannot, it keeps the commits under the home.
func (c *Coordinator) deliver(job protocol.Job, work protocol.Work) (branch string, err error) {
	err = c.Conn.Download(c.ctx, protocol.ReturnBucket, work.Bundle, c.scratch.Dir, func(bundle string) (err error) {
		for range deliveryTries {
			if err = git.ReadBundle(c.ctx, job.Repo.Root, bundle, work.Head); err == nil {
				branch, err = pointBranch(c.ctx, job, work.Head)
			}
			if err == nil || !bus.Pause(c.ctx, projectRetry/10) {
				return err
			}
		}
		kept := c.Home.Path("undelivered", fmt.Sprintf("%s-%d.bundle", job.ID, job.Run))
		if keepErr := errors.Join(home.MkdirAll(filepath.Dir(kept)), os.Rename(bundle, kept)); keepErr != nil {
			return errors.Join(err, keepErr)
		}
		return fmt.Errorf("%w; `git fetch %s` gets the job's commits", err, kept)
	})
	if err != nil {
		return "", err
	}
	return branch, nil
}

// pointBranch moves the branch that the job asked for to head. If someone else has moved that
// branch or has it checked out, their work stays as it is, and the job's own branch is used.
func pointBranch(ctx context.Context, job protocol.Job, head string) (string, error) {
	update := func(branch string, old ...string) error {
		args := []string{"-c", "core.logAllRefUpdates=false", "-c", "core.fsync=reference", "update-ref", "--no-deref", heads + branch, head}
		return git.Run(ctx, job.Repo.Root, append(args, old...)...)
	}
	if job.Branch != "" {
		current, err := git.Commit(ctx, job.Repo.Root, heads+job.Branch)
		if err != nil && !errors.Is(err, git.ErrNoCommit) {
			return "", err
		}
		if current == head || current == "" || current == job.Commit && !checkedOut(ctx, job.Repo.Root, job.Branch) {
			return job.Branch, update(job.Branch, current)
		}
	}
	return job.OwnBranch(), update(job.OwnBranch())
}

func checkedOut(ctx context.Context, root, branch string) bool {
	trees, err := git.Text(ctx, root, "worktree", "list", "--porcelain")
	return err != nil || slices.Contains(strings.Split(trees, "\n"), "branch "+heads+branch)
}
