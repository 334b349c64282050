package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/protocol"
)

func init() { addFleetCommand(newScores) }

func newScores(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "scores", Short: "Show each role's good outcomes over all its outcomes in 30 days", Args: cobra.NoArgs}
	name := repoFilterFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, root, err := a.serviceFor(cmd.Context(), *name)
		if err != nil {
			return err
		}
		rows, err := service.Scores(cmd.Context(), root)
		if err != nil {
			return err
		}
		return a.print(rows, func(w io.Writer) {
			table(w, rows, "No role job or check has had an outcome in 30 days.", "REPO\tROLE\tSCORE\tGOOD\tBAD", func(r protocol.Score) []any {
				return []any{r.Repo, r.Role, fmt.Sprintf("%.2f", r.Score), r.Good, r.Bad}
			})
		})
	}
	return cmd
}
