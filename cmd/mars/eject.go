package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/protocol"
)

func init() { addFleetCommand(newEject) }

func newEject(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "eject", Short: "List what mars made for a repo, or remove it", Args: cobra.NoArgs}
	name, apply := repoFlag(cmd), cmd.Flags().Bool("apply", false, "remove what is listed, the repo's job history too")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, root, err := a.serviceFor(cmd.Context(), cmp.Or(*name, "."))
		if err != nil {
			return err
		}
		plan, err := service.Eject(cmd.Context(), root, *apply)
		if err != nil {
			return err
		}
		return a.print(plan, func(w io.Writer) { writeEject(w, plan) })
	}
	return cmd
}

func writeEject(w io.Writer, plan protocol.Ejection) {
	row := func(item protocol.EjectItem) []any { return []any{item.Kind, item.Name, item.Note} }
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
