package queue

import (
	"context"
	"errors"
	"fmt"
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

type streams struct {
	backlog, jobs, results, rejected jetstream.Stream
	spentRecords, spentLeases        *spent
}

func (c *Queue) replicas() int {
	switch {
	case c.Config.NATS.Replicas > 0:
		return c.Config.NATS.Replicas
	case c.Conn.ConnectedClusterName() != "":
		return clusterCopies
	}
	return 1
}

// sharesFate reports whether NATS runs in this process. Consumers then need no state on disk: the
// server never restarts without the coordinator, which makes them again.
func (c *Queue) sharesFate() bool { return c.Config.NATS.URL == "" }

// declare repeats a JetStream set-up call until the servers are ready for it.
func declare[T any](ctx context.Context, what string, call func(context.Context) (T, error)) (made T, err error) {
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

func (c *Queue) declareStreams(ctx context.Context) error {
	for stream, config := range map[*jetstream.Stream]jetstream.StreamConfig{
		&c.streams.backlog: {Name: protocol.BacklogStream, Subjects: []string{protocol.BacklogPrefix + ">"}, MaxMsgsPerSubject: 1},
		// An assignment outlives its acknowledgement: it is the lease, and the coordinator deletes it.
		&c.streams.jobs: {Name: protocol.JobStream, Subjects: []string{protocol.JobPrefix + ">"}},
		&c.streams.results: {
			Name: protocol.ResultStream, Retention: jetstream.WorkQueuePolicy,
			Subjects: []string{protocol.ResultPrefix + ">", protocol.TracePrefix + ">", protocol.FarewellPrefix + ">"},
		},
		&c.streams.rejected: {Name: protocol.RejectedStream, Subjects: []string{protocol.RejectedPrefix + ">"}, MaxMsgs: maxRejected, MaxAge: c.Config.Retention.Objects},
	} {
		config.Storage, config.Replicas = jetstream.FileStorage, c.replicas()
		var err error
		*stream, err = declare(ctx, config.Name, func(ctx context.Context) (jetstream.Stream, error) {
			return c.Conn.JS.CreateOrUpdateStream(ctx, config)
		})
		if err != nil {
			return err
		}
	}
	c.streams.spentRecords, c.streams.spentLeases = newSpent(c.streams.backlog), newSpent(c.streams.jobs)
	c.rejected.Store(c.streams.rejected.CachedInfo().State.Msgs)
	for _, bucket := range []string{protocol.SourceBucket, protocol.ReturnBucket} {
		if _, err := declare(ctx, bucket, func(ctx context.Context) (jetstream.ObjectStore, error) {
			return c.Conn.JS.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{
				Bucket: bucket, TTL: c.Config.Retention.Objects, Storage: jetstream.FileStorage, Replicas: c.replicas(),
			})
		}); err != nil {
			return err
		}
	}
	return nil
}

// discardObject deletes an object that has done its job. One that stays behind expires.
func (c *Queue) discardObject(bucket, name string) {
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
func (c *Queue) setAside(ctx context.Context, msg jetstream.Msg, reason error) error {
	c.Log.Warn().Str("subject", msg.Subject()).Err(reason).Msg("set a message aside")
	_, err := c.Conn.JS.PublishMsg(ctx, &nats.Msg{
		Subject: protocol.RejectedPrefix + msg.Subject(),
		Data:    msg.Data()[:min(len(msg.Data()), protocol.MaxMessageBytes)],
	})
	if err == nil {
		c.rejected.Add(1)
	}
	return err
}
