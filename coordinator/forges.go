package coordinator

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"mars/coordinator/auth"
	"mars/coordinator/forge"
	"mars/coordinator/forge/campaign"
	"mars/coordinator/forge/publish"
	"mars/coordinator/forge/pulls"
	"mars/coordinator/repos"
	"mars/coordinator/workflow"
	"mars/coordinator/workflow/lifecycle"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/protocol"
)

// forges holds the parts of a coordinator that work with forges.
type forges struct {
	targets   publish.Targets
	pulls     *pulls.Env
	campaigns *campaign.Env
	watcher   *pulls.Watcher
}

// openForges gives the mirrors the forges' credentials, and the engine the forges' kinds of workflow and the notifier.
func (c *Coordinator) openForges() {
	servers, self := forge.NewServers(c.Config.Forges), c.As(auth.System("forge"))
	f := &c.forges
	f.targets = publish.Targets{Servers: servers, Scratch: c.Home.Work()}
	f.pulls = &pulls.Env{
		Coordinator: self, Targets: f.targets, NotePull: c.databases.NotePullRequest, Private: c.Owner != "", Log: c.Log,
		Defaults: lifecycle.Settings{Profile: c.Profile, MaxRework: c.Config.Agent.MaxRework},
	}
	f.campaigns = &campaign.Env{Job: self.Job, Targets: f.targets, Fetch: c.fetchIfMirror, NotePull: c.databases.NotePullRequest}
	f.watcher = pulls.NewWatcher(f.pulls, c.workflows)
	f.pulls.AddKinds(c.workflows.Kinds)
	f.campaigns.AddKind(c.workflows.Kinds)
	c.workflows.Notify = forge.Notifier{Settings: c.Config.Notify, Log: c.Log}.Notify
	if len(servers) > 0 {
		c.repos.GitEnv = servers.GitEnv
	}
}

func (c *Coordinator) fetchIfMirror(ctx context.Context, r protocol.RepoInfo) error {
	if !repos.IsMirror(c.Home, r.Root) {
		return nil
	}
	return c.repos.Fetch(ctx, r.Root)
}

// ForgeWebhook receives the forges' webhooks. It checks their signatures itself.
func (c *Coordinator) ForgeWebhook() http.Handler {
	return c.forges.targets.Servers.Webhook(c.forges.watcher.Prompt)
}

// OrgRepos implements protocol.RepoService.
func (s *Service) OrgRepos(ctx context.Context, address string) ([]string, error) {
	// GitLab's own links to a group have this in them.
	org, err := s.c.forges.targets.Servers.Locate(strings.Replace(address, "/groups/", "/", 1))
	if err != nil {
		return nil, err
	}
	found, err := org.Repos(ctx, org.Path)
	urls := []string{}
	for _, r := range found {
		if !r.Inactive {
			urls = append(urls, forge.Repo{Server: org.Server, Path: r.Path}.CloneURL())
		}
	}
	return urls, err
}

// checkIssues refuses --issues for a repo that is on no forge, where it would do nothing.
func (c *Coordinator) checkIssues(ctx context.Context, req protocol.Registration) error {
	if req.Issues == nil || !*req.Issues {
		return nil
	}
	r := protocol.RepoInfo{Remote: req.Remote}
	if req.Remote == "" {
		var err error
		if r, _, err = c.repos.Locate(ctx, req.Repo); err != nil {
			return err
		}
	}
	_, err := c.forges.targets.Of(ctx, r)
	return err
}

// pullBase returns the branch into which work on a repo's revision would be merged. It is asked before the work starts,
// so that no tokens are spent on what could not be published.
func (c *Coordinator) pullBase(ctx context.Context, r protocol.RepoInfo, revision string, asked protocol.Profile) (string, error) {
	if profile, err := c.jobs.profile(asked); err != nil {
		return "", err
	} else if profile == protocol.ProfileObserver {
		return "", failure.New(failure.Refused, "under the observer profile nothing changes, so there could be no pull request").
			Try("use --execution-profile isolated")
	}
	target, err := c.forges.targets.Of(ctx, r)
	if err != nil {
		return "", err
	}
	if err := c.fetchIfMirror(ctx, r); err != nil {
		return "", err
	}
	commit, err := git.Commit(ctx, r.Root, cmp.Or(revision, "HEAD"))
	if err != nil {
		return "", failure.New(failure.Refused, "%s: %w", r.Root, err)
	}
	return target.BranchWith(ctx, commit)
}

// submitWithPull submits a role job, and starts the workflow that publishes its work.
func (s *Service) submitWithPull(ctx context.Context, r protocol.RepoInfo, req protocol.Request) (job protocol.JobInfo, err error) {
	if req.Role == nil || req.NeedsTree || req.Continues != "" {
		return job, failure.New(failure.Usage, "only a new role job in a private clone can open a pull request")
	}
	into, err := s.c.pullBase(ctx, r, req.Ref, req.Profile)
	if err != nil {
		return job, err
	}
	if job, err = s.c.jobs.submit(ctx, s.by, r, req, false); err != nil {
		return job, err
	}
	settings := s.c.forges.pulls.Defaults
	settings.RepoID, settings.Profile, settings.Limits = r.ID, cmp.Or(req.Profile, settings.Profile), *req.Role
	return job, s.startPull(ctx, job.ID, pulls.NewPull(job.ID, "", req.Role.Task, into, settings))
}

// startPull stores the workflow even if the caller has gone, since the work that it waits for has been accepted.
func (s *Service) startPull(ctx context.Context, key string, work *pulls.Work) error {
	title, _, _ := strings.Cut(cmp.Or(work.Task, key), "\n")
	w := protocol.Workflow{
		Kind: protocol.PullRequestKind, Key: key, Title: title, Repos: []string{work.Settings.RepoID}, SubmittedBy: s.by.Name,
	}
	_, _, err := s.c.workflows.Start(context.WithoutCancel(ctx), w, work)
	return err
}

// resumePull has the workflow that publishes a job or a lifecycle, if there is one, wait for it again.
func (c *Coordinator) resumePull(ctx context.Context, key string) error {
	w, err := c.workflows.Find(ctx, protocol.PullRequestKind, key)
	if failure.Is(err, failure.NotFound) || err == nil && w.State == protocol.WorkflowRunning {
		return nil
	} else if err != nil {
		return err
	}
	_, err = workflow.Update(ctx, c.workflows, w.ID, func(run *workflow.Run, work *pulls.Work) error {
		work.AwaitAgain(run)
		return nil
	})
	return err
}
