package queue

import (
	"context"
	"sync"
	"time"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/protocol"
)

// record is the durable form of an unfinished job.
type record struct {
	Job protocol.Job `json:"job"`
	// Generation grows each time the job goes back to the queue. Only an assignment of the same
	// generation is a lease.
	Generation  int       `json:"generation"`
	Attempts    int       `json:"attempts"` // used up, not counting a running one
	NotBefore   time.Time `json:"not_before,omitzero"`
	Error       string    `json:"error,omitempty"` // of the last attempt
	NoRetry     bool      `json:"no_retry,omitempty"`
	Cancelled   bool      `json:"cancelled,omitempty"`
	CancelledBy string    `json:"cancelled_by,omitempty"`
}

func (r record) subject() string { return protocol.BacklogPrefix + r.Job.Repo.ID + "." + r.Job.ID }

// entry is an unfinished job in memory. The table's lock guards its fields.
type entry struct {
	record
	seq   uint64 // of the record in the backlog stream
	lease *lease // nil while the job waits for a worker
	// finishing means that the finisher has the job, and end that it has fixed how the job ends.
	finishing bool
	end       *ending

	// writing is held from reading the record to storing its next version.
	writing sync.Mutex
	// accepted is closed when the first record is stored, or could not be; refused then says which.
	accepted chan struct{}
	refused  bool
	// done is closed when the finished run is stored.
	done chan struct{}
}

func newEntry(r record) *entry {
	return &entry{record: r, accepted: make(chan struct{}), done: make(chan struct{})}
}

// awaitAcceptance returns once the job's first record is stored or refused.
func (e *entry) awaitAcceptance(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-e.accepted:
		return nil
	}
}

// lease is a worker's hold on a job.
type lease struct {
	token    string
	worker   *member
	place    bus.Place // of the assignment in the job stream
	started  time.Time
	renewed  time.Time
	progress *protocol.Progress
	// begun means that the worker may have started the job.
	begun bool
	// closed means that the lease is being ended. Nothing more is accepted under it.
	closed bool
	// freed is when closing it gave the worker's slot back.
	freed time.Time
	// cleanedUp means that how the attempt ended is stored, so that the assignment is no longer needed.
	cleanedUp bool
	files     *leaseFiles // nil until the worker asks for one
}

// ending is a job's final result on its way into the databases.
type ending struct {
	run        store.Finished
	dropReport func() // deletes the report that the result came from; nil if there was none
	problem    string // why storing it has failed so far
}

// jobKey is an idempotency key, which holds within one repo.
type jobKey struct{ repo, key string }

func (e *entry) key() jobKey { return jobKey{e.Job.Repo.ID, e.Job.Key} }

// info is the job as users see it before its run is stored.
func (e *entry) info() protocol.JobInfo {
	job := e.Job
	info := protocol.JobInfo{
		ID: job.ID, Kind: job.Kind, Repo: job.Repo.Root, RepoID: job.Repo.ID, Role: job.RoleName(), Key: job.Key,
		State: protocol.StateQueued, Run: job.Run, Attempts: e.Attempts, CreatedAt: job.CreatedAt, Error: e.Error, Commit: job.Commit,
		SubmittedBy: job.SubmittedBy, CancelledBy: e.CancelledBy, Continues: job.Continues, Title: job.Title(),
	}
	if l := e.lease; l != nil {
		info.State, info.Attempts, info.Worker = protocol.StateRunning, e.Attempts+1, l.worker.ID
		info.StartedAt, info.Progress = new(l.started), l.progress
	}
	return info
}

// rewrite stores the next version of e's record. change runs under the table's lock, and may decline.
func (c *core) rewrite(ctx context.Context, e *entry, change func(*record) error) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	c.table.Lock()
	next := e.record
	err := change(&next)
	c.table.Unlock()
	if err != nil {
		return err
	}
	seq, err := bus.Store(ctx, c.Conn, next.subject(), next)
	if err != nil {
		return err
	}
	c.table.Lock()
	defer c.table.Unlock()
	e.record, e.seq = next, seq
	return nil
}

// now is the time as it is stored: in UTC, to the millisecond.
func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
