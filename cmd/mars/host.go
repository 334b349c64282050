package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"mars/cmd/mars/app/fleet"
	"mars/configs"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/logging"
	"mars/internal/repo"
	"mars/protocol"
	"mars/tools/sandbox"
	"mars/worker/jobs"
)

// host is this machine as a command sees it: the mars home, the settings, and what the command has opened.
type host struct {
	configFile, dbFile string // from the flags

	home    home.Home
	cfg     *configs.Config
	closers []io.Closer
}

// load sets home and cfg. flags holds the settings that the command line names.
func (h *host) load(flags map[string]string) (err error) {
	if h.home, err = home.Default(); err != nil {
		return err
	}
	if h.dbFile != "" {
		if h.home.DBOverride, err = repo.RealPath(h.dbFile); err != nil {
			return err
		}
	}
	h.cfg, err = configs.Load(configs.Inputs{
		File: cmp.Or(h.configFile, h.home.Config()), Optional: h.configFile == "", Flags: flags, Getenv: os.Getenv,
	})
	if err != nil {
		return err
	}
	for _, name := range h.cfg.SecretVariables() {
		err = cmp.Or(err, os.Unsetenv(name))
	}
	return err
}

// onExit closes c when the command has ended, before whatever was opened earlier.
func (h *host) onExit(c io.Closer) { h.closers = append(h.closers, c) }

func (h *host) close() {
	for _, c := range slices.Backward(h.closers) {
		_ = c.Close() // everything that matters was committed before
	}
}

// folder finds the repo that holds a path, and refuses it if mars would write its own files inside.
func (h *host) folder(ctx context.Context, path string) (repo.Repo, error) {
	r, err := repo.Resolve(ctx, path)
	if err != nil {
		return r, err
	}
	for _, own := range [][2]string{{"--log-file", h.cfg.Log.File}, {"--db", h.home.DBOverride}} {
		if own[1] != "" {
			if err := r.Outside(own[0], own[1]); err != nil {
				return r, err
			}
		}
	}
	return r, r.OutsideHome(ctx, h.home.Dir)
}

// dbFlag adds --db, which moves the database of the command's one repo.
func (h *host) dbFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&h.dbFile, "db", "", "the repo's database `file`, in place of the one under the mars home")
}

// profile returns the execution profile, and refuses host unless it is acknowledged.
func (h *host) profile() (protocol.Profile, error) {
	if h.cfg.Execution.Profile == protocol.ProfileHost && !h.cfg.Execution.AcknowledgeHost {
		return "", failure.New(failure.Refused, "the execution profile host runs commands with no sandbox").
			Try("add --acknowledge-host-execution, or use --execution-profile isolated")
	}
	return h.cfg.Execution.Profile, nil
}

// askedProfile is empty unless the user set a profile, so that the server's applies.
func (h *host) askedProfile() (protocol.Profile, error) {
	if h.cfg.Source("execution.profile") == configs.SourceDefault {
		return "", nil
	}
	return h.profile()
}

// setForThisCommand reports whether a setting comes from a flag or the environment, which a server does not share.
func (h *host) setForThisCommand(key string) bool {
	return h.cfg.Source(key) == configs.SourceFlag || h.cfg.Source(key) == configs.SourceEnv
}

// fleetOptions describes a fleet or a worker in this process. Its log also goes to terminal, unless that is nil.
func (h *host) fleetOptions(terminal io.Writer) (opts fleet.Options, err error) {
	opts.Home, opts.Config = h.home, h.cfg
	if opts.Profile, err = h.profile(); err != nil {
		return opts, err
	}
	// A worker that cannot sandbox must not offer the isolated profile.
	if opts.Profile == protocol.ProfileIsolated && h.cfg.Worker.Slots() > 0 {
		if err := sandbox.Available(); err != nil {
			return opts, err
		}
	}
	where := logging.Options{Level: h.cfg.Log.Level, File: h.cfg.Log.File, Dir: h.home.Logs(), Keep: h.cfg.Retention.Traces}
	log, file, err := logging.Open(where, terminal)
	if err != nil {
		return opts, err
	}
	h.onExit(file)
	program, err := os.Executable()
	opts.Log, opts.Executors = log, jobs.Executors(jobs.Host{Home: h.home, Config: h.cfg, Program: program})
	return opts, err
}
