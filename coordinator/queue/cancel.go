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

var errEnded = errors.New("the job has finished")

// Cancel ends a job for good. A running job is told to stop, and counts as cancelled whatever its
// worker then reports. by names whoever asked.
func (q *Queue) Cancel(ctx context.Context, id, by string) (protocol.JobInfo, error) {
	e, err := q.unfinished(ctx, id)
	if err != nil {
		return protocol.JobInfo{}, err
	}
	if e != nil {
		if err := q.cancel(ctx, e, by); err != nil && !errors.Is(err, errEnded) {
			return protocol.JobInfo{}, err
		}
		select {
		case <-e.done:
		case <-ctx.Done():
		case <-q.ctx.Done():
		case <-time.After(cancelWait):
		}
	}
	info, err := q.Job(ctx, id)
	switch {
	case err != nil || info.State == protocol.StateCancelled:
	case info.State.Final():
		err = failure.New(failure.Refused, "job %s has already %s", id, info.State)
	case e == nil:
		err = failure.New(failure.Refused, "job %s belongs to another mars process", id).Try("interrupt that process")
	}
	return info, err
}

func (q *Queue) cancel(ctx context.Context, e *entry, by string) error {
	ctx, stop := context.WithTimeout(ctx, submitTimeout)
	defer stop()
	err := q.rewrite(ctx, e, func(r *record) error {
		if e.end != nil {
			return errEnded
		}
		r.Cancelled, r.CancelledBy = true, cmp.Or(r.CancelledBy, by)
		return nil
	})
	if err != nil {
		return err
	}
	q.table.Lock()
	defer q.table.Unlock()
	if e.lease == nil {
		q.finisher.finishCancelled(e)
	} else {
		// This only asks for a heartbeat now. If it is lost, the next heartbeat brings the order.
		_ = q.Conn.Publish(protocol.CancelPrefix+e.lease.worker.ID, nil)
	}
	return nil
}

// CancelAll cancels every unfinished job, and waits until all have ended.
func (q *Queue) CancelAll(ctx context.Context, by string) error {
	q.table.Lock()
	var entries []*entry
	for _, e := range q.table.jobs {
		if e.seq != 0 {
			entries = append(entries, e)
		}
	}
	for _, m := range q.table.workers {
		m.Draining = true
	}
	q.table.Unlock()
	for _, e := range entries {
		if err := q.cancel(ctx, e, by); err != nil && !errors.Is(err, errEnded) {
			return err
		}
	}
	for _, e := range entries {
		select {
		case <-e.done:
		case <-ctx.Done():
			return ctx.Err()
		case <-q.ctx.Done():
			return q.Err()
		}
	}
	return nil
}
