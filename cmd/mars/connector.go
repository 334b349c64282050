package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"mars/client"
	"mars/cmd/mars/app/fleet"
	"mars/coordinator"
	"mars/coordinator/auth"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/plain"
	"mars/internal/repo"
	"mars/protocol"
)

// connector gives a command its coordinator: the server that --server names, the server of this
// home, or one in this process.
type connector struct {
	host                *host
	serverURL, serverCA string // from the flags

	inProcess *coordinator.Coordinator
}

// serverFlags lets a command and those below it work on another host's server.
func (c *connector) serverFlags(cmd *cobra.Command) *cobra.Command {
	flags := cmd.PersistentFlags()
	flags.StringVar(&c.serverURL, "server", "", "use the server at this `URL`, with the token in MARS_TOKEN")
	flags.StringVar(&c.serverCA, "server-ca", "", "trust the certificate in this `file` for --server (default: MARS_SERVER_CA)")
	return cmd
}

// remote reports whether the coordinator may be on another host, where this host's paths mean nothing.
func (c *connector) remote() bool { return c.serverURL != "" }

// server returns the client of the running server, or nil if there is none.
func (c *connector) server(ctx context.Context) (*client.Client, error) {
	if c.remote() {
		return client.Dial(c.serverURL, os.Getenv("MARS_TOKEN"), home.ExpandTilde(cmp.Or(c.serverCA, os.Getenv("MARS_SERVER_CA"))))
	}
	return client.Connect(ctx, c.host.home)
}

// service returns the running server, or with none up a coordinator in this process, which runs no job.
func (c *connector) service(ctx context.Context) (protocol.Service, error) {
	if c.host.dbFile == "" { // a server knows nothing of --db
		if server, err := c.server(ctx); server != nil || err != nil {
			return server, err
		}
	}
	return c.ownService(ctx)
}

// ownService returns a coordinator in this process, which follows this command's settings and runs no job.
func (c *connector) ownService(ctx context.Context) (_ protocol.Service, err error) {
	if c.inProcess == nil {
		cfg := c.host.cfg
		c.inProcess, err = coordinator.Open(ctx, coordinator.Options{
			Home: c.host.home, Config: cfg, Log: zerolog.Nop(), Profile: cfg.Execution.Profile,
		})
		if err != nil {
			return nil, err
		}
		c.host.onExit(c.inProcess)
	}
	return c.inProcess.As(auth.Operator()), nil
}

// briefly is service for one call, and safe for concurrent use. It is for a long-lived command, which
// should hold no database open, and during which a server may come and go.
func (c *connector) briefly(ctx context.Context, call func(protocol.Service) error) error {
	h := &host{dbFile: c.host.dbFile, home: c.host.home, cfg: c.host.cfg}
	defer h.close()
	service, err := (&connector{host: h}).service(ctx)
	if err != nil {
		return err
	}
	return call(service)
}

// fleet returns where a command's jobs go: with served, to the running server; otherwise to a
// private fleet, which follows this command's settings and cancels what is unfinished when it ends.
func (c *connector) fleet(ctx context.Context, served bool) (protocol.Service, error) {
	if served || c.remote() {
		server, err := c.server(ctx)
		if server == nil && err == nil {
			err = coordinator.ErrNotServing()
		}
		return server, err
	}
	opts, err := c.host.fleetOptions(nil)
	if err != nil {
		return nil, err
	}
	opts.Private = true
	private, err := fleet.Start(ctx, opts)
	if err != nil {
		return nil, err
	}
	c.host.onExit(private)
	return private, nil
}

// fleetFor returns the running server, or with none up a private fleet, which only a command that waits can use.
func (c *connector) fleetFor(ctx context.Context, wait bool) (protocol.Service, error) {
	server, err := c.server(ctx)
	switch {
	case server != nil || err != nil:
		return server, err
	case !wait:
		return nil, coordinator.ErrNotServing().Try("start `mars serve`, or add --wait to run the job in this process")
	}
	return c.fleet(ctx, false)
}

// findRepo asks the coordinator for the repo that a --repo value names: a folder, an id, a name or
// a remote URL. Later calls name the repo by its Root, which also works if it has no records yet.
func (c *connector) findRepo(ctx context.Context, value string) (r protocol.RepoInfo, err error) {
	names, err := c.possibleNames(ctx, value)
	if err != nil {
		return r, err
	}
	service, err := c.service(ctx)
	if err != nil {
		return r, err
	}
	var notFound error
	for _, name := range names {
		if r, err = service.Repo(ctx, name); !failure.Is(err, failure.NotFound) {
			return r, err
		}
		notFound = cmp.Or(notFound, err)
	}
	return r, notFound
}

// possibleNames returns what the coordinator might call the repo that a --repo value names, the likeliest first.
func (c *connector) possibleNames(ctx context.Context, value string) ([]string, error) {
	value = plain.WithoutPasswords(value)
	folder, err := c.host.folder(ctx, value)
	switch {
	case folder.Root == "":
		// It is no folder, though it may be the path of one that has gone.
		path, _ := filepath.Abs(home.ExpandTilde(value))
		return []string{value, path}, nil
	case !c.remote():
		return []string{folder.Root}, err
	}
	// Another host knows this checkout by where it was cloned from, if at all.
	origin, _ := git.Text(ctx, folder.Root, "remote", "get-url", "origin")
	names := []string{plain.WithoutPasswords(origin), value, folder.Root}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || strings.HasPrefix(name, ".") }), nil
}

// serviceFor returns the coordinator, and the Root of the repo that a --repo value names, if there is a value.
func (c *connector) serviceFor(ctx context.Context, value string) (service protocol.Service, root string, err error) {
	var r protocol.RepoInfo
	if value != "" {
		if r, err = c.findRepo(ctx, value); err != nil {
			return nil, "", err
		}
	}
	service, err = c.service(ctx)
	return service, r.Root, err
}

// repo resolves a --repo value for a command that works on the repo's files, on this host. A folder needs no coordinator.
func (c *connector) repo(ctx context.Context, value string) (repo.Repo, error) {
	folder, folderErr := c.host.folder(ctx, plain.WithoutPasswords(value))
	if _, err := os.Stat(c.host.home.Ledger()); err != nil || folder.Root != "" {
		return folder, folderErr
	}
	known, err := c.findRepo(ctx, value)
	if failure.Is(err, failure.NotFound) {
		return folder, folderErr
	} else if err != nil {
		return folder, err
	}
	return c.host.folder(ctx, known.Root)
}

// chosenRepos returns the repos that --repo values name, or with all the registered ones.
func (c *connector) chosenRepos(ctx context.Context, values []string, all bool) (repos []protocol.RepoInfo, err error) {
	if all {
		registered, err := c.registeredRepos(ctx, "")
		for _, r := range registered {
			repos = append(repos, r.RepoInfo)
		}
		return repos, err
	}
	repos = make([]protocol.RepoInfo, len(values))
	for i, value := range values {
		if repos[i], err = c.findRepo(ctx, value); err != nil {
			return nil, err
		}
	}
	return repos, nil
}

// registeredRepos returns the registered repos of a group, or all if group is empty.
func (c *connector) registeredRepos(ctx context.Context, group string) ([]protocol.RepoActivity, error) {
	service, err := c.service(ctx)
	if err != nil {
		return nil, err
	}
	return protocol.AllRepos(ctx, service, protocol.RepoFilter{Registered: true, Group: group})
}
