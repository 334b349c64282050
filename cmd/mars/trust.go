package main

import (
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/configs/roles"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/repo"
	"mars/internal/tree"
	"mars/protocol"
)

func init() { addCommand(newTrust) }

type trustRow struct {
	Repo string `json:"repo"`
	store.TrustChange
}

func newTrust(a *app) *cobra.Command {
	cmd := group("trust", "Show how far each role is trusted", newTrustSet(a))
	cmd.Flags().String("repo", "", anyRepoUsage)
	history := cmd.Flags().Bool("history", false, "list every change, oldest first")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		rows, err := eachRepo(a, cmd, func(db *store.Store, root string) (rows []trustRow, err error) {
			read := db.TrustLevels
			if *history {
				read = db.TrustHistory
			}
			changes, err := read(cmd.Context())
			for _, change := range changes {
				rows = append(rows, trustRow{root, change})
			}
			return rows, err
		})
		if err != nil {
			return err
		}
		const none = "No trust is stored. A role is a contributor under the isolated profile, and an observer otherwise."
		return a.print(rows, func(w io.Writer) {
			table(w, rows, none, "REPO\tROLE\tLEVEL\tSET\tBY\tREASON", func(r trustRow) []any {
				return []any{r.Repo, r.Role, r.Level, r.Time.Local().Format(time.DateTime), r.Actor, r.Reason}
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
		level, err := protocol.ParseTrust(args[2])
		if err != nil {
			return failure.New(failure.Usage, "%w", err)
		}
		if strings.TrimSpace(args[0]) == "" || strings.TrimSpace(*reason) == "" {
			return failure.New(failure.Usage, "a change of trust needs a role and a --reason")
		}
		r, err := a.knownRepo(ctx, args[1])
		if err != nil {
			return err
		}
		change := store.TrustChange{Role: args[0], Level: level, Reason: *reason, Actor: userName(), Time: time.Now().UTC()}
		if err := a.record(ctx, repo.Repo{ID: r.ID, Root: r.Root}, func(db *store.Store) error { return db.SetTrust(ctx, change) }); err != nil {
			return err
		}
		// Not refused, since the role may be on a branch, or yet to be written.
		if manifest, err := roles.Load(ctx, tree.Tree{Root: r.Root}); err == nil && !slices.Contains(manifest.Names(), change.Role) {
			a.notef("This changes nothing yet: the repo has no role %q. Its roles are %s.", change.Role, strings.Join(manifest.Names(), ", "))
		}
		return a.print(trustRow{r.Root, change}, func(w io.Writer) {
			fmt.Fprintf(w, "%s now has trust %s in %s\n", change.Role, level, r.Root)
		})
	}
	return cmd
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}
