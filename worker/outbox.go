package worker

import (
	"context"
	"os"
	"sync"
	"time"

	"mars/internal/bus"
	"mars/protocol"
)

// checkpointWait bounds how long a job waits for a checkpoint to be stored before it goes on without.
const checkpointWait = 5 * time.Second

// outbox sends a task's trace events and checkpoints in the background, so that the job goes on
// while NATS is out of reach. Events keep their order. Checkpoints that pile up are merged into one.
type outbox struct {
	task *Task

	mu         sync.Mutex
	events     []protocol.TraceEntry
	checkpoint *unsentCheckpoint
	numbered   int // events and checkpoints so far
	spent      protocol.Counters
	// sent is closed when all is sent. It is nil while nothing waits.
	sent chan struct{}
	// behind means that a wait for sent has timed out, so that the job does not wait again at every turn.
	behind bool
}

// unsentCheckpoint is a checkpoint whose bundle, if it has one, is still a local file.
type unsentCheckpoint struct {
	protocol.Checkpoint
	bundlePath string
}

func (o *outbox) addEvent(event protocol.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.numbered++
	o.events = append(o.events, protocol.TraceEntry{Lease: o.task.lease, Index: o.numbered, Event: event})
	o.startSending()
}

func (o *outbox) addCheckpoint(next unsentCheckpoint) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.numbered++
	next.Lease, next.Index, o.spent = o.task.lease, o.numbered, next.Spent
	if last := o.checkpoint; last != nil {
		if next.Result.State == nil {
			next.Result.State = last.Result.State
		}
		if next.Result.Work == nil {
			next.Result.Work, next.bundlePath = last.Result.Work, last.bundlePath
		} else if last.bundlePath != "" {
			_ = os.Remove(last.bundlePath) // its folder goes with the job
		}
	}
	o.checkpoint = &next
	o.startSending()
}

// startSending runs under mu.
func (o *outbox) startSending() {
	if o.sent != nil {
		return
	}
	o.sent = make(chan struct{})
	go func() {
		for o.sendWaiting() {
		}
	}()
}

// sendWaiting sends what has gathered, and reports whether there was anything. Each send is
// repeated until it is stored or the lease is lost.
func (o *outbox) sendWaiting() bool {
	o.mu.Lock()
	events, checkpoint := o.events, o.checkpoint
	o.events, o.checkpoint = nil, nil
	if len(events) == 0 && checkpoint == nil {
		close(o.sent)
		o.sent, o.behind = nil, false
		o.mu.Unlock()
		return false
	}
	o.mu.Unlock()
	t := o.task
	_, err := bus.StoreBatched(t.leased, t.worker.Conn, protocol.TracePrefix+t.worker.self.ID, events...)
	if err != nil && t.leased.Err() == nil {
		t.Log.Warn().Err(err).Msg("dropped a trace event")
	}
	if checkpoint != nil {
		if err := o.sendCheckpoint(*checkpoint); err != nil && t.leased.Err() == nil {
			t.Log.Warn().Err(err).Msg("could not save a checkpoint")
		}
	}
	return true
}

func (o *outbox) sendCheckpoint(c unsentCheckpoint) (err error) {
	t := o.task
	if c.bundlePath != "" {
		defer os.Remove(c.bundlePath)
		c.Result.Work.Bundle = t.objectName("checkpoint")
		if err := t.worker.Conn.UploadFile(t.leased, protocol.ReturnBucket(t.worker.self.ID), c.Result.Work.Bundle, c.bundlePath); err != nil {
			t.unsaved.Store(true)
			return err
		}
	}
	if c.Result, c.ResultObject, err = t.fitInMessage(c.Result); err != nil {
		t.unsaved.Store(true)
		return err
	}
	_, err = bus.Store(t.leased, t.worker.Conn, protocol.CheckpointPrefix+t.worker.self.ID, c.Checkpoint)
	return err
}

// waitBriefly waits until all is sent, unless NATS seems out of reach.
func (o *outbox) waitBriefly() {
	o.mu.Lock()
	sent, behind := o.sent, o.behind
	o.mu.Unlock()
	if sent == nil || behind || !o.task.worker.Conn.IsConnected() || closesWithin(sent, checkpointWait) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.behind = o.sent != nil
}

// wait returns when all is sent, or the lease is lost.
func (o *outbox) wait() {
	o.mu.Lock()
	sent := o.sent
	o.mu.Unlock()
	if sent != nil {
		<-sent
	}
}

// sendSpent tells the coordinator what an attempt that lost its lease has used, since that was paid for all the same.
func (o *outbox) sendSpent(ctx context.Context) error {
	o.mu.Lock()
	last := protocol.Checkpoint{Lease: o.task.lease, Index: o.numbered, Spent: o.spent}
	o.mu.Unlock()
	if len(last.Spent) == 0 {
		return nil
	}
	_, err := bus.Store(ctx, o.task.worker.Conn, protocol.CheckpointPrefix+o.task.worker.self.ID, last)
	return err
}
