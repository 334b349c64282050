// Package worker pulls jobs and runs them. It keeps no state but caches: all that it owes the
// fleet is a heartbeat while a job runs, and one report when the job ends.
package worker

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/internal/bus"
	"mars/internal/home"
	"mars/internal/source"
	"mars/protocol"
	"mars/worker/workspace"
)

// reportGrace is how long a stopping worker waits for its interrupted jobs to report.
const reportGrace = 10 * time.Second

// Options configure a worker.
type Options struct {
	Home      home.Home
	Config    *configs.Config
	Conn      *bus.Conn
	Log       zerolog.Logger
	Profile   protocol.Profile
	Executors map[protocol.Kind]Executor
	// Embedded says that the coordinator runs in this process.
	Embedded bool
	// Joined is called once, when the coordinator has first answered.
	Joined func(protocol.Worker)
}

type worker struct {
	Options
	self     protocol.Worker
	mirrors  source.Cache
	beatNow  chan struct{}
	received map[protocol.Lease]time.Time // used only by pullLoop

	mu       sync.Mutex
	running  map[protocol.Lease]*Task
	draining bool
}

// Run works until ctx ends. It then takes no more jobs, gives the running ones worker.drain to
// finish, and hands the rest back. It returns early only if the worker is refused.
func Run(ctx context.Context, opts Options) error {
	w, err := newWorker(opts)
	if err != nil {
		return err
	}
	// life outlasts ctx, because draining needs heartbeats and reports.
	life, die := context.WithCancel(context.WithoutCancel(ctx))
	defer die()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	var background, jobs sync.WaitGroup
	joined := make(chan struct{})
	var refusal error
	background.Go(func() {
		refusal = w.beatLoop(life, joined)
		stop()
	})
	background.Go(func() { w.tidyLoop(life) })
	select {
	case <-ctx.Done():
	case <-joined:
		if w.Joined != nil {
			w.Joined(w.self)
		}
		w.pullLoop(ctx, func(a protocol.Assignment, free func()) {
			task := w.hold(life, a)
			jobs.Go(func() {
				defer free()
				w.run(life, task)
			})
		})
		w.drain(life, &jobs)
	}
	die()
	background.Wait()
	return refusal
}

func newWorker(opts Options) (*worker, error) {
	host, err := opts.Home.HostID()
	if err != nil {
		return nil, err
	}
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	self := protocol.Worker{
		ID: opts.Conn.ID, Host: host, Hostname: hostname,
		Profile: opts.Profile, Slots: opts.Config.Worker.Slots(), Embedded: opts.Embedded,
	}
	for _, kind := range protocol.Kinds {
		if opts.Executors[kind] != nil && opts.Config.Worker.Takes(kind) {
			self.Kinds = append(self.Kinds, kind)
		}
	}
	return &worker{
		Options: opts, self: self, mirrors: source.NewCache(opts.Home, opts.Config.Worker.MirrorsMB<<20),
		beatNow: make(chan struct{}, 1), running: map[protocol.Lease]*Task{}, received: map[protocol.Lease]time.Time{},
	}, nil
}

// drain stops the worker in this order: say so, wait, interrupt, wait for the reports, say
// farewell. The farewell comes last because it frees every lease that has no report before it.
func (w *worker) drain(life context.Context, jobs *sync.WaitGroup) {
	w.mu.Lock()
	w.draining = true
	if len(w.running) > 0 {
		w.Log.Info().Int("jobs", len(w.running)).Msgf("draining for up to %s", w.Config.Worker.Drain)
	}
	w.mu.Unlock()
	w.beatSoon()
	idle := make(chan struct{})
	go func() {
		jobs.Wait()
		close(idle)
	}()
	if !closesWithin(idle, w.Config.Worker.Drain) {
		w.mu.Lock()
		for _, task := range w.running {
			task.interrupt(errStopping)
		}
		w.mu.Unlock()
		if !closesWithin(idle, reportGrace) {
			return // a job may still be running, so its lease is left to run out
		}
	}
	ctx, cancel := context.WithTimeout(life, 2*time.Second)
	defer cancel()
	if _, err := bus.Store(ctx, w.Conn, protocol.FarewellPrefix+w.self.ID, protocol.Farewell{Worker: w.self.ID}); err != nil {
		w.Log.Debug().Err(err).Msg("could not say farewell")
	}
}

func closesWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// tidyLoop removes the workspaces that dead processes on this host left behind, and the spare trees that no job has needed.
func (w *worker) tidyLoop(ctx context.Context) {
	for {
		_, err := home.Sweep(w.Home.Work())
		if err := errors.Join(err, workspace.TrimSpares(w.Home)); err != nil {
			w.Log.Warn().Err(err).Msg("could not remove old workspaces")
		}
		if !bus.Pause(ctx, time.Minute) {
			return
		}
	}
}
