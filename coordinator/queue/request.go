package queue

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"mars/coordinator/remote"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/repo"
	"mars/protocol"
)

const (
	maxKeyBytes = 256
	// maxJobBytes leaves room in a message for what a record or an assignment adds to the job.
	maxJobBytes = protocol.MaxMessageBytes / 2
)

// jobFor checks a request and turns it into a job. With fetch, a mirror is first brought up to date.
func (c *Queue) jobFor(ctx context.Context, req protocol.Request, fetch bool) (job protocol.Job, err error) {
	if req.Spec == (protocol.Spec{}) {
		req.Spec = req.Kind.Descriptor().Default
	}
	if err := req.Validate(req.Kind); err != nil {
		return job, failure.New(failure.Usage, "%w", err)
	}
	if len(req.Key) > maxKeyBytes {
		return job, failure.New(failure.Usage, "the key is over the limit of %d bytes", maxKeyBytes)
	}
	job = protocol.Job{
		Run: 1, Kind: req.Kind, Key: req.Key, Ref: req.Ref, NeedsTree: req.NeedsTree, Branch: req.Branch, CreatedAt: now(),
		Continues: req.Continues, Spec: req.Spec,
	}
	job.ID = protocol.NewID(job.CreatedAt)
	if job.Profile, err = c.profileFor(req.Kind, req.Profile); err != nil {
		return job, err
	}
	if job.Repo, err = c.repoFor(ctx, req); err != nil {
		return job, err
	}
	if fetch && remote.IsMirror(c.Home, job.Repo.Root) && !c.isRepeat(ctx, job) {
		if err := remote.Update(ctx, job.Repo.Root); err != nil {
			return job, err
		}
	}
	if job.Commit, err = pin(ctx, job, req.Ref); err != nil {
		return job, err
	}
	if err := checkBranch(ctx, job); err != nil {
		return job, err
	}
	data, err := protocol.Encode(job)
	if err == nil && len(data) > maxJobBytes {
		err = failure.New(failure.Refused, "the job is %d KiB, over the limit of %d KiB", len(data)>>10, maxJobBytes>>10).
			Try("put long text in a file in the repo, and name that file")
	}
	return job, err
}

// isRepeat reports whether a job's key was accepted before, so that answering needs no git server.
func (c *Queue) isRepeat(ctx context.Context, job protocol.Job) bool {
	if job.Key == "" {
		return false
	}
	jobs, _ := c.Databases.Ledger.Jobs(ctx, protocol.JobFilter{RepoID: job.Repo.ID, Key: job.Key, Limit: 1}) // in doubt, fetch
	return len(jobs) > 0
}

// profileFor returns the profile that a job needs. Only role jobs run tools.
func (c *Queue) profileFor(kind protocol.Kind, asked protocol.Profile) (protocol.Profile, error) {
	profile, err := protocol.ParseProfile(string(cmp.Or(asked, c.Profile)))
	switch {
	case err != nil:
		return "", failure.New(failure.Usage, "%w", err)
	case !c.Profile.Admits(profile):
		return "", failure.New(failure.Refused, "the job asks for the execution profile %s, but the server allows only %s", profile, c.Profile).
			Try("restart `mars serve` with --execution-profile %s", profile)
	case !kind.Descriptor().RunsCode:
		return protocol.ProfileObserver, nil
	}
	return profile, nil
}

// repoFor resolves the repo of a request, and notes it in the ledger.
func (c *Queue) repoFor(ctx context.Context, req protocol.Request) (protocol.Repo, error) {
	path := req.Repo
	if !filepath.IsAbs(path) {
		known, err := c.Databases.Ledger.Repo(ctx, path)
		if err != nil {
			return protocol.Repo{}, err
		}
		if known == nil {
			return protocol.Repo{}, failure.New(failure.NotFound, "%q is neither an absolute path nor the id of a known repo", path).Try("`mars repos` lists the ids")
		}
		path = known.Root
	}
	r, err := repo.Resolve(ctx, path)
	if err != nil {
		return protocol.Repo{}, err
	}
	c.table.Lock()
	noted := c.table.repos[r.ID]
	c.table.Unlock()
	if !noted {
		if err := r.OutsideHome(ctx, c.Home.Dir); err != nil {
			return protocol.Repo{}, err
		}
		if err := c.Databases.Ledger.Note(ctx, store.Repo{ID: r.ID, Root: r.Root, Scratch: req.Scratch}); err != nil {
			return protocol.Repo{}, err
		}
		c.table.Lock()
		c.table.repos[r.ID] = true
		c.table.Unlock()
	}
	return protocol.Repo{ID: r.ID, Root: r.Root, Host: c.leader.host, Git: r.Git}, nil
}

// pin returns the commit that a job starts from, or "" if it works on the tree as it stands.
func pin(ctx context.Context, job protocol.Job, ref string) (string, error) {
	if ref == "" && (job.NeedsTree || job.Kind.Descriptor().ReadsTree) {
		return "", nil
	}
	if !job.Repo.Git {
		return "", failure.New(failure.Refused, "this job starts from a commit, and %s is not a git repo", job.Repo.Root).Try("run `git init` there, and commit")
	}
	commit, err := git.Commit(ctx, job.Repo.Root, cmp.Or(ref, "HEAD"))
	if errors.Is(err, git.ErrNoCommit) {
		return "", failure.New(failure.Refused, "%s has no commit at %s", job.Repo.Root, cmp.Or(ref, "HEAD")).Try("commit first, or name another revision")
	}
	return commit, err
}

// checkBranch refuses at once a job whose work could not be handed back.
func checkBranch(ctx context.Context, job protocol.Job) error {
	if job.Branch != "" && (!strings.HasPrefix(job.Branch, protocol.BranchPrefix) || git.Run(ctx, job.Repo.Root, "check-ref-format", heads+job.Branch) != nil) {
		return failure.New(failure.Usage, "%q is not a branch name that starts with %s", job.Branch, protocol.BranchPrefix)
	}
	inTheWay := strings.TrimSuffix(protocol.BranchPrefix, "/")
	if job.Profile != protocol.ProfileObserver && !job.NeedsTree && git.Has(ctx, job.Repo.Root, heads+inTheWay) {
		return failure.New(failure.Refused, "the branch %q stands where the job's branch %s<job> must go", inTheWay, protocol.BranchPrefix).Try("rename that branch")
	}
	return nil
}

// Submit accepts a job, and returns once it is durable. It returns an earlier job in its place if
// that has the same key, or is a refresh of the same tree that has not started.
func (c *Queue) Submit(ctx context.Context, req protocol.Request) (protocol.JobInfo, error) {
	job, err := c.jobFor(ctx, req, true)
	if err != nil {
		return protocol.JobInfo{}, err
	}
	return c.Enqueue(ctx, job)
}

// Refresh queues an index job for the tree at root as it stands, so it never waits for a git server.
func (c *Queue) Refresh(ctx context.Context, root string) error {
	job, err := c.jobFor(ctx, protocol.Request{Kind: protocol.KindIndex, Repo: root}, false)
	if err == nil {
		_, err = c.Enqueue(ctx, job)
	}
	return err
}

// Retry runs a failed or cancelled job again, under the same id. The earlier run stays in the history.
func (c *Queue) Retry(ctx context.Context, id string) (protocol.JobInfo, error) {
	job, err := c.NextRun(ctx, id)
	if err != nil {
		return protocol.JobInfo{}, err
	}
	if _, err := c.profileFor(job.Kind, job.Profile); err != nil {
		return protocol.JobInfo{}, err
	}
	job.Repo.Host = c.leader.host
	return c.Enqueue(ctx, job)
}
