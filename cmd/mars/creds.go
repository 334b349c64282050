package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"mars/coordinator/broker"
	"mars/internal/failure"
	"mars/internal/home"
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
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		name := args[0]
		path, err := filepath.Abs(cmp.Or(*out, a.home.Path("creds", name+".creds")))
		if err != nil {
			return err
		}
		if _, err := os.Lstat(path); err == nil && *out != "" {
			return failure.New(failure.Refused, "%s exists", path).Try("name another file with --out")
		}
		creds, err := broker.Issue(a.home, name)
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
			fmt.Fprintf(w, "Wrote %s\nMove it to the worker's host, and run there:\n  mars worker --nats-url nats://HOST:4222 --creds %s\n", path, filepath.Base(path))
			fmt.Fprintln(w, "On this host, the server must listen for it:\n  mars serve --nats-listen 0.0.0.0:4222")
		})
	}
	return cmd
}

func newCredsRevoke(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME", Short: "Refuse a worker's credentials from its next connection on", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := broker.Revoke(a.home, args[0]); err != nil {
				return err
			}
			return a.print(credsResult{Name: args[0]}, func(w io.Writer) {
				fmt.Fprintf(w, "Revoked %s. To cut off a worker that is connected now, restart `mars serve`.\n", args[0])
			})
		},
	}
}
