package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"mars/client"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/plain"
	"mars/internal/repo"
	"mars/protocol"
)

func init() {
	addFleetCommand(newRegister)
	addFleetCommand(newUnregister)
}

func newRegister(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "register", Short: "Have the server keep a repo's graph fresh", Args: cobra.NoArgs}
	name, flags := repoFlag(cmd), cmd.Flags()
	remotes := flags.StringArray("remote", nil,
		"keep a mirror of the git repo at this `URL`, and register that in place of --repo (repeatable)")
	org := flags.String("org", "", "the same as --remote for every repo of the organisation at this `URL`, on one of the forges")
	scan := flags.String("scan", "", "register every git repo below this `folder`")
	schedules := flags.Bool("schedules", false, "let the schedules in the repo's manifest start jobs")
	issues := flags.Bool("issues", false, "let the label mars on the repo's forge start work")
	groups := flags.StringSlice("group", nil, "put the repo in these `groups`, and in no others")
	movedFrom := flags.String("moved-from", "", "give this folder the id and the records of the repo that was at this `path`")
	cmd.MarkFlagsMutuallyExclusive("remote", "org", "scan", "moved-from")
	cmd.MarkFlagsMutuallyExclusive("repo", "org", "scan")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		var req protocol.Registration
		if flags.Changed("schedules") {
			req.Schedules = schedules
		}
		if flags.Changed("issues") {
			req.Issues = issues
		}
		if flags.Changed("group") {
			req.Groups = groups
		}
		service, err := a.service(ctx)
		if err != nil {
			return err
		}
		var folders []string
		switch {
		case flags.Changed("org"):
			*remotes, err = service.OrgRepos(ctx, *org)
		case flags.Changed("scan"):
			folders, err = a.scanForRepos(*scan)
		case !flags.Changed("remote"):
			r, findErr := a.findRepo(ctx, *name)
			folders, err = []string{r.Root}, findErr
		case flags.Changed("repo"):
			a.notef("With --remote, the mirror is the repo; %s is left as it is.", *name)
		}
		if *movedFrom != "" && err == nil {
			req.MovedFrom, err = filepath.Abs(home.ExpandTilde(*movedFrom))
		}
		if err != nil {
			return err
		}
		requests := a.registrations(req, folders, *remotes)
		if flags.Changed("org") || flags.Changed("scan") || len(requests) != 1 {
			return a.registerAll(ctx, service, requests)
		}
		r, err := service.Register(ctx, requests[0])
		if err != nil {
			return err
		}
		return a.print(r, func(w io.Writer) { writeRegistered(w, service, r) })
	}
	return cmd
}

// registrations returns a copy of req for each folder and each remote.
func (c *connector) registrations(req protocol.Registration, folders, remotes []string) (requests []protocol.Registration) {
	for _, req.Repo = range folders {
		requests = append(requests, req)
	}
	for _, req.Remote = range remotes {
		// The coordinator has another working folder, so it needs an absolute path.
		if _, notLocal := os.Stat(req.Remote); notLocal == nil && !c.remote() {
			req.Remote, _ = filepath.Abs(req.Remote) // the working folder exists, since the path was found
		}
		if !slices.Contains(requests, req) {
			requests = append(requests, req)
		}
	}
	return requests
}

// registerAll registers every repo that it can, a few at a time. One that fails does not hold back the others.
func (c *console) registerAll(ctx context.Context, service protocol.Service, requests []protocol.Registration) error {
	if len(requests) == 0 {
		return failure.New(failure.NotFound, "there is no repo there to register")
	}
	repos, problems := make([]protocol.RepoInfo, len(requests)), make([]error, len(requests))
	var group errgroup.Group
	group.SetLimit(4)
	for i, req := range requests {
		group.Go(func() error {
			repos[i], problems[i] = service.Register(ctx, req)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var verdict error
	registered := []protocol.RepoInfo{}
	for i, req := range requests {
		if problems[i] == nil {
			registered = append(registered, repos[i])
			continue
		}
		c.notef("mars: %s: %s", plain.WithoutPasswords(req.Repo+req.Remote), failure.Line(problems[i]))
		verdict = exitCode(1)
	}
	return cmp.Or(c.print(registered, func(w io.Writer) { writeRegistered(w, service, registered...) }), verdict)
}

func writeRegistered(w io.Writer, service protocol.Service, repos ...protocol.RepoInfo) {
	for _, r := range repos {
		fmt.Fprintf(w, "Registered %s as %s.\n", r.Root, r.ID)
	}
	if _, served := service.(*client.Client); !served && len(repos) == 1 {
		fmt.Fprintln(w, "`mars serve` will index it.")
	} else if !served && len(repos) > 1 {
		fmt.Fprintln(w, "`mars serve` will index them.")
	}
}

// scanForRepos lists the git checkouts at or below a folder. It looks into no checkout, hidden folder or node_modules,
// where a repo is another's dependency, and it follows no link.
func (a *app) scanForRepos(folder string) (roots []string, err error) {
	if a.remote() || folder == "" {
		return nil, failure.New(failure.Usage, "--scan needs a folder on this host, and so cannot go with --server")
	}
	top, err := repo.RealPath(home.ExpandTilde(folder))
	if err != nil {
		return nil, err
	}
	ownHome, _ := repo.RealPath(a.home.Dir) // one that cannot be resolved holds no mirrors
	err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == top && err != nil:
			return err
		case err != nil:
			a.notef("Passing over %s: %v", path, err)
			return nil
		case !entry.IsDir():
			return nil
		case path == ownHome || path != top && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		}
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			roots = append(roots, path)
			return fs.SkipDir
		}
		return nil
	})
	return roots, err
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
