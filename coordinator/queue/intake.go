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

// intake accepts new jobs. It answers a repeated request with the job that the first one made.
type intake struct {
	*core
	index *jobIndex
}

// Enqueue accepts a job, and returns once it is durable. It returns an earlier job in its place if
// that has the same key, or would do the same work and has not started.
func (q *Queue) Enqueue(ctx context.Context, job protocol.Job) (protocol.JobInfo, error) {
	for {
		e, isNew, err := q.intake.reserve(job)
		if err != nil {
			return protocol.JobInfo{}, err
		}
		if isNew {
			if earlier, err := q.intake.accept(ctx, e); earlier != nil {
				return earlier.Info, sameRequest(earlier.Job, job)
			} else if err != nil {
				return protocol.JobInfo{}, err
			}
		} else if err := e.awaitAcceptance(ctx); err != nil {
			return protocol.JobInfo{}, err
		}
		if !e.refused {
			q.table.Lock()
			defer q.table.Unlock()
			return q.describe(e), sameRequest(e.Job, job)
		}
	}
}

// NextRun returns the next run of a job that failed or was cancelled.
func (q *Queue) NextRun(ctx context.Context, id string) (protocol.Job, error) {
	info, err := q.Job(ctx, id)
	if err != nil {
		return protocol.Job{}, err
	}
	if info.State != protocol.StateFailed && info.State != protocol.StateCancelled {
		return protocol.Job{}, failure.New(failure.Refused,
			"the state of job %s is %s; only a failed or cancelled job can be retried", id, info.State)
	}
	last, err := q.Databases.Finished(ctx, info)
	if err != nil {
		return protocol.Job{}, err
	}
	if last == nil {
		return protocol.Job{}, failure.New(failure.Refused, "the arguments of job %s are no longer known", id).Try("submit it again")
	}
	last.Job.Run, last.Job.CreatedAt = info.Run+1, now()
	return last.Job, nil
}

// reserve returns the unfinished job that stands for this one, or else makes room for it.
func (in *intake) reserve(job protocol.Job) (e *entry, isNew bool, err error) {
	in.table.Lock()
	defer in.table.Unlock()
	e = newEntry(record{Job: job})
	if duplicate := in.table.duplicateOf(e); duplicate != nil {
		return duplicate, false, nil
	}
	if depth := len(in.table.jobs); depth >= in.Config.Queue.MaxDepth {
		return nil, false, failure.New(failure.Busy, "the queue is full: %d jobs are unfinished", depth).Try("wait, or raise queue.max_depth")
	}
	in.table.add(e)
	in.table.offerToEqualRequests(e)
	return e, true, nil
}

// accept makes a reserved job durable and queues it. If its key belongs to a finished job, it returns that job instead.
func (in *intake) accept(ctx context.Context, e *entry) (earlier *store.Finished, err error) {
	var seq uint64
	if earlier, err = in.finishedWithKey(ctx, e.Job); earlier == nil && err == nil {
		seq, err = in.storeFirstRecord(e.record)
	}
	in.table.Lock()
	if e.refused = earlier != nil || err != nil; e.refused {
		in.table.remove(e)
	} else {
		e.seq = seq
		in.table.enqueue(e)
	}
	close(e.accepted)
	in.table.Unlock()
	// This lets the job be looked up even if the process is killed now. It is durable either way.
	in.index.awaitFlush(ctx)
	return earlier, err
}

// storeFirstRecord does not end with the caller's context, since a record that may have been stored must be known.
func (in *intake) storeFirstRecord(r record) (uint64, error) {
	if err := in.Home.CheckRoom(in.Config.Queue.MinFreeMB); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(in.ctx, submitTimeout)
	defer cancel()
	seq, err := bus.Store(ctx, in.Conn, r.subject(), r)
	if err != nil && in.Err() != nil {
		return 0, in.Err()
	}
	if err != nil {
		return 0, failure.New(failure.Busy, "NATS did not store the job: %w", err).Try("submit it again; with a key it cannot run twice")
	}
	return seq, nil
}

// finishedWithKey returns the job that had this one's key before, if there is one.
func (in *intake) finishedWithKey(ctx context.Context, job protocol.Job) (*store.Finished, error) {
	if job.Key == "" || job.Run > 1 {
		return nil, nil
	}
	jobs, err := in.Databases.Ledger.Jobs(ctx, protocol.JobFilter{RepoID: job.Repo.ID, Key: job.Key, Limit: 1})
	if err != nil || len(jobs) == 0 || jobs[0].ID == job.ID {
		return nil, err
	}
	if !jobs[0].State.Final() {
		return nil, failure.New(failure.Refused, "the key %q belongs to job %s, which is in another queue", job.Key, jobs[0].ID).
			Try("wait for the command that runs it, or start `mars serve`")
	}
	// A job with no stored run died with the private fleet that had it, and its key is free.
	return in.Databases.Finished(ctx, jobs[0])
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
	return failure.New(failure.Refused, "the key %q belongs to job %s, which has other arguments", second.Key, first.ID).
		Try("choose another key")
}
