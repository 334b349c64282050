package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mars/configs"
	"mars/configs/roles"
	"mars/coordinator/api"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/plain"
	"mars/internal/repo"
	"mars/internal/tree"
	"mars/protocol"
	"mars/worker/jobs/role"
)

func init() {
	requestBuilders[protocol.KindRole] = func(a *app, cmd *cobra.Command) func(context.Context, *protocol.Request) error {
		name, task, limits := cmd.Flags().String("role", "", "the `role` to run"), taskFlag(cmd), addLimitFlags(cmd)
		_ = cmd.MarkFlagRequired("role") // defined just above
		modelEndpointFlag(cmd)
		return func(ctx context.Context, req *protocol.Request) error {
			server, err := api.Find(ctx, a.home)
			if err = cmp.Or(err, a.refuseEndpointWithFleet(server != nil)); err != nil {
				return err
			}
			spec, err := limits.spec(a)
			spec.Name, spec.Task, req.Role = *name, *task, &spec
			return err
		}
	}
}

func (a *app) roleExecutor() (role.Executor, error) {
	program, err := os.Executable()
	return role.Executor{Home: a.home, Config: a.cfg, Program: program}, err
}

func taskFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("task", "", "what to do; default: the next ticket, or the role's standing duty")
}

// limitFlags are the flags that travel with a role job.
type limitFlags struct {
	cmd              *cobra.Command
	maxTurns, budget int
}

func addLimitFlags(cmd *cobra.Command) *limitFlags {
	f := &limitFlags{cmd: cmd}
	cmd.Flags().IntVar(&f.maxTurns, "max-turns", 0, "the most `turns` for a role; default: its manifest's")
	cmd.Flags().IntVar(&f.budget, "budget", 0, "the most `tokens` for a role, sent and received over all its turns")
	codeIntelFlag(cmd)
	return f
}

func (f *limitFlags) spec(a *app) (protocol.RoleSpec, error) {
	spec := protocol.RoleSpec{MaxTurns: f.maxTurns, Budget: f.budget, CodeIntel: a.askedCodeIntel()}
	if f.budget < 0 || f.maxTurns < 1 && f.cmd.Flags().Changed("max-turns") {
		return spec, failure.New(failure.Usage, "--max-turns must be at least 1, and --budget at least 0")
	}
	if f.budget > 0 {
		a.cfg.Agent.Budget = f.budget // for a worker in this process; a server's keep their own ceiling
	}
	return spec, nil
}

// askedCodeIntel is nil unless this very command was told, so that otherwise the worker's setting applies.
func (a *app) askedCodeIntel() *protocol.CodeIntelChoice {
	if source := a.cfg.Source("code_intel.enabled"); source == configs.SourceFlag || source == configs.SourceEnv {
		return &protocol.CodeIntelChoice{Enabled: a.cfg.CodeIntel.Enabled, Source: string(source)}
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
func (f *roleFlags) initIfMissing(ctx context.Context, a *app, r repo.Repo, profile protocol.Profile) error {
	if profile != protocol.ProfileHost || f.noInit {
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

// storedTrust reads a role's trust, and makes no database where there is none.
func (a *app) storedTrust(ctx context.Context, r repo.Repo, name string) (protocol.Trust, error) {
	levels, err := recorded(ctx, a, r.ID, func(db *store.Store) ([]protocol.Trust, error) {
		level, err := db.Trust(ctx, name)
		return []protocol.Trust{level}, err
	})
	if len(levels) == 0 {
		return "", err
	}
	return levels[0], err
}

// printPrompt prints what the model of a request would be given in the tree at root.
func (a *app) printPrompt(ctx context.Context, r repo.Repo, req protocol.Request, root string) error {
	executor, err := a.roleExecutor()
	if err != nil {
		return err
	}
	job := protocol.Job{
		Kind: req.Kind, Repo: protocol.Repo{ID: r.ID, Root: r.Root, Git: r.Git},
		Profile: req.Profile, Commit: req.Ref, NeedsTree: req.NeedsTree, Spec: req.Spec,
	}
	if job.Trust, err = a.storedTrust(ctx, r, req.Role.Name); err != nil {
		return err
	}
	prompt, err := executor.Preview(ctx, job, root)
	if err != nil {
		return err
	}
	return a.print(prompt, func(w io.Writer) {
		fmt.Fprintf(w, "%s\n\n%s\n\nTools: %s\nCode intelligence: %s (%s)\n",
			prompt.System, prompt.Task, strings.Join(prompt.Tools, ", "), prompt.CodeIntel.Mode, prompt.CodeIntel.Source)
	})
}

// watchRole waits for a role job, and tells on stderr what it does, a line a step.
func (a *app) watchRole(ctx context.Context, f protocol.Fleet, job protocol.JobInfo) (protocol.JobInfo, error) {
	a.notef("%s: job %s", job.Role, job.ID)
	return readTrace(ctx, &waitTeller{Fleet: f, a: a}, job.ID, true, func(event protocol.Event) {
		line := event.Title
		switch event.Type {
		case protocol.EventPrompt:
			return
		case protocol.EventReply:
			line, _ = plain.Cut(plain.Line(event.Text), 300)
		}
		if line != "" {
			a.notef("  %s", plain.Line(line))
		}
	})
}

// waitTeller says once why a job that is being followed cannot start.
type waitTeller struct {
	protocol.Fleet
	a    *app
	said string
}

func (w *waitTeller) Job(ctx context.Context, id string) (protocol.JobInfo, error) {
	job, err := w.Fleet.Job(ctx, id)
	if job.Waiting != "" && job.Waiting != w.said {
		w.said = job.Waiting
		w.a.notef("  waiting: %s", job.Waiting)
	}
	return job, err
}

func writeChecks(w io.Writer, checks []protocol.Check) {
	table(w, checks, "No check was recorded.", "CHECK\tROLE\tEXIT\tCOMMAND", func(c protocol.Check) []any {
		return []any{c.Name, c.Role, c.ExitCode, strings.Join(c.Command, " ")}
	})
}

// refuseEndpointWithFleet keeps --model-endpoint from being ignored in silence.
func (a *app) refuseEndpointWithFleet(served bool) error {
	if served && a.cfg.Source("model.endpoint") == configs.SourceFlag {
		return failure.New(failure.Usage, "--model-endpoint has no say over the server's workers").Try("pass it to `mars serve` or `mars worker`")
	}
	return nil
}
