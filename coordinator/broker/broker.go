// Package broker embeds a NATS server with JetStream, and issues the credentials that let workers in.
//
// On loopback the server speaks plain text. Beyond it, it uses a self-signed certificate that workers pin (identity.go).
// Credentials are a name and a random password, of which the home keeps a digest and the limits that were granted
// (credentials.go). The gate checks them at each connection, confines a worker to its own subjects, and ends the
// connections of revoked credentials (gate.go).
package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
)

// startTimeout covers reading a large store back after a crash.
const startTimeout = 2 * time.Minute

// Options configure the embedded server.
type Options struct {
	Home     home.Home
	StoreDir string
	// Listen is a host and port. If it is empty, only this process can connect.
	Listen string
	// Disposable marks a store that dies with the process, and so need not be synced.
	Disposable bool
	Log        zerolog.Logger
}

// Broker is a running server.
type Broker struct {
	server   *server.Server
	operator bus.Credentials
	log      *serverLog
	stop     context.CancelFunc
	watching sync.WaitGroup
}

// Start starts the server and returns once it takes connections.
func Start(opts Options) (*Broker, error) {
	operator, err := operatorCredentials(opts.Home)
	if err != nil {
		return nil, err
	}
	if err := home.MkdirAll(opts.StoreDir); err != nil {
		return nil, err
	}
	gate := &gate{home: opts.Home, operator: operator, connected: map[uint64]login{}}
	config := &server.Options{
		ServerName: "mars", NoSigs: true, DisableJetStreamBanner: true,
		JetStream: true, StoreDir: opts.StoreDir, SyncAlways: !opts.Disposable,
		CustomClientAuthentication: gate,
	}
	if err := listen(config, opts); err != nil {
		return nil, err
	}
	srv, err := server.NewServer(config)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	gate.server = srv
	if err := gate.export(); err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log := &serverLog{log: opts.Log, fatal: make(chan error, 1), trouble: make(chan struct{}, 1)}
	srv.SetLogger(log, false, false)
	srv.Start()
	select {
	case err = <-log.fatal:
	default:
		if !srv.ReadyForConnections(startTimeout) {
			err = errors.New("the server did not come up")
		}
	}
	if err != nil {
		srv.Shutdown()
		return nil, failure.New(failure.Refused, "start NATS: %w", err).Try("if the port is taken, choose another with --nats-listen")
	}
	ctx, stop := context.WithCancel(context.Background())
	b := &Broker{server: srv, operator: operator, log: log, stop: stop}
	b.watching.Go(func() { gate.disconnectRevoked(ctx) })
	return b, nil
}

// listen sets where the server listens. Beyond loopback, it insists on TLS.
func listen(config *server.Options, opts Options) error {
	if config.DontListen = opts.Listen == ""; config.DontListen {
		return nil
	}
	host, port, err := net.SplitHostPort(opts.Listen)
	if err != nil {
		return err
	}
	if config.Port, err = strconv.Atoi(port); err != nil {
		return err
	}
	if config.Host = host; config.Port == 0 {
		config.Port = server.RANDOM_PORT
	}
	if !bus.IsLoopback(host) {
		config.TLS, config.TLSTimeout = true, 10
		config.TLSConfig, err = ServerTLS(opts.Home)
	}
	return err
}

// URL is where processes on this host reach the server.
func (b *Broker) URL() string {
	addr, ok := b.server.Addr().(*net.TCPAddr)
	if !ok {
		return ""
	}
	host := addr.IP.String()
	if addr.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "nats://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}

// Dial connects within the process, with every permission.
func (b *Broker) Dial() (*bus.Conn, error) {
	return bus.Dial(bus.Target{Plaintext: true}, &b.operator, b.log.log, nats.InProcessServer(b.server))
}

// AwaitFailure returns an error when the store has stopped taking writes, or nil when ctx ends.
// After one failed write, as on a full disk, a stream refuses all others until the server restarts.
func (b *Broker) AwaitFailure(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-b.log.trouble:
		}
		if health := b.server.Healthz(nil); health.Error != "" {
			return failure.New(failure.Busy, "the queue's store failed: %s", health.Error).
				Try("free or mend the disk and start `mars serve` again; accepted jobs are kept")
		}
	}
}

// Close stops the server, and waits until its store is closed.
func (b *Broker) Close() {
	b.stop()
	b.watching.Wait()
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// serverLog passes the server's log on. The server reports a failed start only by logging it.
type serverLog struct {
	log     zerolog.Logger
	fatal   chan error
	trouble chan struct{}
}

func (l *serverLog) Noticef(format string, v ...any) { l.log.Debug().Msgf("nats: "+format, v...) }
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Tracef(string, ...any)           {}
func (l *serverLog) Warnf(format string, v ...any)   { l.log.Debug().Msgf("nats: "+format, v...) }

func (l *serverLog) Errorf(format string, v ...any) {
	l.log.Warn().Msgf("nats: "+format, v...)
	select {
	case l.trouble <- struct{}{}:
	default:
	}
}

func (l *serverLog) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}
