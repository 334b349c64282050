package queue

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"mars/internal/bus"
)

// deletePause is how long the deleter collects messages before it deletes them together.
const deletePause = 100 * time.Millisecond

// deleter deletes the messages of a stream that are no longer needed. Deleting one costs a synced write,
// but a run of them at the front of the stream goes in one purge. Any that a crash leaves behind
// are dropped at the next start.
type deleter struct {
	stream jetstream.Stream
	wake   signal

	mu sync.Mutex
	// seqs holds the messages to delete. One is true if it has been put off once, in the hope that a purge will take it.
	seqs map[uint64]bool
	// unneeded holds, for each message with bodies that are still needed, the indexes of those that are not.
	unneeded map[uint64]map[int]bool
}

func newDeleter(stream jetstream.Stream) *deleter {
	return &deleter{stream: stream, wake: newSignal(), seqs: map[uint64]bool{}, unneeded: map[uint64]map[int]bool{}}
}

// add lists a message that holds one body.
func (d *deleter) add(seq uint64) { d.addBody(bus.Place{Seq: seq, Count: 1}) }

// addBody lists a message once it has been called for each of its bodies.
func (d *deleter) addBody(at bus.Place) {
	if at.Seq == 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unneeded[at.Seq] == nil {
		d.unneeded[at.Seq] = map[int]bool{}
	}
	if d.unneeded[at.Seq][at.Index] = true; len(d.unneeded[at.Seq]) == at.Count {
		delete(d.unneeded, at.Seq)
		d.seqs[at.Seq] = false
		d.wake.wake()
	}
}

func (d *deleter) deleteLoop(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.wake:
			if bus.Pause(ctx, deletePause) {
				d.delete(ctx, false)
			}
		}
	}
}

// delete purges the listed messages at the front of the stream. Of the others it deletes, one by
// one, those that were put off last time, or with all, every one.
func (d *deleter) delete(ctx context.Context, all bool) {
	info, err := d.stream.Info(ctx)
	if err != nil {
		d.wake.wake()
		return
	}
	first := info.State.FirstSeq
	keepFrom, singles := d.take(first, all)
	// A failure leaves messages that the next start drops.
	if keepFrom > first {
		_ = d.stream.Purge(ctx, jetstream.WithPurgeSequence(keepFrom))
	}
	for _, seq := range singles {
		_ = d.stream.DeleteMsg(ctx, seq)
	}
}

// take returns the end of the unbroken run of listed messages that starts at first, so a purge up to
// it cannot touch a live one.
func (d *deleter) take(first uint64, all bool) (keepFrom uint64, singles []uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for keepFrom = first; ; keepFrom++ {
		if _, listed := d.seqs[keepFrom]; !listed {
			break
		}
	}
	for seq, waited := range d.seqs {
		switch {
		case seq < keepFrom:
			delete(d.seqs, seq)
		case waited || all:
			delete(d.seqs, seq)
			singles = append(singles, seq)
		default:
			d.seqs[seq] = true
			d.wake.wake()
		}
	}
	return keepFrom, singles
}
