package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"mars/protocol"
)

const (
	tryTimeout = 5 * time.Second
	tryPause   = 200 * time.Millisecond
)

// Refusal is an answer that asking again cannot change.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// Retry calls try until it succeeds, is refused, or ctx ends; it then returns try's last error.
// Each call gets a few seconds.
func Retry(ctx context.Context, try func(context.Context) error) error {
	for {
		once, cancel := context.WithTimeout(ctx, tryTimeout)
		err := try(once)
		cancel()
		if _, refused := errors.AsType[*Refusal](err); err == nil || refused || errors.Is(err, nats.ErrConnectionClosed) {
			return err
		}
		if !Pause(ctx, tryPause) {
			return err
		}
	}
}

// Pause waits for d, and returns false if ctx ends first.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// ErrTooLarge means that a message is over protocol.MaxMessageBytes.
var ErrTooLarge = fmt.Errorf("the message is over the limit of %d KiB", protocol.MaxMessageBytes>>10)

// Store publishes body to a stream, and returns its sequence number once it is on disk. It may
// store the message more than once.
func Store[T any](ctx context.Context, c *Conn, subject string, body T) (seq uint64, err error) {
	data, err := encode(body)
	if err != nil {
		return 0, err
	}
	err = Retry(ctx, func(ctx context.Context) error {
		seq, err = c.publish(ctx, subject, data)
		return err
	})
	return seq, err
}

func encode[T any](body T) ([]byte, error) {
	data, err := protocol.Encode(body)
	if len(data) > protocol.MaxMessageBytes {
		return nil, ErrTooLarge
	}
	return data, err
}

func (c *Conn) publish(ctx context.Context, subject string, data []byte) (seq uint64, err error) {
	ack, err := c.JS.Publish(ctx, subject, data)
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// Ask sends one request to the coordinator, under the connection's worker id.
func Ask[Answer, Question any](ctx context.Context, c *Conn, subject string, question Question) (answer Answer, err error) {
	data, err := protocol.Encode(question)
	if err != nil {
		return answer, err
	}
	msg, err := c.RequestWithContext(ctx, subject+"."+c.ID, data)
	if errors.Is(err, nats.ErrNoResponders) {
		return answer, errors.New("no coordinator is listening")
	}
	if err != nil {
		return answer, err
	}
	reply, err := protocol.Decode[protocol.Reply[Answer]](msg.Data)
	if other, ok := errors.AsType[*protocol.VersionError](err); ok {
		return answer, &Refusal{fmt.Sprintf("the coordinator speaks wire version %d, and this worker version %d", other.Got, protocol.Version)}
	}
	switch {
	case err != nil:
		return answer, err
	case reply.Refused:
		return answer, &Refusal{reply.Error}
	case reply.Error != "":
		return answer, errors.New(reply.Error)
	}
	return reply.Value, nil
}

// AskUntilAnswered is Ask, repeated until the coordinator answers or refuses.
func AskUntilAnswered[Answer, Question any](ctx context.Context, c *Conn, subject string, question Question) (answer Answer, err error) {
	err = Retry(ctx, func(ctx context.Context) error {
		answer, err = Ask[Answer](ctx, c, subject, question)
		return err
	})
	return answer, err
}

// Respond answers a request made with Ask.
func Respond[Answer any](msg *nats.Msg, answer Answer, err error) error {
	reply := protocol.Reply[Answer]{Value: answer}
	if err != nil {
		reply.Error = err.Error()
		_, reply.Refused = errors.AsType[*Refusal](err)
	}
	data, err := protocol.Encode(reply)
	if err != nil {
		return err
	}
	return msg.Respond(data)
}

// Read decodes one body of a message from a stream, where an earlier release may have stored it. It refuses one
// with headers. mars sends none, while the server's answer to a direct get has some, and on an
// external server a worker may be able to name any subject for that answer.
func Read[T any](header nats.Header, data []byte) (body T, err error) {
	if len(header) > 0 {
		return body, errors.New("the message was not sent by mars")
	}
	return protocol.DecodeStored[T](data)
}
