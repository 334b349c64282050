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
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"mars/internal/bus"
	"mars/internal/plain"
	"mars/protocol"
)

const (
	inboxConsumer = "coordinator"
	inboxBatch    = 128
)

// inbox reads the results stream, and passes each message on to the part that stores it. A message
// stays in the stream until it is stored, or is found to come under a lease that is lost.
type inbox struct {
	*core
	recorder *recorder
	leases   *leaseKeeper
	finisher *finisher
	roster   *roster

	// handling holds the sequence numbers of the messages that are on their way to being stored.
	// NATS delivers those again and again while that takes long.
	handling sync.Map
}

// message is one body of what a worker has sent, while that is still in the results stream.
type message struct {
	jetstream.Msg
	body []byte
	// drop gives the body up, and the message is deleted with its last one. If that is lost, the message comes again,
	// and is found to be stored or stale.
	drop func()
}

// bucket is where the objects are that the message names.
func (m message) bucket() string { return protocol.ReturnBucket(protocol.Sender(m.Subject())) }

// start begins to read. It first reads all that was sent before the last coordinator stopped, and
// only then takes back the jobs of the worker that ran in that process.
func (in *inbox) start(ctx context.Context) error {
	consumer, err := retrySetUp(ctx, "the results consumer", func(ctx context.Context) (jetstream.Consumer, error) {
		// A new consumer delivers at once, and in order, what the last one had not acknowledged.
		if err := in.streams.results.DeleteConsumer(ctx, inboxConsumer); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil, err
		}
		return in.streams.results.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: inboxConsumer, AckPolicy: jetstream.AckExplicitPolicy, AckWait: in.Config.Queue.Lease / 2, MaxAckPending: -1,
			MemoryStorage: natsIsEmbedded(in.Options),
		})
	})
	if err != nil {
		return err
	}
	arrived := make(chan jetstream.Msg, inboxBatch)
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		select {
		case arrived <- msg:
		case <-in.ctx.Done():
		}
	}, jetstream.PullMaxMessages(inboxBatch), jetstream.PullExpiry(5*time.Second), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return err
	}
	in.tasks.Go(func() {
		defer consuming.Stop()
		for earlier := int(consumer.CachedInfo().NumPending); earlier > 0 && in.Err() == nil; {
			earlier -= in.handleBatch(arrived)
		}
		in.roster.dismissPreviousEmbedded()
		for in.Err() == nil {
			in.handleBatch(arrived)
		}
	})
	return nil
}

// handleBatch waits for messages, handles those that have arrived, and returns how many of them were new.
func (in *inbox) handleBatch(arrived <-chan jetstream.Msg) (newMessages int) {
	var batch []message
	for first := true; first || len(arrived) > 0 && len(batch) < inboxBatch; first = false {
		select {
		case <-in.ctx.Done():
			return 0
		case msg := <-arrived:
			if bodies := in.splitIfNew(msg); len(bodies) > 0 {
				batch = append(batch, bodies...)
				newMessages++
			}
		}
	}
	for !in.leader.held() {
		if !bus.Pause(in.ctx, retryPause/10) {
			return 0
		}
	}
	// Traces go first, so that those of one repo share a transaction.
	in.handleTraces(batch)
	for _, m := range batch {
		switch {
		case strings.HasPrefix(m.Subject(), protocol.CheckpointPrefix):
			in.handleCheckpoint(m)
		case strings.HasPrefix(m.Subject(), protocol.ResultPrefix):
			in.handleReport(m)
		case strings.HasPrefix(m.Subject(), protocol.FarewellPrefix):
			if _, ok := decode[protocol.Farewell](in, m); ok {
				in.roster.farewell(protocol.Sender(m.Subject()))
				m.drop()
			}
		}
	}
	return newMessages
}

// splitIfNew returns the bodies of a message, unless an earlier delivery of it is still being handled.
func (in *inbox) splitIfNew(msg jetstream.Msg) (messages []message) {
	meta, err := msg.Metadata()
	if err != nil {
		return nil
	}
	if _, isRepeat := in.handling.LoadOrStore(meta.Sequence.Stream, true); isRepeat {
		return nil
	}
	var dropped atomic.Int64
	bodies := bus.Bodies(msg.Data())
	for _, body := range bodies {
		messages = append(messages, message{msg, body, sync.OnceFunc(func() {
			if dropped.Add(1) == int64(len(bodies)) {
				_ = msg.Ack()
				in.handling.Delete(meta.Sequence.Stream)
			}
		})})
	}
	return messages
}

// decode reads the body of a message. One that cannot be read is moved to the stream of rejected messages.
func decode[T any](in *inbox, m message) (T, bool) {
	body, err := bus.Read[T](m.Headers(), m.body)
	if err != nil && in.setAside(in.ctx, m.Subject(), m.body, err) == nil {
		m.drop()
	}
	return body, err == nil
}

func (in *inbox) handleTraces(batch []message) {
	entries, messages := map[string][]protocol.TraceEntry{}, map[string][]message{}
	for _, m := range batch {
		if !strings.HasPrefix(m.Subject(), protocol.TracePrefix) {
			continue
		}
		trace, ok := decode[protocol.TraceEntry](in, m)
		if !ok {
			continue
		}
		in.table.Lock()
		if e := in.table.leased(trace.Lease); e != nil {
			repoID := e.Job.Repo.ID
			trace.Event.Run, trace.Event.Attempt = e.Job.Run, e.Attempts+1
			entries[repoID], messages[repoID] = append(entries[repoID], trace), append(messages[repoID], m)
		} else {
			m.drop()
		}
		in.table.Unlock()
	}
	for repoID := range entries {
		in.recorder.addTrace(repoID, entries[repoID], func() {
			for _, m := range messages[repoID] {
				m.drop()
			}
		})
	}
}

func (in *inbox) handleCheckpoint(m message) {
	checkpoint, ok := decode[protocol.Checkpoint](in, m)
	if !ok {
		return
	}
	in.table.Lock()
	defer in.table.Unlock()
	drop := in.dropWithObjects(m, &checkpoint.Result, checkpoint.ResultObject)
	if e := in.table.leased(checkpoint.Lease); e != nil {
		in.recorder.addCheckpoint(e.Job, &checkpoint, m.bucket(), drop)
	} else {
		in.tasks.Go(func() { in.recorder.addLateSpending(checkpoint.Lease, checkpoint.Spent, drop) })
	}
}

// handleReport ends an attempt, if the report comes under the current lease.
func (in *inbox) handleReport(m message) {
	report, ok := decode[protocol.Report](in, m)
	if !ok {
		return
	}
	in.table.Lock()
	defer in.table.Unlock()
	drop := in.dropWithObjects(m, &report.Result, report.ResultObject)
	e := in.table.leased(report.Lease)
	if e == nil {
		if e = in.table.jobs[report.Lease.Job]; e != nil && e.lease != nil && e.lease.token == report.Lease.Token {
			// This may be a second copy of a report that is still being stored, and that needs the objects.
			m.drop()
			return
		}
		in.Log.Info().Str("job", report.Lease.Job).Msg("refused a report under a lost lease")
		in.tasks.Go(drop)
		return
	}
	in.table.closeLease(e)
	in.tasks.Go(func() {
		if err := in.downloadResult(m.bucket(), report.ResultObject, &report.Result); err != nil {
			in.leases.requeue(e, attemptEnd{reason: err.Error(), usesAttempt: true, dropReport: drop})
			return
		}
		end := attemptEnd{usesAttempt: report.End == protocol.AttemptRetry, bucket: m.bucket(), result: report.Result, dropReport: drop}
		end.reason, _ = plain.Cut(report.Error, protocol.MaxErrorBytes)
		switch report.End {
		case protocol.AttemptSucceeded:
			end.reason = ""
			in.finisher.finish(e, protocol.StateSucceeded, end)
		case protocol.AttemptRetry, protocol.AttemptReleased:
			in.leases.requeue(e, end)
		default:
			end.reason = cmp.Or(end.reason, "the worker gave no reason")
			in.finisher.finish(e, protocol.StateFailed, end)
		}
	})
}

// dropWithObjects returns a function that deletes a message and the objects that it names. result may be filled in before the call.
func (in *inbox) dropWithObjects(m message, result *protocol.Result, resultObject string) func() {
	return func() {
		m.drop()
		in.deleteObject(m.bucket(), resultObject)
		if result.Work != nil {
			in.deleteObject(m.bucket(), result.Work.Bundle)
		}
	}
}

// errBadResult means that a result in the object store is not one that mars wrote.
var errBadResult = errors.New("the job's result cannot be read")

// downloadResult fills in a result that was too large for its message. With no object named, it does nothing.
func (c *core) downloadResult(bucket, object string, result *protocol.Result) error {
	if object == "" {
		return nil
	}
	return c.Conn.Download(c.ctx, bucket, object, c.scratch.Dir, func(path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := json.NewDecoder(io.LimitReader(file, protocol.MaxResultBytes)).Decode(result); err != nil {
			return fmt.Errorf("%w: %w", errBadResult, err)
		}
		return nil
	})
}
