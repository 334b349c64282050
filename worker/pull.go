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

// pullLoop fetches assignments while a slot is free, so none waits in a buffer. start must call free when the job ends.
func (w *worker) pullLoop(ctx context.Context, start func(a protocol.Assignment, free func())) {
	slots := make(chan struct{}, w.self.Slots)
	free := func() { <-slots }
	var consumer jetstream.Consumer
	// The coordinator puts no more assignments in a message than it knows of free slots.
	var pulled []protocol.Assignment
	forgotten := time.Now()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return
		case slots <- struct{}{}:
		}
		if len(pulled) == 0 {
			var err error
			if pulled, err = w.pull(ctx, &consumer); err != nil && !errors.Is(err, nats.ErrTimeout) {
				w.Log.Debug().Err(err).Msg("could not pull a job")
				bus.Pause(ctx, pullPause)
			}
		}
		if len(pulled) > 0 {
			start(pulled[0], free)
			pulled = pulled[1:]
		} else {
			free()
		}
		if time.Since(forgotten) > rememberFor {
			maps.DeleteFunc(w.received, func(_ protocol.Lease, at time.Time) bool { return at.Before(forgotten) })
			forgotten = time.Now()
		}
	}
}

// pull returns the assignments of the next message, or none if that message has come before.
func (w *worker) pull(ctx context.Context, consumer *jetstream.Consumer) (assignments []protocol.Assignment, err error) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	if *consumer == nil {
		if *consumer, err = w.Conn.JS.Consumer(ctx, protocol.JobStream, w.self.ID); err != nil {
			return nil, err
		}
	}
	msg, err := (*consumer).Next(jetstream.FetchContext(ctx))
	if err != nil {
		return nil, err
	}
	_ = msg.Ack() // if it is lost, the message comes again and is known
	isRepeat := false
	for _, body := range bus.Bodies(msg.Data()) {
		a, err := bus.Read[protocol.Assignment](msg.Headers(), body)
		if err == nil {
			err = a.Job.Validate()
		}
		if err != nil {
			w.Log.Warn().Err(err).Str("subject", msg.Subject()).Msg("passed over a message that cannot be read")
			continue
		}
		// A message stays until its longest job ends, so its other leases may be forgotten by the time that it comes again.
		isRepeat = !w.isNew(a.Lease()) || isRepeat
		assignments = append(assignments, a)
	}
	if isRepeat {
		return nil, nil
	}
	return assignments, nil
}

// isNew reports whether a lease arrives for the first time.
func (w *worker) isNew(lease protocol.Lease) bool {
	_, known := w.received[lease]
	w.received[lease] = time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	return !known && w.running[lease] == nil
}
