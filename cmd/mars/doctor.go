package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"mars/cmd/mars/app/doctor"
)

func init() { addCommand(newDoctor) }

func newDoctor(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Check this host, the model and a repo, and say what to mend", Args: cobra.NoArgs}
	path := repoFlag(cmd)
	modelEndpointFlag(cmd)
	profileFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		installation := doctor.Installation{Home: a.home, Config: a.cfg}
		installation.Repo, installation.RepoErr = a.repo(cmd.Context(), *path)
		if installation.RepoErr != nil && cmd.Flags().Changed("repo") {
			return installation.RepoErr
		}
		_, installation.ProfileErr = a.profile()
		report := installation.Examine(cmd.Context())
		err := a.print(report, func(w io.Writer) {
			table(w, report.Checks, "", "STATUS\tCHECK\tFINDING", func(c doctor.Check) []any {
				return []any{c.Status, c.Name, strings.TrimSuffix(c.Detail+"; "+c.Remedy, "; ")}
			})
		})
		if err == nil && report.Status == doctor.Fail {
			return exitCode(1)
		}
		return err
	}
	return cmd
}
