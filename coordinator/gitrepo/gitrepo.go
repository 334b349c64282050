// Package gitrepo is the coordinator's side of a job's git work. It packs a job's source for a worker on another host,
// and writes the commits that come back into the user's repo.
package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mars/internal/bus"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/source"
	"mars/protocol"
)

// Pack writes the archive of a job's source, without the files that the worker has, and returns the job's commit.
func Pack(ctx context.Context, cache source.Cache, job protocol.Job, have []string, w io.Writer) (commit string, err error) {
	mirror, err := cache.Open(ctx, job.Repo.ID)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, mirror.Close()) }()
	src, err := mirror.Read(ctx, job.Repo.Root, job.Commit)
	if err != nil {
		return "", err
	}
	return src.Commit(), src.WriteArchive(w, have)
}

const (
	heads = "refs/heads/"
	// The user's own git may hold a lock for a moment.
	deliveryTries = 3
	deliveryPause = 200 * time.Millisecond
)

// Delivery names the branches that hold a job's commits.
type Delivery struct {
	Branch, Head string
	Others       []string
}

// Deliver brings the commits in a job's bundle into its repo. It writes only objects and the job's branches.
// If it cannot, it keeps the commits as a bundle under the home, which the error names.
func Deliver(ctx context.Context, h home.Home, cache source.Cache, job protocol.Job, work protocol.Work, bundle string) (Delivery, error) {
	if i := slices.IndexFunc(work.Commits(), func(id string) bool { return !git.IsID(id) }); i >= 0 {
		return Delivery{}, fmt.Errorf("%q is not a commit id", work.Commits()[i])
	}
	d := delivery{job: job, work: work, bundle: bundle}
	done, err := d.run(ctx, h, cache)
	if err != nil && ctx.Err() == nil {
		kept := h.Undelivered(job.ID, job.Run)
		if keepErr := d.keep(ctx, h, cache, kept); keepErr != nil {
			return Delivery{}, errors.Join(err, keepErr)
		}
		return Delivery{}, fmt.Errorf("%w; `git fetch %s` gets the job's commits", err, kept)
	}
	return done, err
}

// delivery is one job's work on its way into the repo.
type delivery struct {
	job    protocol.Job
	work   protocol.Work
	bundle string
}

// withBase calls use with a scratch folder and the source that the job started from, which is empty if it has left the cache.
func (d delivery) withBase(ctx context.Context, h home.Home, cache source.Cache, use func(dir string, base source.Source) error) error {
	scratch, err := home.NewScratch(h.Work(), "deliver-"+protocol.NewID(time.Now()))
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Remove() }() // what stays is swept later
	mirror, err := cache.Open(ctx, d.job.Repo.ID)
	if err != nil {
		return err
	}
	defer mirror.Close()
	base, cached := mirror.Cached(d.job.Commit)
	if !cached {
		base = source.Source{}
	}
	return use(scratch.Dir, base)
}

func (d delivery) run(ctx context.Context, h home.Home, cache source.Cache) (done Delivery, err error) {
	if _, err := os.Stat(d.job.Repo.Root); err != nil {
		return done, fmt.Errorf("the repo is no longer at %s", d.job.Repo.Root)
	}
	for try := 1; ; try++ {
		err = d.withBase(ctx, h, cache, func(dir string, base source.Source) error { return d.copyObjects(ctx, dir, base) })
		if err == nil {
			done, err = pointBranches(ctx, d.job, d.work)
		}
		if err == nil || try == deliveryTries || !bus.Pause(ctx, deliveryPause) {
			return done, err
		}
	}
}

// copyObjects opens the bundle in a folder of its own, beside the base's history, and copies into the repo what no ref
// there reaches. So a base that the user has pruned comes back, and a bundle that is not whole changes nothing.
func (d delivery) copyObjects(ctx context.Context, dir string, base source.Source) error {
	repo := git.Offline(d.job.Repo.Root)
	staged, err := repo.Redirect(ctx, dir)
	if err != nil {
		return err
	}
	if len(base.Repos) > 0 {
		if err := base.LinkPacks(base.Repos[0].History, dir); err != nil {
			return err
		}
	}
	if err := staged.ReadBundle(ctx, d.bundle); err != nil {
		return err
	}
	if d.work.LFS != "" {
		store, err := repo.LFSStore(ctx)
		if err == nil {
			err = staged.ExtractLFS(ctx, d.work.LFS, store)
		}
		if err != nil {
			return err
		}
	}
	var commits string
	for _, head := range d.work.Heads() {
		commits += head + "^{commit}\n"
	}
	repo.Options = []string{"-c", "core.fsync=objects"}
	return staged.CopyObjects(ctx, git.Selection{Revisions: commits, Options: []string{"--not", "--all"}}, repo)
}

// keep saves the bundle. It gets the base's history too if the repo may no longer have that.
func (d delivery) keep(ctx context.Context, h home.Home, cache source.Cache, path string) error {
	if err := home.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	if !git.Has(ctx, d.job.Repo.Root, d.job.Commit) {
		err := d.withBase(ctx, h, cache, func(dir string, base source.Source) error { return d.writeWholeBundle(ctx, dir, base, path) })
		if err == nil {
			return nil
		}
	}
	return errors.Join(os.RemoveAll(path), source.Link(d.bundle, path))
}

func (d delivery) writeWholeBundle(ctx context.Context, dir string, base source.Source, path string) error {
	if len(base.Repos) == 0 {
		return errors.New("the job's base has left the cache")
	}
	repo := git.Offline(dir)
	if err := errors.Join(base.Init(ctx, base.Repos[0], dir, ""), repo.ReadBundle(ctx, d.bundle)); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(repo.WriteBundle(ctx, file, d.work.Commits(), ""), file.Sync(), file.Close())
}

func pointBranches(ctx context.Context, job protocol.Job, work protocol.Work) (done Delivery, err error) {
	for i, tip := range work.Others {
		name := fmt.Sprintf("%s-other-%d", job.OwnBranch(), i+1)
		if err := updateBranch(ctx, job.Repo.Root, name, tip); err != nil {
			return done, err
		}
		done.Others = append(done.Others, name)
	}
	if work.Head != job.Commit {
		done.Head = work.Head
		done.Branch, err = pointBranch(ctx, job, work.Head)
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
