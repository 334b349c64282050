package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/protocol"
)

const (
	leaderKey = "coordinator"
	// If a connected server fails every write for this many lease terms, the coordinator stops, so that it can be restarted.
	maxFailingTerms = 8
)

// leader is the lease that makes a coordinator the only one on its NATS servers. The bucket, not
// the key, carries the time to live, because updating a key drops its own.
type leader struct {
	conn     *bus.Conn
	bucket   jetstream.KeyValue
	host     string
	process  string // tells this coordinator from one on a copy of its home
	term     time.Duration
	revision uint64
	until    atomic.Pointer[time.Time]
}

func takeLead(ctx context.Context, conn *bus.Conn, host string, replicas int, term time.Duration) (*leader, error) {
	bucket, err := retrySetUp(ctx, protocol.LeaderBucket, func(ctx context.Context) (jetstream.KeyValue, error) {
		// An existing bucket is left alone: its term belongs to whoever holds the lease now.
		if bucket, err := conn.JS.KeyValue(ctx, protocol.LeaderBucket); !errors.Is(err, jetstream.ErrBucketNotFound) {
			return bucket, err
		}
		return conn.JS.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: protocol.LeaderBucket, TTL: term, Replicas: replicas})
	})
	if err != nil {
		return nil, err
	}
	status, err := retrySetUp(ctx, protocol.LeaderBucket, bucket.Status)
	if err != nil {
		return nil, err
	}
	l := &leader{conn: conn, bucket: bucket, host: host, process: rand.Text(), term: status.TTL()}
	_, err = retrySetUp(ctx, "the coordinator's lease", func(ctx context.Context) (*leader, error) { return l, l.renew(ctx) })
	if refusal, ok := errors.AsType[*bus.Refusal](err); ok {
		return nil, failure.New(failure.Refused, "%w", refusal).Try("stop it first; the lease of one that died ends within %s", l.term)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// renew takes or extends the lease. At the start it takes over from an earlier coordinator of the
// same home at once, since the home's lock proves that one dead; if it ran on a copy of the home, it
// stops at its next renewal.
func (l *leader) renew(ctx context.Context) error {
	until := time.Now().Add(l.term)
	hostname, _ := os.Hostname() // only for the other coordinator's message
	holder := []byte(l.host + " " + l.process + " " + hostname)
	current, err := l.bucket.Get(ctx, leaderKey)
	switch {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		l.revision, err = l.bucket.Create(ctx, leaderKey, holder)
	case err == nil:
		host, rest, _ := strings.Cut(string(current.Value()), " ")
		if process, name, _ := strings.Cut(rest, " "); host != l.host || process != l.process && l.until.Load() != nil {
			return &bus.Refusal{Reason: fmt.Sprintf("another coordinator, on %s, holds the lease on these NATS servers", name)}
		}
		l.revision, err = l.bucket.Update(ctx, leaderKey, holder, current.Revision())
	}
	if err == nil {
		l.until.Store(&until)
	}
	return err
}

// held reports whether the lease is certainly still this coordinator's.
func (l *leader) held() bool { return time.Now().Before(*l.until.Load()) }

// hold renews the lease until ctx ends or the lease is gone for good.
func (l *leader) hold(ctx context.Context, log zerolog.Logger) error {
	failingSince := time.Now()
	for bus.Pause(ctx, l.term/5) {
		once, cancel := context.WithTimeout(ctx, l.term/3)
		err := l.renew(once)
		cancel()
		if _, taken := errors.AsType[*bus.Refusal](err); taken {
			return err
		}
		if err == nil || !l.conn.IsConnected() {
			failingSince = time.Now()
			continue
		}
		if time.Since(failingSince) > maxFailingTerms*l.term {
			return fmt.Errorf("NATS has stored nothing for %s: %w", maxFailingTerms*l.term, err)
		}
		log.Debug().Err(err).Msg("could not renew the coordinator's lease")
	}
	return nil
}

// resign frees the lease for the next coordinator. If that fails, the lease runs out by itself.
func (l *leader) resign(ctx context.Context) {
	if l.revision != 0 {
		_ = l.bucket.Delete(ctx, leaderKey, jetstream.LastRevision(l.revision))
	}
}
