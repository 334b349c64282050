package main

import "github.com/spf13/cobra"

func init() { addCommand(newShow) }

func newShow(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "show SYMBOL", Short: "Print the source of one symbol", Args: cobra.MinimumNArgs(1),
		Example: "  mars show Context.ClientIP\n  mars show context.go:998",
	}
	var args struct {
		Symbol   string `json:"symbol"`
		MaxLines int    `json:"max_lines"`
	}
	q := a.question(cmd)
	cmd.Flags().IntVar(&args.MaxLines, "max-lines", 200, "the most lines")
	cmd.RunE = func(_ *cobra.Command, words []string) error {
		_, err := q.ask("code_snippet", func() any {
			args.Symbol = q.symbol(words)
			return args
		})
		return err
	}
	return cmd
}
