package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mars/configs/roles"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/internal/tickets"
	"mars/internal/tree"
	"mars/protocol"
)

// Driver runs one repo's lifecycles.
type Driver struct {
	Home    home.Home
	Repo    repo.Repo
	Store   *store.Store
	Profile protocol.Profile
	// Spec holds the limits that every role gets.
	Spec      protocol.RoleSpec
	MaxRework int
}

// Choose returns the lifecycle to run. It resumes the newest unfinished one that has this goal, or
// any goal if none is given. With nothing to resume and no goal, it takes the next backlog ticket.
// It returns nil if there is nothing to do, and stores nothing.
func (d Driver) Choose(ctx context.Context, goal string) (l *Lifecycle, resumed bool, err error) {
	if l, err = d.Unfinished(ctx, goal); l != nil {
		return l, true, d.adopt(l)
	} else if err == nil {
		l, err = d.begin(ctx, goal)
	}
	return l, false, err
}

// Unfinished returns the newest unfinished lifecycle with this goal, or with any if goal is empty, or nil.
func (d Driver) Unfinished(ctx context.Context, goal string) (*Lifecycle, error) {
	states, err := d.Store.UnfinishedLifecycles(ctx)
	for _, state := range states {
		var stored Lifecycle
		if err := json.Unmarshal(state, &stored); err != nil {
			return nil, fmt.Errorf("read a stored lifecycle: %w", err)
		}
		if goal == "" || goal == stored.Goal {
			return &stored, nil
		}
	}
	return nil, err
}

// Abandon ends the lifecycle that Choose would resume. Its branch stays.
func (d Driver) Abandon(ctx context.Context, goal string) (*Lifecycle, error) {
	l, err := d.Unfinished(ctx, goal)
	if l == nil {
		return nil, cmp.Or(err, error(failure.New(failure.NotFound, "there is no unfinished lifecycle to abandon")))
	}
	release, err := d.hold(l)
	if err != nil {
		return nil, err
	}
	defer release()
	l.end(Abandoned, "Abandoned: "+l.Goal)
	return l, d.save(ctx, l)
}

// adopt fits a stored lifecycle to this driver's profile, which may not quietly be a weaker one.
func (d Driver) adopt(l *Lifecycle) error {
	if d.Profile == protocol.ProfileObserver && !l.PlanOnly {
		return failure.New(failure.Refused, "the unfinished lifecycle %s edits files, which the observer profile does not allow", l.ID).
			Try("resume it with --execution-profile isolated, or end it with --abandon")
	}
	l.PlanOnly = d.Profile == protocol.ProfileObserver
	return nil
}

func (d Driver) begin(ctx context.Context, goal string) (*Lifecycle, error) {
	base, err := git.Commit(ctx, d.Repo.Root, "HEAD")
	if !d.Repo.Git || errors.Is(err, git.ErrNoCommit) {
		return nil, failure.New(failure.Refused, "%s has no commit for a private clone to start from", d.Repo.Root).Try("commit it with git first, or use `mars run`")
	} else if err != nil {
		return nil, err
	}
	id := protocol.NewID(time.Now())
	l := &Lifecycle{
		ID: id, Goal: goal, Status: Running, Base: base, Head: base, Branch: protocol.BranchPrefix + id,
		PlanOnly: d.Profile == protocol.ProfileObserver, Steps: []Step{}, Queue: []string{roles.Planner},
	}
	if goal != "" {
		return l, nil
	}
	ticket, err := tickets.Next(ctx, tree.Tree{Root: d.Repo.Root, Commit: base}, tickets.Backlog)
	if ticket == nil {
		return nil, err
	}
	l.Goal = fmt.Sprintf("Ticket %s (%s)", ticket.ID, ticket.Path)
	if !l.PlanOnly {
		l.Queue = []string{roles.Engineer} // a ticket is a plan already
	}
	return l, nil
}

// Next is the request for the lifecycle's next job.
func (d Driver) Next(l *Lifecycle) protocol.Request {
	spec := d.Spec
	spec.Name, spec.Task, spec.Handoff, spec.Base = l.Queue[0], l.Goal, l.handoff(), l.Base
	if l.Pending != nil {
		spec = *l.Pending
	}
	return protocol.Request{
		Kind: protocol.KindRole, Repo: d.Repo.Root, Key: fmt.Sprintf("lifecycle/%s/%d", l.ID, len(l.Steps)),
		Profile: d.Profile, Ref: l.Head, Branch: l.Branch, Spec: protocol.Spec{Role: &spec},
	}
}

// Waiter returns a job when it has finished.
type Waiter func(ctx context.Context, job protocol.JobInfo) (protocol.JobInfo, error)

// Drive runs a lifecycle to its end. After an error the lifecycle is unfinished, and can be resumed.
func (d Driver) Drive(ctx context.Context, l *Lifecycle, fleet protocol.Fleet, wait Waiter) error {
	// The manifest is the user's: what an agent commits to the branch does not route it.
	manifest, err := roles.Load(ctx, tree.Tree{Root: d.Repo.Root, Commit: l.Base})
	if err != nil {
		return err
	}
	release, err := d.hold(l)
	if err != nil {
		return err
	}
	defer release()
	started := time.Now().Truncate(time.Millisecond)
	for l.Status == Running {
		job, err := d.runNext(ctx, l, fleet, wait)
		if err != nil {
			return err
		}
		orphaned := job.CreatedAt.Before(started)
		step := l.record(job, orphaned)
		if job.Head != "" && manifest.Roles[step.Role].Tickets == tickets.InReview {
			l.Steps[len(l.Steps)-1].Edited = d.edited(ctx, job)
		}
		if !step.Interrupted {
			l.route(step, manifest, d.MaxRework)
		}
		if err := d.save(ctx, l); err != nil {
			return err
		}
		if step.Interrupted && !orphaned {
			return failure.New(failure.Busy, "%s could not go on: %s", step.Role, step.Error).Try("then `mars start` resumes")
		}
	}
	return nil
}

func (d Driver) edited(ctx context.Context, job protocol.JobInfo) []string {
	// It is only for the summary, so an error must not stop the lifecycle.
	out, _ := git.Output(ctx, d.Repo.Root, "diff", "--name-only", "-z", "--no-ext-diff", job.Commit, job.Head, "--", ":(exclude)"+tickets.Dir)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}

func (d Driver) runNext(ctx context.Context, l *Lifecycle, fleet protocol.Fleet, wait Waiter) (protocol.JobInfo, error) {
	req := d.Next(l)
	l.Pending = req.Role
	if err := d.save(ctx, l); err != nil {
		return protocol.JobInfo{}, err
	}
	job, err := fleet.Submit(ctx, req)
	if err != nil {
		return job, err
	}
	return wait(ctx, job)
}

// hold keeps other processes from driving the same lifecycle.
func (d Driver) hold(l *Lifecycle) (release func(), err error) {
	dir := d.Home.Path("lifecycles")
	if err := home.MkdirAll(dir); err != nil {
		return nil, err
	}
	lock := flock.New(d.Home.Path("lifecycles", l.ID+".lock"))
	if free, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !free {
		return nil, failure.New(failure.Busy, "another `mars start` is running lifecycle %s", l.ID).Try("wait for it, or give another --goal")
	}
	return func() {
		if l.Status != Running {
			_ = home.RemoveAll(lock.Path()) // an empty file, if it stays
		}
		_ = lock.Close()
	}, nil
}

func (d Driver) save(ctx context.Context, l *Lifecycle) error {
	state, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return d.Store.SaveLifecycle(context.WithoutCancel(ctx), l.ID, l.Status != Running, state)
}
