package coordinator

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"mars/coordinator/forge"
	"mars/coordinator/forge/campaign"
	"mars/coordinator/forge/publish"
	"mars/coordinator/forge/pulls"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/protocol"
)

// Attention implements protocol.AttentionService.
func (s *Service) Attention(ctx context.Context) (a protocol.Attention, err error) {
	ledger, since := s.c.databases.Ledger, time.Now().AddDate(0, 0, -protocol.AttentionDays)
	var inputErr, failedErr error
	a.NeedsInput, inputErr = ledger.AwaitingPerson(ctx, s.by.Repos, since, protocol.OutcomeNeedsInput, protocol.OutcomeChangesRequested)
	a.FailedVerification, failedErr = ledger.AwaitingPerson(ctx, s.by.Repos, since, protocol.OutcomeTestsFailed, protocol.OutcomeNoChange)
	if s.by.Repos.WholeFleet() {
		var spent int64
		spent, err = ledger.Spending(ctx, store.Day(time.Now()))
		a.Budget = &protocol.DailyBudget{SpentUSD: float64(spent) / 1e6, LimitUSD: s.c.Config.Budget.DailyUSD}
	}
	return a, cmp.Or(inputErr, failedErr, err)
}

const (
	// pullWorkflows is how many of each kind's newest workflows are searched for pull requests.
	pullWorkflows = 500
	// pullAnswerLife keeps any number of open dashboards well within a forge's rate limit.
	pullAnswerLife = 5 * time.Minute
	pullAskTimeout = 5 * time.Second
	pullsAtOnce    = 8
)

// storedPull is a pull request that was open when its workflow last looked.
type storedPull struct {
	protocol.OpenPull
	pull publish.Pull
}

// OpenPulls implements protocol.AttentionService. A workflow may end once its pull request is opened, so the stored state is not enough.
func (s *Service) OpenPulls(ctx context.Context) (protocol.OpenPulls, error) {
	answer := protocol.OpenPulls{Pulls: []protocol.OpenPull{}}
	stored, err := s.storedPulls(ctx)
	if err != nil {
		return answer, err
	}
	known := &s.c.pullAnswers
	stored = slices.DeleteFunc(stored, func(p storedPull) bool { return known.get(p.URL).ended })
	answer.Unchecked = max(len(stored)-protocol.MaxAttention, 0)
	stored = stored[:len(stored)-answer.Unchecked]

	asking, stop := context.WithTimeout(ctx, pullAskTimeout)
	defer stop()
	var group errgroup.Group
	group.SetLimit(pullsAtOnce)
	for _, p := range stored {
		r, err := s.c.jobs.Repo(ctx, p.RepoID)
		if err == nil && time.Since(known.get(p.URL).at) > pullAnswerLife {
			group.Go(func() error {
				if said := s.c.askAboutPull(asking, r, p.pull); ctx.Err() == nil {
					known.byURL.Store(p.URL, said)
				}
				return nil
			})
		}
	}
	_ = group.Wait() // no call returns an error
	for _, p := range stored {
		// The pull requests of a repo that was ejected are no longer this fleet's concern.
		r, err := s.c.jobs.Repo(ctx, p.RepoID)
		if said := known.get(p.URL); err == nil && !said.ended {
			p.Repo, p.Problem = r.Name, said.problem
			answer.Pulls = append(answer.Pulls, p.OpenPull)
		}
	}
	return answer, ctx.Err()
}

// storedPulls returns the newest first.
func (s *Service) storedPulls(ctx context.Context) (found []storedPull, err error) {
	for _, kind := range []string{protocol.PullRequestKind, pulls.KindIssue, protocol.CampaignKind} {
		listed, err := s.Workflows(ctx, protocol.WorkflowFilter{Kind: kind, Limit: pullWorkflows})
		if err != nil {
			return nil, err
		}
		for _, w := range listed {
			ended := w.Status == string(forge.Merged) || w.Status == string(forge.Closed)
			if kind != protocol.CampaignKind && (w.URL == "" || ended || s.c.pullAnswers.get(w.URL).ended) {
				continue
			}
			if w, err = s.c.workflows.Get(ctx, w.ID); err != nil {
				return nil, err
			}
			own, err := pullsOf(w)
			if err != nil {
				return nil, err
			}
			found = append(found, own...)
		}
	}
	slices.SortStableFunc(found, func(a, b storedPull) int { return strings.Compare(b.Workflow, a.Workflow) })
	return found, nil
}

func pullsOf(w protocol.Workflow) (found []storedPull, err error) {
	add := func(repoID string, pull publish.Pull) {
		open := protocol.OpenPull{URL: pull.URL, Title: w.Title, RepoID: repoID, Workflow: w.ID, StartedAt: w.CreatedAt}
		found = append(found, storedPull{open, pull})
	}
	if w.Kind != protocol.CampaignKind {
		var work pulls.Work
		err = json.Unmarshal(w.Detail, &work)
		add(work.Settings.RepoID, work.Pull)
		return found, err
	}
	c, err := campaign.Of(w)
	if err != nil {
		return nil, err
	}
	for _, m := range c.Members {
		if m.Pull.State == forge.Open {
			add(m.RepoID, m.Pull)
		}
	}
	return found, nil
}

// pullAnswer is what a forge last said of a pull request.
type pullAnswer struct {
	at      time.Time
	ended   bool // it is merged or closed
	problem string
}

// pullAnswers holds a pullAnswer for each URL, for as long as the process runs.
type pullAnswers struct{ byURL sync.Map }

func (a *pullAnswers) get(url string) pullAnswer {
	value, _ := a.byURL.Load(url)
	answer, _ := value.(pullAnswer)
	return answer
}

func (c *Coordinator) askAboutPull(ctx context.Context, r protocol.RepoInfo, pull publish.Pull) pullAnswer {
	var found forge.Issue
	target, err := c.forges.targets.Of(ctx, r)
	if err == nil {
		found, err = target.Repo.Issue(ctx, target.Ref(pull))
	}
	if err != nil {
		return pullAnswer{at: time.Now(), problem: failure.Line(err)}
	}
	return pullAnswer{at: time.Now(), ended: found.State != forge.Open}
}
