// Package lifecycle is the workflow that takes one goal through role after role, on one branch.
//
// A lifecycle holds a queue of roles. It runs the first as an ordinary job that starts from the last
// one's commit, records the job as a step, and lets the job's outcome and the repo's manifest
// decide which roles come next (routing.go). It ends when the queue is empty, or a role cannot go on.
package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"mars/configs/roles"
	"mars/coordinator/workflow"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/repo"
	"mars/internal/tickets"
	"mars/internal/tree"
	"mars/protocol"
)

// Kind is the name under which lifecycles are stored.
const Kind = "lifecycle"

// Status is where a lifecycle stands.
type Status string

// The statuses. All but Running are final.
const (
	Running     Status = "running"
	Completed   Status = "completed"
	Planned     Status = "planned" // under the observer profile
	NoWork      Status = "no_work"
	Blocked     Status = "blocked"
	Ambiguous   Status = "ambiguous"
	ReworkLimit Status = "rework_limit"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Abandoned   Status = "abandoned"
)

// Lifecycle is the whole state of one lifecycle.
type Lifecycle struct {
	ID     string `json:"id"`
	Goal   string `json:"goal"`
	Status Status `json:"status"`
	Reason string `json:"reason"`
	// Base is the user's commit. Head is the last one that a role made on Branch, or Base.
	Base   string `json:"base"`
	Head   string `json:"head"`
	Branch string `json:"branch"`
	// PlanOnly ends the lifecycle after the planner.
	PlanOnly bool     `json:"plan_only"`
	Steps    []Step   `json:"steps"`
	Queue    []string `json:"queue"` // the roles still to run
	Settings Settings `json:"settings,omitzero"`
	// Continues is a job whose conversation the first role goes on with, after being told Message.
	Continues string `json:"continues,omitempty"`
	Message   string `json:"message,omitempty"`
	// ResumedAt is when the lifecycle last went on after a pause.
	ResumedAt time.Time `json:"resumed_at,omitzero"`
}

// Settings are what whoever starts or resumes a lifecycle decides.
type Settings struct {
	RepoID  string           `json:"repo_id"`
	Profile protocol.Profile `json:"execution_profile"`
	// Limits are given to every role, except that all roles share MaxCostUSD.
	Limits    protocol.RoleSpec `json:"limits,omitzero"`
	MaxRework int               `json:"max_rework"`
	// StepPrefix tells this lifecycle's jobs from the others of a workflow that holds it.
	StepPrefix string `json:"step_prefix,omitempty"`
}

// Begin returns a lifecycle that starts from a revision of the repo at root. With no goal it takes
// the next backlog ticket whose id is not in taken, and returns nil if there is none.
func Begin(ctx context.Context, root, revision, goal string, settings Settings, taken ...string) (*Lifecycle, error) {
	r, err := repo.Resolve(ctx, root)
	if err != nil {
		return nil, err
	}
	base, err := git.Commit(ctx, root, revision)
	if !r.Git || errors.Is(err, git.ErrNoCommit) {
		return nil, failure.New(failure.Refused, "%s has no commit for a private clone to start from", root).
			Try("commit it with git first, or use `mars run`")
	} else if err != nil {
		return nil, err
	}
	id := protocol.NewID(time.Now())
	l := &Lifecycle{
		ID: id, Goal: goal, Status: Running, Base: base, Head: base, Branch: protocol.BranchPrefix + id, Settings: settings,
		PlanOnly: settings.Profile == protocol.ProfileObserver, Steps: []Step{}, Queue: []string{roles.Planner},
	}
	if goal != "" {
		return l, nil
	}
	ticket, err := tickets.Next(ctx, tree.Tree{Root: root, Commit: base}, tickets.Backlog, taken...)
	if ticket == nil {
		return nil, err
	}
	l.Goal = ticket.Task()
	if !l.PlanOnly {
		l.Queue = []string{roles.Engineer} // a ticket is a plan already
	}
	return l, nil
}

// Of returns the lifecycle that a workflow of this kind holds.
func Of(w protocol.Workflow) (*Lifecycle, error) {
	var l Lifecycle
	if err := json.Unmarshal(w.Detail, &l); err != nil {
		return nil, fmt.Errorf("read lifecycle %s: %w", w.ID, err)
	}
	if w.State == protocol.WorkflowCancelled && l.Status == Running {
		l.end(Cancelled, w.Reason) // the engine cancels a workflow without asking its machine
	}
	return &l, nil
}

// Resume fits a paused lifecycle to new settings, whose profile may not quietly be a weaker one.
func (l *Lifecycle) Resume(settings Settings) error {
	planOnly := settings.Profile == protocol.ProfileObserver
	if planOnly && !l.PlanOnly {
		return failure.New(failure.Refused, "the unfinished lifecycle %s edits files, which the observer profile does not allow", l.ID).
			Try("resume it with --execution-profile isolated, or end it with --abandon")
	}
	// Leaving a flag out must not lift the limit on money, or change who does the work.
	settings.Limits.MaxCostUSD = cmp.Or(settings.Limits.MaxCostUSD, l.Settings.Limits.MaxCostUSD)
	settings.Limits.Agent = cmp.Or(settings.Limits.Agent, l.Settings.Limits.Agent)
	l.Settings, l.PlanOnly, l.ResumedAt = settings, planOnly, time.Now().UTC().Truncate(time.Millisecond)
	return nil
}

// Abandon ends an unfinished lifecycle. Its branch stays.
func (l *Lifecycle) Abandon(run *workflow.Run, by string) {
	l.end(Abandoned, "Abandoned: "+l.Goal)
	run.Finish(protocol.WorkflowCancelled, string(l.Status), l.Reason)
	run.CancelledBy = by
}

// Next returns the name of the lifecycle's next step, and the request for its job.
func (l *Lifecycle) Next() (step string, req protocol.Request) {
	spec := l.Settings.Limits
	spec.MaxCostUSD = l.costLeft()
	spec.Name, spec.Task, spec.Handoff, spec.Base = l.Queue[0], l.Goal, l.handoff(), l.Base
	spec.Since = l.untestedSince()
	if len(l.Steps) == 0 {
		req.Continues, spec.Message = l.Continues, l.Message
	}
	return l.Settings.StepPrefix + strconv.Itoa(len(l.Steps)), protocol.Request{
		Kind: protocol.KindRole, Repo: l.Settings.RepoID, Profile: l.Settings.Profile, Ref: l.Head, Branch: l.Branch,
		Continues: req.Continues, Spec: protocol.Spec{Role: &spec},
	}
}

// costLeft is what the steps so far leave of the cost limit. It is 0 if there is no limit.
func (l *Lifecycle) costLeft() float64 {
	spent := protocol.Counters{}
	for _, step := range l.Steps {
		spent[protocol.CostMicroUSD] += step.CostMicroUSD
	}
	return spent.CostLeft(l.Settings.Limits.MaxCostUSD)
}

// Advance runs the lifecycle as a workflow of its own, which ends when the lifecycle does.
func (l *Lifecycle) Advance(ctx context.Context, run *workflow.Run) error {
	err := l.Continue(ctx, run)
	if l.Status != Running {
		run.Finish(l.Status.WorkflowState(), string(l.Status), l.Reason)
	}
	return err
}

// WorkflowState is the state of a workflow that ends with this status.
func (s Status) WorkflowState() protocol.WorkflowState {
	switch s {
	case Failed, ReworkLimit:
		return protocol.WorkflowFailed
	case Cancelled, Abandoned:
		return protocol.WorkflowCancelled
	default:
		return protocol.WorkflowSucceeded
	}
}

// Continue records the jobs that have finished, and submits the next. A workflow that holds a
// lifecycle calls it from its own Advance, until Status is no longer Running.
func (l *Lifecycle) Continue(ctx context.Context, run *workflow.Run) error {
	for l.Status == Running {
		if limit := l.Settings.Limits.MaxCostUSD; limit > 0 && l.costLeft() == 0 {
			l.end(Failed, fmt.Sprintf("the cost limit of $%g was reached before %s could run (%s)", limit, l.Queue[0], protocol.EndCost))
			break
		}
		name, req := l.Next()
		job, err := run.Job(ctx, name, req)
		if err != nil {
			return err
		}
		if !job.State.Final() {
			run.Report(string(Running), l.Queue[0]+" is at work")
			return nil
		}
		r, err := run.Repo(ctx, l.Settings.RepoID)
		if err != nil {
			return err
		}
		// The manifest is the user's: what an agent commits to the branch does not route it.
		manifest, err := roles.Load(ctx, tree.Tree{Root: r.Root, Commit: l.Base})
		if err != nil {
			return err
		}
		beforePause := job.CreatedAt.Before(l.ResumedAt)
		step := l.record(job, beforePause)
		if job.Head != "" && manifest.Roles[step.Role].Tickets == tickets.InReview {
			l.Steps[len(l.Steps)-1].Edited = editedFiles(ctx, r.Root, job)
		}
		if !step.Interrupted {
			l.route(step, manifest, l.Settings.MaxRework)
		} else if !beforePause {
			run.Pause(fmt.Sprintf("%s could not go on: %s", step.Role, step.Error))
			return nil
		}
	}
	return nil
}

func editedFiles(ctx context.Context, root string, job protocol.JobInfo) []string {
	// It is only for the summary, so an error must not stop the lifecycle.
	out, _ := git.Output(ctx, root, "diff", "--name-only", "-z", "--no-ext-diff", job.Commit, job.Head, "--", ":(exclude)"+tickets.Dir)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}
