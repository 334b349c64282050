package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"mars/coordinator/store"
	"mars/internal/failure"
)

func init() {
	addCommand(newBackup)
	addCommand(newRestore)
}

// Backup and restore work on the home's files, and not through a coordinator: they must work when those are damaged.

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
				return failure.New(failure.Internal, "backed up %d repos to %s, but left out what is damaged: %s",
					result.Repos, result.Path, strings.Join(damaged, ", ")).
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
		if result.Replaced, err = store.SaveBeforeRestore(ctx, a.home, *force); err != nil {
			return err
		}
		if result.Repos, err = store.Restore(ctx, a.home, result.Path); err != nil {
			return err
		}
		service, err := a.metricsService(ctx)
		if err != nil {
			return err
		}
		if err := service.RebuildMetrics(ctx); err != nil {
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
