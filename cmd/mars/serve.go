package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"mars/cmd/mars/app/fleet"
	"mars/coordinator/api"
	"mars/coordinator/refresh"
	"mars/coordinator/schedule"
	"mars/coordinator/store"
	"mars/indexer/graphs"
	"mars/internal/repo"
)

func init() { addCommand(newServe) }

func newServe(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the coordinator, its queue, local workers and the dashboard", Args: cobra.NoArgs,
		Example: "  mars serve --repo .",
	}
	flags := cmd.Flags()
	paths := flags.StringArray("repo", nil, "register the repo that holds this `folder` (repeatable)")
	settingFlag(flags, "concurrency", "worker.concurrency", "the `number` of jobs at once; 0 runs only the coordinator; default: the CPUs")
	settingFlag(flags, "addr", "server.addr", "the `address` of the dashboard and the API; default: 127.0.0.1:9090")
	settingFlag(flags, "nats-listen", "nats.listen", "the `address` at which workers reach the embedded NATS server")
	settingFlag(flags, "nats-url", "nats.url", "use the NATS servers at these `URLs` and embed none")
	settingFlag(flags, "redis-url", "redis.url", "copy results and counters to the Redis at this `URL`")
	codeIntelFlag(cmd)
	modelEndpointFlag(cmd)
	profileFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		repos := make([]repo.Repo, len(*paths))
		for i, path := range *paths {
			var err error
			if repos[i], err = a.repo(cmd.Context(), path); err != nil {
				return err
			}
		}
		return a.serve(cmd.Context(), repos)
	}
	return cmd
}

// serve checks all that can be refused before it changes anything, and runs until ctx ends.
func (a *app) serve(ctx context.Context, repos []repo.Repo) (err error) {
	opts, err := a.fleetOptions(true)
	if err != nil {
		return err
	}
	lock, err := api.Acquire(ctx, a.home)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	web, err := a.listenHTTP(&opts)
	if err != nil {
		return err
	}
	defer web.close()
	f, err := fleet.Start(ctx, opts)
	if err != nil {
		return err
	}
	// The fleet drains first, while clients can still see their jobs end.
	defer func() { err = errors.Join(err, f.Close()) }()
	for _, r := range repos {
		if err := keepRegistered(ctx, f.Ledger, r); err != nil {
			return err
		}
	}

	dutyCtx, stopDuties := context.WithCancel(ctx)
	var duties sync.WaitGroup
	defer duties.Wait()
	defer stopDuties()
	look := a.startDuties(dutyCtx, &duties, f)
	address, err := web.serve(f, look)
	if err != nil {
		return err
	}
	if address.NATSURL, address.Embedded = f.BrokerURL, f.BrokerURL != ""; !address.Embedded {
		address.NATSURL = a.cfg.NATS.URL
	}
	address.RedisURL = a.cfg.Redis.URL
	if err := lock.Announce(address); err != nil {
		return err
	}
	if err := a.printServing(web, f); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-f.Done():
		return f.Err()
	}
}

// startDuties starts what makes jobs by itself. It returns the function that looks at one repo now.
func (a *app) startDuties(ctx context.Context, duties *sync.WaitGroup, f *fleet.Fleet) func(context.Context, store.Repo) error {
	duties.Go(func() { schedule.Run(ctx, f, f.Ledger, f.Log) })
	if !a.cfg.CodeIntel.Enabled {
		return func(context.Context, store.Repo) error { return nil }
	}
	poller := &refresh.Poller{
		Refresh: f.Refresh, Ledger: f.Ledger, Every: a.cfg.Server.Poll, Log: f.Log,
		Fingerprint: func(ctx context.Context, root string) (uint64, error) {
			return graphs.Fingerprint(ctx, a.cfg.CodeIntel, root)
		},
	}
	duties.Go(func() { poller.Run(ctx) })
	return poller.Look
}

func (a *app) printServing(web *webServer, f *fleet.Fleet) error {
	serving := struct {
		Serving bool   `json:"serving"`
		URL     string `json:"url"`
		SignIn  string `json:"sign_in"`
		NATSURL string `json:"nats_url,omitempty"`
	}{true, web.url, web.signIn, f.BrokerURL}
	return a.print(serving, func(w io.Writer) {
		fmt.Fprintf(w, "mars is serving, under the execution profile %s. Stop it with Ctrl-C.\nDashboard: %s\n", f.Profile, serving.SignIn)
		if serving.NATSURL != "" {
			fmt.Fprintf(w, "Workers:   %s\n", serving.NATSURL)
		}
	})
}

// keepRegistered registers a repo, and leaves the settings of one that is registered already.
func keepRegistered(ctx context.Context, ledger *store.Ledger, r repo.Repo) error {
	known, err := ledger.Repo(ctx, r.ID)
	if err != nil || known != nil && known.Registered {
		return err
	}
	return ledger.Register(ctx, store.Repo{ID: r.ID, Root: r.Root})
}
