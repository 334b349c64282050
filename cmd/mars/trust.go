package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mars/configs/roles"
	"mars/internal/tree"
	"mars/protocol"
)

func init() { addFleetCommand(newTrust) }

func newTrust(a *app) *cobra.Command {
	cmd := group("trust", "Show how far each role is trusted", newTrustSet(a))
	name := repoFilterFlag(cmd)
	history := cmd.Flags().Bool("history", false, "list every change, oldest first")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, root, err := a.serviceFor(cmd.Context(), *name)
		if err != nil {
			return err
		}
		rows, err := service.Trust(cmd.Context(), root, *history)
		if err != nil {
			return err
		}
		const none = "No trust is stored. A role is a contributor under the isolated profile, and an observer otherwise."
		return a.print(rows, func(w io.Writer) {
			table(w, rows, none, "REPO\tROLE\tLEVEL\tSET\tBY\tREASON", func(r protocol.TrustChange) []any {
				return []any{r.Repo, r.Role, r.Level, localTime(r.Time), r.Actor, r.Reason}
			})
		})
	}
	return cmd
}

func newTrustSet(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "set ROLE REPO LEVEL", Short: "Set a role's trust in a repo: observer, contributor or autonomous", Args: cobra.ExactArgs(3),
	}
	reason := cmd.Flags().String("reason", "", "why, for the audit log (required)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		service, root, err := a.serviceFor(ctx, cmp.Or(args[1], "."))
		if err != nil {
			return err
		}
		change, err := service.SetTrust(ctx, protocol.TrustRequest{Repo: root, Role: args[0], Level: protocol.Trust(args[2]), Reason: *reason})
		if err != nil {
			return err
		}
		// An unknown role is not refused, since it may be on a branch, or yet to be written.
		manifest, err := roles.Load(ctx, tree.Tree{Root: root})
		if err == nil && !a.remote() && !slices.Contains(manifest.Names(), change.Role) {
			a.notef("This changes nothing yet: the repo has no role %q. Its roles are %s.", change.Role, strings.Join(manifest.Names(), ", "))
		}
		return a.print(change, func(w io.Writer) { fmt.Fprintf(w, "%s now has trust %s in %s\n", change.Role, change.Level, root) })
	}
	return cmd
}
