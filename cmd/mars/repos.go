package main

import (
	"cmp"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"mars/protocol"
)

func init() { addFleetCommand(newRepos) }

func newRepos(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "repos", Short: "List the registered repos", Args: cobra.NoArgs}
	group := cmd.Flags().String("group", "", "only the repos in this `group`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		repos, err := a.registeredRepos(cmd.Context(), *group)
		if err != nil {
			return err
		}
		const none = "No repo is registered. Add one with `mars register --repo DIR`."
		return a.print(repos, func(w io.Writer) { table(w, repos, none, "ID\tNAME\tSOURCE\tSCHEDULES\tLAST INDEX\tGROUPS", repoCells) })
	}
	return cmd
}

func repoCells(r protocol.RepoActivity) []any {
	schedules, index := "off", "never"
	if r.Schedules {
		schedules = "on"
	}
	if job := r.LastIndex; job != nil {
		index = string(job.State) + ", " + localTime(*cmp.Or(job.FinishedAt, &job.CreatedAt))
	}
	return []any{r.ID, r.Name, cmp.Or(r.Remote, r.Root), schedules, index, strings.Join(r.Groups, ",")}
}
