package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/configs/roles"
	"mars/coordinator/workflow/lifecycle"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/tree"
	"mars/protocol"
	"mars/worker/workspace"
)

func init() { addFleetCommand(newStart) }

func newStart(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "start", Short: "Take a goal through planner, engineer and qa, on a branch", Args: cobra.NoArgs,
		Example: "  mars start --goal 'Add a --verbose flag' --execution-profile isolated",
	}
	flags := addRoleFlags(cmd)
	goal := cmd.Flags().String("goal", "", "what to achieve; default: resume, or else take the next backlog ticket")
	cmd.Flags().StringVar(goal, "task", "", "the same as --goal")
	served := cmd.Flags().Bool("fleet", false, "have the running server run the lifecycle, and follow it")
	abandon := cmd.Flags().Bool("abandon", false, "end the unfinished lifecycle instead of resuming it")
	detach := cmd.Flags().Bool("detach", false, "leave the lifecycle to the running server, and return at once")
	pullRequest := pullRequestFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("goal", "task")
	cmd.MarkFlagsMutuallyExclusive("abandon", "dry-run", "detach")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		s := startCommand{app: a, flags: flags, served: *served || *detach || a.remote(), detach: *detach}
		s.req = protocol.LifecycleRequest{Goal: *goal, Abandon: *abandon, PullRequest: *pullRequest}
		if s.req.Limits, err = flags.spec(a); err != nil {
			return err
		}
		s.req.Profile, err = a.profile()
		if err := cmp.Or(flags.check(a, s.served), err); err != nil {
			return err
		}
		if s.target, err = a.findRepo(ctx, *flags.repo); err != nil {
			return err
		}
		s.req.Repo = s.target.Root
		return s.run(ctx)
	}
	return cmd
}

// startCommand is one run of `mars start`.
type startCommand struct {
	*app
	flags          *roleFlags
	served, detach bool
	target         protocol.RepoInfo
	req            protocol.LifecycleRequest
}

func (s startCommand) run(ctx context.Context) error {
	if s.req.Abandon {
		return s.abandon(ctx)
	}
	if s.req.Profile == protocol.ProfileObserver {
		s.notef("Under the observer profile mars only plans. --execution-profile isolated allows edits.")
	}
	if !s.served || s.flags.dryRun {
		if done, err := s.rehearse(ctx); done || err != nil {
			return err
		}
	}
	service, err := s.fleet(ctx, s.served)
	if err != nil {
		return err
	}
	start, err := service.StartLifecycle(ctx, s.req)
	if err != nil {
		return err
	}
	if start.Workflow == nil {
		return s.printNothingToDo()
	}
	if start.Resumed {
		s.notef("Resuming %s at %s: %s", start.Workflow.ID, start.Next.Role.Name, start.Workflow.Title)
	}
	for _, note := range start.Notes {
		s.notef("%s", note)
	}
	if err := s.flags.initIfMissing(ctx, s.app, s.target, s.req.Profile); err != nil {
		return err
	}
	if s.detach {
		return s.print(start.Workflow, func(w io.Writer) {
			fmt.Fprintf(w, "The server is running lifecycle %s. `mars workflows show %[1]s` says where it is.\n", start.Workflow.ID)
		})
	}
	return s.follow(ctx, service, *start.Workflow)
}

func (s startCommand) abandon(ctx context.Context) error {
	service, err := s.service(ctx)
	if err != nil {
		return err
	}
	ended, err := service.StartLifecycle(ctx, s.req)
	if err != nil {
		return err
	}
	return s.printWorkflowAsLifecycle(*ended.Workflow, "")
}

// rehearse asks what would run, and stores nothing. It prints the prompt for --dry-run, and otherwise
// refuses a role that could not run in this process. done means that there is nothing more to do.
func (s startCommand) rehearse(ctx context.Context) (done bool, err error) {
	service, err := s.ownService(ctx)
	if err != nil {
		return false, err
	}
	s.req.DryRun = true
	plan, err := service.StartLifecycle(ctx, s.req)
	switch {
	case err != nil:
		return false, err
	case plan.Workflow == nil:
		return true, s.printNothingToDo()
	case s.flags.dryRun:
		return true, s.previewStep(ctx, s.target, *plan.Next)
	}
	return false, s.checkRole(ctx, tree.Tree{Root: s.target.Root, Commit: plan.Next.Role.Base}, *plan.Next.Role, false)
}

// follow shows each role at work until the lifecycle ends or pauses.
func (s startCommand) follow(ctx context.Context, service protocol.Service, w protocol.Workflow) error {
	w, err := s.followWorkflow(ctx, service, w, !s.served)
	switch {
	case ctx.Err() != nil && s.served:
		s.notef("The server goes on with the lifecycle. `mars workflows cancel %s` ends it.", w.ID)
	case ctx.Err() != nil:
		s.notef("`mars start` resumes where this stopped.")
	case err == nil && !w.State.Final():
		return failure.New(failure.Busy, "%s", cmp.Or(w.Error, w.Reason)).Try("then `mars start` resumes")
	}
	if err != nil {
		return err
	}
	url, missing, err := s.awaitPullRequest(ctx, service, w.ID)
	if err != nil {
		return err
	}
	return cmp.Or(s.printWorkflowAsLifecycle(w, url), missing)
}

// previewStep prints a step's prompt from a private clone, as its job would build it.
func (a *app) previewStep(ctx context.Context, r protocol.RepoInfo, req protocol.Request) error {
	scratch, err := home.NewScratch(a.home.Work(), "preview-"+protocol.NewID(time.Now()))
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Remove() }() // what stays is swept later
	clone, err := workspace.Clone(ctx, r.Root, filepath.Join(scratch.Dir, "repo"), req.Ref, req.Branch)
	if err != nil {
		return err
	}
	return a.printPrompt(ctx, r, req, clone.Dir)
}

func (c *console) printNothingToDo() error {
	return c.printLifecycle(lifecycle.Lifecycle{
		Status: lifecycle.NoWork, Steps: []lifecycle.Step{}, Queue: []string{},
		Reason: "There is nothing to do: no --goal, no lifecycle to resume, and no committed ticket in docs/tickets/backlog " +
			"that is not already on an unmerged branch.",
	}, "", "")
}

func (s startCommand) printWorkflowAsLifecycle(w protocol.Workflow, pullRequest string) error {
	l, err := lifecycle.Of(w)
	if err != nil {
		return err
	}
	return s.printLifecycle(*l, s.target.Root, pullRequest)
}

func (c *console) printLifecycle(l lifecycle.Lifecycle, root, pullRequest string) error {
	out := struct {
		lifecycle.Lifecycle
		Checks       []protocol.Check       `json:"checks"`
		Verification *protocol.Verification `json:"verification"`
		PullRequest  string                 `json:"pull_request,omitempty"`
	}{l, []protocol.Check{}, l.Verification(), pullRequest}
	for _, step := range l.Steps {
		out.Checks = append(out.Checks, step.Checks...)
	}
	if l.Head == l.Base {
		out.Branch = "" // it was never made
	}
	err := c.print(out, func(w io.Writer) {
		if len(l.Steps) == 0 {
			fmt.Fprintln(w, l.Reason)
			return
		}
		table(w, l.Steps, "", "ROLE\tOUTCOME\tJOB", func(s lifecycle.Step) []any { return []any{s.Role, s.Label(), s.JobID} })
		fmt.Fprintf(w, "\n%s: %s\n\n", l.Status, l.Reason)
		if out.Branch == "" {
			fmt.Fprintln(w, "No branch: nothing was changed.")
		} else {
			fmt.Fprintf(w, "Branch: %s\n", out.Branch)
		}
		last := l.Steps[len(l.Steps)-1]
		writeEvidence(w, protocol.RoleResult{Disposition: last.Disposition, Verification: out.Verification})
		for _, step := range l.Steps {
			if len(step.Edited) > 0 {
				fmt.Fprintf(w, "%s, which should only judge, left changes there: %s\n", step.Role, strings.Join(step.Edited, ", "))
			}
			if len(step.OtherBranches) > 0 {
				fmt.Fprintf(w, "%s also left work on: %s\n", step.Role, strings.Join(step.OtherBranches, ", "))
			}
		}
		if len(out.Checks) > 0 {
			writeChecks(w, out.Checks)
		}
		if pullRequest == "" {
			writeLifecycleSteps(w, l, root)
		} else {
			fmt.Fprintf(w, "\nPull request: %s\n", pullRequest)
		}
	})
	if err == nil && (l.Status == lifecycle.Blocked || l.Status == lifecycle.Ambiguous) {
		return exitCode(protocol.ExitNeedsPerson)
	}
	if err == nil && (l.Status == lifecycle.Failed || l.Status == lifecycle.Cancelled || l.Status == lifecycle.ReworkLimit) {
		return exitCode(1)
	}
	return err
}

// writeLifecycleSteps says how to go on from a lifecycle that has ended: with the role that has a question, or else the engineer.
func writeLifecycleSteps(w io.Writer, l lifecycle.Lifecycle, root string) {
	var next lifecycle.Step
	for _, step := range l.Steps {
		if step.Role == roles.Engineer || step.Outcome == protocol.OutcomeNeedsInput {
			next = step
		}
	}
	if l.Head == l.Base {
		writeNextSteps(w, protocol.JobInfo{ID: next.JobID, Role: next.Role, State: next.State, Outcome: next.Outcome})
		return
	}
	fmt.Fprintln(w)
	writeBranchSteps(w, root, l.Base, l.Branch, next.JobID)
}
