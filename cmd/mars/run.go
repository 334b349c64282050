package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/internal/tree"
	"mars/protocol"
	"mars/worker/jobs/role"
)

func init() { addFleetCommand(newRun) }

func newRun(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run ROLE", Short: "Run one role in the checkout", Args: cobra.ExactArgs(1),
		Example: "  mars run reviewer\n  mars run engineer --task 'Add a --verbose flag' --execution-profile isolated",
	}
	flags, task, base := addRoleFlags(cmd), taskFlag(cmd), baseFlag(cmd)
	served := cmd.Flags().Bool("fleet", false, "send the job to the running server")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		*served = *served || a.remote()
		spec, err := flags.spec(a)
		if err = cmp.Or(err, flags.check(a, *served)); err != nil {
			return err
		}
		spec.Name, spec.Task, spec.CompareWith = args[0], *task, *base
		req := protocol.Request{Kind: protocol.KindRole, NeedsTree: true, Spec: protocol.Spec{Role: &spec}}
		if req.Profile, err = a.profile(); err != nil {
			return err
		}
		r, err := a.findRepo(ctx, *flags.repo)
		if err != nil {
			return err
		}
		if req.Repo = r.Root; flags.dryRun {
			return a.printPrompt(ctx, r, req, r.Root)
		}
		if err := a.checkRole(ctx, tree.Tree{Root: r.Root}, spec, *served); err != nil {
			return err
		}
		return a.runRole(ctx, flags, r, req, *served)
	}
	return cmd
}

// checkRole refuses, before anything is written or queued, a role that could not run. A server's
// workers have models of their own.
func (a *app) checkRole(ctx context.Context, t tree.Tree, spec protocol.RoleSpec, served bool) error {
	if a.remote() {
		return nil // the server checks the role
	}
	manifest, err := role.LoadManifest(ctx, t)
	if err != nil {
		return err
	}
	found, err := manifest.Role(spec.Name)
	if err == nil && !served {
		_, _, err = a.cfg.RoleModel(found.Model, cmp.Or(spec.Agent, found.Agent))
	}
	return err
}

func (a *app) runRole(ctx context.Context, flags *roleFlags, r protocol.RepoInfo, req protocol.Request, served bool) error {
	f, err := a.fleet(ctx, served)
	if err != nil {
		return err
	}
	if err := flags.initIfMissing(ctx, a, r, req.Profile); err != nil {
		return err
	}
	job, err := f.Submit(ctx, req)
	if err != nil {
		return err
	}
	if job, err = a.watchRole(ctx, f, job); err != nil {
		return err
	}
	if err := a.print(job, func(w io.Writer) { writeRoleJob(w, job) }); err != nil || job.State == protocol.StateSucceeded {
		return cmp.Or(err, exitFor(job))
	}
	a.notef("mars: job %s: %s", job.State, cmp.Or(job.Error, "it was stopped"))
	return exitCode(1)
}

func writeRoleJob(w io.Writer, job protocol.JobInfo) {
	result := roleResult(job)
	fmt.Fprintf(w, "%s: %s\n", job.Role, cmp.Or(string(job.Outcome), string(job.State)))
	// The role's own words come in full. They are the reason too, unless tests or a limit decided.
	said := ""
	if d := result.Disposition; d != nil && d.Reason != "" {
		said = d.Reason
		fmt.Fprintln(w, said)
	}
	if job.OutcomeReason != "" && (said == "" || result.Verification != nil || job.Outcome == protocol.OutcomeNoChange) {
		fmt.Fprintln(w, "mars: "+job.OutcomeReason)
	}
	writeEvidence(w, result)
	if len(result.Checks) > 0 {
		writeChecks(w, result.Checks)
	}
	c := job.Counters
	fmt.Fprintf(w, "\nTurns: %d. Tool calls: %d. Tokens: %d. Cost: %s. Trace: mars jobs logs %s\n", c[protocol.ModelCalls],
		c[protocol.ToolCalls], c[protocol.PromptTokens]+c[protocol.CompletionTokens], describeCost(c.Spending("")), job.ID)
	writeNextSteps(w, job)
}
