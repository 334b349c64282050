package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"mars/coordinator/store"
)

func init() { addCommand(newScores) }

type scoreRow struct {
	Repo string `json:"repo"`
	store.Score
}

func newScores(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "scores", Short: "Show each role's good outcomes over all its outcomes in 30 days", Args: cobra.NoArgs}
	cmd.Flags().String("repo", "", anyRepoUsage)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		rows, err := eachRepo(a, cmd, func(db *store.Store, root string) (rows []scoreRow, err error) {
			scores, err := db.Scores(cmd.Context(), time.Now())
			for _, score := range scores {
				rows = append(rows, scoreRow{root, score})
			}
			return rows, err
		})
		if err != nil {
			return err
		}
		return a.print(rows, func(w io.Writer) {
			table(w, rows, "No role job or check has had an outcome in 30 days.", "REPO\tROLE\tSCORE\tGOOD\tBAD", func(r scoreRow) []any {
				return []any{r.Repo, r.Role, fmt.Sprintf("%.2f", r.Score.Score), r.Good, r.Bad}
			})
		})
	}
	return cmd
}
