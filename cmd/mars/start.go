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
	"mars/coordinator/lifecycle"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/internal/tree"
	"mars/protocol"
	"mars/worker/workspace"
)

func init() { addCommand(newStart) }

func newStart(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "start", Short: "Take a goal through planner, engineer and qa, on a branch", Args: cobra.NoArgs,
		Example: "  mars start --goal 'Add a --verbose flag' --execution-profile isolated",
	}
	flags := addRoleFlags(cmd)
	goal := cmd.Flags().String("goal", "", "what to achieve; default: resume, or else take the next backlog ticket")
	cmd.Flags().StringVar(goal, "task", "", "the same as --goal")
	served := cmd.Flags().Bool("fleet", false, "send the jobs to the running server")
	abandon := cmd.Flags().Bool("abandon", false, "end the unfinished lifecycle instead of resuming it")
	cmd.MarkFlagsMutuallyExclusive("goal", "task")
	cmd.MarkFlagsMutuallyExclusive("abandon", "dry-run")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		driver, err := a.driver(ctx, flags)
		if err = cmp.Or(a.refuseEndpointWithFleet(*served), err); err != nil {
			return err
		}
		if *abandon {
			l, err := driver.Abandon(ctx, strings.TrimSpace(*goal))
			if err != nil {
				return err
			}
			return a.printLifecycle(*l)
		}
		if driver.Profile == protocol.ProfileObserver {
			a.notef("Under the observer profile mars only plans. --execution-profile isolated allows edits.")
		}
		l, resumed, err := driver.Choose(ctx, strings.TrimSpace(*goal))
		switch {
		case err != nil:
			return err
		case l == nil:
			return a.printLifecycle(lifecycle.Lifecycle{
				Status: lifecycle.NoWork, Steps: []lifecycle.Step{}, Queue: []string{},
				Reason: "There is nothing to do: no --goal, no lifecycle to resume, and no committed ticket in docs/tickets/backlog.",
			})
		case flags.dryRun:
			return a.previewStep(ctx, driver.Repo, driver.Next(l))
		case resumed:
			a.notef("Resuming %s at %s: %s", l.ID, l.Queue[0], l.Goal)
		default:
			a.noteLeftAside(ctx, driver)
		}
		return a.drive(ctx, flags, driver, l, *served)
	}
	return cmd
}

func (a *app) driver(ctx context.Context, flags *roleFlags) (d lifecycle.Driver, err error) {
	d = lifecycle.Driver{Home: a.home, MaxRework: a.cfg.Agent.MaxRework}
	if d.Spec, err = flags.spec(a); err != nil {
		return d, err
	}
	if d.Profile, err = a.profile(); err != nil {
		return d, err
	}
	if d.Repo, err = a.repo(ctx, *flags.repo); err != nil {
		return d, err
	}
	d.Store, err = a.store(ctx, d.Repo)
	return d, err
}

// noteLeftAside says what a new lifecycle leaves as it is. These are only notes, so errors are dropped.
func (a *app) noteLeftAside(ctx context.Context, driver lifecycle.Driver) {
	if other, _ := driver.Unfinished(ctx, ""); other != nil {
		a.notef("The lifecycle for %q is unfinished. `mars start` with no goal resumes it, and --abandon ends it.", other.Goal)
	}
	if dirty, _ := git.Dirty(ctx, driver.Repo.Root); dirty {
		a.notef("The roles start from HEAD, so they do not see your uncommitted changes.")
	}
}

// previewStep prints a step's prompt from a private clone, as its job would build it.
func (a *app) previewStep(ctx context.Context, r repo.Repo, req protocol.Request) error {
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

func (a *app) drive(ctx context.Context, flags *roleFlags, driver lifecycle.Driver, l *lifecycle.Lifecycle, served bool) error {
	base := tree.Tree{Root: driver.Repo.Root, Commit: l.Base}
	if err := a.checkRole(ctx, base, l.Queue[0], served); err != nil {
		return err
	}
	if err := a.refuseSecondRun(ctx, driver.Repo, driver.Next(l).Key, served); err != nil {
		return err
	}
	if !l.PlanOnly {
		a.noteUntrusted(ctx, driver, base)
	}
	f, err := a.fleet(ctx, served)
	if err != nil {
		return err
	}
	if err := flags.initIfMissing(ctx, a, driver.Repo, driver.Profile); err != nil {
		return err
	}
	err = driver.Drive(ctx, l, f, func(ctx context.Context, job protocol.JobInfo) (protocol.JobInfo, error) {
		return a.watchRole(ctx, f, job)
	})
	if err != nil {
		if ctx.Err() != nil {
			a.notef("`mars start` resumes where this stopped.")
		}
		return err
	}
	return a.printLifecycle(*l)
}

// refuseSecondRun keeps a private fleet from running a step that the server still has.
func (a *app) refuseSecondRun(ctx context.Context, r repo.Repo, key string, served bool) error {
	ledger, err := a.ledger(ctx)
	if err != nil || served {
		return err
	}
	unfinished, err := ledger.Unfinished(ctx)
	for _, job := range unfinished[""] {
		if job.RepoID == r.ID && job.Key == key {
			return failure.New(failure.Refused, "the lifecycle's job %s is in the server's queue", job.ID).Try("resume with --fleet")
		}
	}
	return err
}

// noteUntrusted says, before any tokens are spent, that the engineer will not be able to edit.
func (a *app) noteUntrusted(ctx context.Context, driver lifecycle.Driver, base tree.Tree) {
	manifest, loadErr := roles.Load(ctx, base)
	stored, err := a.storedTrust(ctx, driver.Repo, roles.Engineer)
	if loadErr == nil && err == nil && manifest.Roles[roles.Engineer].TrustUnder(stored, driver.Profile) == protocol.TrustObserver {
		a.notef("The engineer has observer trust, and cannot edit. `mars trust set engineer %s contributor --reason WHY` raises it.", driver.Repo.Root)
	}
}

func (a *app) printLifecycle(l lifecycle.Lifecycle) error {
	out := struct {
		lifecycle.Lifecycle
		Checks []protocol.Check `json:"checks"`
	}{l, []protocol.Check{}}
	for _, step := range l.Steps {
		out.Checks = append(out.Checks, step.Checks...)
	}
	if l.Head == l.Base {
		out.Branch = "" // it was never made
	}
	err := a.print(out, func(w io.Writer) {
		if len(l.Steps) == 0 {
			fmt.Fprintln(w, l.Reason)
			return
		}
		table(w, l.Steps, "", "ROLE\tOUTCOME\tJOB", func(s lifecycle.Step) []any { return []any{s.Role, s.Outcome(), s.JobID} })
		fmt.Fprintf(w, "\n%s: %s\n\n", l.Status, l.Reason)
		if out.Branch == "" {
			fmt.Fprintln(w, "No branch: nothing was changed.")
		} else {
			fmt.Fprintf(w, "Branch: %s (git diff %.12s %[1]s)\n", out.Branch, l.Base)
		}
		for _, step := range l.Steps {
			if len(step.Edited) > 0 {
				fmt.Fprintf(w, "%s, which should only judge, left changes there: %s\n", step.Role, strings.Join(step.Edited, ", "))
			}
			if len(step.OtherBranches) > 0 {
				fmt.Fprintf(w, "%s also left work on: %s\n", step.Role, strings.Join(step.OtherBranches, ", "))
			}
		}
		writeChecks(w, out.Checks)
	})
	if err == nil && (l.Status == lifecycle.Failed || l.Status == lifecycle.Cancelled || l.Status == lifecycle.ReworkLimit) {
		return exitCode(1)
	}
	return err
}
