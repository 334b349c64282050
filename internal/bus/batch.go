package bus

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"mars/protocol"
)

// Each message in a stream costs a synced write. So the bodies that wait for the same subject share a message, one on each line.

// maxBodies is the most that one message holds.
const maxBodies = 64

var newline = []byte("\n")

// Bodies splits a message from a stream. In one with too many lines, the last body cannot be read.
func Bodies(data []byte) [][]byte { return bytes.SplitN(data, newline, maxBodies) }

// Place says where in a stream a body is: it is number Index, from 0, of the Count in the message Seq.
type Place struct {
	Seq          uint64
	Index, Count int
}

// StoreBatched is Store for bodies that may share a message with each other and with those of other callers. It keeps their order,
// and returns the place of the last. A body never waits for company: it only joins those that arrive while the subject's last
// message is being written. It may be stored after ctx has ended.
func StoreBatched[T any](ctx context.Context, c *Conn, subject string, bodies ...T) (last Place, err error) {
	var encoded [][]byte
	for _, body := range bodies {
		if data, encodeErr := encode(body); encodeErr != nil {
			err = encodeErr // the others are stored all the same
		} else {
			encoded = append(encoded, data)
		}
	}
	joined, index, mustSend := c.batches.add(ctx, subject, encoded)
	if mustSend {
		go c.sendBatches(subject)
	}
	for _, b := range joined {
		select {
		case <-ctx.Done():
			return Place{}, ctx.Err()
		case <-b.done:
			last, err = Place{b.seq, index, len(b.senders)}, cmp.Or(err, b.err)
		}
	}
	return last, err
}

// batch is one message in the making.
type batch struct {
	data    []byte
	senders []context.Context // one for each body
	// done is closed when seq or err is set.
	done chan struct{}
	seq  uint64
	err  error
}

func (b *batch) hasRoomFor(body []byte) bool {
	return len(b.senders) < maxBodies && len(b.data)+len(body) < protocol.MaxMessageBytes
}

// batches holds the messages that have yet to be sent. A subject is listed for as long as sendBatches runs for it.
type batches struct {
	mu      sync.Mutex
	waiting map[string][]*batch
}

// add returns the batch that each body has joined, and the last body's index in its batch.
func (s *batches) add(ctx context.Context, subject string, bodies [][]byte) (joined []*batch, index int, mustSend bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting, isSending := s.waiting[subject]
	for _, body := range bodies {
		if len(waiting) == 0 || !waiting[len(waiting)-1].hasRoomFor(body) {
			waiting = append(waiting, &batch{done: make(chan struct{})})
		}
		b := waiting[len(waiting)-1]
		if index = len(b.senders); index > 0 {
			b.data = append(b.data, newline...)
		}
		b.data, b.senders, joined = append(b.data, body...), append(b.senders, ctx), append(joined, b)
	}
	if s.waiting == nil {
		s.waiting = map[string][]*batch{}
	}
	s.waiting[subject] = waiting
	return joined, index, !isSending
}

// take returns the subject's next message, to which nothing is added from then on, or nil.
func (s *batches) take(subject string) *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := s.waiting[subject]
	if len(waiting) == 0 {
		delete(s.waiting, subject)
		return nil
	}
	s.waiting[subject] = waiting[1:]
	return waiting[0]
}

// sendBatches sends each message until it is stored or nobody waits for it. A repeat holds the same bodies, so a reader that has
// seen one of them has seen all.
func (c *Conn) sendBatches(subject string) {
	for b := c.batches.take(subject); b != nil; b = c.batches.take(subject) {
		b.err = Retry(context.Background(), func(ctx context.Context) (err error) {
			if !slices.ContainsFunc(b.senders, func(sender context.Context) bool { return sender.Err() == nil }) {
				return &Refusal{Reason: "the message is no longer wanted"}
			}
			b.seq, err = c.publish(ctx, subject, b.data)
			return err
		})
		close(b.done)
	}
}
