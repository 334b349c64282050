package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mars/configs"
	"mars/configs/roles"
	"mars/indexer/cross"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/plain"
	"mars/internal/tickets"
	"mars/internal/tree"
	"mars/protocol"
	"mars/worker/jobs/role"
)

func init() {
	requestBuilders[protocol.KindRole] = func(a *app, cmd *cobra.Command) func(context.Context, *protocol.Request) error {
		name, task, limits := cmd.Flags().String("role", "", "the `role` to run"), taskFlag(cmd), addLimitFlags(cmd)
		_ = cmd.MarkFlagRequired("role") // defined just above
		base := baseFlag(cmd)
		modelEndpointFlag(cmd)
		pullRequest := pullRequestFlag(cmd)
		return func(ctx context.Context, req *protocol.Request) error {
			server, err := a.server(ctx)
			if err = cmp.Or(err, a.refuseEndpointWithFleet(server != nil)); err != nil {
				return err
			}
			req.PullRequest = *pullRequest
			spec, err := limits.spec(a)
			spec.Name, spec.Task, spec.CompareWith, req.Role = *name, *task, *base, &spec
			return err
		}
	}
}

func taskFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("task", "", "what to do; default: the next ticket, or the role's standing duty")
}

func baseFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("base", "", "the `revision` that a reviewer compares with; default: where the branch left the default one")
}

// limitFlags are the flags that travel with a role job.
type limitFlags struct {
	cmd              *cobra.Command
	maxTurns, budget int
	maxCost, agent   string
}

func addLimitFlags(cmd *cobra.Command) *limitFlags {
	f := &limitFlags{cmd: cmd}
	cmd.Flags().IntVar(&f.maxTurns, "max-turns", 0, "the most `turns` for a role; default: its manifest's")
	cmd.Flags().IntVar(&f.budget, "budget", 0, "the most `tokens` for a role, sent and received over all its turns")
	cmd.Flags().StringVar(&f.maxCost, "max-cost", "", "the most `dollars` to spend on the model, over all roles; it needs model.price")
	cmd.Flags().StringVar(&f.agent, "agent", "", "run the role with the agent of this `name` from the configuration, not with mars's own loop")
	codeIntelFlag(cmd)
	return f
}

func (f *limitFlags) spec(a *app) (protocol.RoleSpec, error) {
	spec := protocol.RoleSpec{MaxTurns: f.maxTurns, Budget: f.budget, Agent: f.agent, CodeIntel: a.askedCodeIntel()}
	if f.budget < 0 || f.maxTurns < 1 && f.cmd.Flags().Changed("max-turns") {
		return spec, failure.New(failure.Usage, "--max-turns must be at least 1, and --budget at least 0")
	}
	if f.cmd.Flags().Changed("max-cost") {
		var err error
		if spec.MaxCostUSD, err = configs.ParseDollars(f.maxCost); err != nil || spec.MaxCostUSD == 0 {
			return spec, failure.New(failure.Usage, "--max-cost must be an amount of dollars above 0, such as 2.50")
		}
		a.cfg.Agent.MaxCost = configs.Dollars(f.maxCost) // as for the budget below
	}
	if f.budget > 0 {
		a.cfg.Agent.Budget = f.budget // for a worker in this process; a server's keep their own ceiling
	}
	return spec, nil
}

// askedCodeIntel is nil unless this very command was told, so that otherwise the worker's setting applies.
func (h *host) askedCodeIntel() *protocol.CodeIntelChoice {
	const key = "code_intel.enabled"
	if h.setForThisCommand(key) {
		return &protocol.CodeIntelChoice{Enabled: h.cfg.CodeIntel.Enabled, Source: string(h.cfg.Source(key))}
	}
	return nil
}

// roleFlags are the flags that run and start share.
type roleFlags struct {
	*limitFlags
	repo           *string
	dryRun, noInit bool
}

func addRoleFlags(cmd *cobra.Command) *roleFlags {
	f := &roleFlags{limitFlags: addLimitFlags(cmd), repo: repoFlag(cmd)}
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the prompt, and call no model")
	cmd.Flags().BoolVar(&f.noInit, "no-init", false, "do not write a missing .harness/, as the host profile otherwise does")
	modelEndpointFlag(cmd)
	profileFlags(cmd)
	return f
}

// initIfMissing writes the built-in roles into a repo that has no manifest, under the host profile only.
// It leaves a mirror alone, and a repo on another host.
func (f *roleFlags) initIfMissing(ctx context.Context, a *app, r protocol.RepoInfo, profile protocol.Profile) error {
	if profile != protocol.ProfileHost || f.noInit || a.remote() || r.Remote != "" {
		return nil
	}
	manifest, err := roles.Load(ctx, tree.Tree{Root: r.Root})
	if err != nil || manifest.Own {
		return err
	}
	a.notef("Writing the built-in roles to %s/ (--no-init skips this).", roles.Dir)
	_, _, err = roles.Init(r.Root, false)
	return err
}

// printPrompt prints what the model of a request would be given in the tree at root, which is r's or a clone of it.
func (a *app) printPrompt(ctx context.Context, r protocol.RepoInfo, req protocol.Request, root string) error {
	folder, err := a.folder(ctx, r.Root)
	if err != nil {
		return err
	}
	service, err := a.service(ctx)
	if err != nil {
		return err
	}
	levels, err := service.Trust(ctx, r.Root, false)
	if err != nil {
		return err
	}
	job := protocol.Job{
		Kind: req.Kind, Repo: protocol.Repo{ID: r.ID, Root: r.Root, Git: folder.Git},
		Profile: req.Profile, Commit: req.Ref, NeedsTree: req.NeedsTree, Spec: req.Spec,
	}
	if at := slices.IndexFunc(levels, func(level protocol.TrustChange) bool { return level.Role == req.Role.Name }); at >= 0 {
		job.Trust = levels[at].Level
	}
	if head, err := git.Commit(ctx, r.Root, "HEAD"); err == nil && req.NeedsTree {
		if job.BranchPoint, err = git.BranchPoint(ctx, r.Root, head, req.Role.CompareWith); err != nil {
			return failure.New(failure.Usage, "--base: %w", err)
		}
		if _, job.TakenTickets, err = tickets.OnBranches(ctx, r.Root, head); err != nil {
			return err
		}
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	executor := role.Executor{Home: a.home, Config: a.cfg, Program: program}
	findUsers := func(ctx context.Context, symbols []protocol.SymbolName) (protocol.OutsideUsers, error) {
		registered, err := a.registeredGraphs(ctx)
		if err != nil {
			return protocol.OutsideUsers{}, err
		}
		return cross.Fleet{Home: a.home, Settings: a.cfg.CodeIntel, Repos: registered}.Users(ctx, job.Repo, symbols)
	}
	prompt, err := executor.Preview(ctx, job, root, findUsers)
	if err != nil {
		return err
	}
	return a.print(prompt, func(w io.Writer) {
		fmt.Fprintf(w, "%s\n\n%s\n\nTools: %s\nCode intelligence: %s (%s)\n",
			prompt.System, prompt.Task, strings.Join(prompt.Tools, ", "), prompt.CodeIntel.Mode, prompt.CodeIntel.Source)
	})
}

// watchRole waits for a role job, and tells on stderr what it does, a line a step.
func (c *console) watchRole(ctx context.Context, f protocol.JobService, job protocol.JobInfo) (protocol.JobInfo, error) {
	c.notef("%s: job %s", job.Role, job.ID)
	return readTrace(ctx, &waitTeller{JobService: f, console: c}, job.ID, true, func(event protocol.Event) {
		line := event.Title
		switch event.Type {
		case protocol.EventPrompt:
			return
		case protocol.EventReply:
			line, _ = plain.Cut(plain.Line(event.Text), 300)
		}
		if line != "" {
			c.notef("  %s", plain.Line(line))
		}
	})
}

// waitTeller says once why a job that is being followed cannot start.
type waitTeller struct {
	protocol.JobService
	console *console
	said    string
}

func (w *waitTeller) Job(ctx context.Context, id string) (protocol.JobInfo, error) {
	job, err := w.JobService.Job(ctx, id)
	if job.Waiting != "" && job.Waiting != w.said {
		w.said = job.Waiting
		w.console.notef("  waiting: %s", job.Waiting)
	}
	return job, err
}

func writeChecks(w io.Writer, checks []protocol.Check) {
	table(w, checks, "No check was recorded.", "CHECK\tROLE\tEXIT\tCOMMAND", func(c protocol.Check) []any {
		return []any{c.Name, c.Role, c.ExitCode, strings.Join(c.Command, " ")}
	})
}

// check refuses the flags that would be ignored in silence if the jobs go to a server.
func (f *roleFlags) check(a *app, served bool) error {
	if f.dryRun && a.remote() {
		return failure.New(failure.Usage, "--dry-run builds the prompt from the repo's files, so it must run on the server's host")
	}
	return a.refuseEndpointWithFleet(served)
}

// refuseEndpointWithFleet keeps --model-endpoint from being ignored in silence.
func (h *host) refuseEndpointWithFleet(served bool) error {
	if served && h.cfg.Source("model.endpoint") == configs.SourceFlag {
		return failure.New(failure.Usage, "--model-endpoint has no say over the server's workers").Try("pass it to `mars serve` or `mars worker`")
	}
	return nil
}
