package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"mars/client"
	"mars/internal/home"
	"mars/protocol"
)

func init() {
	addFleetCommand(newRegister)
	addFleetCommand(newUnregister)
}

func newRegister(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "register", Short: "Have the server keep a repo's graph fresh", Args: cobra.NoArgs}
	name, flags := repoFlag(cmd), cmd.Flags()
	remote := flags.String("remote", "", "keep a mirror of the git repo at this `URL`, and register that in place of --repo")
	schedules := flags.Bool("schedules", false, "let the schedules in the repo's manifest start jobs")
	groups := flags.StringSlice("group", nil, "put the repo in these `groups`, and in no others")
	movedFrom := flags.String("moved-from", "", "give this folder the id and the records of the repo that was at this `path`")
	cmd.MarkFlagsMutuallyExclusive("remote", "moved-from")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		req := protocol.Registration{Remote: *remote, MovedFrom: *movedFrom}
		if flags.Changed("schedules") {
			req.Schedules = schedules
		}
		if flags.Changed("group") {
			req.Groups = groups
		}
		if req.Remote == "" {
			r, err := a.findRepo(ctx, *name)
			if req.Repo = r.Root; err != nil {
				return err
			}
		} else if flags.Changed("repo") {
			a.notef("With --remote, the mirror is the repo; %s is left as it is.", *name)
		}
		return a.register(ctx, req)
	}
	return cmd
}

func (a *app) register(ctx context.Context, req protocol.Registration) (err error) {
	// The coordinator has another working folder, so it needs absolute paths.
	if _, notLocal := os.Stat(req.Remote); notLocal == nil && !a.remote() {
		req.Remote, err = filepath.Abs(req.Remote)
	} else if req.MovedFrom != "" {
		req.MovedFrom, err = filepath.Abs(home.ExpandTilde(req.MovedFrom))
	}
	if err != nil {
		return err
	}
	service, err := a.service(ctx)
	if err != nil {
		return err
	}
	r, err := service.Register(ctx, req)
	if err != nil {
		return err
	}
	return a.print(r, func(w io.Writer) {
		fmt.Fprintf(w, "Registered %s as %s.\n", r.Root, r.ID)
		if _, served := service.(*client.Client); !served {
			fmt.Fprintln(w, "`mars serve` will index it.")
		}
	})
}

func newUnregister(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "unregister", Short: "Stop a repo's refreshes and schedules, and keep its records", Args: cobra.NoArgs}
	name := repoFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, root, err := a.serviceFor(cmd.Context(), cmp.Or(*name, "."))
		if err != nil {
			return err
		}
		r, err := service.Unregister(cmd.Context(), root)
		if err != nil {
			return err
		}
		return a.print(r, func(w io.Writer) {
			fmt.Fprintf(w, "Unregistered %s. Its records are kept; `mars eject` removes them.\n", r.Root)
		})
	}
	return cmd
}
