package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/coordinator/api"
	"mars/coordinator/remote"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/plain"
	"mars/internal/repo"
)

func init() { addCommand(newRegister) }

func newRegister(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "register", Short: "Have the server keep a repo's graph fresh", Args: cobra.NoArgs}
	path := repoFlag(cmd)
	remoteURL := cmd.Flags().String("remote", "", "keep a mirror of the git repo at this `URL`, and register that in place of --repo")
	schedules := cmd.Flags().Bool("schedules", false, "let the schedules in the repo's manifest start jobs")
	movedFrom := cmd.Flags().String("moved-from", "", "take over the records of the repo that was at this `path`")
	cmd.MarkFlagsMutuallyExclusive("remote", "moved-from")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		if *remoteURL != "" {
			if cmd.Flags().Changed("repo") {
				a.notef("With --remote, the mirror is the repo; %s is left as it is.", *path)
			}
			if *remoteURL, err = remote.Absolute(*remoteURL); err != nil {
				return err
			}
			if *path, err = remote.Mirror(ctx, a.home, *remoteURL); err != nil {
				return err
			}
		}
		r, err := a.repo(ctx, *path)
		if err != nil {
			return err
		}
		ledger, err := a.ledger(ctx)
		if err != nil {
			return err
		}
		entry, err := a.earlierEntry(ctx, ledger, r, *movedFrom)
		if err != nil {
			return err
		}
		entry.ID, entry.Root, entry.Registered = r.ID, r.Root, true
		if *remoteURL != "" {
			entry.Remote = plain.WithoutPasswords(*remoteURL)
		}
		if cmd.Flags().Changed("schedules") {
			entry.Schedules = *schedules
		}
		return a.register(ctx, ledger, entry)
	}
	return cmd
}

// earlierEntry returns what the ledger holds of a repo, after moving it there from an old path if one is given.
func (a *app) earlierEntry(ctx context.Context, ledger *store.Ledger, r repo.Repo, movedFrom string) (store.Repo, error) {
	id := r.ID
	if movedFrom != "" {
		oldRoot, err := repo.RealPath(movedFrom)
		if err != nil {
			return store.Repo{}, err
		}
		id = repo.ID(oldRoot)
	}
	known, err := ledger.Repo(ctx, id)
	switch {
	case err != nil || known == nil && movedFrom == "":
		return store.Repo{}, err
	case known == nil:
		return store.Repo{}, failure.New(failure.NotFound, "mars has no records of a repo at %s", movedFrom).Try("`mars repos` lists the paths")
	case id != r.ID:
		err = (&store.Databases{Home: a.home, Ledger: ledger}).Relink(ctx, *known, r.ID, r.Root)
	}
	return *known, err
}

func (a *app) register(ctx context.Context, ledger *store.Ledger, entry store.Repo) error {
	if err := ledger.Register(ctx, entry); err != nil {
		return err
	}
	client, err := api.Connect(ctx, a.home)
	if client != nil && err == nil {
		err = client.Refresh(ctx, entry.ID)
	}
	if err != nil {
		a.notef("the repo is registered, but its first refresh must wait: %s", failure.Line(err))
	}
	return a.print(entry, func(w io.Writer) {
		fmt.Fprintf(w, "Registered %s as %s.\n", entry.Root, entry.ID)
		if client == nil {
			fmt.Fprintln(w, "`mars serve` will index it.")
		}
	})
}
