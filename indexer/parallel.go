package indexer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// inParallel calls do for 0 to n-1, in order, on every core. It stops at the first error.
func inParallel(ctx context.Context, n int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// guarded runs a language's code, which may panic or never return on odd input.
// Past the limit it is abandoned, and the caller must not touch what it writes to.
func guarded[T any](ctx context.Context, limit time.Duration, run func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if cause := recover(); cause != nil {
				o.err = fmt.Errorf("the indexer failed on it: %v", cause)
			}
			done <- o
		}()
		o.value, o.err = run(ctx)
	}()
	var o outcome
	select {
	case o = <-done:
	case <-ctx.Done():
		o.err = ctx.Err()
	}
	if o.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		o.err = errors.New(tooSlow(limit))
	}
	return o.value, o.err
}

const timeSetting = "(code_intel.parse_timeout)"

// tooSlow words a time limit as a reason for skipping.
func tooSlow(limit time.Duration) string {
	return fmt.Sprintf("took longer than %v %s", limit, timeSetting)
}

// meter reports the progress of one stage.
type meter struct {
	mu     sync.Mutex
	report func(Progress)
	Progress
}

func (ix *Index) newMeter(stage string, total int) *meter {
	return &meter{report: ix.options.Progress, Progress: Progress{Stage: stage, Total: total}}
}

func (m *meter) add(files int) {
	if m.report != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.Done += files
		m.report(m.Progress)
	}
}
