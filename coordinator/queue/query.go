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

// otherProcessPoll is how often Wait looks at a job that another process runs.
const otherProcessPoll = 250 * time.Millisecond

// unfinished returns the unfinished job with this id, or nil.
func (q *Queue) unfinished(ctx context.Context, id string) (*entry, error) {
	q.table.Lock()
	e := q.table.jobs[id]
	q.table.Unlock()
	if e == nil {
		return nil, nil
	}
	if err := e.awaitAcceptance(ctx); err != nil || e.refused {
		return nil, err
	}
	return e, nil
}

// describe adds to a job's info why it is waiting. It needs the table's lock.
func (q *Queue) describe(e *entry) protocol.JobInfo {
	info := e.info()
	switch {
	case e.end != nil:
		info.Waiting = e.end.problem
	case e.finishing:
	case e.Cancelled:
		info.Waiting = "cancelled; its worker has yet to stop"
	case e.lease == nil:
		info.Waiting = q.dispatcher.whyWaiting(e)
	}
	return info
}

// Job returns the latest run of a job.
func (q *Queue) Job(ctx context.Context, id string) (protocol.JobInfo, error) {
	e, err := q.unfinished(ctx, id)
	if err != nil {
		return protocol.JobInfo{}, err
	}
	if e == nil {
		return q.Databases.Job(ctx, id)
	}
	q.table.Lock()
	defer q.table.Unlock()
	return q.describe(e), nil
}

// JobSpec returns the arguments of a job.
func (q *Queue) JobSpec(ctx context.Context, id string) (protocol.Spec, error) {
	e, err := q.unfinished(ctx, id)
	if err != nil {
		return protocol.Spec{}, err
	}
	if e == nil {
		return q.Databases.JobSpec(ctx, id)
	}
	q.table.Lock()
	defer q.table.Unlock()
	return e.Job.Spec, nil
}

// Wait returns when the job has finished and its run is stored.
func (q *Queue) Wait(ctx context.Context, id string) (protocol.JobInfo, error) {
	for {
		e, err := q.unfinished(ctx, id)
		if err != nil {
			return protocol.JobInfo{}, err
		}
		if e != nil {
			select {
			case <-e.done:
				return e.end.run.Info, nil
			case <-ctx.Done():
				return protocol.JobInfo{}, ctx.Err()
			case <-q.ctx.Done():
				return protocol.JobInfo{}, q.Err()
			}
		}
		if info, err := q.Databases.Job(ctx, id); err != nil || info.State.Final() {
			return info, err
		}
		if !bus.Pause(ctx, otherProcessPoll) {
			return protocol.JobInfo{}, ctx.Err()
		}
	}
}

// Jobs lists jobs, newest first.
func (q *Queue) Jobs(ctx context.Context, filter protocol.JobFilter) ([]protocol.JobInfo, error) {
	if err := q.index.flush(ctx); err != nil {
		return nil, fmt.Errorf("bring the list of jobs up to date in %s: %w", q.Home.Dir, err)
	}
	jobs, err := q.Databases.Jobs(ctx, filter)
	q.table.Lock()
	defer q.table.Unlock()
	for i, job := range jobs {
		if e := q.table.jobs[job.ID]; e != nil && e.info().State == job.State {
			jobs[i] = q.describe(e)
		}
	}
	return jobs, err
}

// Trace returns a page of a job's events with Seq above after.
func (q *Queue) Trace(ctx context.Context, id string, after int64) (events []protocol.Event, err error) {
	q.table.Lock()
	e, repoID := q.table.jobs[id], ""
	if e != nil {
		repoID = e.Job.Repo.ID
	}
	q.table.Unlock()
	if e == nil {
		return q.Databases.Trace(ctx, id, after)
	}
	err = q.Databases.Use(ctx, repoID, func(db *store.Store) error {
		events, err = db.Trace(ctx, id, after)
		return err
	})
	return events, err
}

// Status returns the fleet as it stands.
func (q *Queue) Status(context.Context) (protocol.Status, error) {
	q.table.Lock()
	defer q.table.Unlock()
	status := protocol.Status{Serving: true, Workers: []protocol.WorkerInfo{}, Profile: q.Profile, Rejected: q.streams.rejected.Load()}
	for _, m := range q.table.workers {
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
	for _, e := range q.table.jobs {
		if e.lease == nil {
			status.Queued++
		} else if e.lease.closed {
			status.Running++
		}
	}
	return status, nil
}

// AwaitEmbedded returns when the worker in this process has left, and all that it reported is stored.
func (q *Queue) AwaitEmbedded(ctx context.Context) error {
	for q.Err() == nil {
		q.table.Lock()
		busy := false
		for _, m := range q.table.workers {
			busy = busy || m.Embedded
		}
		for _, e := range q.table.jobs {
			busy = busy || e.lease != nil && e.lease.worker.Embedded
		}
		q.table.Unlock()
		if !busy {
			return nil
		}
		if !bus.Pause(ctx, 5*time.Millisecond) {
			return ctx.Err()
		}
	}
	return q.Err()
}
