package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/protocol"
)

// recover rebuilds memory from the backlog and the assignments. No loop is running yet.
func (c *Queue) recover(ctx context.Context) error {
	var entries []*entry
	err := replay(ctx, c, c.streams.spentRecords, func(r record, meta *jetstream.MsgMetadata) error {
		if err := r.Job.Validate(); err != nil {
			return err
		}
		e := newEntry(r)
		e.seq = meta.Sequence.Stream
		close(e.accepted)
		entries = append(entries, e)
		return nil
	})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range entries {
		c.restore(ctx, e)
	}
	if err := replay(ctx, c, c.streams.spentLeases, c.restoreLease); err != nil {
		return err
	}
	for _, e := range entries {
		switch {
		case c.jobs[e.Job.ID] != e || e.lease != nil || e.end != nil:
		case e.Cancelled:
			c.settle(e, protocol.StateCancelled, "", protocol.Result{}, delivery{}, nil)
		default:
			c.queue(e)
		}
	}
	// A worker that is still alive joins again with its next heartbeat; the others' consumers go with them.
	for name := range c.streams.jobs.ConsumerNames(ctx).Name() {
		c.member(name)
	}
	if len(c.jobs) > 0 {
		c.Log.Info().Int("jobs", len(c.jobs)).Msg("recovered unfinished jobs")
	}
	if err := c.Databases.CloseAbandoned(ctx); err != nil {
		c.Log.Warn().Err(err).Msg("could not close the jobs of commands that were killed")
	}
	return c.abandonMissing(ctx)
}

// abandonMissing fails the jobs that the ledger lists as unfinished and the queue does not hold,
// as after a restore or a change of NATS servers.
func (c *Queue) abandonMissing(ctx context.Context) error {
	listed, err := c.Databases.Ledger.Unfinished(ctx)
	missing := slices.DeleteFunc(listed[c.Owner], func(job protocol.JobInfo) bool { return c.jobs[job.ID] != nil })
	if err != nil || len(missing) == 0 {
		return err
	}
	return c.Databases.Ledger.Abandon(ctx, missing, "the job is not in this server's queue")
}

// restore takes a recovered job back into memory. If its run was stored before the crash, it
// finishes again with that very outcome, which completes the steps that the crash cut off.
func (c *Queue) restore(ctx context.Context, e *entry) {
	var stored *store.Finished
	err := c.Databases.Use(ctx, e.Job.Repo.ID, func(db *store.Store) (err error) {
		stored, err = db.Job(ctx, e.Job.ID)
		return err
	})
	if err != nil {
		// One damaged database must not keep the fleet down. Running the job again counts once all the same.
		c.Log.Error().Err(err).Str("job", e.Job.ID).Msg("could not tell whether a recovered job had finished")
	}
	if stored != nil && stored.Job.Run >= e.Job.Run {
		c.track(e)
		e.end = &ending{run: *stored}
		c.ending = append(c.ending, e)
		c.wakeFinish.wake()
		return
	}
	// A submission that timed out may have been stored after all, beside its retry under the same key.
	earlier, _ := c.finishedWithKey(ctx, e.Job) // in doubt, the job runs
	if twin := c.keys[e.key()]; earlier != nil || twin != nil && twin.Job.ID > e.Job.ID {
		c.streams.spentRecords.add(e.seq)
		return
	} else if twin != nil {
		c.forget(twin)
		c.streams.spentRecords.add(twin.seq)
	}
	c.track(e)
}

// restoreLease gives a recovered assignment a fresh term, or drops it if it is no longer a lease.
func (c *Queue) restoreLease(a protocol.Assignment, meta *jetstream.MsgMetadata) error {
	e := c.jobs[a.Job.ID]
	if e == nil || e.end != nil || e.lease != nil || e.Job.Run != a.Job.Run || e.Generation != a.Generation {
		c.streams.spentLeases.add(meta.Sequence.Stream)
		return nil
	}
	m := c.member(a.Worker)
	m.Embedded = a.Embedded
	c.grant(e, &lease{token: a.Token, worker: m, seq: meta.Sequence.Stream, started: meta.Timestamp.UTC().Truncate(time.Millisecond), renewed: time.Now(), begun: true})
	return nil
}

// buryEmbedded takes back the jobs of the worker that shared the last coordinator's process,
// without waiting for their leases to run out. They use an attempt, since one of them may be what
// killed it.
func (c *Queue) buryEmbedded() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, m := range c.workers {
		if !m.Embedded || m.Slots > 0 { // only a heartbeat sets Slots
			continue
		}
		for e := range m.jobs {
			c.closeLease(e)
			c.tasks.Go(func() { c.handBack(e, "the server stopped while it ran", true, protocol.Result{}, nil) })
		}
		c.dismiss(id, "stopped with the last coordinator")
	}
}

// replay calls visit for each message of a stream, in order. A message that cannot be read, or
// that visit refuses, is set aside.
func replay[T any](ctx context.Context, c *Queue, from *spent, visit func(T, *jetstream.MsgMetadata) error) error {
	stream := from.stream
	name := stream.CachedInfo().Config.Name
	consumer, err := declare(ctx, "a reader of "+name, func(ctx context.Context) (jetstream.Consumer, error) {
		return stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{InactiveThreshold: setupTimeout})
	})
	if err != nil {
		return err
	}
	info := consumer.CachedInfo()
	defer func() { _ = stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) }() // it also expires
	if info.NumPending == 0 {
		return nil
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for {
		msg, err := messages.Next(jetstream.NextMaxWait(setupTimeout))
		if err != nil {
			return fmt.Errorf("read %s: %w", name, errors.Join(err, ctx.Err()))
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		body, err := bus.Read[T](msg)
		if err == nil {
			err = visit(body, meta)
		}
		if err != nil {
			if err := c.setAside(ctx, msg, err); err != nil {
				return err
			}
			from.add(meta.Sequence.Stream)
		}
		if meta.NumPending == 0 {
			return nil
		}
	}
}
