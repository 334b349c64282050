package main

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/repo"
)

// record writes to a repo's database outside any job. The repo is noted in the
// ledger, so that backups and the dashboard find what was written.
func (a *app) record(ctx context.Context, r repo.Repo, write func(*store.Store) error) error {
	ledger, err := store.OpenLedger(ctx, a.home.Ledger())
	if err != nil {
		return err
	}
	defer ledger.Close()
	if err := ledger.Note(ctx, store.Repo{ID: r.ID, Root: r.Root}); err != nil {
		return err
	}
	db, err := store.Open(ctx, a.home.DB(r.ID))
	if err != nil {
		return err
	}
	defer db.Close()
	return write(db)
}

// recorded reads a list from a repo's database, and makes no database where there is none.
func recorded[T any](ctx context.Context, a *app, repoID string, read func(*store.Store) ([]T, error)) ([]T, error) {
	if _, err := os.Stat(a.home.DB(repoID)); errors.Is(err, fs.ErrNotExist) {
		return []T{}, nil
	}
	return store.With(ctx, a.home.DB(repoID), read)
}

// latestFlags adds --repo and --limit to a command that lists a repo's latest records.
// The function that it returns reads them.
func latestFlags[T any](a *app, cmd *cobra.Command, read func(*store.Store, context.Context, int) ([]T, error)) func() ([]T, error) {
	path, limit := repoFlag(cmd), cmd.Flags().Int("limit", 50, "list at most this `many`, newest first")
	return func() ([]T, error) {
		if *limit < 1 {
			return nil, failure.New(failure.Usage, "--limit must be at least 1")
		}
		ctx := cmd.Context()
		r, err := a.knownRepo(ctx, *path)
		if err != nil {
			return nil, err
		}
		return recorded(ctx, a, r.ID, func(db *store.Store) ([]T, error) { return read(db, ctx, *limit) })
	}
}

// eachRepo visits the database of the repo that the command's --repo names or,
// without that flag, of every repo that mars has records of.
func eachRepo[T any](a *app, cmd *cobra.Command, read func(db *store.Store, root string) ([]T, error)) ([]T, error) {
	ctx := cmd.Context()
	var repos []store.Repo
	if flag := cmd.Flag("repo"); flag.Changed {
		r, err := a.knownRepo(ctx, flag.Value.String())
		if err != nil {
			return nil, err
		}
		repos = []store.Repo{r}
	} else {
		ledger, err := a.ledger(ctx)
		if err != nil {
			return nil, err
		}
		if repos, err = ledger.Repos(ctx); err != nil {
			return nil, err
		}
	}
	all := []T{}
	for _, r := range repos {
		rows, err := recorded(ctx, a, r.ID, func(db *store.Store) ([]T, error) { return read(db, r.Root) })
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

const anyRepoUsage = "only the repo with this `folder` or id (default: every repo with records)"
