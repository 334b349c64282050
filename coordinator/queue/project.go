package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/plain"
	"mars/protocol"
)

const (
	projector    = "coordinator"
	projectBatch = 128
	projectRetry = 2 * time.Second
)

// startProjecting begins to read what workers send. It first reads all that was sent before the
// last coordinator stopped, and only then gives up on the worker that died with it.
func (c *Queue) startProjecting(ctx context.Context) error {
	consumer, err := declare(ctx, "the results consumer", func(ctx context.Context) (jetstream.Consumer, error) {
		// A new consumer delivers at once, and in order, what the last one had not acknowledged.
		if err := c.streams.results.DeleteConsumer(ctx, projector); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil, err
		}
		return c.streams.results.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: projector, AckPolicy: jetstream.AckExplicitPolicy, AckWait: c.Config.Queue.Lease / 2, MaxAckPending: -1,
			MemoryStorage: c.sharesFate(),
		})
	})
	if err != nil {
		return err
	}
	inbox := make(chan jetstream.Msg, projectBatch)
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		select {
		case inbox <- msg:
		case <-c.ctx.Done():
		}
	}, jetstream.PullMaxMessages(projectBatch), jetstream.PullExpiry(5*time.Second), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return err
	}
	c.tasks.Go(func() {
		defer consuming.Stop()
		for backlog := int(consumer.CachedInfo().NumPending); backlog > 0 && c.Err() == nil; {
			backlog -= c.projectNext(inbox)
		}
		c.buryEmbedded()
		for c.Err() == nil {
			c.projectNext(inbox)
		}
	})
	return nil
}

// projectNext waits for messages, handles those that have arrived, and returns their number.
func (c *Queue) projectNext(inbox <-chan jetstream.Msg) int {
	var batch []jetstream.Msg
	select {
	case <-c.ctx.Done():
		return 0
	case msg := <-inbox:
		batch = append(batch, msg)
	}
	for len(inbox) > 0 && len(batch) < projectBatch {
		batch = append(batch, <-inbox)
	}
	for !c.leader.held() {
		if !bus.Pause(c.ctx, projectRetry/10) {
			return 0
		}
	}
	// Traces go first, so that a job's trace is whole by the time that the job has finished.
	c.projectTraces(batch)
	for _, msg := range batch {
		switch {
		case strings.HasPrefix(msg.Subject(), protocol.ResultPrefix):
			if report, ok := read[protocol.Report](c, msg); ok {
				c.projectReport(report, acknowledge(msg))
			}
		case strings.HasPrefix(msg.Subject(), protocol.FarewellPrefix):
			if farewell, ok := read[protocol.Farewell](c, msg); ok {
				c.farewell(farewell.Worker)
				acknowledge(msg)()
			}
		}
	}
	return len(batch)
}

// acknowledge returns a function that drops msg. A lost acknowledgement only brings the message
// back, to be found stale.
func acknowledge(msg jetstream.Msg) func() { return func() { _ = msg.Ack() } }

// read decodes a message, or else sets it aside.
func read[T any](c *Queue, msg jetstream.Msg) (T, bool) {
	body, err := bus.Read[T](msg)
	if err != nil && c.setAside(c.ctx, msg, err) == nil {
		acknowledge(msg)()
	}
	return body, err == nil
}

func (c *Queue) projectTraces(batch []jetstream.Msg) {
	entries, messages := map[string][]protocol.TraceEntry{}, map[string][]jetstream.Msg{}
	for _, msg := range batch {
		if !strings.HasPrefix(msg.Subject(), protocol.TracePrefix) {
			continue
		}
		trace, ok := read[protocol.TraceEntry](c, msg)
		if !ok {
			continue
		}
		c.mu.Lock()
		if e := c.leased(trace.Lease); e != nil {
			repoID := e.Job.Repo.ID
			trace.Event.Run, trace.Event.Attempt = e.Job.Run, e.Attempts+1
			entries[repoID], messages[repoID] = append(entries[repoID], trace), append(messages[repoID], msg)
		} else {
			acknowledge(msg)()
		}
		c.mu.Unlock()
	}
	for repoID := range entries {
		err := c.Databases.Use(c.ctx, repoID, func(db *store.Store) error { return db.AddTrace(c.ctx, entries[repoID]) })
		if err != nil {
			c.Log.Warn().Err(err).Str("repo", repoID).Msg("could not store a trace; will try again")
		}
		for _, msg := range messages[repoID] {
			if err == nil {
				acknowledge(msg)()
			} else {
				_ = msg.NakWithDelay(projectRetry) // without it, the message comes back a little later
			}
		}
	}
}

// projectReport ends an attempt, if the report comes under the current lease.
func (c *Queue) projectReport(report protocol.Report, ack func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	release := func() {
		ack()
		c.discardObject(protocol.ReturnBucket, report.ResultObject)
		if work := report.Result.Work; work != nil {
			c.discardObject(protocol.ReturnBucket, work.Bundle)
		}
	}
	e := c.leased(report.Lease)
	if e == nil {
		// A second copy of a report that is still being stored must stay in the stream until it is.
		if e = c.jobs[report.Lease.Job]; e == nil || e.lease == nil || e.lease.token != report.Lease.Token {
			c.Log.Info().Str("job", report.Lease.Job).Msg("refused a report under a lost lease")
			c.tasks.Go(release)
		}
		return
	}
	c.closeLease(e)
	c.tasks.Go(func() {
		reason, _ := plain.Cut(report.Error, protocol.MaxErrorBytes)
		if err := c.fetchResult(&report); err != nil {
			c.handBack(e, err.Error(), true, protocol.Result{}, release)
			return
		}
		switch report.End {
		case protocol.AttemptSucceeded:
			c.conclude(e, protocol.StateSucceeded, "", report.Result, release)
		case protocol.AttemptRetry, protocol.AttemptReleased:
			c.handBack(e, reason, report.End == protocol.AttemptRetry, report.Result, release)
		default:
			c.conclude(e, protocol.StateFailed, cmp.Or(reason, "the worker gave no reason"), report.Result, release)
		}
	})
}

// fetchResult fills in a result that came through the object store.
func (c *Queue) fetchResult(report *protocol.Report) error {
	if report.ResultObject == "" {
		return nil
	}
	return c.Conn.Download(c.ctx, protocol.ReturnBucket, report.ResultObject, c.scratch.Dir, func(path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := json.NewDecoder(io.LimitReader(file, protocol.MaxResultBytes)).Decode(&report.Result); err != nil {
			return fmt.Errorf("read the job's result: %w", err)
		}
		return nil
	})
}
