// Package campaign is the workflow that makes one named change in many repos.
//
// Each repo is a member with a state of its own, and one that fails never holds up another. Running gives each member a
// script job or a role job, whose commits come back on the local branch mars/NAME. Publishing, which a person asks for
// apart, pushes the members that are ready and opens their pull requests. The workflow ends after either, and is
// resumed for the next. Nothing polls in between: the forges are asked about the pull requests when someone looks.
//
// A step handles a few members at a time and is then stored, so that a cancel gets through and a crash repeats little.
package campaign

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"mars/configs/roles"
	"mars/coordinator/forge"
	"mars/coordinator/forge/publish"
	"mars/coordinator/workflow"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/protocol"
)

const (
	// batch is how many repos a step fetches or publishes, all at once.
	batch = 8
	// maxJobs bounds a campaign's unfinished jobs, each of which every step looks up.
	maxJobs = 256
	// publishTries is how often a push that fails for a passing reason is made. The pause between two tries grows.
	publishTries = 4
	publishPause = 2 * time.Second
)

// Env is the surroundings of campaigns.
type Env struct {
	Job     func(ctx context.Context, id string) (protocol.JobInfo, error)
	Targets publish.Targets
	// Fetch updates a mirror, and does nothing for another repo.
	Fetch func(ctx context.Context, repo protocol.RepoInfo) error
	// NotePull records on a finished job the URL of its pull request.
	NotePull func(ctx context.Context, jobID, url string) error
}

// AddKind makes campaigns known to an engine.
func (e *Env) AddKind(kinds workflow.Kinds) {
	kinds[protocol.CampaignKind] = func() workflow.Machine { return &Campaign{env: e} }
}

// Campaign is the whole state of one campaign.
type Campaign struct {
	env *Env

	Name    string                  `json:"name"`
	Change  protocol.CampaignChange `json:"change"`
	Members []*Member               `json:"members"`
	// Counters cover all its jobs.
	Counters protocol.Counters `json:"counters,omitempty"`
	// Stopped lists the jobs that were under way when the campaign was stopped, until Counters has what they spent.
	Stopped []string `json:"stopped,omitempty"`
}

// Member is one repo of a campaign.
type Member struct {
	protocol.CampaignRepo
	// Check asks for a look at the repo, which decides whether it gets a new job. With Force, it does unless its pull request has ended.
	Check bool `json:"check,omitempty"`
	Force bool `json:"force,omitempty"`
	// Runs counts its jobs. The last went from the commit Base to Head.
	Runs int    `json:"runs"`
	Base string `json:"base,omitempty"`
	Head string `json:"head,omitempty"`
	// Allowance is the running job's share of the campaign's cost limit.
	Allowance float64      `json:"allowance,omitempty"`
	Pull      publish.Pull `json:"pull"`
	// Tries counts the failed tries to publish, and TryAt is the time of the next.
	Tries int       `json:"tries,omitempty"`
	TryAt time.Time `json:"try_at,omitzero"`
}

// Of returns the campaign that a workflow of this kind holds.
func Of(w protocol.Workflow) (*Campaign, error) {
	var c Campaign
	if err := json.Unmarshal(w.Detail, &c); err != nil {
		return nil, fmt.Errorf("read campaign %s: %w", w.Key, err)
	}
	return &c, nil
}

// RepoIDs lists the members' repos, in the members' order.
func (c *Campaign) RepoIDs() (ids []string) {
	for _, m := range c.Members {
		ids = append(ids, m.RepoID)
	}
	return ids
}

// Plan takes a new definition, adds repos, and has every member checked. A repo that is at work on the same change goes on.
func (c *Campaign) Plan(change protocol.CampaignChange, repos []protocol.RepoInfo) error {
	changed := change.Script != c.Change.Script || change.Task != c.Change.Task || change.Limits.Name != c.Change.Limits.Name
	if changed && len(c.in(protocol.CampaignRepoRunning, protocol.CampaignRepoPublishing)) > 0 {
		return failure.New(failure.Refused, "campaign %s is at work on another change", c.Name).Try("wait for it, or cancel it first")
	}
	c.Change = change
	known := map[string]bool{}
	for _, m := range c.Members {
		known[m.RepoID] = true
	}
	for _, r := range repos {
		if !known[r.ID] {
			known[r.ID] = true
			m := &Member{Force: true, Pull: publish.Pull{Branch: c.branch()}}
			m.Repo, m.RepoID, m.State = r.Name, r.ID, protocol.CampaignRepoRunning
			c.Members = append(c.Members, m)
		}
	}
	for _, m := range c.Members {
		atWork := m.State == protocol.CampaignRepoRunning && !m.Force || m.State == protocol.CampaignRepoPublishing
		m.Check, m.Force = !atWork, m.Force || changed || m.State == protocol.CampaignRepoFailed
	}
	return nil
}

// NoteStop brings the members up to date if the workflow was cancelled or paused, which the engine does without asking the machine.
func (c *Campaign) NoteStop(state protocol.WorkflowState) {
	if state != protocol.WorkflowCancelled && state != protocol.WorkflowPaused {
		return
	}
	for _, m := range c.Members {
		if m.State == protocol.CampaignRepoRunning && m.Job != "" {
			c.Stopped = append(c.Stopped, m.Job)
		}
		outdated := m.Force && (m.State == protocol.CampaignRepoReady || m.State == protocol.CampaignRepoRefused)
		if m.Check = false; outdated || m.State == protocol.CampaignRepoRunning {
			m.State, m.Outcome, m.Reason, m.Allowance = protocol.CampaignRepoFailed, "", "the campaign was stopped", 0
		} else if m.State == protocol.CampaignRepoPublishing {
			m.State = protocol.CampaignRepoReady
		}
	}
}

// Publish marks the members that have a change to publish, with those that were refused before.
func (c *Campaign) Publish() error {
	if slices.ContainsFunc(c.Members, func(m *Member) bool { return m.Check || m.State == protocol.CampaignRepoRunning }) {
		return failure.New(failure.Refused, "campaign %s is still running, so its changes cannot have been looked over", c.Name).
			Try("`mars campaign show %s` follows it", c.Name)
	}
	for _, m := range c.in(protocol.CampaignRepoReady, protocol.CampaignRepoRefused) {
		m.State, m.Error, m.Tries, m.TryAt = protocol.CampaignRepoPublishing, "", 0, time.Time{}
	}
	return nil
}

func (c *Campaign) branch() string { return protocol.BranchPrefix + c.Name }

func (c *Campaign) where(keep func(*Member) bool) []*Member {
	return slices.DeleteFunc(slices.Clone(c.Members), func(m *Member) bool { return !keep(m) })
}

func (c *Campaign) in(states ...protocol.CampaignState) []*Member {
	return c.where(func(m *Member) bool { return slices.Contains(states, m.State) })
}

// each calls do for several members at once. do touches only its own member.
func each(members []*Member, do func(*Member)) {
	var group errgroup.Group
	group.SetLimit(batch)
	for _, m := range members {
		group.Go(func() error { do(m); return nil })
	}
	_ = group.Wait() // no call returns an error
}

// Advance implements workflow.Machine.
func (c *Campaign) Advance(ctx context.Context, run *workflow.Run) error {
	toCheck := c.where(func(m *Member) bool { return m.Check })
	toPublish := c.where(func(m *Member) bool { return m.State == protocol.CampaignRepoPublishing && time.Until(m.TryAt) <= 0 })
	each(toCheck[:min(len(toCheck), batch)], func(m *Member) { c.check(ctx, run, m) })
	each(toPublish[:min(len(toPublish), batch)], func(m *Member) { c.publish(ctx, run, m) })
	c.countStopped(ctx)
	c.shareCostLimit()
	// A job's commit and allowance are stored before the job exists, so that a repeat asks for the same job.
	if err := cmp.Or(run.Save(ctx), ctx.Err()); err != nil {
		return err
	}
	withJob := c.where(func(m *Member) bool { return m.State == protocol.CampaignRepoRunning && !m.Check })
	unfinished := 0
	for _, m := range withJob {
		if err := c.runJob(ctx, run, m); err != nil {
			return err
		}
		if m.State == protocol.CampaignRepoRunning {
			if unfinished++; unfinished == maxJobs {
				break
			}
		}
	}
	c.report(run)
	return nil
}

// check gives a member a new job if it needs one.
func (c *Campaign) check(ctx context.Context, run *workflow.Run, m *Member) {
	repo, base, err := c.newestCommit(ctx, run, m)
	if ctx.Err() != nil {
		return
	}
	force := m.Force
	m.Check, m.Force = false, false
	switch {
	case m.State == protocol.CampaignRepoMerged || m.State == protocol.CampaignRepoClosed:
	case err != nil && force:
		m.State, m.Outcome, m.Reason = protocol.CampaignRepoFailed, protocol.OutcomeFailed, failure.Line(err)
	case err != nil:
		m.Error = failure.Line(err)
	case force || base != m.Base:
		c.dropBranch(ctx, repo.Root, m)
		m.State, m.Outcome, m.Reason, m.Error, m.Job, m.Branch = protocol.CampaignRepoRunning, "", "", "", "", ""
		m.Runs, m.Base, m.Head = m.Runs+1, base, ""
	}
}

// newestCommit asks about the pull request after the fetch: a merge moves the repo too, and must not start a new job.
func (c *Campaign) newestCommit(ctx context.Context, run *workflow.Run, m *Member) (repo protocol.RepoInfo, commit string, err error) {
	if repo, err = run.Repo(ctx, m.RepoID); err != nil {
		return repo, "", err
	}
	if err := c.env.Fetch(ctx, repo); err != nil {
		return repo, "", err
	}
	if commit, err = git.Commit(ctx, repo.Root, "HEAD"); err != nil || m.Pull.State != forge.Open {
		return repo, commit, err
	}
	err = c.env.askForge(ctx, repo, m)
	return repo, commit, err
}

// dropBranch frees the local branch for the next job, if it is just where the last one left it and nobody has it checked out.
// Where it stays, the next job's commits go to a branch of that job's own.
func (c *Campaign) dropBranch(ctx context.Context, root string, m *Member) {
	head, ref := m.Head, "refs/heads/"+c.branch()
	if head == "" && m.Job != "" { // the campaign was cancelled before it took the job's result
		job, _ := c.env.Job(ctx, m.Job)
		head = job.Head
	}
	if head == "" {
		return
	}
	if state, _ := git.Text(ctx, root, "for-each-ref", "--format=%(objectname)%(worktreepath)", ref); state == head {
		_ = git.Run(ctx, root, "update-ref", "--no-deref", "-d", ref, head)
	}
}

// shareCostLimit divides what is left of the cost limit among the members that have no job yet, so that jobs
// which run side by side cannot pass it together.
func (c *Campaign) shareCostLimit() {
	if c.Change.Limits.MaxCostUSD == 0 {
		return
	}
	left := c.Counters.CostLeft(c.Change.Limits.MaxCostUSD)
	for _, m := range c.Members {
		left -= m.Allowance
	}
	waiting := c.where(func(m *Member) bool { return m.Allowance == 0 && (m.Check || m.State == protocol.CampaignRepoRunning) })
	for _, m := range waiting {
		if !m.Check {
			m.Allowance = max(left/float64(len(waiting)), 1e-6) // 0 would lift the limit
		}
	}
}

// runJob submits a member's job, or takes its result. A job that the coordinator refuses fails only this member.
func (c *Campaign) runJob(ctx context.Context, run *workflow.Run, m *Member) error {
	req := protocol.Request{Repo: m.RepoID, Profile: c.Change.Profile, Ref: m.Base, Branch: c.branch()}
	if c.Change.Script != "" {
		req.Kind, req.Script = protocol.KindScript, &protocol.ScriptSpec{Command: c.Change.Script, Message: c.title()}
	} else {
		spec := c.Change.Limits
		spec.Name, spec.Task, spec.MaxCostUSD = cmp.Or(spec.Name, roles.Engineer), c.Change.Task, m.Allowance
		req.Kind, req.Role = protocol.KindRole, &spec
	}
	job, err := run.Job(ctx, fmt.Sprintf("%s.%d", m.RepoID, m.Runs), req)
	if class, _ := failure.Describe(err); err != nil && (class == failure.Busy || class == failure.Internal) {
		return err
	} else if err != nil {
		job = protocol.JobInfo{State: protocol.StateFailed, Outcome: protocol.OutcomeFailed, Error: failure.Line(err)}
	}
	if m.Job = job.ID; !job.State.Final() {
		return nil
	}
	m.Outcome, m.Reason = job.Outcome, cmp.Or(job.OutcomeReason, job.Error, string(job.State))
	m.Branch, m.Head, m.Allowance = job.Branch, job.Head, 0
	switch job.Outcome {
	case protocol.OutcomeVerified, protocol.OutcomeUnverified:
		m.State = protocol.CampaignRepoReady
	case protocol.OutcomeNoWork, protocol.OutcomeDone, protocol.OutcomeApproved:
		m.State = protocol.CampaignRepoUnchanged
	default:
		m.State = protocol.CampaignRepoFailed
	}
	c.count(job)
	return nil
}

func (c *Campaign) count(job protocol.JobInfo) {
	if c.Counters == nil {
		c.Counters = protocol.Counters{}
	}
	c.Counters.Add(job.Counters)
}

// countStopped counts the stopped jobs that have ended, so that a cancel and a retry do not renew the cost limit.
func (c *Campaign) countStopped(ctx context.Context) {
	c.Stopped = slices.DeleteFunc(c.Stopped, func(id string) bool {
		job, err := c.env.Job(ctx, id)
		ended := err == nil && job.State.Final()
		if ended {
			c.count(job)
		}
		return ended
	})
}

func (c *Campaign) title() string {
	title, _, _ := strings.Cut(cmp.Or(strings.TrimSpace(c.Change.Message), strings.TrimSpace(c.Change.Task), c.Name), "\n")
	return title
}

// change is a member's last result as it would be published.
func (e *Env) change(ctx context.Context, c *Campaign, m *Member) (publish.Change, error) {
	job, err := e.Job(ctx, m.Job)
	change := publish.ChangeOf(job, c.title())
	change.ExactTitle = true
	// A job that someone has retried since is not the one that was looked over.
	if err == nil && job.Head != m.Head {
		err = failure.New(failure.Refused, "job %s has run again outside the campaign", job.ID).
			Try("run the campaign with a changed script or task")
	}
	_, details, _ := strings.Cut(strings.TrimSpace(c.Change.Message), "\n")
	change.Summary = strings.TrimSpace(details + "\n\n" + change.Summary)
	return change, err
}

// Diff returns the patch that publishing a member would push.
func (e *Env) Diff(ctx context.Context, c *Campaign, m *Member, repo protocol.RepoInfo) (protocol.CampaignDiff, error) {
	diff := protocol.CampaignDiff{Repo: m.Repo}
	if m.Head == "" {
		return diff, nil
	}
	change, err := e.change(ctx, c, m)
	if err == nil {
		diff.Patch, diff.Cut, err = publish.Local{Root: repo.Root, Scratch: e.Targets.Scratch}.Patch(ctx, change)
	}
	return diff, err
}

func (c *Campaign) publish(ctx context.Context, run *workflow.Run, m *Member) {
	err := c.push(ctx, run, m)
	class, _ := failure.Describe(err)
	switch until, limited := forge.LimitedUntil(err); {
	case ctx.Err() != nil:
	case err == nil:
		m.State, m.Error = protocol.CampaignState(m.Pull.State), ""
	case limited:
		m.Error, m.TryAt = failure.Line(err), until
	case m.Tries+1 < publishTries && !publish.Final(err) && (class == failure.Busy || class == failure.Internal):
		m.Error, m.TryAt = failure.Line(err), time.Now().Add(publishPause<<m.Tries)
		m.Tries++
	default:
		m.State, m.Error = protocol.CampaignRepoRefused, failure.Line(err)
	}
}

func (c *Campaign) push(ctx context.Context, run *workflow.Run, m *Member) error {
	repo, err := run.Repo(ctx, m.RepoID)
	if err != nil {
		return err
	}
	target, err := c.env.Targets.Of(ctx, repo)
	if err != nil {
		return err
	}
	if m.Pull.State == forge.Open { // a pull request that has ended since the run gets no push
		if err := c.env.askForge(ctx, repo, m); err != nil || m.Pull.State != forge.Open {
			return err
		}
	}
	change, err := c.env.change(ctx, c, m)
	if err != nil {
		return err
	}
	if m.Pull.Number == 0 {
		if m.Pull.Into, err = target.BranchWith(ctx, m.Base); err != nil {
			return err
		}
	}
	m.Pull.Key = run.ID
	if err := target.Publish(ctx, &m.Pull, change); err != nil {
		return err
	}
	m.PullRequest = m.Pull.URL
	return c.env.NotePull(ctx, m.Job, m.Pull.URL)
}

// Follow asks the forges about a campaign's pull requests, and returns those that have been merged, closed or reopened.
func (e *Env) Follow(
	ctx context.Context, c *Campaign, find func(context.Context, string) (protocol.RepoInfo, error),
) (news []publish.Pull) {
	followed := c.where(func(m *Member) bool { return m.Pull.Number != 0 && m.Pull.State != forge.Merged && !m.atWork() })
	var mu sync.Mutex
	each(followed, func(m *Member) {
		before := m.Pull.State
		repo, err := find(ctx, m.RepoID)
		if err == nil {
			err = e.askForge(ctx, repo, m)
		}
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			m.Error = cmp.Or(m.Error, failure.Line(err))
		} else if m.Pull.State != before {
			news = append(news, m.Pull)
		}
	})
	return news
}

// Note takes in what Follow found on another copy of the campaign.
func (c *Campaign) Note(news []publish.Pull) {
	for _, m := range c.Members {
		if at := slices.IndexFunc(news, func(p publish.Pull) bool { return p.URL == m.Pull.URL }); at >= 0 && !m.atWork() {
			m.setPullState(news[at].State)
		}
	}
}

func (m *Member) atWork() bool {
	return m.Check || m.State == protocol.CampaignRepoRunning || m.State == protocol.CampaignRepoPublishing
}

func (m *Member) setPullState(state forge.State) {
	if state != m.Pull.State {
		m.Pull.State, m.State, m.Error = state, protocol.CampaignState(state), ""
	}
}

// askForge brings the state of a member's pull request up to date.
func (e *Env) askForge(ctx context.Context, repo protocol.RepoInfo, m *Member) error {
	target, err := e.Targets.Of(ctx, repo)
	if err != nil {
		return err
	}
	pull, err := target.Repo.Issue(ctx, target.Ref(m.Pull))
	if err == nil {
		m.setPullState(pull.State)
	}
	return err
}

// report says where the campaign stands, and ends the workflow if no member is at work. Running or publishing resumes it.
func (c *Campaign) report(run *workflow.Run) {
	switch status, reason := c.Standing(); {
	case slices.ContainsFunc(c.Members, (*Member).atWork):
		run.Report(status, reason)
	case len(c.in(protocol.CampaignRepoFailed, protocol.CampaignRepoRefused)) > 0:
		run.Finish(protocol.WorkflowFailed, status, reason)
	default:
		run.Finish(protocol.WorkflowSucceeded, status, reason)
	}
	for _, m := range c.Members {
		if m.Check {
			run.WakeAt(time.Now())
		} else if m.State == protocol.CampaignRepoPublishing {
			run.WakeAt(cmp.Or(m.TryAt, time.Now()))
		}
	}
}

// The statuses of a campaign.
const (
	running    = "running"
	publishing = "publishing"
	waiting    = "in_review" // pull requests are open
	ready      = "ready"     // there are changes to publish
	failed     = "failed"    // all that is left has failed or was refused
	done       = "done"
)

// Standing returns the campaign's status, and how many of its repos are in each state.
func (c *Campaign) Standing() (status, counts string) {
	var parts []string
	for _, state := range protocol.CampaignStates {
		if n := len(c.in(state)); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", state))
		}
	}
	counts = strings.Join(parts, ", ")
	switch {
	case slices.ContainsFunc(c.Members, func(m *Member) bool { return m.Check || m.State == protocol.CampaignRepoRunning }):
		return running, counts
	case len(c.in(protocol.CampaignRepoPublishing)) > 0:
		return publishing, counts
	case len(c.in(protocol.CampaignRepoReady)) > 0:
		return ready, counts
	case len(c.in(protocol.CampaignRepoOpen)) > 0:
		return waiting, counts
	case len(c.in(protocol.CampaignRepoFailed, protocol.CampaignRepoRefused)) > 0:
		return failed, counts
	}
	return done, counts
}

// View is the campaign as users see it.
func (c *Campaign) View(w protocol.Workflow) protocol.Campaign {
	c.NoteStop(w.State)
	view := protocol.Campaign{Name: c.Name, CampaignChange: c.Change, Workflow: w.ID, CostUSD: c.Counters.CostUSD()}
	view.Status, view.Reason = c.Standing()
	if w.State == protocol.WorkflowCancelled || w.State == protocol.WorkflowPaused {
		view.Status = string(w.State)
	}
	for _, m := range c.Members {
		view.Repos = append(view.Repos, m.CampaignRepo)
	}
	return view
}
