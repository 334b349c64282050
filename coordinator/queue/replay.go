package queue

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"mars/internal/bus"
)

// stored is one body of a message in a stream.
type stored[T any] struct {
	body  T
	place bus.Place
	time  time.Time
}

// replay calls visit for each body in a stream, in order. One that cannot be read, or that visit refuses, is set aside.
//
// A consumer is the quick way to read, but in a cluster it can leave messages out: it may read from a
// replica that is behind, or lose a batch when it is reset. So wherever its sequence numbers have a
// gap, and after its last one, the stream's leader is asked. A replica may also have messages that have
// since been deleted or replaced, which the caller must expect after a crash in any case.
func replay[T any](ctx context.Context, c *core, from *deleter, visit func(stored[T]) error) error {
	var last uint64
	handle := func(msg *jetstream.RawStreamMsg) error {
		last = msg.Sequence
		bodies := bus.Bodies(msg.Data)
		for i, data := range bodies {
			place := bus.Place{Seq: msg.Sequence, Index: i, Count: len(bodies)}
			body, err := bus.Read[T](msg.Header, data)
			if err == nil {
				err = visit(stored[T]{body, place, msg.Time})
			}
			if err == nil {
				continue
			}
			if err := c.setAside(ctx, msg.Subject, data, err); err != nil {
				return err
			}
			from.addBody(place)
		}
		return nil
	}
	err := readThroughConsumer(ctx, from.stream, func(msg *jetstream.RawStreamMsg) error {
		if err := readFromLeader(ctx, from.stream, last, msg.Sequence, handle); err != nil || msg.Sequence <= last {
			return err
		}
		return handle(msg)
	})
	if err != nil {
		return err
	}
	return readFromLeader(ctx, from.stream, last, math.MaxUint64, handle)
}

func readThroughConsumer(ctx context.Context, stream jetstream.Stream, handle func(*jetstream.RawStreamMsg) error) error {
	name := stream.CachedInfo().Config.Name
	consumer, err := retrySetUp(ctx, "a reader of "+name, func(ctx context.Context) (jetstream.Consumer, error) {
		return stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{InactiveThreshold: setupTimeout})
	})
	if err != nil {
		return err
	}
	pending := consumer.CachedInfo().NumPending
	defer func() { _ = stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) }() // it also expires
	if pending == 0 {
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
		err = handle(&jetstream.RawStreamMsg{
			Subject: msg.Subject(), Sequence: meta.Sequence.Stream, Header: msg.Headers(), Data: msg.Data(), Time: meta.Timestamp,
		})
		if err != nil || meta.NumPending == 0 {
			return err
		}
	}
}

// readFromLeader reads the messages between two sequence numbers, with one request for each.
func readFromLeader(ctx context.Context, stream jetstream.Stream, after, before uint64, handle func(*jetstream.RawStreamMsg) error) error {
	for after+1 < before {
		msg, err := retrySetUp(ctx, "a reader of "+stream.CachedInfo().Config.Name, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
			msg, err := stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(">"))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				return nil, nil
			}
			return msg, err
		})
		if msg == nil || msg.Sequence >= before {
			return err
		}
		if err := handle(msg); err != nil {
			return err
		}
		after = msg.Sequence
	}
	return nil
}
