package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/protocol"
)

func init() {
	addFleetCommand(func(a *app) *cobra.Command {
		return group("campaign", "Make one change in many repos, and publish it as pull requests",
			newCampaignRun(a), newCampaignRetry(a), newCampaignList(a), newCampaignDiff(a), newCampaignPublish(a),
			byID(a, "show NAME", "Show where each repo of a campaign stands", protocol.Service.Campaign, a.printCampaign),
			byID(a, "cancel NAME", "End a campaign's jobs; its branches and pull requests stay", protocol.Service.CancelCampaign,
				a.printCampaign))
	})
}

func newCampaignRun(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run NAME", Short: "Make and verify the change in each repo, on the branch mars/NAME; push nothing", Args: cobra.ExactArgs(1),
		Example: "  mars campaign run license-year --group services --script 'sed -i s/2025/2026/ LICENSE' --wait",
	}
	var req protocol.CampaignRequest
	flags := cmd.Flags()
	names := flags.StringArray("repo", nil, "a `repo`: a folder inside it, its name, its id or its remote URL (repeatable)")
	flags.BoolVar(&req.All, "all", false, "every registered repo")
	flags.StringVar(&req.Group, "group", "", "the registered repos of this `group`")
	flags.StringVar(&req.Script, "script", "", "the shell `command` that makes the change, in the root of each repo")
	flags.StringVar(&req.Task, "task", "", "the change in words, for a role to make")
	flags.StringVar(&req.Message, "message", "", "the title of each commit and pull request; further lines go in the description")
	role := flags.String("role", "", "the `role` for --task (default engineer)")
	limits, wait := addLimitFlags(cmd), waitFlag(cmd)
	profileFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("all", "group")
	cmd.MarkFlagsMutuallyExclusive("script", "task")
	cmd.MarkFlagsMutuallyExclusive("script", "role")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if flags.Changed("group") && req.Group == "" {
			return failure.New(failure.Usage, "--group is empty")
		}
		if req.Limits, err = limits.spec(a); err != nil {
			return err
		}
		req.Name, req.Limits.Name = args[0], *role
		repos, err := a.chosenRepos(cmd.Context(), *names, false)
		if err != nil {
			return err
		}
		for _, r := range repos {
			req.Repos = append(req.Repos, r.Root)
		}
		return a.runCampaign(cmd.Context(), req, *wait)
	}
	return cmd
}

func newCampaignRetry(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "retry NAME", Short: "Run the change again where it failed, or where the repo has moved on", Args: cobra.ExactArgs(1),
	}
	wait := waitFlag(cmd)
	profileFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.runCampaign(cmd.Context(), protocol.CampaignRequest{Name: args[0]}, *wait)
	}
	return cmd
}

func (a *app) runCampaign(ctx context.Context, req protocol.CampaignRequest, wait bool) (err error) {
	if req.Profile, err = a.askedProfile(); err != nil {
		return err
	}
	service, err := a.fleetFor(ctx, wait)
	if err != nil {
		return err
	}
	campaign, err := service.RunCampaign(ctx, req)
	if err != nil {
		return err
	}
	if wait {
		return a.awaitCampaign(ctx, service, campaign, protocol.CampaignRepoFailed)
	}
	return a.print(campaign, func(w io.Writer) {
		fmt.Fprintf(w, "Campaign %s is running. `mars campaign show %[1]s` follows it.\n", campaign.Name)
	})
}

func newCampaignPublish(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "publish NAME", Short: "Push the changes that are ready, and open their pull requests", Args: cobra.ExactArgs(1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, err := a.fleetFor(cmd.Context(), true)
		if err != nil {
			return err
		}
		campaign, err := service.PublishCampaign(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return a.awaitCampaign(cmd.Context(), service, campaign, protocol.CampaignRepoRefused)
	}
	return cmd
}

// awaitCampaign prints a campaign when its workflow has stopped. It exits 1 if that was cut short, or if a repo is in the state bad.
func (c *console) awaitCampaign(
	ctx context.Context, service protocol.Service, campaign protocol.Campaign, bad protocol.CampaignState,
) error {
	w, err := c.awaitWorkflow(ctx, service, protocol.CampaignKind, campaign.Name, func(protocol.Workflow) bool { return false })
	if err != nil {
		return err
	}
	if campaign, err = service.Campaign(ctx, campaign.Name); err != nil {
		return err
	}
	if err := c.printCampaign(campaign); err != nil {
		return err
	}
	if w.State == protocol.WorkflowPaused {
		return failure.New(failure.Busy, "%s", w.Reason).Try("then `mars campaign retry %s` goes on", campaign.Name)
	}
	if w.State == protocol.WorkflowCancelled ||
		slices.ContainsFunc(campaign.Repos, func(r protocol.CampaignRepo) bool { return r.State == bad }) {
		return exitCode(1)
	}
	return nil
}

// awaitWorkflow returns the workflow of a kind that has a key, when it has stopped running or enough says so.
func (c *console) awaitWorkflow(
	ctx context.Context, service protocol.Service, kind, key string, enough func(protocol.Workflow) bool,
) (protocol.Workflow, error) {
	show, finish := c.progress()
	defer finish()
	for said := ""; ; {
		found, err := service.Workflows(ctx, protocol.WorkflowFilter{Kind: kind, Key: key, Limit: 1})
		if len(found) == 0 {
			return protocol.Workflow{}, cmp.Or[error](err, failure.New(failure.NotFound, "the %s workflow of %s is gone", kind, key))
		}
		w := found[0]
		if w.State != protocol.WorkflowRunning || enough(w) {
			return w, nil
		}
		if w.Error != said && w.Error != "" {
			c.notef("mars will try again: %s", w.Error)
		}
		said = w.Error
		if show(protocol.Progress{Stage: w.Reason}); !bus.Pause(ctx, followEvery) {
			return w, ctx.Err()
		}
	}
}

func (c *console) printCampaign(campaign protocol.Campaign) error {
	return c.print(campaign, func(w io.Writer) {
		table(w, campaign.Repos, "", "REPO\tSTATE\tOUTCOME\tJOB\tNOTE", func(r protocol.CampaignRepo) []any {
			note := r.Reason
			if r.State != protocol.CampaignRepoFailed {
				note = cmp.Or(r.PullRequest, note)
			}
			return []any{r.Repo, r.State, r.Outcome, r.Job, shorten(cmp.Or(r.Error, note), 160)}
		})
		fmt.Fprintf(w, "\n%s: %s\n", campaign.Status, campaign.Reason)
		if campaign.CostUSD != nil {
			fmt.Fprintf(w, "It has cost $%.2f.\n", *campaign.CostUSD)
		}
		if campaign.Status == string(protocol.CampaignRepoReady) {
			fmt.Fprintf(w, "`mars campaign diff %s` shows the changes, and `mars campaign publish %[1]s` pushes them.\n", campaign.Name)
		}
	})
}

func newCampaignList(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the campaigns, newest first", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, err := a.service(cmd.Context())
		if err != nil {
			return err
		}
		campaigns, err := service.Campaigns(cmd.Context())
		if err != nil {
			return err
		}
		return a.print(campaigns, func(w io.Writer) {
			table(w, campaigns, "No campaigns.", "NAME\tSTATUS\tREPOS",
				func(c protocol.Campaign) []any { return []any{c.Name, c.Status, c.Reason} })
		})
	}
	return cmd
}

func newCampaignDiff(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "diff NAME", Short: "Show what publishing would push", Args: cobra.ExactArgs(1)}
	only := cmd.Flags().String("repo", "", "only this `repo`, even if its change failed or is published")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		service, root, err := a.serviceFor(ctx, *only)
		if err != nil {
			return err
		}
		repos := []string{root}
		if root == "" {
			if repos, err = unpublishedRepos(ctx, service, args[0]); err != nil {
				return err
			}
		}
		diffs := make([]protocol.CampaignDiff, len(repos))
		for i, repo := range repos {
			if diffs[i], err = service.CampaignDiff(ctx, args[0], repo); err != nil {
				return err
			}
		}
		if len(diffs) == 0 {
			a.notef("No change is waiting to be published. --repo shows one repo's change in any state.")
		}
		return a.print(diffs, func(w io.Writer) {
			for _, diff := range diffs {
				if fmt.Fprintf(w, "# %s\n%s\n", diff.Repo, diff.Patch); diff.Cut {
					fmt.Fprintf(w, "# The patch of %s is cut at 1 MiB.\n", diff.Repo)
				}
			}
		})
	}
	return cmd
}

func unpublishedRepos(ctx context.Context, service protocol.Service, name string) (ids []string, err error) {
	campaign, err := service.Campaign(ctx, name)
	for _, r := range campaign.Repos {
		if r.State == protocol.CampaignRepoReady || r.State == protocol.CampaignRepoRefused {
			ids = append(ids, r.RepoID)
		}
	}
	return ids, err
}
