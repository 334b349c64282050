// Package fleet runs a broker, a coordinator and a worker in one process. `mars serve` is such a
// fleet, and so is the private one that a command starts for its own jobs.
package fleet

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/coordinator"
	"mars/coordinator/auth"
	"mars/coordinator/broker"
	"mars/coordinator/queue"
	"mars/internal/bus"
	"mars/internal/home"
	"mars/protocol"
	"mars/worker"
)

const (
	// cancelTimeout bounds the wait for a private fleet's cancelled jobs to end.
	cancelTimeout = 20 * time.Second
	// closeGrace bounds the wait for the last reports to be stored.
	closeGrace = 3 * time.Second
)

// Options configure a fleet.
type Options struct {
	Home      home.Home
	Config    *configs.Config
	Log       zerolog.Logger
	Profile   protocol.Profile
	Executors map[protocol.Kind]worker.Executor
	// Private runs on a store of its own, with no listener. Its jobs end with it; their results are
	// stored like any others.
	Private bool
	// OnFinish is told of each finished job. It must not block.
	OnFinish func(protocol.JobInfo)
}

// Fleet is a running fleet. Its Service is the operator's.
type Fleet struct {
	*coordinator.Service
	Coordinator *coordinator.Coordinator
	Queue       *queue.Queue
	// BrokerURL is where the embedded server listens. It is empty if there is none, or it is private.
	BrokerURL string

	embedded *broker.Broker
	closers  []func() error
}

// Start returns once the fleet takes jobs. Unless it is private, the caller holds the home's Lock.
func Start(ctx context.Context, opts Options) (*Fleet, error) {
	f := &Fleet{}
	if err := f.start(ctx, opts); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Close stops the parts in the reverse of the order in which they started, since each needs those
// before it: the worker drains while the coordinator still takes its reports, the coordinator stops
// while NATS can still free its lease, and Redis gets the last results before the ledger closes.
func (f *Fleet) Close() (err error) {
	for _, stop := range slices.Backward(f.closers) {
		err = errors.Join(err, stop())
	}
	f.closers = nil
	return err
}

func (f *Fleet) onClose(stop func() error) { f.closers = append(f.closers, stop) }

// Go runs loop until the fleet closes.
func (f *Fleet) Go(loop func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	f.onClose(func() error {
		cancel()
		running.Wait()
		return nil
	})
}

func (f *Fleet) start(ctx context.Context, opts Options) error {
	cfg := *opts.Config
	opts.Config = &cfg
	storeDir := opts.Home.Path("nats")
	settings := coordinator.Options{Home: opts.Home, Config: &cfg, Log: opts.Log, Profile: opts.Profile}
	if opts.Private {
		settings.Owner = "fleet-" + protocol.NewID(time.Now())
		scratch, err := home.NewScratch(opts.Home.Work(), settings.Owner)
		if err != nil {
			return err
		}
		f.onClose(scratch.Remove)
		storeDir, cfg.NATS, cfg.Worker.Kinds = scratch.Dir, configs.NATS{}, protocol.Kinds
		if cfg.Worker.Slots() == 0 {
			cfg.Worker.Concurrency = "auto" // 0 is for a server with workers elsewhere
		}
		if opts.Home.DBOverride != "" {
			// Results that go to another database are no part of this home's fleet.
			settings.LedgerPath, cfg.Redis = filepath.Join(scratch.Dir, "fleet.db"), configs.Redis{}
		}
	}
	c, err := coordinator.Open(ctx, settings)
	if err != nil {
		return err
	}
	f.onClose(c.Close)
	f.Coordinator, f.Service = c, c.As(auth.Operator())
	f.Go(c.Maintain)
	conn, err := f.connect(opts, storeDir)
	if err != nil {
		return err
	}
	f.onClose(func() error { conn.Close(); return nil })
	if f.Queue, err = c.StartQueue(ctx, conn, opts.OnFinish); err != nil {
		return err
	}
	f.onClose(f.Queue.Close)
	if f.embedded != nil {
		f.Go(func(ctx context.Context) {
			if err := f.embedded.AwaitFailure(ctx); err != nil {
				f.Queue.Fail(err)
			}
		})
	}
	if cfg.Worker.Slots() > 0 {
		if err := f.startWorker(ctx, opts, conn); err != nil {
			return err
		}
	}
	if opts.Private {
		f.onClose(func() error {
			return within(cancelTimeout, func(ctx context.Context) error { return f.Queue.CancelAll(ctx, auth.Operator().Name) })
		})
	}
	// Workflows stop before that, so that one whose job is cancelled for this reason can be resumed.
	f.Go(c.RunWorkflows)
	return nil
}

// connect dials the external servers, or starts the embedded one.
func (f *Fleet) connect(opts Options, storeDir string) (*bus.Conn, error) {
	if opts.Config.NATS.URL != "" {
		return bus.Dial(opts.Config.NATS.Target(), nil, opts.Log)
	}
	server, err := broker.Start(broker.Options{
		Home: opts.Home, StoreDir: storeDir, Listen: opts.Config.NATS.Listen, Disposable: opts.Private, Log: opts.Log,
	})
	if err != nil {
		return nil, err
	}
	f.onClose(func() error { server.Close(); return nil })
	f.embedded, f.BrokerURL = server, server.URL()
	return server.Dial()
}

// startWorker returns once the worker has joined, so that the first job does not appear to have none.
func (f *Fleet) startWorker(ctx context.Context, opts Options, conn *bus.Conn) error {
	// When the worker has gone, its last reports are still on their way.
	f.onClose(func() error {
		_ = within(closeGrace, f.Queue.AwaitEmbedded) // those not stored now are stored at the next start
		return nil
	})
	joined, failed := make(chan struct{}), make(chan error, 1)
	f.Go(func(ctx context.Context) {
		failed <- worker.Run(ctx, worker.Options{
			Home: opts.Home, Config: opts.Config, Conn: conn, Log: opts.Log, Profile: opts.Profile,
			Executors: opts.Executors, Embedded: true, Joined: func(protocol.Worker) { close(joined) },
		})
	})
	select {
	case <-joined:
		return nil
	case err := <-failed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func within(limit time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return call(ctx)
}
