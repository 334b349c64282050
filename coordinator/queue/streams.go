package queue

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"mars/internal/bus"
	"mars/protocol"
)

const (
	// setupTimeout covers a cluster that is still electing its leaders.
	setupTimeout  = 45 * time.Second
	maxRejected   = 1000
	clusterCopies = 3
)

// streams are the fleet's JetStream streams.
type streams struct {
	jobs, results              jetstream.Stream
	oldRecords, oldAssignments *deleter
	// rejected counts the messages that were set aside.
	rejected atomic.Uint64
}

func replicas(o Options) int {
	switch {
	case o.Config.NATS.Replicas > 0:
		return o.Config.NATS.Replicas
	case o.Conn.ConnectedClusterName() != "":
		return clusterCopies
	}
	return 1
}

// natsIsEmbedded reports whether NATS runs in this process. Consumers then need no state on disk:
// the server never restarts without the coordinator, which makes them again.
func natsIsEmbedded(o Options) bool { return o.Config.NATS.URL == "" }

// retrySetUp repeats a JetStream set-up call until the servers are ready for it.
func retrySetUp[T any](ctx context.Context, what string, call func(context.Context) (T, error)) (made T, err error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	err = bus.Retry(ctx, func(ctx context.Context) error {
		made, err = call(ctx)
		if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
			return &bus.Refusal{Reason: err.Error()}
		}
		return err
	})
	if err != nil {
		err = fmt.Errorf("set up %s in NATS: %w", what, err)
	}
	return made, err
}

func declareStreams(ctx context.Context, o Options) (*streams, error) {
	var backlog, jobs, results, rejected jetstream.Stream
	for stream, config := range map[*jetstream.Stream]jetstream.StreamConfig{
		&backlog: {Name: protocol.BacklogStream, Subjects: []string{protocol.BacklogPrefix + ">"}, MaxMsgsPerSubject: 1},
		// An assignment outlives its acknowledgement: it is the lease, and the coordinator deletes it.
		&jobs: {Name: protocol.JobStream, Subjects: []string{protocol.JobPrefix + ">"}},
		&results: {
			Name: protocol.ResultStream, Retention: jetstream.WorkQueuePolicy,
			Subjects: []string{
				protocol.ResultPrefix + ">", protocol.CheckpointPrefix + ">", protocol.TracePrefix + ">", protocol.FarewellPrefix + ">",
			},
		},
		&rejected: {
			Name: protocol.RejectedStream, Subjects: []string{protocol.RejectedPrefix + ">"},
			MaxMsgs: maxRejected, MaxAge: o.Config.Retention.Objects,
		},
	} {
		config.Storage, config.Replicas = jetstream.FileStorage, replicas(o)
		var err error
		*stream, err = retrySetUp(ctx, config.Name, func(ctx context.Context) (jetstream.Stream, error) {
			return o.Conn.JS.CreateOrUpdateStream(ctx, config)
		})
		if err != nil {
			return nil, err
		}
	}
	s := &streams{jobs: jobs, results: results, oldRecords: newDeleter(backlog), oldAssignments: newDeleter(jobs)}
	s.rejected.Store(rejected.CachedInfo().State.Msgs)
	return s, nil
}

// deleteObject deletes an object that is no longer needed. One that stays behind expires.
func (c *core) deleteObject(bucket, name string) {
	if name == "" {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, setupTimeout)
	defer cancel()
	if err := c.Conn.DeleteObject(ctx, bucket, name); err != nil {
		c.Log.Debug().Err(err).Str("object", name).Msg("left an object to expire")
	}
}

// setAside keeps a message that cannot be read, so that the caller can drop it from its own stream.
func (c *core) setAside(ctx context.Context, subject string, data []byte, reason error) error {
	c.Log.Warn().Str("subject", subject).Err(reason).Msg("set a message aside")
	_, err := c.Conn.JS.PublishMsg(ctx, &nats.Msg{
		Subject: protocol.RejectedPrefix + subject,
		Data:    data[:min(len(data), protocol.MaxMessageBytes)],
	})
	if err == nil {
		c.streams.rejected.Add(1)
	}
	return err
}
