package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/coordinator/repos"
	"mars/indexer/cross"
	"mars/internal/failure"
	"mars/protocol"
	"mars/tools"
)

// sessionFlags are the flags with which `tools run` and `mcp serve` describe their caller.
type sessionFlags struct {
	cmd         *cobra.Command
	repos       *repoChoice
	trust, role string
	allowlist   []string
	maxOutput   int
}

func addSessionFlags(cmd *cobra.Command, role string) *sessionFlags {
	f := &sessionFlags{cmd: cmd, repos: addRepoChoice(cmd)}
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

// caller opens the tools in the chosen repo, or repos, until the command ends.
func (a *app) caller(ctx context.Context, f *sessionFlags, watch bool) (_ tools.Caller, err error) {
	if f.maxOutput < 1 {
		return nil, failure.New(failure.Usage, "--max-output-bytes must be at least 1")
	}
	options := tools.Options{
		Role: f.role, MaxOutputBytes: f.maxOutput, Home: a.home, Config: a.cfg, Watch: watch, IndexProgress: a.indexProgress(),
	}
	if options.Gates, err = f.gates(a); err != nil {
		return nil, err
	}
	if options.Program, err = os.Executable(); err != nil {
		return nil, err
	}
	if f.repos.several() {
		return a.callerOfSeveral(ctx, f.repos, options)
	}
	r, err := a.repo(ctx, f.repos.only())
	if err != nil {
		return nil, err
	}
	a.bindToRepo(&options, r.Root)
	session, err := tools.Open(options)
	if err != nil {
		return nil, err
	}
	a.onExit(session)
	return session, nil
}

func (a *app) callerOfSeveral(ctx context.Context, choice *repoChoice, options tools.Options) (tools.Caller, error) {
	if a.dbFile != "" {
		return nil, failure.New(failure.Usage, "--db holds the records of one repo, and several are chosen")
	}
	served, err := a.servedRepos(ctx, choice)
	if err != nil {
		return nil, err
	}
	fleet, err := tools.OpenFleet(options, func(r cross.Repo, options *tools.Options) { a.bindToRepo(options, r.Root) })
	if err != nil {
		return nil, err
	}
	a.onExit(fleet)
	return fleet.Serving(served), nil
}

// bindToRepo sets the options that differ between repos: the tree, and where its checks and mutating calls are recorded.
func (a *app) bindToRepo(o *tools.Options, root string) {
	o.Root, o.Repo, o.Mirror = root, root, repos.IsMirror(a.home, root)
	o.RecordCheck = func(ctx context.Context, check protocol.Check) error {
		return a.briefly(ctx, func(service protocol.Service) error { return service.AddCheck(ctx, root, check) })
	}
	o.Audit = func(ctx context.Context, call tools.Call) {
		entry := protocol.LoggedCall{
			Tool: call.Tool, Role: o.Role, Profile: o.Profile, Trust: o.Trust, OK: call.ExitCode == 0, Time: time.Now(),
		}
		if err := a.briefly(ctx, func(service protocol.Service) error { return service.AddToolCall(ctx, root, entry) }); err != nil {
			a.notef("mars: %s ran, but could not be recorded: %v", call.Tool, err)
		}
	}
}
