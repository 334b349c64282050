package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"mars/coordinator/store"
	"mars/protocol"
)

func init() { addCommand(newRepos) }

type repoRow struct {
	store.Repo
	DB        string            `json:"db_path"`
	LastIndex *protocol.JobInfo `json:"last_index"`
}

func newRepos(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "repos", Short: "List the registered repos", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			ledger, err := a.ledger(ctx)
			if err != nil {
				return err
			}
			repos, err := ledger.Registered(ctx)
			if err != nil {
				return err
			}
			rows := make([]repoRow, len(repos))
			for i, r := range repos {
				rows[i] = repoRow{Repo: r, DB: a.home.DB(r.ID)}
				jobs, err := ledger.Jobs(ctx, protocol.JobFilter{RepoID: r.ID, Kind: protocol.KindIndex, Limit: 1})
				if err != nil {
					return err
				}
				if len(jobs) > 0 {
					rows[i].LastIndex = &jobs[0]
				}
			}
			return a.print(rows, func(w io.Writer) {
				table(w, rows, "No repo is registered. Add one with `mars register --repo DIR`.", "ID\tSOURCE\tSCHEDULES\tLAST INDEX", repoCells)
			})
		},
	}
}

func repoCells(r repoRow) []any {
	schedules, index := "off", "never"
	if r.Schedules {
		schedules = "on"
	}
	if job := r.LastIndex; job != nil {
		index = string(job.State) + ", " + localTime(*cmp.Or(job.FinishedAt, &job.CreatedAt))
	}
	return []any{r.ID, cmp.Or(r.Remote, r.Root), schedules, index}
}
