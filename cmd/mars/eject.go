package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/cmd/mars/app/eject"
	"mars/coordinator/api"
	"mars/coordinator/store"
	"mars/internal/failure"
)

func init() { addCommand(newEject) }

func newEject(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "eject", Short: "List what mars made for a repo, or remove it", Args: cobra.NoArgs}
	name, apply := repoFlag(cmd), cmd.Flags().Bool("apply", false, "remove what is listed, the repo's job history too")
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
		plan, err := eject.Survey(ctx, a.home, ledger, r)
		if err == nil && *apply {
			if err = a.refuseIfInUse(ctx, ledger, r); err == nil {
				err = plan.Apply()
			}
		}
		if err != nil {
			return err
		}
		return a.print(plan, func(w io.Writer) { writeEject(w, plan) })
	}
	return cmd
}

// refuseIfInUse keeps a database from being deleted under a coordinator that would go on writing to it.
func (a *app) refuseIfInUse(ctx context.Context, ledger *store.Ledger, r store.Repo) error {
	if server, err := api.Find(ctx, a.home); err != nil {
		return err
	} else if server != nil {
		return failure.New(failure.Refused, "`mars serve` may have the repo's database open").Try("stop it, eject, and start it again; its queue is kept. `mars unregister` needs no stop, and keeps the records")
	}
	if err := (&store.Databases{Home: a.home, Ledger: ledger}).CloseAbandoned(ctx); err != nil {
		return err
	}
	unfinished, err := ledger.Unfinished(ctx)
	for _, jobs := range unfinished {
		for _, job := range jobs {
			if job.RepoID == r.ID {
				return failure.New(failure.Refused, "the repo's job %s is unfinished", job.ID).Try("let it finish, or cancel it")
			}
		}
	}
	return err
}

func writeEject(w io.Writer, plan *eject.Plan) {
	row := func(item eject.Item) []any { return []any{item.Kind, item.Name, item.Note} }
	heading := "WOULD REMOVE"
	if plan.Applied {
		heading = "REMOVED"
	}
	table(w, plan.Remove, "There is nothing to remove for "+plan.Repo+".", heading+"\tNAME\tWHAT", row)
	if len(plan.Keep) > 0 {
		fmt.Fprintln(w)
		table(w, plan.Keep, "", "KEPT\tNAME\tWHY", row)
	}
	if !plan.Applied && len(plan.Remove) > 0 {
		fmt.Fprintln(w, "\nNothing was changed. --apply removes them.")
	}
}
