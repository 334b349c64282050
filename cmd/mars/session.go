package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/coordinator/repos"
	"mars/internal/failure"
	"mars/protocol"
	"mars/tools"
)

// sessionFlags are the flags with which `tools run` and `mcp serve` describe their caller.
type sessionFlags struct {
	cmd         *cobra.Command
	repo        *string
	trust, role string
	allowlist   []string
	maxOutput   int
}

func addSessionFlags(cmd *cobra.Command, role string) *sessionFlags {
	f := &sessionFlags{cmd: cmd, repo: repoFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.trust, "trust", string(protocol.TrustObserver), "the caller's trust `level`: observer, contributor or autonomous")
	flags.StringVar(&f.role, "role", role, "a `label` for the caller in checks, decisions and the history of calls")
	flags.StringSliceVar(&f.allowlist, "allowlist", nil, "admit only these `tools`, separated by commas")
	flags.IntVar(&f.maxOutput, "max-output-bytes", tools.DefaultMaxOutputBytes, "cut each call's text at this many `bytes`")
	profileFlags(cmd)
	codeIntelFlag(cmd)
	return f
}

func (f *sessionFlags) gates(a *app) (g tools.Gates, err error) {
	if g.Trust, err = protocol.ParseTrust(f.trust); err != nil {
		return g, failure.New(failure.Usage, "--trust: %w", err)
	}
	if f.cmd.Flags().Changed("allowlist") {
		g.Allowlist = []string{} // an empty list admits nothing: a script's unset variable must not open the gate
		for _, name := range f.allowlist {
			if name = strings.TrimSpace(name); name != "" {
				g.Allowlist = append(g.Allowlist, name)
			}
		}
	}
	g.Profile, err = a.profile()
	return g, err
}

// session opens the caller's session until the command ends.
func (a *app) session(ctx context.Context, f *sessionFlags, watch bool) (*tools.Session, error) {
	if f.maxOutput < 1 {
		return nil, failure.New(failure.Usage, "--max-output-bytes must be at least 1")
	}
	gates, err := f.gates(a)
	if err != nil {
		return nil, err
	}
	r, err := a.repo(ctx, *f.repo)
	if err != nil {
		return nil, err
	}
	gates.Mirror = repos.IsMirror(a.home, r.Root)
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	session, err := tools.Open(tools.Options{
		Gates: gates, Root: r.Root, Role: f.role, MaxOutputBytes: f.maxOutput,
		Home: a.home, Config: a.cfg, Watch: watch, Program: program, Repo: r.Root, IndexProgress: a.indexProgress(),
		RecordCheck: func(ctx context.Context, check protocol.Check) error {
			return a.briefly(ctx, func(service protocol.Service) error { return service.AddCheck(ctx, r.Root, check) })
		},
		Audit: func(ctx context.Context, call tools.Call) {
			entry := protocol.LoggedCall{
				Tool: call.Tool, Role: f.role, Profile: gates.Profile, Trust: gates.Trust, OK: call.ExitCode == 0, Time: time.Now(),
			}
			if err := a.briefly(ctx, func(service protocol.Service) error { return service.AddToolCall(ctx, r.Root, entry) }); err != nil {
				a.notef("mars: %s ran, but could not be recorded: %v", call.Tool, err)
			}
		},
	})
	if err == nil {
		a.onExit(session)
	}
	return session, err
}
