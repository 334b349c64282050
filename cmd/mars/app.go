package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"mars/configs"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/logging"
	"mars/internal/repo"
	"mars/protocol"
)

// app is what every command starts from. home and cfg are set before a command runs.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
	configFile     string
	dbFile         string

	home home.Home
	cfg  *configs.Config

	started bool // whether cobra accepted the command line
	closers []io.Closer
}

// noConfig, as a key of a command's Annotations, lets it run even if the configuration is broken.
const noConfig = "mars-no-config"

func (a *app) start(cmd *cobra.Command) (err error) {
	// Cobra checks these only after this hook, where their errors would no longer count as wrong usage.
	if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	a.started = true
	if _, skip := cmd.Annotations[noConfig]; skip {
		return nil
	}
	if a.home, err = home.Default(); err != nil {
		return err
	}
	if a.dbFile != "" {
		if a.home.DBOverride, err = repo.RealPath(a.dbFile); err != nil {
			return err
		}
	}
	a.cfg, err = configs.Load(configs.Inputs{
		File:     cmp.Or(a.configFile, a.home.Config()),
		Optional: a.configFile == "",
		Flags:    settingOverrides(cmd.Flags()),
		Getenv:   os.Getenv,
	})
	return err
}

// onExit closes c when the command has ended, before whatever was opened earlier.
func (a *app) onExit(c io.Closer) { a.closers = append(a.closers, c) }

func (a *app) close() {
	for _, c := range slices.Backward(a.closers) {
		_ = c.Close() // everything that matters was committed before
	}
}

// repo resolves a --repo value, and refuses it if mars would write its own files inside.
func (a *app) repo(ctx context.Context, path string) (repo.Repo, error) {
	r, err := repo.Resolve(ctx, path)
	if err != nil {
		return r, err
	}
	for _, own := range [][2]string{{"--log-file", a.cfg.Log.File}, {"--db", a.home.DBOverride}} {
		if own[1] != "" {
			if err := r.Outside(own[0], own[1]); err != nil {
				return r, err
			}
		}
	}
	return r, r.OutsideHome(ctx, a.home.Dir)
}

// dbFlag adds --db, which moves the database of the command's one repo.
func (a *app) dbFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.dbFile, "db", "", "the repo's database `file`, in place of the one under the mars home")
}

// profile returns the execution profile, and refuses host unless it is acknowledged.
func (a *app) profile() (protocol.Profile, error) {
	if a.cfg.Execution.Profile == protocol.ProfileHost && !a.cfg.Execution.AcknowledgeHost {
		return "", failure.New(failure.Refused, "the execution profile host runs commands with no sandbox").
			Try("add --acknowledge-host-execution, or use --execution-profile isolated")
	}
	return a.cfg.Execution.Profile, nil
}

// logger opens the log. With console, its lines also go to stderr.
func (a *app) logger(console bool) (zerolog.Logger, error) {
	var terminal io.Writer
	if console {
		terminal = a.stderr
	}
	log, file, err := logging.Open(a.home, a.cfg, terminal)
	if err == nil {
		a.onExit(file)
	}
	return log, err
}

// store opens a repo's database until the command ends.
func (a *app) store(ctx context.Context, r repo.Repo) (*store.Store, error) {
	db, err := store.Open(ctx, a.home.DB(r.ID))
	if err == nil {
		a.onExit(db)
	}
	return db, err
}

// ledger opens the ledger until the command ends.
func (a *app) ledger(ctx context.Context) (*store.Ledger, error) {
	ledger, err := store.OpenLedger(ctx, a.home.Ledger())
	if err == nil {
		a.onExit(ledger)
	}
	return ledger, err
}
