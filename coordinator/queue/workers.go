package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"mars/internal/bus"
	"mars/internal/plain"
	"mars/protocol"
)

const (
	// redeliverAfter covers an assignment that was lost on its way. Workers acknowledge on receipt.
	redeliverAfter = 3 * time.Second
	longestBeat    = time.Second
)

// member is a worker that the coordinator knows of. Queue.mu guards its fields.
type member struct {
	protocol.Worker
	jobs   map[*entry]bool
	repos  []string
	unfit  []protocol.Kind
	seen   time.Time
	joined bool // it has a consumer; a worker known only from a recovered lease has not joined
}

func (m *member) room() int { return m.Slots - len(m.jobs) }

// hasRoom also passes over a worker that has been silent for too long, which may be dead.
func (m *member) hasRoom(silence time.Duration) bool {
	return m.joined && !m.Draining && m.room() > 0 && time.Since(m.seen) < silence
}

func (m *member) has(repo protocol.Repo) bool {
	return m.Host == repo.Host || slices.Contains(m.repos, repo.ID)
}

// member returns the worker with this id, making it known if need be. It runs under mu.
func (c *Queue) member(id string) *member {
	if c.workers[id] == nil {
		c.workers[id] = &member{Worker: protocol.Worker{ID: id}, jobs: map[*entry]bool{}, seen: time.Now()}
	}
	return c.workers[id]
}

// answerWorkers serves the workers' requests, each in its own goroutine so that none delays a heartbeat.
func (c *Queue) answerWorkers() error {
	sub, err := c.Conn.Subscribe(protocol.RequestPrefix+"*", func(msg *nats.Msg) {
		c.tasks.Go(func() {
			switch msg.Subject {
			case protocol.HeartbeatSubject:
				answer(c, msg, c.heartbeat)
			case protocol.SourceSubject:
				answer(c, msg, c.shipSource)
			case protocol.NoRetrySubject:
				answer(c, msg, c.forbidRetry)
			}
		})
	})
	if err != nil {
		return err
	}
	context.AfterFunc(c.ctx, func() { _ = sub.Unsubscribe() }) // fails only if the connection is gone
	return c.Conn.Flush()
}

func answer[Question, Answer any](c *Queue, msg *nats.Msg, handle func(Question) (Answer, error)) {
	var reply Answer
	question, err := protocol.Decode[Question](msg.Data)
	if err != nil {
		err = &bus.Refusal{Reason: unreadable(msg.Data, err)}
		c.Log.Warn().Msg(err.Error())
	} else {
		reply, err = handle(question)
	}
	if err := bus.Respond(msg, reply, err); err != nil {
		c.Log.Debug().Err(err).Msg("could not answer a worker")
	}
}

// unreadable words the refusal of a request. Every wire version names the worker in the same place.
func unreadable(data []byte, err error) string {
	var request struct {
		Body struct{ Worker struct{ ID string } }
	}
	_ = json.Unmarshal(data, &request) // the name is a courtesy
	name, _ := plain.Cut(request.Body.Worker.ID, 128)
	if other, ok := errors.AsType[*protocol.VersionError](err); ok {
		return fmt.Sprintf("refused worker %q: it speaks wire version %d, and the coordinator version %d", name, other.Got, protocol.Version)
	}
	return fmt.Sprintf("refused worker %q: %v", name, err)
}

// heartbeat renews a worker's leases, and tells it which of them to give up.
func (c *Queue) heartbeat(beat protocol.Heartbeat) (protocol.Orders, error) {
	orders := protocol.Orders{BeatMillis: min(c.Config.Queue.Lease/5, longestBeat).Milliseconds()}
	if !protocol.IsToken(beat.Worker.ID) {
		return orders, &bus.Refusal{Reason: fmt.Sprintf("%q cannot be a worker's id", beat.Worker.ID)}
	}
	c.mu.Lock()
	m := c.member(beat.Worker.ID)
	beat.Worker.Draining = beat.Worker.Draining || m.Draining // heartbeats may be handled out of order
	m.Worker, m.repos, m.unfit, m.seen = beat.Worker, beat.Repos, beat.Unfit, time.Now()
	for _, held := range beat.Held {
		e := c.leased(held.Lease)
		if e == nil {
			orders.Lost = append(orders.Lost, held.Lease)
			continue
		}
		e.lease.renewed, e.lease.progress, e.lease.begun = m.seen, held.Progress, true
		if e.Cancelled {
			orders.Cancelled = append(orders.Cancelled, held.Lease)
		}
	}
	joined := m.joined
	c.mu.Unlock()
	defer c.wakeAdmit.wake()
	if joined {
		return orders, nil
	}
	return orders, c.join(m, beat.Worker)
}

// join gives a worker its consumer.
func (c *Queue) join(m *member, w protocol.Worker) error {
	c.membership.Lock()
	defer c.membership.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, closeTimeout)
	defer cancel()
	_, err := c.streams.jobs.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: w.ID, FilterSubject: protocol.WorkerFilter(w.ID), AckPolicy: jetstream.AckExplicitPolicy, AckWait: redeliverAfter,
		MemoryStorage: c.sharesFate(),
	})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !m.joined {
		c.Log.Info().Str("worker", w.ID).Int("slots", w.Slots).Str("profile", string(w.Profile)).Msg("worker joined")
	}
	m.joined = true
	return nil
}

// dismiss forgets a worker that has no leases left, and deletes its consumer. It runs under mu.
func (c *Queue) dismiss(id, why string) {
	delete(c.workers, id)
	c.Log.Info().Str("worker", id).Msg("worker " + why)
	c.tasks.Go(func() {
		c.membership.Lock()
		defer c.membership.Unlock()
		c.mu.Lock()
		back := c.workers[id] != nil
		c.mu.Unlock()
		if back {
			return
		}
		if err := c.streams.jobs.DeleteConsumer(c.ctx, id); err != nil {
			c.Log.Debug().Err(err).Str("worker", id).Msg("left a consumer for the next start to drop")
		}
	})
}

// farewell takes back what a worker that has stopped never started.
func (c *Queue) farewell(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.workers[id]
	if m == nil {
		return
	}
	for e := range m.jobs {
		c.closeLease(e)
		c.tasks.Go(func() { c.handBack(e, "its worker stopped", false, protocol.Result{}, nil) })
	}
	c.dismiss(id, "left")
}

// AwaitEmbedded returns when the worker in this process has left, and all that it reported is stored.
func (c *Queue) AwaitEmbedded(ctx context.Context) error {
	for c.Err() == nil {
		c.mu.Lock()
		busy := false
		for _, m := range c.workers {
			busy = busy || m.Embedded
		}
		for _, e := range c.jobs {
			busy = busy || e.lease != nil && e.lease.worker.Embedded
		}
		c.mu.Unlock()
		if !busy {
			return nil
		}
		if !bus.Pause(ctx, 5*time.Millisecond) {
			return ctx.Err()
		}
	}
	return c.Err()
}
