package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"mars/coordinator/broker"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
)

func init() {
	addCommand(func(a *app) *cobra.Command {
		return group("creds", "Issue and revoke the credentials of workers on other hosts", newCredsIssue(a), newCredsRevoke(a))
	})
}

type credsResult struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"`
}

func newCredsIssue(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "issue NAME", Short: "Write the one file that a worker on another host needs", Args: cobra.ExactArgs(1)}
	// Not the current folder by default: that is usually a repo, where the file might be committed.
	out := cmd.Flags().String("out", "", "the `file` to write; default: creds/NAME.creds under the mars home")
	kinds := cmd.Flags().StringSlice("kinds", nil, "the only job `kinds` that the worker may take; default: all")
	profile := cmd.Flags().String("execution-profile", "", "the most that its jobs may ask for: observer, isolated or host; default: any")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		name := args[0]
		grant, err := parseGrant(*kinds, *profile)
		if err != nil {
			return failure.New(failure.Usage, "%w", err)
		}
		path, err := filepath.Abs(cmp.Or(*out, a.home.Path("creds", name+".creds")))
		if err != nil {
			return err
		}
		if _, err := os.Lstat(path); err == nil && *out != "" {
			return failure.New(failure.Refused, "%s exists", path).Try("name another file with --out")
		}
		creds, err := broker.Issue(a.home, name, grant)
		if err != nil {
			return err
		}
		data, err := json.MarshalIndent(creds, "", "  ")
		if err == nil {
			err = home.WriteFile(path, append(data, '\n'))
		}
		if err != nil {
			return errors.Join(err, broker.Revoke(a.home, name))
		}
		return a.print(credsResult{name, path}, func(w io.Writer) {
			fmt.Fprintf(w, "Wrote %s\nMove it to the worker's host, and run there:\n", path)
			fmt.Fprintf(w, "  mars worker --nats-url nats://HOST:4222 --creds %s\n", filepath.Base(path))
			fmt.Fprintln(w, "On this host, the server must listen for it:\n  mars serve --nats-listen 0.0.0.0:4222")
		})
	}
	return cmd
}

func parseGrant(kinds []string, profile string) (grant broker.Grant, err error) {
	for _, name := range kinds {
		kind, err := protocol.ParseKind(strings.TrimSpace(name))
		if err != nil {
			return grant, err
		}
		grant.Kinds = append(grant.Kinds, kind)
	}
	if profile != "" {
		grant.Profile, err = protocol.ParseProfile(profile)
	}
	return grant, err
}

func newCredsRevoke(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME", Short: "Refuse a worker's credentials, and end its connection", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := broker.Revoke(a.home, args[0]); err != nil {
				return err
			}
			return a.print(credsResult{Name: args[0]}, func(w io.Writer) {
				fmt.Fprintf(w, "Revoked %s. A worker that is connected with them is cut off within a second.\n", args[0])
			})
		},
	}
}
