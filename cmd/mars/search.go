package main

import (
	"strings"

	"github.com/spf13/cobra"
)

func init() { addCommand(newSearch) }

func newSearch(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "search WORDS", Short: "Find code by its name or by plain words", Args: cobra.MinimumNArgs(1),
		Example: "  mars search parse the accept header\n  mars search checks --kind route",
	}
	var args struct {
		Query    string `json:"query"`
		Kind     string `json:"kind,omitempty"`
		Language string `json:"language,omitempty"`
		Path     string `json:"path,omitempty"`
		Limit    int    `json:"limit"`
	}
	q, flags := a.question(cmd), cmd.Flags()
	flags.StringVar(&args.Kind, "kind", "", "only symbols of this `kind`, such as function, class or route")
	flags.StringVar(&args.Language, "language", "", "only this `language`, such as go or python")
	flags.StringVar(&args.Path, "path", "", "only this file, folder or `glob`")
	flags.IntVar(&args.Limit, "limit", 20, "the most results")
	cmd.RunE = func(_ *cobra.Command, words []string) error {
		_, err := q.ask("code_search", func() any {
			args.Query, args.Path = strings.Join(words, " "), q.path(args.Path)
			return args
		})
		return err
	}
	return cmd
}
