package queue

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"mars/internal/bus"
)

// discardPause is how long spent messages gather.
const discardPause = 100 * time.Millisecond

// spent holds the messages of a stream that have done their job. Deleting one costs a synced write,
// but a run of them at the front of the stream goes in one purge. Any that a crash leaves behind
// are dropped at the next start.
type spent struct {
	stream jetstream.Stream
	wake   signal

	mu sync.Mutex
	// seqs says of each message whether it has already waited a round for those before it.
	seqs map[uint64]bool
}

func newSpent(stream jetstream.Stream) *spent {
	return &spent{stream: stream, wake: newSignal(), seqs: map[uint64]bool{}}
}

func (s *spent) add(seq uint64) {
	if seq == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seqs[seq] = false
	s.wake.wake()
}

func (s *spent) deleteLoop(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
			if bus.Pause(ctx, discardPause) {
				s.delete(ctx, false)
			}
		}
	}
}

// delete removes the spent messages at the front of the stream, and singly those that have waited, or with all, every one.
func (s *spent) delete(ctx context.Context, all bool) {
	info, err := s.stream.Info(ctx)
	if err != nil {
		s.wake.wake()
		return
	}
	first := info.State.FirstSeq
	keepFrom, singles := s.take(first, all)
	// A failure leaves messages that the next start drops.
	if keepFrom > first {
		_ = s.stream.Purge(ctx, jetstream.WithPurgeSequence(keepFrom))
	}
	for _, seq := range singles {
		_ = s.stream.DeleteMsg(ctx, seq)
	}
}

// take returns the end of the unbroken run of spent messages that starts at first, so a purge up to
// it cannot touch a live one.
func (s *spent) take(first uint64, all bool) (keepFrom uint64, singles []uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for keepFrom = first; ; keepFrom++ {
		if _, isSpent := s.seqs[keepFrom]; !isSpent {
			break
		}
	}
	for seq, waited := range s.seqs {
		switch {
		case seq < keepFrom:
			delete(s.seqs, seq)
		case waited || all:
			delete(s.seqs, seq)
			singles = append(singles, seq)
		default:
			s.seqs[seq] = true
			s.wake.wake()
		}
	}
	return keepFrom, singles
}
