package queue

import (
	"cmp"
	"context"
	"errors"
	"time"

	"mars/internal/failure"
	"mars/protocol"
)

// cancelWait is how long Cancel waits to see a running job end. The cancel holds either way.
const cancelWait = 10 * time.Second

var errSettled = errors.New("the job has finished")

// Cancel ends a job for good. A running job is told to stop, and counts as cancelled whatever its
// worker then reports. by names whoever asked.
func (c *Queue) Cancel(ctx context.Context, id, by string) (protocol.JobInfo, error) {
	e, err := c.live(ctx, id)
	if err != nil {
		return protocol.JobInfo{}, err
	}
	if e != nil {
		if err := c.cancel(ctx, e, by); err != nil && !errors.Is(err, errSettled) {
			return protocol.JobInfo{}, err
		}
		select {
		case <-e.done:
		case <-ctx.Done():
		case <-c.ctx.Done():
		case <-time.After(cancelWait):
		}
	}
	info, err := c.Job(ctx, id)
	switch {
	case err != nil || info.State == protocol.StateCancelled:
	case info.State.Final():
		err = failure.New(failure.Refused, "job %s has already %s", id, info.State)
	case e == nil:
		err = failure.New(failure.Refused, "job %s belongs to another mars process", id).Try("interrupt that process")
	}
	return info, err
}

func (c *Queue) cancel(ctx context.Context, e *entry, by string) error {
	ctx, stop := context.WithTimeout(ctx, submitTimeout)
	defer stop()
	err := c.rewrite(ctx, e, func(r *record) error {
		if e.end != nil {
			return errSettled
		}
		r.Cancelled, r.CancelledBy = true, cmp.Or(r.CancelledBy, by)
		return nil
	})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.lease == nil {
		c.settle(e, protocol.StateCancelled, "", protocol.Result{}, delivery{}, nil)
	} else {
		// Only a prompt to send a heartbeat now. If it is lost, the next heartbeat brings the order.
		_ = c.Conn.Publish(protocol.CancelPrefix+e.lease.worker.ID, nil)
	}
	return nil
}

// CancelAll cancels every unfinished job, and waits until all have ended.
func (c *Queue) CancelAll(ctx context.Context, by string) error {
	c.mu.Lock()
	var entries []*entry
	for _, e := range c.jobs {
		if e.seq != 0 {
			entries = append(entries, e)
		}
	}
	for _, m := range c.workers {
		m.Draining = true
	}
	c.mu.Unlock()
	for _, e := range entries {
		if err := c.cancel(ctx, e, by); err != nil && !errors.Is(err, errSettled) {
			return err
		}
	}
	for _, e := range entries {
		select {
		case <-e.done:
		case <-ctx.Done():
			return ctx.Err()
		case <-c.ctx.Done():
			return c.Err()
		}
	}
	return nil
}
