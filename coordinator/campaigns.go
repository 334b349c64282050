package coordinator

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"mars/coordinator/forge/campaign"
	"mars/coordinator/workflow"
	"mars/internal/failure"
	"mars/protocol"
)

// RunCampaign implements protocol.CampaignService.
func (s *Service) RunCampaign(ctx context.Context, req protocol.CampaignRequest) (none protocol.Campaign, err error) {
	if !protocol.IsToken(req.Name) {
		return none, failure.New(failure.Usage, "a campaign's name is made of letters, digits, - and _, and %q is not", req.Name)
	}
	if s.c.jobs.queue == nil {
		return none, ErrNotServing()
	}
	members, err := s.campaignRepos(ctx, req)
	if err != nil {
		return none, err
	}
	plan := func(w *protocol.Workflow, c *campaign.Campaign) error {
		change, err := s.completeChange(req.CampaignChange, c.Change)
		if err == nil {
			err = c.Plan(change, members)
		}
		w.Title, w.Repos, w.SubmittedBy = req.Name, c.RepoIDs(), s.by.Name
		return err
	}
	s.c.starting.Lock()
	defer s.c.starting.Unlock()
	if _, err := s.c.workflows.Find(ctx, protocol.CampaignKind, req.Name); !failure.Is(err, failure.NotFound) {
		return s.updateCampaign(ctx, req.Name, func(run *workflow.Run, c *campaign.Campaign) error { return plan(run.Workflow, c) })
	}
	if len(members) == 0 {
		return none, failure.New(failure.Usage, "there is no campaign named %s, and no repo is named for a new one", req.Name).
			Try("give --all, --group or --repo")
	}
	w, c := protocol.Workflow{Kind: protocol.CampaignKind, Key: req.Name}, &campaign.Campaign{Name: req.Name}
	if err := plan(&w, c); err != nil {
		return none, err
	}
	w, _, err = s.c.workflows.Start(ctx, w, c)
	return c.View(w), err
}

func (s *Service) campaignRepos(ctx context.Context, req protocol.CampaignRequest) (chosen []protocol.RepoInfo, err error) {
	if req.All || req.Group != "" {
		found, err := protocol.AllRepos(ctx, s, protocol.RepoFilter{Registered: true, Group: req.Group})
		if err != nil {
			return nil, err
		} else if len(found) == 0 {
			return nil, failure.New(failure.NotFound, "no registered repo matches").Try("`mars repos` lists the repos and their groups")
		}
		for _, r := range found {
			chosen = append(chosen, r.RepoInfo)
		}
	}
	for _, name := range req.Repos {
		r, err := s.storedRepo(ctx, name, false)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, r)
	}
	return chosen, nil
}

// completeChange fills in from a campaign's stored change what a request leaves out, and checks the result.
func (s *Service) completeChange(asked, stored protocol.CampaignChange) (change protocol.CampaignChange, err error) {
	change = asked
	if asked.Script == "" && asked.Task == "" {
		change.Script, change.Task = stored.Script, stored.Task
	}
	change.Message = cmp.Or(asked.Message, stored.Message)
	change.Limits.Name, change.Limits.Agent = cmp.Or(asked.Limits.Name, stored.Limits.Name), cmp.Or(asked.Limits.Agent, stored.Limits.Agent)
	change.Limits.MaxCostUSD = cmp.Or(asked.Limits.MaxCostUSD, stored.Limits.MaxCostUSD)
	change.Limits.MaxTurns = cmp.Or(asked.Limits.MaxTurns, stored.Limits.MaxTurns)
	change.Limits.Budget = cmp.Or(asked.Limits.Budget, stored.Limits.Budget)
	switch change.Profile, err = s.c.jobs.profile(cmp.Or(asked.Profile, stored.Profile)); {
	case (strings.TrimSpace(change.Script) == "") == (strings.TrimSpace(change.Task) == ""):
		return change, failure.New(failure.Usage, "a campaign needs either a script or a task")
	case len(change.Script)+len(change.Task)+len(change.Message) > maxScriptBytes:
		return change, failure.New(failure.Refused, "the script or the task, with the message, is over the limit of %d KiB",
			maxScriptBytes>>10)
	case change.Profile == protocol.ProfileObserver:
		return change, failure.New(failure.Refused, "a campaign changes files, which the observer profile does not allow").
			Try("use --execution-profile isolated, on `mars serve` too if it is up")
	}
	return change, err
}

// maxScriptBytes keeps a script within what Linux takes as one argument.
const maxScriptBytes = 100 << 10

// campaign returns a campaign, if the principal may see all of its repos.
func (s *Service) campaign(ctx context.Context, name string) (protocol.Workflow, *campaign.Campaign, error) {
	w, err := s.c.workflows.Find(ctx, protocol.CampaignKind, name)
	if failure.Is(err, failure.NotFound) || err == nil && !s.by.Repos.Has(w.Repos...) {
		return w, nil, failure.New(failure.NotFound, "there is no campaign named %q", name).Try("`mars campaign list` shows the names")
	} else if err != nil {
		return w, nil, err
	}
	c, err := campaign.Of(w)
	return w, c, err
}

// updateCampaign changes a campaign, and has it go on.
func (s *Service) updateCampaign(
	ctx context.Context, name string, change func(*workflow.Run, *campaign.Campaign) error,
) (view protocol.Campaign, err error) {
	w, _, err := s.campaign(ctx, name)
	if err != nil {
		return view, err
	}
	_, err = workflow.Update(ctx, s.c.workflows, w.ID, func(run *workflow.Run, c *campaign.Campaign) error {
		c.NoteStop(run.State)
		if err := change(run, c); err != nil {
			return err
		}
		run.Resume()
		run.Report(c.Standing())
		view = c.View(*run.Workflow)
		return nil
	})
	return view, err
}

// Campaigns implements protocol.CampaignService.
func (s *Service) Campaigns(ctx context.Context) ([]protocol.Campaign, error) {
	found, err := s.Workflows(ctx, protocol.WorkflowFilter{Kind: protocol.CampaignKind})
	views := []protocol.Campaign{}
	for _, listed := range found {
		w, c, err := s.campaign(ctx, listed.Key)
		if err != nil {
			return nil, err
		}
		views = append(views, c.View(w))
	}
	return views, err
}

// Campaign implements protocol.CampaignService.
func (s *Service) Campaign(ctx context.Context, name string) (protocol.Campaign, error) {
	w, c, err := s.campaign(ctx, name)
	if err != nil {
		return protocol.Campaign{}, err
	}
	c.NoteStop(w.State)
	if news := s.c.forges.campaigns.Follow(ctx, c, s.c.jobs.Repo); len(news) > 0 {
		// If this cannot be stored, the next look finds it again.
		_, _ = workflow.Update(ctx, s.c.workflows, w.ID, func(_ *workflow.Run, stored *campaign.Campaign) error {
			stored.Note(news)
			return nil
		})
	}
	return c.View(w), nil
}

// CampaignDiff implements protocol.CampaignService.
func (s *Service) CampaignDiff(ctx context.Context, name, repo string) (none protocol.CampaignDiff, err error) {
	_, c, err := s.campaign(ctx, name)
	if err != nil {
		return none, err
	}
	r, err := s.Repo(ctx, repo)
	if err != nil {
		return none, err
	}
	at := slices.Index(c.RepoIDs(), r.ID)
	if at < 0 {
		return none, failure.New(failure.NotFound, "%s is not in campaign %s", r.Name, name)
	}
	return s.c.forges.campaigns.Diff(ctx, c, c.Members[at], r)
}

// PublishCampaign implements protocol.CampaignService.
func (s *Service) PublishCampaign(ctx context.Context, name string) (protocol.Campaign, error) {
	return s.updateCampaign(ctx, name, func(_ *workflow.Run, c *campaign.Campaign) error {
		if s.c.jobs.queue == nil {
			return ErrNotServing()
		}
		return c.Publish()
	})
}

// CancelCampaign implements protocol.CampaignService.
func (s *Service) CancelCampaign(ctx context.Context, name string) (protocol.Campaign, error) {
	w, _, err := s.campaign(ctx, name)
	if err != nil {
		return protocol.Campaign{}, err
	}
	if _, err := s.CancelWorkflow(ctx, w.ID); err != nil {
		return protocol.Campaign{}, err
	}
	return s.Campaign(ctx, name)
}
