package main

import (
	"strings"

	"github.com/spf13/cobra"
)

func init() { addCommand(newMap) }

func newMap(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "map [FOCUS]", Short: "Outline the repo, or a part of it",
		Example: "  mars map\n  mars map --focus binding --budget-tokens 4000",
	}
	var args struct {
		Focus        string `json:"focus,omitempty"`
		BudgetTokens int    `json:"budget_tokens"`
	}
	q, flags := a.question(cmd), cmd.Flags()
	flags.StringVar(&args.Focus, "focus", "", "a folder, a file, a name or plain `words`")
	flags.IntVar(&args.BudgetTokens, "budget-tokens", 1500, "the size of the outline")
	cmd.RunE = func(_ *cobra.Command, words []string) error {
		_, err := q.ask("code_map", func() any {
			args.Focus = q.path(strings.TrimSpace(args.Focus + " " + strings.Join(words, " ")))
			return args
		})
		return err
	}
	return cmd
}
