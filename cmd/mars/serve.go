package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"mars/client"
	"mars/cmd/mars/app/fleet"
	"mars/configs"
	"mars/coordinator"
	"mars/coordinator/api"
	"mars/coordinator/broker"
	"mars/coordinator/web"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/protocol"
)

func init() { addCommand(newServe) }

func newServe(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the coordinator, its queue, local workers and the dashboard", Args: cobra.NoArgs,
		Example: "  mars serve --repo .",
	}
	flags := cmd.Flags()
	paths := flags.StringArray("repo", nil, "register this `repo`: a folder inside it, its name or its id (repeatable)")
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
	opts, err := a.fleetOptions(a.stderr)
	if err != nil {
		return err
	}
	lock, err := client.Acquire(ctx, a.home)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	// The port is taken before the fleet starts, so that a busy one is refused with nothing begun.
	site, err := listenHTTP(a.home, a.cfg.Server, opts.Log)
	if err != nil {
		return err
	}
	defer site.close()
	opts.OnFinish = site.prometheus.Observe
	f, err := fleet.Start(ctx, opts)
	if err != nil {
		return err
	}
	// The fleet drains first, while clients can still see their jobs end.
	defer func() { err = errors.Join(err, f.Close()) }()
	for _, r := range repos {
		if _, err := f.Register(ctx, protocol.Registration{Repo: r.Root}); err != nil {
			return err
		}
	}
	f.Go(f.Coordinator.WatchRepos)
	if err := site.serve(f.Coordinator); err != nil {
		return err
	}
	address := client.Address{
		URL: site.url, Certificate: site.certificate, NATSURL: cmp.Or(f.BrokerURL, a.cfg.NATS.URL), Embedded: f.BrokerURL != "", PID: os.Getpid(),
	}
	if err := lock.Announce(address); err != nil {
		return err
	}
	if err := a.printServing(ctx, f); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-f.Queue.Done():
		return f.Queue.Err()
	}
}

func (a *app) printServing(ctx context.Context, f *fleet.Fleet) error {
	ctx = context.WithoutCancel(ctx) // a client may already have seen the server and stopped it, which is no failure
	server, err := a.server(ctx)
	if err != nil {
		return err
	}
	serving := struct {
		Serving bool   `json:"serving"`
		URL     string `json:"url"`
		SignIn  string `json:"sign_in"`
		NATSURL string `json:"nats_url,omitempty"`
	}{Serving: true, URL: server.URL(), NATSURL: f.BrokerURL}
	if serving.SignIn, err = server.SignInLink(ctx); err != nil {
		return err
	}
	return a.print(serving, func(w io.Writer) {
		fmt.Fprintf(w, "mars is serving, under the execution profile %s. Stop it with Ctrl-C.\n", f.Coordinator.Profile)
		fmt.Fprintf(w, "Dashboard: %s\n", serving.SignIn)
		if serving.NATSURL != "" {
			fmt.Fprintf(w, "Workers:   %s\n", serving.NATSURL)
		}
	})
}

// webServer is the HTTP side of `mars serve`.
type webServer struct {
	listener    net.Listener
	server      *http.Server
	prometheus  *api.Prometheus
	certificate []byte
	url         string
}

func listenHTTP(h home.Home, settings configs.Server, log zerolog.Logger) (*webServer, error) {
	security, err := webTLS(h, settings)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", settings.Addr)
	if err != nil {
		return nil, failure.New(failure.Refused, "%w", err).Try("choose another address with --addr; port 0 picks a free one")
	}
	w := &webServer{listener: listener, prometheus: api.NewPrometheus(), server: &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, ErrorLog: stdlog.New(log, "", 0),
	}}
	scheme, addr := "http", listener.Addr().(*net.TCPAddr)
	if security != nil {
		scheme, w.listener, w.certificate = "https", tls.NewListener(listener, security), security.Certificates[0].Certificate[0]
	}
	host := addr.IP.String()
	if addr.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	w.url = scheme + "://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
	return w, nil
}

// webTLS returns nil only for a loopback address, since every request carries a token.
func webTLS(h home.Home, settings configs.Server) (*tls.Config, error) {
	if settings.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
		if err != nil {
			return nil, failure.New(failure.Refused, "server.tls_cert and server.tls_key: %w", err)
		}
		return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
	}
	if host, _, _ := net.SplitHostPort(settings.Addr); bus.IsLoopback(host) {
		return nil, nil
	}
	security, err := broker.ServerTLS(h)
	if err != nil {
		return nil, err
	}
	// No authority has signed this certificate, so users on other hosts need a copy of it, for --server-ca.
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: security.Certificates[0].Certificate[0]})
	return security, home.WriteFile(h.Path("server.crt"), public)
}

// serve starts to answer requests.
func (w *webServer) serve(c *coordinator.Coordinator) error {
	token, err := client.HomeToken(c.Home)
	if err != nil {
		return err
	}
	server := api.Server{
		Coordinator: c, Auth: c.Authenticator(token), Prometheus: w.prometheus, Dashboard: web.Handler(), Version: buildVersion(),
	}
	w.server.Handler = server.Handler()
	go func() { _ = w.server.Serve(w.listener) }() // returns when close is called
	return nil
}

func (w *webServer) close() {
	_ = w.server.Close() // the fleet has stopped, so no request can be answered anyway
	_ = w.listener.Close()
}
