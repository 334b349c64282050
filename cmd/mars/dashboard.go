package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/coordinator"
)

func init() { addFleetCommand(newDashboard) }

func newDashboard(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "dashboard", Short: "Print a link that signs one browser in to the server's dashboard", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			server, err := a.server(cmd.Context())
			if server == nil {
				return cmp.Or[error](err, coordinator.ErrNotServing())
			}
			link := struct {
				URL    string `json:"url"`
				SignIn string `json:"sign_in"`
			}{URL: server.URL()}
			if link.SignIn, err = server.SignInLink(cmd.Context()); err != nil {
				return err
			}
			return a.print(link, func(w io.Writer) { fmt.Fprintln(w, link.SignIn) })
		},
	}
}
