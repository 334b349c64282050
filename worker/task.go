package worker

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"mars/internal/bus"
	"mars/internal/home"
	"mars/internal/plain"
	"mars/protocol"
	"mars/worker/workspace"
)

const maxTitleBytes = 1 << 10

// Task is one attempt at a job: what an Executor gets to work with. Trace, Checkpoint and
// ReturnWork still work after a cancel, so that an interrupted job can leave its evidence.
type Task struct {
	Job     protocol.Job
	Attempt int
	Log     zerolog.Logger

	worker *worker
	lease  protocol.Lease
	// working ends when the job should stop. leased ends later, when it may no longer report.
	working, leased    context.Context
	interrupt, abandon context.CancelCauseFunc
	progress           atomic.Pointer[protocol.Progress]

	// requeued means that the job has been handed out before, and so may have a checkpoint.
	requeued bool
	outbox   outbox
	// clone is the one whose files checkpoints hold, if the job has one. snapshot is what the last of them held.
	clone    *workspace.Workspace
	snapshot *protocol.Work
	// unsaved means that the files of a checkpoint were not stored, so the next must hold them even if they are unchanged.
	unsaved  atomic.Bool
	objects  atomic.Int64
	spoolDir func() (string, error)

	mu       sync.Mutex
	releases []func() error
}

// HasTree reports whether this worker is on the repo's host, where Job.Repo.Root and the repo's database are.
func (t *Task) HasTree() bool { return t.Job.Repo.Host == t.worker.self.Host }

// Progress says how far the job is. The latest value travels with the next heartbeat.
func (t *Task) Progress(p protocol.Progress) { t.progress.Store(&p) }

// Trace adds an event to the job's trace. It does not wait: the event is stored before the job's report is.
func (t *Task) Trace(event protocol.Event) {
	if event.Time.IsZero() {
		event.Time = time.Now().UTC()
	}
	event.Title, _ = plain.Cut(event.Title, maxTitleBytes)
	if text, cut := plain.Cut(event.Text, protocol.MaxEventBytes); cut {
		event.Text = text + "\n[cut: the trace keeps 64 KiB of each event]"
	}
	t.outbox.addEvent(event)
}

// NoRetry must succeed before the job does something that must not happen twice, such as a push.
// It fails if the lease is lost.
func (t *Task) NoRetry(ctx context.Context) error {
	_, err := bus.AskUntilAnswered[bool](ctx, t.worker.Conn, protocol.NoRetrySubject, t.lease)
	return err
}

// OutsideUsers asks the coordinator which other repos use some symbols of the job's repo.
func (t *Task) OutsideUsers(ctx context.Context, symbols []protocol.SymbolName) (protocol.OutsideUsers, error) {
	request := protocol.UsersRequest{Lease: t.lease, Symbols: symbols}
	return bus.Ask[protocol.OutsideUsers](ctx, t.worker.Conn, protocol.UsersSubject, request)
}

// Scratch returns a new private folder, which is removed when the job ends.
func (t *Task) Scratch() (string, error) {
	scratch, err := home.NewScratch(t.worker.Home.Work(), t.Job.ID+"-"+protocol.NewID(time.Now()))
	if err != nil {
		return "", err
	}
	t.onEnd(scratch.Remove)
	return scratch.Dir, nil
}

func (t *Task) onEnd(release func() error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.releases = append(t.releases, release)
}

func (t *Task) releaseAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, release := range slices.Backward(t.releases) {
		if err := release(); err != nil {
			t.Log.Warn().Err(err).Msg("could not clean up after a job")
		}
	}
	t.releases = nil
}
