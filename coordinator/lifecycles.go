package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mars/configs/roles"
	"mars/coordinator/forge/pulls"
	"mars/coordinator/store"
	"mars/coordinator/workflow"
	"mars/coordinator/workflow/lifecycle"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/tree"
	"mars/protocol"
)

// maxGoalBytes leaves room in each job for what the earlier roles hand over.
const maxGoalBytes = maxJobBytes / 4

// StartLifecycle implements protocol.WorkflowService.
func (s *Service) StartLifecycle(ctx context.Context, req protocol.LifecycleRequest) (none protocol.LifecycleStart, err error) {
	if req.Goal = strings.TrimSpace(req.Goal); len(req.Goal) > maxGoalBytes {
		return none, failure.New(failure.Refused, "the goal is over the limit of %d KiB", maxGoalBytes>>10).
			Try("put long text in a file in the repo, and name that file")
	}
	r, err := s.Repo(ctx, req.Repo)
	if err != nil {
		return none, err
	}
	if req.Abandon {
		return s.abandonLifecycle(ctx, r, req.Goal)
	}
	if !req.DryRun && s.c.jobs.queue == nil {
		return none, ErrNotServing()
	}
	settings := lifecycle.Settings{RepoID: r.ID, Limits: req.Limits, MaxRework: s.c.Config.Agent.MaxRework}
	if settings.Profile, err = s.c.jobs.profile(req.Profile); err != nil {
		return none, err
	}
	var into string
	if req.PullRequest && !req.DryRun {
		into, err = s.c.pullBase(ctx, r, "", settings.Profile)
	} else if !req.DryRun {
		err = s.c.fetchIfMirror(ctx, r)
	}
	if err != nil {
		return none, err
	}
	start, err := s.beginOrResume(ctx, r, req, settings)
	if err != nil || req.DryRun || start.Workflow == nil {
		return start, err
	}
	if w := start.Workflow; req.PullRequest {
		err = s.startPull(ctx, w.ID, pulls.NewPull("", w.ID, w.Title, into, settings))
	}
	return start, cmp.Or(err, s.c.resumePull(ctx, start.Workflow.ID))
}

func (s *Service) beginOrResume(
	ctx context.Context, r protocol.RepoInfo, req protocol.LifecycleRequest, settings lifecycle.Settings,
) (none protocol.LifecycleStart, err error) {
	s.c.starting.Lock()
	defer s.c.starting.Unlock()
	unfinished, err := s.unfinishedLifecycle(ctx, r, req.Goal)
	if err != nil {
		return none, err
	}
	if unfinished != nil {
		return s.resumeLifecycle(ctx, r, *unfinished, settings, req.DryRun)
	}
	return s.beginLifecycle(ctx, r, req, settings)
}

// unfinishedLifecycle returns the repo's newest unfinished lifecycle with this goal, or with any if goal is empty, or nil.
func (s *Service) unfinishedLifecycle(ctx context.Context, r protocol.RepoInfo, goal string) (*protocol.Workflow, error) {
	s.closeAbandoned(ctx)
	found, err := s.c.databases.Ledger.Workflows(ctx, protocol.WorkflowFilter{RepoID: r.ID, Kind: lifecycle.Kind, Unfinished: true})
	at := slices.IndexFunc(found, func(w protocol.Workflow) bool { return goal == "" || w.Title == goal })
	if at < 0 {
		return nil, err
	}
	w, err := s.c.workflows.Get(ctx, found[at].ID)
	return &w, err
}

func (s *Service) abandonLifecycle(ctx context.Context, r protocol.RepoInfo, goal string) (protocol.LifecycleStart, error) {
	w, err := s.unfinishedLifecycle(ctx, r, goal)
	if w == nil {
		return protocol.LifecycleStart{}, cmp.Or[error](err, failure.New(failure.NotFound, "there is no unfinished lifecycle to abandon"))
	}
	*w, err = workflow.Update(ctx, s.c.workflows, w.ID, func(run *workflow.Run, l *lifecycle.Lifecycle) error {
		if run.State.Final() {
			return failure.New(failure.Refused, "lifecycle %s has just ended", run.ID)
		}
		l.Abandon(run, s.by.Name)
		return nil
	})
	return protocol.LifecycleStart{Workflow: w}, err
}

func (s *Service) beginLifecycle(
	ctx context.Context, r protocol.RepoInfo, req protocol.LifecycleRequest, settings lifecycle.Settings,
) (start protocol.LifecycleStart, err error) {
	var taken []string
	if req.Goal == "" {
		if taken, err = (earlierWork{s.c.databases, r.ID, r.Root}).takenTickets(ctx, tree.Tree{Root: r.Root}); err != nil {
			return start, err
		}
	}
	l, err := lifecycle.Begin(ctx, r.Root, "HEAD", req.Goal, settings, taken...)
	if l == nil {
		return start, err
	}
	// These are only notes, so errors are dropped.
	if other, _ := s.unfinishedLifecycle(ctx, r, ""); other != nil && other.State == protocol.WorkflowPaused {
		note := "The lifecycle for %q is unfinished. `mars start` with no goal resumes it, and --abandon ends it."
		start.Notes = append(start.Notes, fmt.Sprintf(note, other.Title))
	}
	if dirty, _ := git.Dirty(ctx, r.Root); dirty {
		start.Notes = append(start.Notes, "The roles start from HEAD, so they do not see your uncommitted changes.")
	}
	if err := s.describeNextStep(ctx, r, l, &start); err != nil {
		return start, err
	}
	w := protocol.Workflow{ID: l.ID, Kind: lifecycle.Kind, Title: l.Goal, Repos: []string{r.ID}, SubmittedBy: s.by.Name}
	w.State = protocol.WorkflowRunning // as it would be after a dry run too
	if !req.DryRun {
		if _, err := s.storedRepo(ctx, r.Root, false); err != nil {
			return start, err
		}
		w, _, err = s.c.workflows.Start(ctx, w, l)
	}
	start.Workflow = &w
	return start, err
}

// resumeLifecycle lets a paused lifecycle go on with new settings. One that this coordinator is running stays as it is.
func (s *Service) resumeLifecycle(
	ctx context.Context, r protocol.RepoInfo, w protocol.Workflow, settings lifecycle.Settings, dryRun bool,
) (protocol.LifecycleStart, error) {
	start := protocol.LifecycleStart{Workflow: &w, Resumed: true}
	resume := func(state protocol.WorkflowState, l *lifecycle.Lifecycle) error {
		if state == protocol.WorkflowPaused {
			if err := l.Resume(settings); err != nil {
				return err
			}
		}
		return s.describeNextStep(ctx, r, l, &start)
	}
	if dryRun {
		l, err := lifecycle.Of(w)
		if err == nil {
			err = resume(w.State, l)
		}
		return start, err
	}
	var err error
	w, err = workflow.Update(ctx, s.c.workflows, w.ID, func(run *workflow.Run, l *lifecycle.Lifecycle) error {
		if run.State.Final() {
			return failure.New(failure.Busy, "lifecycle %s has just ended", run.ID).Try("`mars workflows show` says how")
		}
		if err := cmp.Or(resume(run.State, l), s.refuseSecondRun(ctx, run, l)); err != nil || run.State == protocol.WorkflowRunning {
			return err
		}
		run.Resume()
		run.SubmittedBy = s.by.Name
		return nil
	})
	return start, err
}

// refuseSecondRun keeps a private fleet from running a step that the server still has.
func (s *Service) refuseSecondRun(ctx context.Context, run *workflow.Run, l *lifecycle.Lifecycle) error {
	step, req := l.Next()
	job, err := s.c.jobs.withKey(ctx, req.Repo, workflow.JobKey(*run.Workflow, step))
	if s.c.Owner != "" && job != nil && !job.State.Final() {
		return failure.New(failure.Refused, "the lifecycle's job %s is in the server's queue", job.ID).Try("resume with --fleet")
	}
	return err
}

// describeNextStep fills in the next job, and says before any tokens are spent if the engineer will not be able to edit.
func (s *Service) describeNextStep(ctx context.Context, r protocol.RepoInfo, l *lifecycle.Lifecycle, start *protocol.LifecycleStart) error {
	_, next := l.Next()
	start.Next = &next
	manifest, err := roles.Load(ctx, tree.Tree{Root: r.Root, Commit: l.Base})
	if err != nil {
		return err
	}
	stored, err := store.Read(ctx, s.c.databases, r.ID, func(db *store.Store) (protocol.Trust, error) { return db.Trust(ctx, roles.Engineer) })
	if !l.PlanOnly && manifest.Roles[roles.Engineer].TrustUnder(stored, next.Profile) == protocol.TrustObserver {
		note := "The engineer has observer trust, and cannot edit. `mars trust set engineer %s contributor --reason WHY` raises it."
		start.Notes = append(start.Notes, fmt.Sprintf(note, r.Root))
	}
	return err
}
