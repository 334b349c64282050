package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/internal/failure"
)

func init() { addCommand(newUnregister) }

func newUnregister(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "unregister", Short: "Stop a repo's refreshes and schedules, and keep its records", Args: cobra.NoArgs}
	name := repoFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		r, err := a.knownRepo(ctx, *name)
		if err != nil {
			return err
		}
		ledger, err := a.ledger(ctx)
		if err != nil {
			return err
		}
		entry, err := ledger.Repo(ctx, r.ID)
		if err != nil {
			return err
		}
		if entry == nil || !entry.Registered {
			return failure.New(failure.NotFound, "%s is not registered", r.Root).Try("`mars repos` lists those that are")
		}
		if err := ledger.Unregister(ctx, r.ID); err != nil {
			return err
		}
		entry.Registered, entry.Schedules = false, false
		return a.print(entry, func(w io.Writer) {
			fmt.Fprintf(w, "Unregistered %s. Its records are kept; `mars eject` removes them.\n", entry.Root)
		})
	}
	return cmd
}
