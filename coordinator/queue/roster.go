package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"mars/coordinator/broker"
	"mars/protocol"
)

const (
	// redeliverAfter covers an assignment that was lost on its way. Workers acknowledge on receipt.
	redeliverAfter = 3 * time.Second
	longestBeat    = time.Second
	// longestSharedPause bounds how long one worker can hold the others back after its last heartbeat, as when its
	// credentials are revoked. A longer pause still holds, since each heartbeat renews it.
	longestSharedPause = time.Minute
)

// member is a worker that the queue knows of. The table's lock guards its fields.
type member struct {
	protocol.Worker
	jobs   map[*entry]bool
	repos  []string        // the ids of those whose source it has cached
	unfit  []protocol.Kind // the kinds that it offers but would fail at once, as with a full disk or no model
	seen   time.Time
	joined bool // it has a consumer; a worker known only from a recovered lease has not joined
}

func (m *member) freeSlots() int { return m.Slots - len(m.jobs) }

// canTakeJob also passes over a worker that has been silent for longer than silence, which may be dead.
func (m *member) canTakeJob(silence time.Duration) bool {
	return m.joined && !m.Draining && m.freeSlots() > 0 && time.Since(m.seen) < silence
}

func (m *member) hasRepo(repo protocol.Repo) bool {
	return m.Host == repo.Host || slices.Contains(m.repos, repo.ID)
}

// roster follows the workers as they join, send heartbeats and leave.
type roster struct {
	*core
	leases *leaseKeeper
	// consumers orders the making and deleting of workers' consumers.
	consumers sync.Mutex
	// pauses says until when each model endpoint has asked some worker to wait. The table's lock guards it.
	pauses map[string]time.Time
}

// heartbeat renews a worker's leases, and tells it which of them to give up.
func (r *roster) heartbeat(beat protocol.Heartbeat) (orders protocol.Orders, err error) {
	if beat.Worker, err = broker.Limit(r.Home, beat.Worker); err != nil {
		return orders, err
	}
	orders.BeatMillis = min(r.Config.Queue.Lease/5, longestBeat).Milliseconds()
	r.table.Lock()
	m := r.table.member(beat.Worker.ID)
	beat.Worker.Draining = beat.Worker.Draining || m.Draining // heartbeats may be handled out of order
	m.Worker, m.repos, m.unfit, m.seen = beat.Worker, beat.Repos, beat.Unfit, time.Now()
	for _, held := range beat.Held {
		e := r.table.leased(held.Lease)
		if e == nil {
			orders.Lost = append(orders.Lost, held.Lease)
			continue
		}
		e.lease.renewed, e.lease.progress, e.lease.begun = m.seen, held.Progress, true
		if e.Cancelled {
			orders.Cancelled = append(orders.Cancelled, held.Lease)
		}
	}
	orders.Pauses = r.sharePauses(beat.Pauses)
	joined := m.joined
	r.table.Unlock()
	defer r.table.wakeDispatcher.wake()
	if joined {
		return orders, nil
	}
	return orders, r.join(m, beat.Worker)
}

// sharePauses takes note of one worker's pauses, and returns how long they should last by what all workers have said.
func (r *roster) sharePauses(own protocol.Pauses) protocol.Pauses {
	now := time.Now()
	maps.DeleteFunc(r.pauses, func(_ string, until time.Time) bool { return until.Before(now) })
	longer := protocol.Pauses{}
	for endpoint, millis := range own {
		until := now.Add(time.Duration(min(millis, longestSharedPause.Milliseconds())) * time.Millisecond)
		if known := r.pauses[endpoint]; known.After(until) {
			longer[endpoint] = known.Sub(now).Milliseconds()
		} else {
			r.pauses[endpoint] = until
		}
	}
	return longer
}

// join gives a worker its consumer, and the bucket for what it sends back.
func (r *roster) join(m *member, w protocol.Worker) error {
	r.consumers.Lock()
	defer r.consumers.Unlock()
	ctx, cancel := context.WithTimeout(r.ctx, closeTimeout)
	defer cancel()
	if _, err := r.Conn.JS.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{
		Bucket: protocol.ReturnBucket(w.ID), TTL: r.Config.Retention.Objects, Storage: jetstream.FileStorage, Replicas: replicas(r.Options),
	}); err != nil {
		return err
	}
	if _, err := r.streams.jobs.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: w.ID, FilterSubject: protocol.WorkerFilter(w.ID), AckPolicy: jetstream.AckExplicitPolicy, AckWait: redeliverAfter,
		MemoryStorage: natsIsEmbedded(r.Options),
	}); err != nil {
		return err
	}
	r.table.Lock()
	defer r.table.Unlock()
	if !m.joined {
		r.Log.Info().Str("worker", w.ID).Int("slots", w.Slots).Str("profile", string(w.Profile)).Msg("worker joined")
	}
	m.joined = true
	return nil
}

// farewell queues again the jobs that a worker which has stopped never started.
func (r *roster) farewell(id string) {
	r.table.Lock()
	defer r.table.Unlock()
	if m := r.table.workers[id]; m != nil {
		r.leases.takeBackAll(m, attemptEnd{reason: "its worker stopped"})
		r.dismiss(id, "left")
	}
}

// dismissPreviousEmbedded takes back the jobs of the worker that shared the last coordinator's
// process, without waiting for their leases to run out. They use an attempt, since one of them may
// be what killed it.
func (r *roster) dismissPreviousEmbedded() {
	r.table.Lock()
	defer r.table.Unlock()
	for id, m := range r.table.workers {
		if m.Embedded && m.Slots == 0 { // only a heartbeat sets Slots
			r.leases.takeBackAll(m, attemptEnd{reason: "the server stopped while it ran", usesAttempt: true})
			r.dismiss(id, "stopped with the last coordinator")
		}
	}
}

// dismissSilent forgets the workers that hold no job and have been silent for a lease's term.
func (r *roster) dismissSilent() {
	r.table.Lock()
	defer r.table.Unlock()
	for id, m := range r.table.workers {
		if len(m.jobs) == 0 && time.Since(m.seen) > r.Config.Queue.Lease {
			r.dismiss(id, "went silent")
		}
	}
}

// dismiss forgets a worker that has no leases left, and deletes its consumer. It needs the table's lock.
func (r *roster) dismiss(id, why string) {
	delete(r.table.workers, id)
	r.Log.Info().Str("worker", id).Msg("worker " + why)
	r.tasks.Go(func() {
		r.consumers.Lock()
		defer r.consumers.Unlock()
		r.table.Lock()
		isBack := r.table.workers[id] != nil
		r.table.Unlock()
		if isBack {
			return
		}
		if err := r.streams.jobs.DeleteConsumer(r.ctx, id); err != nil {
			r.Log.Debug().Err(err).Str("worker", id).Msg("left a consumer for the next start to drop")
		}
	})
}
