package queue

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/protocol"
)

// submitTimeout outlasts the election of a new stream leader.
const submitTimeout = 15 * time.Second

// NextRun returns the next run of a job that failed or was cancelled.
func (c *Queue) NextRun(ctx context.Context, id string) (protocol.Job, error) {
	info, err := c.Job(ctx, id)
	if err != nil {
		return protocol.Job{}, err
	}
	if info.State != protocol.StateFailed && info.State != protocol.StateCancelled {
		return protocol.Job{}, failure.New(failure.Refused, "the state of job %s is %s; only a failed or cancelled job can be retried", id, info.State)
	}
	last, err := c.Databases.Finished(ctx, info)
	if err != nil {
		return protocol.Job{}, err
	}
	if last == nil {
		return protocol.Job{}, failure.New(failure.Refused, "the arguments of job %s are no longer known", id).Try("submit it again")
	}
	last.Job.Run, last.Job.CreatedAt = info.Run+1, now()
	return last.Job, nil
}

// Enqueue accepts a job, and returns once it is durable. It returns an earlier job in its place if
// that has the same key, or is a refresh of the same tree that has not started.
func (c *Queue) Enqueue(ctx context.Context, job protocol.Job) (protocol.JobInfo, error) {
	for {
		e, isNew, err := c.reserve(job)
		if err != nil {
			return protocol.JobInfo{}, err
		}
		if isNew {
			info, err := c.accept(ctx, e)
			// Only so that the job can be looked up even if this process is killed now; it is durable either way.
			_ = c.flushIndex(ctx)
			return info, err
		}
		select {
		case <-ctx.Done():
			return protocol.JobInfo{}, ctx.Err()
		case <-e.accepted:
		}
		if !e.refused {
			c.mu.Lock()
			defer c.mu.Unlock()
			return c.describe(e), sameRequest(e.Job, job)
		}
	}
}

// reserve returns the unfinished job that stands for this one, or else makes room for it.
func (c *Queue) reserve(job protocol.Job) (e *entry, isNew bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e = newEntry(record{Job: job})
	if twin := c.twinOf(e); twin != nil {
		return twin, false, nil
	}
	if len(c.jobs) >= c.Config.Queue.MaxDepth {
		return nil, false, failure.New(failure.Busy, "the queue is full: %d jobs are unfinished", len(c.jobs)).Try("wait, or raise queue.max_depth")
	}
	c.repos[job.Repo.ID] = true
	c.track(e)
	c.offerRefresh(e)
	return e, true, nil
}

func (c *Queue) twinOf(e *entry) *entry {
	switch {
	case c.jobs[e.Job.ID] != nil:
		return c.jobs[e.Job.ID]
	case e.Job.Key != "":
		return c.keys[e.key()]
	case e.Job.Kind.Descriptor().OneAtATime && e.Job.Run == 1:
		return c.refreshes[refreshOf(e.Job)]
	}
	return nil
}

// accept makes a reserved job durable and queues it, unless its key belongs to a finished job.
func (c *Queue) accept(ctx context.Context, e *entry) (protocol.JobInfo, error) {
	job := e.Job
	earlier, err := c.finishedWithKey(ctx, job)
	var seq uint64
	if earlier == nil && err == nil {
		seq, err = c.storeFirst(e.record)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(e.accepted)
	if earlier != nil || err != nil {
		c.forget(e)
		e.refused = true
		if err != nil {
			return protocol.JobInfo{}, err
		}
		return earlier.Info, sameRequest(earlier.Job, job)
	}
	e.seq = seq
	c.queue(e)
	return c.describe(e), nil
}

// storeFirst writes a job's first record. It does not end with the caller's context: a record that
// may have been stored must be known.
func (c *Queue) storeFirst(r record) (uint64, error) {
	if err := c.Home.CheckRoom(c.Config.Queue.MinFreeMB); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(c.ctx, submitTimeout)
	defer cancel()
	seq, err := bus.Store(ctx, c.Conn, r.subject(), r)
	if err != nil && c.Err() != nil {
		return 0, c.Err()
	}
	if err != nil {
		return 0, failure.New(failure.Busy, "NATS did not store the job: %w", err).Try("submit it again; with a key it cannot run twice")
	}
	return seq, nil
}

// finishedWithKey returns the job that had this one's key before, if there is one.
func (c *Queue) finishedWithKey(ctx context.Context, job protocol.Job) (*store.Finished, error) {
	if job.Key == "" || job.Run > 1 {
		return nil, nil
	}
	jobs, err := c.Databases.Ledger.Jobs(ctx, protocol.JobFilter{RepoID: job.Repo.ID, Key: job.Key, Limit: 1})
	if err != nil || len(jobs) == 0 || jobs[0].ID == job.ID {
		return nil, err
	}
	if !jobs[0].State.Final() {
		return nil, failure.New(failure.Refused, "the key %q belongs to job %s, which is in another queue", job.Key, jobs[0].ID).
			Try("wait for the command that runs it, or start `mars serve`")
	}
	// A job with no stored run died with the private fleet that had it, and its key is free.
	return c.Databases.Finished(ctx, jobs[0])
}

// sameRequest refuses a key that comes back with other arguments: returning the first job would
// silently drop the second.
func sameRequest(first, second protocol.Job) error {
	// Compared as they are stored, where a nil list and an empty one are the same.
	a, _ := json.Marshal(first.Spec)
	b, _ := json.Marshal(second.Spec)
	samePlace := first.Ref == second.Ref && first.Branch == second.Branch && first.NeedsTree == second.NeedsTree
	if second.Key == "" || bytes.Equal(a, b) && samePlace && first.Profile == second.Profile && first.Continues == second.Continues {
		return nil
	}
	return failure.New(failure.Refused, "the key %q belongs to job %s, which has other arguments", second.Key, first.ID).Try("choose another key")
}
