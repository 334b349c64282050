package worker

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"mars/internal/bus"
	"mars/protocol"
)

const (
	// pullTimeout bounds the wait on a pull that a restarted server has forgotten.
	pullTimeout = 4 * time.Second
	pullPause   = 200 * time.Millisecond
	// rememberFor outlasts the redelivery of an assignment whose acknowledgement was lost.
	rememberFor = time.Minute
)

// pullLoop fetches one assignment for each free slot, so none waits in a buffer. start must call free when the job ends.
func (w *worker) pullLoop(ctx context.Context, start func(a protocol.Assignment, free func())) {
	slots := make(chan struct{}, w.self.Slots)
	var consumer jetstream.Consumer
	forgotten := time.Now()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return
		case slots <- struct{}{}:
		}
		free := func() { <-slots }
		a, err := w.pull(ctx, &consumer)
		if err == nil && w.isNew(a.Lease()) {
			start(a, free)
		} else {
			free()
		}
		if err != nil && !errors.Is(err, nats.ErrTimeout) {
			w.Log.Debug().Err(err).Msg("could not pull a job")
			bus.Pause(ctx, pullPause)
		}
		if time.Since(forgotten) > rememberFor {
			maps.DeleteFunc(w.received, func(_ protocol.Lease, at time.Time) bool { return at.Before(forgotten) })
			forgotten = time.Now()
		}
	}
}

func (w *worker) pull(ctx context.Context, consumer *jetstream.Consumer) (a protocol.Assignment, err error) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	if *consumer == nil {
		if *consumer, err = w.Conn.JS.Consumer(ctx, protocol.JobStream, w.self.ID); err != nil {
			return a, err
		}
	}
	msg, err := (*consumer).Next(jetstream.FetchContext(ctx))
	if err != nil {
		return a, err
	}
	_ = msg.Ack() // if it is lost, the assignment comes again and is known
	if a, err = bus.Read[protocol.Assignment](msg.Headers(), msg.Data()); err == nil {
		err = a.Job.Validate()
	}
	if err != nil {
		w.Log.Warn().Err(err).Str("subject", msg.Subject()).Msg("passed over a message that cannot be read")
	}
	return a, err
}

// isNew reports whether a lease arrives for the first time.
func (w *worker) isNew(lease protocol.Lease) bool {
	_, known := w.received[lease]
	w.received[lease] = time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	return !known && w.running[lease] == nil
}
