package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/coordinator/api"
)

func init() { addCommand(newDashboard) }

func newDashboard(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "dashboard", Short: "Print a new sign-in link to the running server's dashboard", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			address, err := api.Find(cmd.Context(), a.home)
			if err != nil {
				return err
			}
			if address == nil {
				return errNotServing()
			}
			token, err := api.Token(a.home)
			if err != nil {
				return err
			}
			link := struct {
				URL    string `json:"url"`
				SignIn string `json:"sign_in"`
			}{address.URL, api.SignInLink(address.URL, token)}
			return a.print(link, func(w io.Writer) { fmt.Fprintln(w, link.SignIn) })
		},
	}
}
