package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"mars/protocol"
)

// A builder makes a command. Each command's file adds its builder from init.
type builder struct {
	parent string
	build  func(*app) *cobra.Command
}

var builders []builder

// addCommand adds a top-level command.
func addCommand(build func(*app) *cobra.Command) { addSubcommand("", build) }

// addFleetCommand adds a top-level command that asks only the coordinator, and so takes --server.
func addFleetCommand(build func(*app) *cobra.Command) {
	addCommand(func(a *app) *cobra.Command { return a.serverFlags(build(a)) })
}

// addSubcommand adds a command below a top-level one that another file defines.
func addSubcommand(parent string, build func(*app) *cobra.Command) {
	builders = append(builders, builder{parent, build})
}

// group makes a command that only holds others. An unknown subcommand is wrong usage.
func group(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			hint := ""
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				hint = fmt.Sprintf(" (did you mean %s?)", strings.Join(near, " or "))
			}
			return fmt.Errorf("unknown command %q%s", args[0], hint)
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(children...)
	return cmd
}

// byID makes a command that calls a Service method with its one argument, and prints the answer.
func byID[T any](
	a *app, use, short string, call func(protocol.Service, context.Context, string) (T, error), show func(T) error,
) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, err := a.service(cmd.Context())
			if err != nil {
				return err
			}
			answer, err := call(service, cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return show(answer)
		},
	}
}

func newRoot(a *app) *cobra.Command {
	root := group("mars", "Run coding agents on many repos, from a code graph, with evidence")
	root.Version = buildVersion()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return a.start(cmd) }
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print one JSON value on stdout")
	flags.StringVar(&a.configFile, "config", "", "the configuration file (default ~/.mars/config.yaml)")
	settingFlag(flags, "log-file", "log.file", "write the log to this `file`")

	parents := map[string]*cobra.Command{"": root}
	for _, top := range []bool{true, false} {
		for _, b := range builders {
			if (b.parent == "") == top {
				cmd := b.build(a)
				parents[b.parent].AddCommand(cmd)
				parents[strings.TrimSpace(b.parent+" "+cmd.Name())] = cmd
			}
		}
	}
	return root
}
