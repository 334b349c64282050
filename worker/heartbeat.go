package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"mars/configs"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/protocol"
	"mars/worker/model"
)

const (
	firstBeatEvery = 200 * time.Millisecond
	beatTimeout    = 3 * time.Second
)

func (w *worker) beatSoon() {
	select {
	case w.beatNow <- struct{}{}:
	default:
	}
}

// beatLoop sends heartbeats until ctx ends or the coordinator refuses one, and closes joined at the
// first answer. While there is no answer the jobs go on: if their leases have passed to others, the
// coordinator will refuse their reports.
func (w *worker) beatLoop(ctx context.Context, joined chan<- struct{}) error {
	cancels, err := w.Conn.Subscribe(protocol.CancelPrefix+w.self.ID, func(*nats.Msg) { w.beatSoon() })
	if err != nil {
		return err
	}
	defer func() { _ = cancels.Unsubscribe() }() // fails only if the connection is gone
	period, answered := firstBeatEvery, true
	for {
		once, cancel := context.WithTimeout(ctx, min(beatTimeout, max(2*period, time.Second)))
		orders, err := w.beat(once)
		cancel()
		if _, refused := errors.AsType[*bus.Refusal](err); refused {
			return failure.New(failure.Refused, "worker %s: %w", w.self.ID, err).
				Try("run the same release of mars on every host, with credentials that have not been revoked")
		}
		if w.Conn.IsClosed() { // the client stops reconnecting only when the server turns it away
			return failure.New(failure.Refused, "NATS turned worker %s away: %v", w.self.ID, w.Conn.LastError()).
				Try("its credentials may have been revoked")
		}
		if err == nil {
			period = time.Duration(orders.BeatMillis) * time.Millisecond
			if joined != nil {
				close(joined)
				joined = nil
			}
		} else if answered && ctx.Err() == nil {
			w.Log.Warn().Err(err).Msg("waiting for the coordinator")
		}
		answered = err == nil
		select {
		case <-ctx.Done():
			return nil
		case <-w.beatNow:
		case <-time.After(period):
		}
	}
}

// beat sends one heartbeat, and stops the jobs that the answer names.
func (w *worker) beat(ctx context.Context) (protocol.Orders, error) {
	beat := protocol.Heartbeat{Worker: w.self, Unfit: w.unfit(), Repos: w.mirrors.Repos()}
	endpoints := modelEndpoints(w.Config, w.self.Host)
	beat.Pauses = endpoints.pauses(model.SharedThrottle)
	w.mu.Lock()
	beat.Worker.Draining = w.draining
	for lease, task := range w.running {
		beat.Held = append(beat.Held, protocol.Held{Lease: lease, Progress: task.progress.Load()})
	}
	w.mu.Unlock()
	orders, err := bus.Ask[protocol.Orders](ctx, w.Conn, protocol.HeartbeatSubject, beat)
	endpoints.obey(model.SharedThrottle, orders.Pauses)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, lease := range orders.Lost {
		if task := w.running[lease]; task != nil {
			task.abandon(errLeaseLost)
		}
	}
	for _, lease := range orders.Cancelled {
		if task := w.running[lease]; task != nil {
			task.interrupt(errCancelled)
		}
	}
	return orders, err
}

func (w *worker) unfit() []protocol.Kind {
	if w.Home.CheckRoom(w.Config.Queue.MinFreeMB) != nil {
		return protocol.Kinds
	}
	for _, tier := range configs.Tiers {
		if _, err := w.Config.ModelFor(tier); err == nil {
			return nil
		}
	}
	return slices.DeleteFunc(slices.Clone(protocol.Kinds), func(kind protocol.Kind) bool { return !kind.Descriptor().NeedsModel })
}
