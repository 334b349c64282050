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
