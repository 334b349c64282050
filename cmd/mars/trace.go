package main

import "github.com/spf13/cobra"

func init() { addCommand(newTrace) }

func newTrace(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "trace SYMBOL", Short: "List what uses a symbol, and what it uses", Args: cobra.MinimumNArgs(1),
		Example: "  mars trace parseAccept --direction inbound --depth 2\n  mars trace 'GET /checks/{id}'",
	}
	var args struct {
		Symbol    string `json:"symbol"`
		Direction string `json:"direction"`
		Depth     int    `json:"depth"`
		Limit     int    `json:"limit"`
		Uncertain bool   `json:"uncertain"`
		Verify    bool   `json:"verify"`
	}
	q, flags := a.question(cmd), cmd.Flags()
	flags.StringVar(&args.Direction, "direction", "both", "inbound for its users, outbound for what it uses, or both")
	flags.IntVar(&args.Depth, "depth", 1, "the steps to follow")
	flags.IntVar(&args.Limit, "limit", 100, "the most edges")
	flags.BoolVar(&args.Uncertain, "uncertain", false, "also list the uses that are otherwise only counted")
	flags.BoolVar(&args.Verify, "verify", false, "have a language server settle the candidate edges")
	cmd.RunE = func(_ *cobra.Command, words []string) error {
		_, err := q.ask("code_trace", func() any {
			args.Symbol = q.symbol(words)
			return args
		})
		return err
	}
	return cmd
}
