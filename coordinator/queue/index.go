package queue

import (
	"context"
	"maps"
	"slices"
	"sync"

	"mars/protocol"
)

// jobIndex copies the state of unfinished jobs to the ledger, from which listings are read.
type jobIndex struct {
	*core
	writing sync.Mutex // keeps an older state from overwriting a newer one

	wake signal
	// flushed is closed when the next flush of flushLoop has ended. The table's lock guards it.
	flushed chan struct{}
}

func newJobIndex(c *core) *jobIndex {
	return &jobIndex{core: c, wake: newSignal(), flushed: make(chan struct{})}
}

// awaitFlush returns once the changes so far are written, or could not be. All who call it during one write share the next.
func (x *jobIndex) awaitFlush(ctx context.Context) {
	x.table.Lock()
	flushed := x.flushed
	x.table.Unlock()
	x.wake.wake()
	select {
	case <-flushed:
	case <-ctx.Done():
	case <-x.ctx.Done():
	}
}

func (x *jobIndex) flushLoop() {
	for {
		select {
		case <-x.ctx.Done():
			return
		case <-x.wake:
		}
		x.table.Lock()
		flushed := x.flushed
		x.flushed = make(chan struct{})
		x.table.Unlock()
		_ = x.flush(x.ctx) // tickLoop tries again, and logs the failure
		close(flushed)
	}
}

// flush writes the jobs that have changed since the last time.
func (x *jobIndex) flush(ctx context.Context) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	x.table.Lock()
	entries := slices.Collect(maps.Keys(x.table.changed))
	clear(x.table.changed)
	infos := make([]protocol.JobInfo, len(entries))
	for i, e := range entries {
		infos[i] = e.info()
	}
	x.table.Unlock()
	if len(infos) == 0 {
		return nil
	}
	err := x.Databases.Ledger.IndexJobs(ctx, x.Owner, infos, nil)
	if err != nil {
		x.table.Lock()
		defer x.table.Unlock()
		for _, e := range entries {
			x.table.changed[e] = true
		}
	}
	return err
}
