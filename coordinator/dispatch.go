package coordinator

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"mars/configs/roles"
	"mars/coordinator/auth"
	"mars/coordinator/queue"
	"mars/coordinator/repos"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/repo"
	"mars/internal/tree"
	"mars/protocol"
)

const (
	maxKeyBytes = 256
	// maxJobBytes leaves room in a message for what a record or an assignment adds to the job.
	maxJobBytes = protocol.MaxMessageBytes / 2
)

// dispatcher turns requests into jobs, and hands those to the queue. It refuses at once what could only fail later.
type dispatcher struct {
	databases *store.Databases
	repos     *repos.Registry
	// ceiling is the default profile of jobs that run code, and the most that one may ask for.
	ceiling protocol.Profile
	// queue and host are set by Coordinator.StartQueue.
	queue *queue.Queue
	host  string
}

// ErrNotServing is the answer to a call that needs a queue, from a coordinator that has none.
func ErrNotServing() *failure.Error {
	return failure.New(failure.Refused, "no server is running on this mars home").Try("start `mars serve`")
}

// checkRequest refuses what is wrong with a request whatever its repo. It fills in the default arguments.
func checkRequest(req *protocol.Request) error {
	if req.Spec == (protocol.Spec{}) {
		req.Spec = req.Kind.Descriptor().Default
	}
	if err := req.Validate(req.Kind); err != nil {
		return failure.New(failure.Usage, "%w", err)
	}
	if len(req.Key) > maxKeyBytes {
		return failure.New(failure.Usage, "the key is over the limit of %d bytes", maxKeyBytes)
	}
	return nil
}

// submit queues the job that a checked request asks for in a repo. With fetch, a mirror is first brought up to date.
func (d *dispatcher) submit(
	ctx context.Context, by protocol.Principal, r protocol.RepoInfo, req protocol.Request, fetch bool,
) (protocol.JobInfo, error) {
	earlier := earlierWork{d.databases, r.ID, r.Root}
	if err := earlier.inherit(ctx, &req); err != nil {
		return protocol.JobInfo{}, err
	}
	job := protocol.Job{
		Run: 1, Kind: req.Kind, Key: req.Key, Profile: req.Profile, Ref: req.Ref, NeedsTree: req.NeedsTree, Branch: req.Branch,
		CreatedAt: time.Now().UTC().Truncate(time.Millisecond), Continues: req.Continues, Spec: req.Spec,
	}
	job.ID = protocol.NewID(job.CreatedAt)
	return d.enqueue(ctx, by, r, job, func(job *protocol.Job) (err error) {
		if fetch && repos.IsMirror(d.databases.Home, r.Root) && !d.isRepeat(ctx, *job) {
			if err := d.repos.Fetch(ctx, r.Root); err != nil {
				return err
			}
		}
		if job.Commit, err = pin(ctx, *job, req.Ref); err != nil {
			return err
		}
		if err := earlier.brief(ctx, job); err != nil {
			return err
		}
		return cmp.Or(checkBranch(ctx, *job), checkRole(ctx, *job), d.checkContinues(ctx, *job), checkSize(*job))
	})
}

// retry queues the next run of a job of the repo r.
func (d *dispatcher) retry(ctx context.Context, by protocol.Principal, r protocol.RepoInfo, id string) (protocol.JobInfo, error) {
	if d.queue == nil {
		return protocol.JobInfo{}, ErrNotServing()
	}
	job, err := d.queue.NextRun(ctx, id)
	if err != nil {
		return protocol.JobInfo{}, err
	}
	return d.enqueue(ctx, by, r, job, func(*protocol.Job) error { return nil })
}

// enqueue gives a job its repo, profile and submitter, has complete fill in the rest, and queues it.
func (d *dispatcher) enqueue(
	ctx context.Context, by protocol.Principal, r protocol.RepoInfo, job protocol.Job, complete func(*protocol.Job) error,
) (none protocol.JobInfo, err error) {
	if d.queue == nil {
		return none, ErrNotServing()
	}
	release, err := d.repos.Hold(r)
	if err != nil {
		return none, err
	}
	defer release()
	folder, err := repo.Resolve(ctx, r.Root)
	if err != nil {
		return none, err
	}
	job.Repo, job.SubmittedBy = protocol.Repo{ID: r.ID, Root: r.Root, Host: d.host, Git: folder.Git && folder.Root == r.Root}, by.Name
	if job.Profile, err = d.profile(job.Profile); err != nil {
		return none, err
	}
	if !job.Kind.Descriptor().RunsCode {
		job.Profile = protocol.ProfileObserver
	} else if err := d.checkMayRunCode(ctx, by, job); err != nil {
		return none, err
	}
	if err := complete(&job); err != nil {
		return none, err
	}
	return d.queue.Enqueue(ctx, job)
}

// profile returns the profile that is asked for, or the default.
func (d *dispatcher) profile(asked protocol.Profile) (protocol.Profile, error) {
	profile, err := protocol.ParseProfile(string(cmp.Or(asked, d.ceiling)))
	if err != nil {
		return "", failure.New(failure.Usage, "%w", err)
	}
	if !d.ceiling.Admits(profile) {
		return "", failure.New(failure.Refused, "the job asks for the execution profile %s, but the server allows only %s", profile, d.ceiling).
			Try("restart `mars serve` with --execution-profile %s", profile)
	}
	return profile, nil
}

func (d *dispatcher) checkMayRunCode(ctx context.Context, by protocol.Principal, job protocol.Job) error {
	switch {
	case job.EditsInPlace() && repos.IsMirror(d.databases.Home, job.Repo.Root):
		return failure.New(failure.Refused, "%s is a mirror, and its next fetch would wipe what a job changed there", job.Repo.Root).
			Try("use `mars jobs submit role` or `mars start`, which return a branch")
	case job.EditsInPlace() && !by.Right.Admits(protocol.RightAdmin):
		return failure.New(failure.Forbidden, "only an admin may have a job edit the server's own checkout").
			Try("use `mars jobs submit role` or `mars start`, which return a branch")
	}
	// A damaged database could neither say how far a role is trusted nor take the result.
	_, err := store.Read(ctx, d.databases, job.Repo.ID, func(db *store.Store) ([]protocol.TrustChange, error) { return db.TrustLevels(ctx) })
	return err
}

// isRepeat reports whether a job's key was accepted before, so that answering needs no git server.
func (d *dispatcher) isRepeat(ctx context.Context, job protocol.Job) bool {
	earlier, _ := d.withKey(ctx, job.Repo.ID, job.Key) // in doubt, fetch
	return earlier != nil
}

// withKey returns the repo's job with this key, or nil. A job that died with the command that ran it has given its key up.
func (d *dispatcher) withKey(ctx context.Context, repoID, key string) (*protocol.JobInfo, error) {
	if key == "" {
		return nil, nil
	}
	jobs, err := d.databases.Ledger.Jobs(ctx, protocol.JobFilter{RepoID: repoID, Key: key, Limit: 1})
	if err != nil || len(jobs) == 0 {
		return nil, err
	}
	if !jobs[0].State.Final() {
		return &jobs[0], nil
	}
	run, err := d.databases.Finished(ctx, jobs[0])
	if run == nil {
		return nil, err
	}
	return &run.Info, nil
}

// pin returns the commit that a job starts from, or "" if it works on the tree as it stands.
func pin(ctx context.Context, job protocol.Job, ref string) (string, error) {
	if ref == "" && (job.NeedsTree || job.Kind.Descriptor().ReadsTree) {
		return "", nil
	}
	if !job.Repo.Git {
		return "", failure.New(failure.Refused, "this job starts from a commit, and %s is not a git repo", job.Repo.Root).
			Try("run `git init` there, and commit")
	}
	commit, err := git.Commit(ctx, job.Repo.Root, cmp.Or(ref, "HEAD"))
	if errors.Is(err, git.ErrNoCommit) {
		return "", failure.New(failure.Refused, "%s has no commit at %s", job.Repo.Root, cmp.Or(ref, "HEAD")).
			Try("commit first, or name another revision")
	}
	return commit, err
}

// checkBranch refuses at once a job whose work could not be handed back.
func checkBranch(ctx context.Context, job protocol.Job) error {
	const heads = "refs/heads/"
	ours := strings.HasPrefix(job.Branch, protocol.BranchPrefix)
	if job.Branch != "" && (!ours || git.Run(ctx, job.Repo.Root, "check-ref-format", heads+job.Branch) != nil) {
		return failure.New(failure.Usage, "%q is not a branch name that starts with %s", job.Branch, protocol.BranchPrefix)
	}
	inTheWay := strings.TrimSuffix(protocol.BranchPrefix, "/")
	if job.Profile != protocol.ProfileObserver && !job.NeedsTree && git.Has(ctx, job.Repo.Root, heads+inTheWay) {
		return failure.New(failure.Refused, "the branch %q stands where the job's branch %s<job> must go", inTheWay, protocol.BranchPrefix).
			Try("rename that branch")
	}
	return nil
}

// checkRole refuses a role that the repo lacks. Every repo has the built-in ones, so those cost no look at it.
func checkRole(ctx context.Context, job protocol.Job) error {
	if job.Role == nil {
		return nil
	}
	manifest, err := builtinRoles()
	if _, builtin := manifest.Roles[job.Role.Name]; builtin || err != nil {
		return err
	}
	if manifest, err = roles.Load(ctx, tree.Tree{Root: job.Repo.Root, Commit: cmp.Or(job.Role.Base, job.Commit)}); err != nil {
		return err
	}
	if _, err := manifest.Role(job.Role.Name); err != nil {
		_, remedy := failure.Describe(err)
		return failure.New(failure.Usage, "%w", err).Try("%s", remedy)
	}
	return nil
}

var builtinRoles = sync.OnceValues(roles.Builtin)

func (d *dispatcher) checkContinues(ctx context.Context, job protocol.Job) error {
	if job.Continues == "" {
		return nil
	}
	earlier, err := d.databases.Ledger.Jobs(ctx, protocol.JobFilter{ID: job.Continues, RepoID: job.Repo.ID, Limit: 1})
	if err == nil && (len(earlier) == 0 || !earlier[0].State.Final()) {
		return failure.New(failure.Refused, "the repo has no finished job %q to continue", job.Continues).Try("`mars jobs list` shows its jobs")
	}
	return err
}

func checkSize(job protocol.Job) error {
	data, err := protocol.Encode(job)
	if err == nil && len(data) > maxJobBytes {
		return failure.New(failure.Refused, "the job is %d KiB, over the limit of %d KiB", len(data)>>10, maxJobBytes>>10).
			Try("put long text in a file in the repo, and name that file")
	}
	return err
}

// refresh queues an index job for a repo's tree as it stands, so it never waits for a git server.
func (d *dispatcher) refresh(ctx context.Context, repoID string) error {
	r, err := d.Repo(ctx, repoID)
	if err == nil {
		req := protocol.Request{Kind: protocol.KindIndex, Spec: protocol.KindIndex.Descriptor().Default}
		_, err = d.submit(ctx, auth.System("refresh"), r, req, false)
	}
	return err
}

// Repo implements workflow.Fleet.
func (d *dispatcher) Repo(ctx context.Context, id string) (protocol.RepoInfo, error) {
	return d.repos.Find(ctx, id, nil)
}

// SubmitOnce implements workflow.Fleet. The right to start the workflow was checked when it was started.
func (d *dispatcher) SubmitOnce(ctx context.Context, req protocol.Request, by string) (protocol.JobInfo, error) {
	r, err := d.Repo(ctx, req.Repo)
	if err = cmp.Or(err, checkRequest(&req)); err != nil {
		return protocol.JobInfo{}, err
	}
	if earlier, err := d.withKey(ctx, r.ID, req.Key); err != nil {
		return protocol.JobInfo{}, err
	} else if earlier != nil {
		return *earlier, nil
	}
	// A commit that the mirror has, such as the head of the workflow's own branch, needs no git server.
	commit, _ := git.Commit(ctx, r.Root, cmp.Or(req.Ref, "HEAD"))
	return d.submit(ctx, protocol.Principal{Name: by, Right: protocol.RightSubmit}, r, req, commit == "" || commit != req.Ref)
}

// CancelKeyed implements workflow.Fleet.
func (d *dispatcher) CancelKeyed(ctx context.Context, prefix, by string) error {
	jobs, err := d.databases.Ledger.UnfinishedKeyed(ctx, prefix)
	for _, job := range jobs {
		// A job is refused if it has just finished, or if it runs in another process.
		if _, cancelErr := d.queue.Cancel(ctx, job.ID, by); !failure.Is(cancelErr, failure.Refused) {
			err = errors.Join(err, cancelErr)
		}
	}
	return err
}
