package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/coordinator/store"
	"mars/internal/failure"
)

func init() {
	addCommand(newBackup)
	addCommand(newRestore)
}

type backupResult struct {
	Path  string `json:"path"`
	Repos int    `json:"repos"`
	// Replaced is where a restore put what it replaced.
	Replaced string `json:"replaced,omitempty"`
}

func newBackup(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "backup DIR", Short: "Copy job history, traces, checks and trust into a new folder, also while serving", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var result backupResult
			if result.Path, err = filepath.Abs(args[0]); err != nil {
				return err
			}
			var damaged []string
			if result.Repos, damaged, err = store.Backup(cmd.Context(), a.home, result.Path); err != nil {
				return err
			}
			if len(damaged) > 0 {
				return failure.New(failure.Internal, "backed up %d repos to %s, but left out what is damaged: %s", result.Repos, result.Path, strings.Join(damaged, ", ")).
					Try("bring back an earlier backup with `mars restore DIR --force`")
			}
			return a.print(result, func(w io.Writer) { fmt.Fprintf(w, "Backed up %d repos to %s.\n", result.Repos, result.Path) })
		},
	}
}

func newRestore(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "restore DIR", Short: "Bring a backup into this mars home, also while serving", Args: cobra.ExactArgs(1)}
	force := cmd.Flags().Bool("force", false, "replace the records that this home has; they are backed up first")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		var result backupResult
		if result.Path, err = filepath.Abs(args[0]); err != nil {
			return err
		}
		if err := store.CheckBackup(ctx, result.Path); err != nil {
			return err
		}
		if result.Replaced, err = a.saveBeforeRestore(ctx, *force); err != nil {
			return err
		}
		if result.Repos, err = store.Restore(ctx, a.home, result.Path); err != nil {
			return err
		}
		_, source, err := a.openMetrics(ctx)
		if err != nil {
			return err
		}
		if err := source.Rebuild(ctx); err != nil {
			a.notef("Redis was not rebuilt (%v); run `mars metrics --rebuild` when it is up.", err)
		}
		return a.print(result, func(w io.Writer) {
			fmt.Fprintf(w, "Restored %d repos from %s.\n", result.Repos, result.Path)
			if result.Replaced != "" {
				fmt.Fprintf(w, "What they replaced is in %s.\n", result.Replaced)
			}
		})
	}
	return cmd
}

// saveBeforeRestore backs up the home's own records, if it has any, and returns where. Damaged files are moved there.
func (a *app) saveBeforeRestore(ctx context.Context, force bool) (string, error) {
	if a.homeIsEmpty(ctx) {
		return "", nil
	}
	if !force {
		return "", failure.New(failure.Refused, "the mars home %s has records of its own", a.home.Dir).Try("add --force to replace them; they are backed up first")
	}
	dir := a.home.Path("backups", "before-restore-"+time.Now().UTC().Format("20060102T150405.000"))
	_, damaged, err := store.Backup(ctx, a.home, dir)
	for _, path := range damaged {
		err = errors.Join(err, store.MoveAside(path, dir))
	}
	return dir, err
}

// homeIsEmpty is false also when that cannot be told.
func (a *app) homeIsEmpty(ctx context.Context) bool {
	ledger, err := store.OpenLedger(ctx, a.home.Ledger())
	if err != nil {
		return false
	}
	defer ledger.Close()
	repos, listErr := ledger.Repos(ctx)
	stored, err := store.StoredRepos(a.home.Dir)
	return listErr == nil && err == nil && len(repos)+len(stored) == 0
}
