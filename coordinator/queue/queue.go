// Package queue accepts jobs, hands them to workers in turn, and stores each result once.
//
// JetStream holds the truth about unfinished jobs: one backlog record each, and one assignment for
// each that is running. Memory is an index over those, rebuilt at start. A job's life is
//
//	Submit      write the record, then acknowledge
//	admit       pick the repo whose turn it is and a worker with a free slot; write an assignment
//	heartbeat   renew the lease; silence rewrites the record, which revokes the assignment
//	project     take the report only under the current lease's token; write the branch
//	finish      store the run in the repo's database, then in the ledger; only then delete the
//	            record, the assignment and the report
//
// Every step can be repeated, so a crash between any two loses nothing and counts nothing twice.
package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
)

// Options configure a coordinator.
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
}

// Queue holds the unfinished jobs.
type Queue struct {
	Options
	host    string
	streams streams
	scratch *home.Scratch
	leader  *leader
	// rejected counts the messages that are set aside.
	rejected atomic.Uint64

	// ctx lasts until Close, or until the coordinator cannot go on. tasks counts what runs under it.
	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks tasks

	mu   sync.Mutex
	jobs map[string]*entry
	keys map[jobKey]*entry
	// refreshes holds the index jobs that have not started, into which later ones collapse.
	refreshes map[refresh]*entry
	turns     *turns
	workers   map[string]*member
	repos     map[string]bool // those that have had a job
	ending    []*entry        // waiting to be stored
	dirty     map[*entry]bool // changed since the ledger last saw them

	wakeAdmit, wakeFinish signal
	membership            sync.Mutex // orders the making and deleting of workers' consumers
	indexing              sync.Mutex // orders writes to the ledger's index
}

// Start takes the coordinator's lease, recovers the unfinished jobs and begins to serve.
func Start(ctx context.Context, opts Options) (*Queue, error) {
	c := &Queue{
		Options: opts,
		jobs:    map[string]*entry{}, keys: map[jobKey]*entry{}, refreshes: map[refresh]*entry{}, turns: newTurns(),
		workers: map[string]*member{},
		repos:   map[string]bool{}, dirty: map[*entry]bool{}, wakeAdmit: newSignal(), wakeFinish: newSignal(),
	}
	c.ctx, c.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Queue) start(ctx context.Context) (err error) {
	if c.host, err = c.Home.HostID(); err != nil {
		return err
	}
	if c.scratch, err = home.NewScratch(c.Home.Work(), "coordinator-"+rand.Text()); err != nil {
		return err
	}
	if c.leader, err = takeLead(ctx, c.Conn, c.host, c.replicas(), c.Config.Queue.Lease); err != nil {
		return err
	}
	c.tasks.Go(func() { c.stop(c.leader.hold(c.ctx, c.Log)) })
	if err := c.declareStreams(ctx); err != nil {
		return err
	}
	if err := c.recover(ctx); err != nil {
		return err
	}
	c.tasks.Go(func() { c.streams.spentRecords.deleteLoop(c.ctx) })
	c.tasks.Go(func() { c.streams.spentLeases.deleteLoop(c.ctx) })
	c.tasks.Go(c.finishLoop)
	if err := c.startProjecting(ctx); err != nil {
		return err
	}
	c.tasks.Go(c.admitLoop)
	c.tasks.Go(c.sweepLoop)
	return c.answerWorkers()
}

// Done is closed when the coordinator has stopped serving. Err then says why.
func (c *Queue) Done() <-chan struct{} { return c.ctx.Done() }

// Fail stops the coordinator, because something that it needs has failed for good.
func (c *Queue) Fail(cause error) { c.stop(cause) }

// Err is the reason that the coordinator stopped.
func (c *Queue) Err() error { return context.Cause(c.ctx) }

// Ready reports why the coordinator could not take a job now, if it could not.
func (c *Queue) Ready() error {
	if err := c.Err(); err != nil {
		return err
	}
	if !c.Conn.IsConnected() || !c.leader.held() {
		return errors.New("NATS is out of reach")
	}
	return c.Home.CheckRoom(c.Config.Queue.MinFreeMB)
}

var errClosed = failure.New(failure.Busy, "the coordinator is stopping")

// closeTimeout bounds the tidying at Close. Whatever it leaves undone, the next start recovers.
const closeTimeout = 5 * time.Second

// Close stops the coordinator. Unfinished jobs stay in JetStream for the next one.
func (c *Queue) Close() error {
	c.stop(errClosed)
	c.tasks.Close()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := c.flushIndex(ctx)
	if c.streams.spentRecords != nil && c.Owner == "" && c.leader.held() {
		c.streams.spentRecords.delete(ctx, true)
		c.streams.spentLeases.delete(ctx, true)
	}
	if c.leader != nil {
		c.leader.resign(ctx)
	}
	if c.scratch != nil {
		err = errors.Join(err, c.scratch.Remove())
	}
	return err
}
