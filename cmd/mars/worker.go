package main

import (
	"context"
	"net"
	"net/url"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"mars/client"
	"mars/coordinator"
	"mars/coordinator/broker"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
	"mars/worker"
)

func init() { addCommand(newWorker) }

func newWorker(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "worker", Short: "Run jobs for a server, on this host or another", Args: cobra.NoArgs,
		Example: "  mars worker --nats-url nats://coordinator.example.com:4222 --creds build1.creds",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.work(cmd.Context()) },
	}
	flags := cmd.Flags()
	settingFlag(flags, "nats-url", "nats.url", "the `URL` of the fleet's NATS server; default: that of the server on this home")
	settingFlag(flags, "creds", "nats.creds", "the `file` from mars creds issue")
	settingFlag(flags, "concurrency", "worker.concurrency", "the `number` of jobs at once; default: the CPUs")
	settingFlag(flags, "kinds", "worker.kinds", "the job `kinds` to take, separated by commas; default: all")
	codeIntelFlag(cmd)
	modelEndpointFlag(cmd)
	profileFlags(cmd)
	return cmd
}

func (a *app) work(ctx context.Context) error {
	if a.cfg.Worker.Slots() == 0 {
		return failure.New(failure.Usage, "a worker needs a concurrency of at least 1")
	}
	opts, err := a.fleetOptions(a.stderr)
	if err != nil {
		return err
	}
	conn, err := a.dialFleet(ctx, opts.Log)
	if err != nil {
		return err
	}
	defer conn.Close()
	return worker.Run(ctx, worker.Options{
		Home: a.home, Config: a.cfg, Conn: conn, Log: opts.Log, Profile: opts.Profile, Executors: opts.Executors,
		Joined: func(self protocol.Worker) {
			opts.Log.Info().Str("worker", self.ID).Str("profile", string(opts.Profile)).Msg("joined the fleet")
		},
	})
}

// dialFleet connects to nats.url, or without one to the server of this home.
func (h *host) dialFleet(ctx context.Context, log zerolog.Logger) (*bus.Conn, error) {
	settings := h.cfg.NATS
	local, err := client.Find(ctx, h.home)
	if err != nil {
		return nil, err
	}
	var options []nats.Option
	if settings.URL == "" {
		if local == nil {
			return nil, coordinator.ErrNotServing().Try("start `mars serve`, or pass --nats-url and --creds")
		}
		if settings.URL = local.NATSURL; local.Embedded {
			options = append(options, nats.SetCustomDialer(homeDialer{h.home}))
		}
	}
	var creds *bus.Credentials
	switch {
	case settings.Creds != "":
		creds, err = bus.ReadCredentials(settings.Creds)
	case local != nil && local.Embedded && local.NATSURL == settings.URL:
		creds, err = broker.LocalCredentials(h.home)
	}
	if err != nil {
		return nil, err
	}
	return bus.Dial(settings.Target(), creds, log, options...)
}

// homeDialer follows this home's server, whose port may change when it restarts.
type homeDialer struct{ home home.Home }

func (d homeDialer) Dial(network, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	address, err := client.Find(ctx, d.home)
	if address == nil || err != nil || !address.Embedded {
		return nil, coordinator.ErrNotServing()
	}
	server, err := url.Parse(address.NATSURL)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, server.Host)
}
