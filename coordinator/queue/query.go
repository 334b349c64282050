package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/protocol"
)

// foreignPoll is how often Wait looks at a job that another process runs.
const foreignPoll = 250 * time.Millisecond

// live returns the unfinished job with this id, or nil.
func (c *Queue) live(ctx context.Context, id string) (*entry, error) {
	c.mu.Lock()
	e := c.jobs[id]
	c.mu.Unlock()
	if e == nil {
		return nil, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-e.accepted:
	}
	if e.refused {
		return nil, nil
	}
	return e, nil
}

// describe adds to a job's info why it is waiting. It runs under mu.
func (c *Queue) describe(e *entry) protocol.JobInfo {
	info := e.info()
	switch {
	case e.end != nil:
		info.Waiting = e.end.problem
	case e.Cancelled:
		info.Waiting = "cancelled; its worker has yet to stop"
	case e.lease == nil:
		info.Waiting = c.waiting(e)
	}
	return info
}

// Job returns the latest run of a job.
func (c *Queue) Job(ctx context.Context, id string) (protocol.JobInfo, error) {
	e, err := c.live(ctx, id)
	if err != nil {
		return protocol.JobInfo{}, err
	}
	if e == nil {
		return c.Databases.Job(ctx, id)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.describe(e), nil
}

// Wait returns when the job has finished and its run is stored.
func (c *Queue) Wait(ctx context.Context, id string) (protocol.JobInfo, error) {
	for {
		e, err := c.live(ctx, id)
		if err != nil {
			return protocol.JobInfo{}, err
		}
		if e != nil {
			select {
			case <-e.done:
				return e.end.run.Info, nil
			case <-ctx.Done():
				return protocol.JobInfo{}, ctx.Err()
			case <-c.ctx.Done():
				return protocol.JobInfo{}, c.Err()
			}
		}
		if info, err := c.Databases.Job(ctx, id); err != nil || info.State.Final() {
			return info, err
		}
		if !bus.Pause(ctx, foreignPoll) {
			return protocol.JobInfo{}, ctx.Err()
		}
	}
}

// Jobs lists jobs, newest first.
func (c *Queue) Jobs(ctx context.Context, filter protocol.JobFilter) ([]protocol.JobInfo, error) {
	if err := c.flushIndex(ctx); err != nil {
		return nil, fmt.Errorf("bring the list of jobs up to date in %s: %w", c.Home.Dir, err)
	}
	jobs, err := c.Databases.Jobs(ctx, filter)
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, job := range jobs {
		if e := c.jobs[job.ID]; e != nil && e.info().State == job.State {
			jobs[i] = c.describe(e)
		}
	}
	return jobs, err
}

// Trace returns a page of a job's events with Seq above after.
func (c *Queue) Trace(ctx context.Context, id string, after int64) (events []protocol.Event, err error) {
	c.mu.Lock()
	e, repoID := c.jobs[id], ""
	if e != nil {
		repoID = e.Job.Repo.ID
	}
	c.mu.Unlock()
	if e == nil {
		return c.Databases.Trace(ctx, id, after)
	}
	err = c.Databases.Use(ctx, repoID, func(db *store.Store) error {
		events, err = db.Trace(ctx, id, after)
		return err
	})
	return events, err
}

// Status returns the fleet as it stands.
func (c *Queue) Status(context.Context) (protocol.Status, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := protocol.Status{Serving: true, Workers: []protocol.WorkerInfo{}, Profile: c.Profile, Rejected: c.rejected.Load()}
	for _, m := range c.workers {
		status.Running += len(m.jobs)
		if !m.joined {
			continue
		}
		info := protocol.WorkerInfo{Worker: m.Worker, Jobs: []string{}, LastSeen: m.seen.UTC()}
		for e := range m.jobs {
			info.Jobs = append(info.Jobs, e.Job.ID)
		}
		slices.Sort(info.Jobs)
		status.Workers = append(status.Workers, info)
	}
	slices.SortFunc(status.Workers, func(a, b protocol.WorkerInfo) int { return cmp.Compare(a.ID, b.ID) })
	for _, e := range c.jobs {
		if e.lease == nil {
			status.Queued++
		} else if e.lease.over {
			status.Running++
		}
	}
	return status, nil
}
