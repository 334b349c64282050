package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/configs"
	"mars/internal/failure"
	"mars/protocol"
)

func init() {
	addFleetCommand(func(a *app) *cobra.Command {
		return group("tokens", "Create, list and revoke the tokens with which a team shares a server", newTokensCreate(a), newTokensList(a),
			byID(a, "revoke NAME", "Refuse a token from now on, with its dashboard sessions", protocol.Service.RevokeToken,
				func(token protocol.Token) error {
					return a.print(token, func(w io.Writer) { fmt.Fprintf(w, "Revoked %s.\n", token.Name) })
				}))
	})
}

func newTokensCreate(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Create a token, and print it this once", Args: cobra.ExactArgs(1),
		Example: "  mars tokens create ci --rights submit --repo api --expires 90d",
	}
	flags := cmd.Flags()
	right := flags.String("rights", "", "what it may do: `read`, submit or admin (required)")
	repos := flags.StringArray("repo", nil, "limit it to this `repo` (repeatable; default: the whole fleet)")
	expires := flags.String("expires", "", "how `long` it works, such as 90d or 12h (default: until it is revoked)")
	_ = cmd.MarkFlagRequired("rights") // defined just above
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		req := protocol.TokenRequest{Name: args[0], Right: protocol.Right(*right)}
		if flags.Changed("expires") {
			life, err := configs.ParseDuration(*expires)
			if req.LifeSeconds = int64(life.Seconds()); err != nil || req.LifeSeconds < 1 {
				return failure.New(failure.Usage, "--expires must be a second or more, such as 90d or 12h")
			}
		}
		if flags.Changed("repo") && (len(*repos) == 0 || slices.Contains(*repos, "")) {
			return failure.New(failure.Usage, "--repo is empty") // a script's unset variable must not widen the token
		}
		chosen, err := a.chosenRepos(ctx, *repos, false)
		if err != nil {
			return err
		}
		for _, r := range chosen {
			req.Repos = append(req.Repos, r.Root)
		}
		service, err := a.service(ctx)
		if err != nil {
			return err
		}
		token, err := service.CreateToken(ctx, req)
		if err != nil {
			return err
		}
		if !a.json {
			a.notef("This is the only time that the token is shown. Its holder puts it in MARS_TOKEN.")
		}
		return a.print(token, func(w io.Writer) { fmt.Fprintln(w, token.Secret) })
	}
	return cmd
}

func newTokensList(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the tokens that have not been revoked", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := a.service(cmd.Context())
			if err != nil {
				return err
			}
			tokens, err := service.Tokens(cmd.Context())
			if err != nil {
				return err
			}
			const none = "No tokens. `mars tokens create` makes one."
			return a.print(tokens, func(w io.Writer) { table(w, tokens, none, "NAME\tRIGHTS\tREPOS\tCREATED\tBY\tEXPIRES", tokenCells) })
		},
	}
}

func tokenCells(t protocol.Token) []any {
	expires := "never"
	if t.ExpiresAt != nil {
		if expires = localTime(*t.ExpiresAt); time.Now().After(*t.ExpiresAt) {
			expires += " (expired)"
		}
	}
	return []any{t.Name, t.Right, cmp.Or(strings.Join(t.Repos, ","), "all"), localTime(t.CreatedAt), t.CreatedBy, expires}
}
