// Package queue accepts jobs, hands them to workers in turn, and stores each result once.
//
// JetStream holds the truth about unfinished jobs: one backlog record for each, and one assignment
// for each that is running. The table in memory is an index over those, and is rebuilt at start.
// A lease is one worker's right to run one job, for as long as its heartbeats renew it. The ledger is
// fleet.db, from which jobs are listed.
//
// Each step of a job's life belongs to one type:
//
//	intake       writes the job's record, and only then acknowledges it
//	dispatcher   picks the repo whose turn it is and a worker with a free slot, and writes an assignment
//	roster       takes heartbeats, which renew the leases that assignments grant
//	fileServer   gives a worker the source and the checkpoint of a job that it holds
//	inbox        reads what workers send, and accepts it only under the job's current lease
//	recorder     stores traces and checkpoints, in order
//	leaseKeeper  queues a job again if its attempt ended without a result
//	finisher     writes the branch, stores the run, and only then deletes the record, the assignment and the report
//
// Every step can be repeated, so a crash between any two loses nothing and counts nothing twice.
package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
)

const (
	// retryPause is the wait before a write that failed is tried again.
	retryPause = 2 * time.Second
	// closeTimeout bounds the tidying at Close. Whatever it leaves undone, the next start recovers.
	closeTimeout = 5 * time.Second
	// storeIdleTime is how long a repo's database stays open after its last use.
	storeIdleTime = 5 * time.Second
)

var errClosed = failure.New(failure.Busy, "the coordinator is stopping")

// Options configure a queue.
type Options struct {
	Home      home.Home
	Config    *configs.Config
	Conn      *bus.Conn
	Databases *store.Databases
	Log       zerolog.Logger
	// Profile is the default profile of role jobs, and the most that one may ask for.
	Profile protocol.Profile
	// Owner names a private fleet in the ledger. It is empty for `mars serve`.
	Owner string
	// LocalIndexer says that a worker in this process will take index jobs.
	LocalIndexer bool
	// OnFinish is told of each finished job once it is stored. It must not block.
	OnFinish func(protocol.JobInfo)
	// FindUsers finds the other repos that use some symbols of a job's repo.
	FindUsers func(context.Context, protocol.Job, []protocol.SymbolName) (protocol.OutsideUsers, error)
}

// core is what all the parts of a queue share.
type core struct {
	Options
	table   *table
	streams *streams
	leader  *leader
	scratch *home.Scratch

	// ctx lasts until Close, or until the queue cannot go on. tasks counts what runs under it.
	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks tasks
}

// Queue holds the unfinished jobs.
type Queue struct {
	*core
	index      *jobIndex
	budget     *budget
	intake     *intake
	dispatcher *dispatcher
	roster     *roster
	leases     *leaseKeeper
	finisher   *finisher
	files      *fileServer
	inbox      *inbox
}

// Start takes the coordinator's lease, recovers the unfinished jobs and begins to serve.
func Start(ctx context.Context, opts Options) (*Queue, error) {
	c := &core{Options: opts, table: newTable()}
	c.ctx, c.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	q := &Queue{core: c, index: newJobIndex(c), budget: &budget{core: c}, files: &fileServer{c}}
	recorder := &recorder{core: c, budget: q.budget, lastWrite: map[string]chan struct{}{}}
	q.intake = &intake{c, q.index}
	q.finisher = &finisher{core: c, recorder: recorder, wake: newSignal()}
	q.leases = &leaseKeeper{c, recorder, q.finisher}
	q.dispatcher = &dispatcher{c, q.leases, q.finisher, q.budget}
	q.roster = &roster{core: c, leases: q.leases, pauses: map[string]time.Time{}}
	q.inbox = &inbox{core: c, recorder: recorder, leases: q.leases, finisher: q.finisher, roster: q.roster}
	if err := q.start(ctx); err != nil {
		return nil, errors.Join(err, q.Close())
	}
	return q, nil
}

func (q *Queue) start(ctx context.Context) error {
	host, err := q.Home.HostID()
	if err != nil {
		return err
	}
	if q.scratch, err = home.NewScratch(q.Home.Work(), "coordinator-"+rand.Text()); err != nil {
		return err
	}
	if q.leader, err = takeLead(ctx, q.Conn, host, replicas(q.Options), q.Config.Queue.Lease); err != nil {
		return err
	}
	q.tasks.Go(func() { q.stop(q.leader.hold(q.ctx, q.Log)) })
	if q.streams, err = declareStreams(ctx, q.Options); err != nil {
		return err
	}
	if err := (recovery{q.core, q.intake, q.finisher}).run(ctx); err != nil {
		return err
	}
	q.budget.refresh()
	q.tasks.Go(func() { q.streams.oldRecords.deleteLoop(q.ctx) })
	q.tasks.Go(func() { q.streams.oldAssignments.deleteLoop(q.ctx) })
	q.tasks.Go(q.finisher.storeLoop)
	q.tasks.Go(q.index.flushLoop)
	if err := q.inbox.start(ctx); err != nil {
		return err
	}
	q.tasks.Go(q.dispatcher.loop)
	q.tasks.Go(q.tickLoop)
	return q.answerWorkers()
}

// tickLoop runs about once a second. It takes jobs back from workers that have gone silent, forgets
// those workers, closes idle databases, and brings the ledger and the day's spending up to date.
func (q *Queue) tickLoop() {
	period := min(q.Config.Queue.Lease/5, time.Second)
	seldom := q.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	for last := time.Now(); bus.Pause(q.ctx, period); last = time.Now() {
		// Silence proves nothing about the workers if it was this process that stalled or was cut off.
		if time.Since(last) > q.Config.Queue.Lease/2 || !q.Conn.IsConnected() || !q.leader.held() {
			q.leases.renewAll()
		} else {
			q.leases.expire()
			q.roster.dismissSilent()
		}
		q.Databases.CloseIdle(storeIdleTime)
		q.tasks.Go(func() {
			q.budget.refresh()
			if err := q.index.flush(q.ctx); err != nil && q.Err() == nil {
				seldom.Warn().Err(err).Msg("could not update the ledger")
			}
		})
	}
}

// Done is closed when the queue has stopped serving. Err then says why.
func (q *Queue) Done() <-chan struct{} { return q.ctx.Done() }

// Fail stops the queue, because something that it needs has failed for good.
func (q *Queue) Fail(cause error) { q.stop(cause) }

// Err is the reason that the queue stopped.
func (c *core) Err() error { return context.Cause(c.ctx) }

// Ready reports why the queue could not take a job now, if it could not.
func (q *Queue) Ready() error {
	if err := q.Err(); err != nil {
		return err
	}
	if !q.Conn.IsConnected() || !q.leader.held() {
		return errors.New("NATS is out of reach")
	}
	return q.Home.CheckRoom(q.Config.Queue.MinFreeMB)
}

// Close stops the queue. Unfinished jobs stay in JetStream for the next coordinator.
func (q *Queue) Close() error {
	q.stop(errClosed)
	q.tasks.Close()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := q.index.flush(ctx)
	if q.streams != nil && q.Owner == "" && q.leader.held() {
		q.streams.oldRecords.delete(ctx, true)
		q.streams.oldAssignments.delete(ctx, true)
	}
	if q.leader != nil {
		q.leader.resign(ctx)
	}
	if q.scratch != nil {
		err = errors.Join(err, q.scratch.Remove())
	}
	return err
}
