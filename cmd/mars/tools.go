package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"mars/protocol"
	"mars/tools"
)

func init() {
	addCommand(func(a *app) *cobra.Command {
		return group("tools", "List and run the tools that agents use", newToolsList(a), newToolsRun(a), a.serverFlags(newToolsHistory(a)))
	})
}

func newToolsList(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List every tool; with --json, as function definitions for a model", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			var definitions []tools.Definition
			for _, t := range tools.All() {
				definitions = append(definitions, t.Definition())
			}
			return a.print(definitions, func(w io.Writer) {
				for _, d := range definitions {
					fmt.Fprintln(w, d.Function.Name)
				}
			})
		},
	}
}

func newToolsRun(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run NAME", Short: "Run one tool, and print the text that a model would get", Args: cobra.ExactArgs(1),
		Example: `  mars tools run code_search --args-json '{"query":"ServeMux.Handle"}'`,
		ValidArgsFunction: func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
			for _, t := range tools.All() {
				names = append(names, t.Name)
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
	flags := addSessionFlags(cmd, "")
	a.dbFlag(cmd)
	toolArgs := cmd.Flags().String("args-json", "{}", "the tool's arguments, as a JSON `object`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		caller, err := a.caller(cmd.Context(), flags, false)
		if err != nil {
			return err
		}
		call, err := caller.Call(cmd.Context(), args[0], json.RawMessage(*toolArgs))
		if err != nil {
			return err
		}
		err = a.print(call, func(w io.Writer) { fmt.Fprintln(w, strings.TrimSuffix(call.Output, "\n")) })
		if err == nil && call.ExitCode != 0 {
			return exitCode(1)
		}
		return err
	}
	return cmd
}

func newToolsHistory(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "history", Short: "List the mutating calls made from the command line and over MCP", Args: cobra.NoArgs}
	name, limit := repoFlag(cmd), limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, root, err := a.serviceFor(cmd.Context(), cmp.Or(*name, "."))
		if err != nil {
			return err
		}
		calls, err := service.ToolCalls(cmd.Context(), root, *limit)
		if err != nil {
			return err
		}
		return a.print(calls, func(w io.Writer) {
			table(w, calls, "No mutating call is recorded.", "TIME\tTOOL\tROLE\tPROFILE\tTRUST\tOK", func(c protocol.LoggedCall) []any {
				return []any{localTime(c.Time), c.Tool, c.Role, c.Profile, c.Trust, c.OK}
			})
		})
	}
	return cmd
}
