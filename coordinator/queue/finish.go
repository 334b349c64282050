package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/sqlite"
	"mars/protocol"
)

// finishPause lets the jobs of a busy moment share one transaction.
const finishPause = 10 * time.Millisecond

// conclude writes the branch of a job whose lease is closed, and settles its outcome.
func (c *Queue) conclude(e *entry, state protocol.State, reason string, result protocol.Result, release func()) {
	var branches delivery
	if result.Work != nil {
		c.mu.Lock()
		job := e.Job
		c.mu.Unlock()
		var err error
		if branches, err = c.deliver(job, *result.Work); c.Err() != nil {
			return // the next coordinator reads the report again
		} else if err != nil {
			state, reason, result.Verdict = protocol.StateFailed, fmt.Sprintf("write the job's branch: %v", err), protocol.VerdictNone
		}
	}
	// A cancel that is being written must win: its caller is about to be told that it holds.
	e.writing.Lock()
	defer e.writing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settle(e, state, reason, result, branches, release)
}

// settle fixes a job's outcome and queues it for storing. It runs under mu.
func (c *Queue) settle(e *entry, state protocol.State, reason string, result protocol.Result, branches delivery, release func()) {
	if e.end != nil {
		return
	}
	if e.Cancelled {
		state, reason, result.Verdict = protocol.StateCancelled, "", protocol.VerdictNone
	}
	info := e.info()
	info.State, info.Error, info.FinishedAt, info.Progress = state, reason, new(now()), nil
	info.Result, info.Counters = result.Body, result.Counters
	info.Outcome, info.OutcomeReason, info.Model, info.CostUSD = result.Outcome, result.Reason, result.Model, result.Counters.CostUSD()
	info.Branch, info.Head, info.OtherBranches = branches.branch, branches.head, branches.others
	e.end = &ending{run: store.Finished{Job: e.Job, Info: info, Verdict: result.Verdict, Checks: result.Checks}, release: release}
	c.dequeue(e)
	c.ending = append(c.ending, e)
	c.wakeFinish.wake()
}

// finishLoop stores settled jobs. Those that arrive during one write share the next.
func (c *Queue) finishLoop() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.wakeFinish:
			c.finishSettled()
			bus.Pause(c.ctx, finishPause)
		}
	}
}

func (c *Queue) finishSettled() {
	c.mu.Lock()
	byRepo := map[string][]*entry{}
	for _, e := range c.ending {
		byRepo[e.Job.Repo.ID] = append(byRepo[e.Job.Repo.ID], e)
	}
	c.ending = nil
	c.mu.Unlock()

	var stored []*entry
	var infos []protocol.JobInfo
	lastSeq := map[string]int64{}
	for repoID, entries := range byRepo {
		runs := make([]store.Finished, len(entries))
		for i, e := range entries {
			runs[i] = e.end.run
		}
		if err := c.Databases.Use(c.ctx, repoID, func(db *store.Store) (err error) {
			lastSeq[repoID], err = db.Finish(c.ctx, runs)
			return err
		}); sqlite.IsDamaged(err) {
			// Waiting cannot mend the database, so the jobs fail, and only the ledger lists them.
			delete(lastSeq, repoID)
			for _, e := range entries {
				info := &e.end.run.Info
				info.State, info.Outcome, info.OutcomeReason = protocol.StateFailed, "", ""
				info.Error = "its result cannot be stored: " + failure.Line(err)
			}
		} else if err != nil {
			c.finishLater(entries, err)
			continue
		}
		stored = append(stored, entries...)
		for _, e := range entries {
			infos = append(infos, e.end.run.Info)
		}
	}
	if len(stored) == 0 {
		return
	}
	if err := c.Databases.Ledger.IndexJobs(c.ctx, c.Owner, infos, lastSeq); err != nil {
		c.finishLater(stored, err)
		return
	}
	for _, e := range stored {
		c.retire(e)
	}
}

// finishLater keeps outcomes that could not be stored, as on a full disk, until they can.
func (c *Queue) finishLater(entries []*entry, cause error) {
	if c.Err() != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range entries {
		if e.end.problem == "" {
			c.Log.Error().Err(cause).Str("job", e.Job.ID).Msg("could not store a finished job; will keep trying")
		}
		e.end.problem = "its result cannot be stored yet: " + cause.Error()
	}
	c.tasks.Go(func() {
		if bus.Pause(c.ctx, projectRetry) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.ending = append(c.ending, entries...)
			c.wakeFinish.wake()
		}
	})
}

// retire drops a stored job from memory and from JetStream.
func (c *Queue) retire(e *entry) {
	info := e.end.run.Info
	c.Log.Info().Str("job", info.ID).Str("kind", string(info.Kind)).Str("repo", info.Repo).
		Dur("ms", info.FinishedAt.Sub(info.CreatedAt).Round(time.Millisecond)).Err(reasonOf(info)).Msg("job " + string(info.State))
	if c.OnFinish != nil {
		c.OnFinish(info)
	}
	c.mu.Lock()
	c.forget(e)
	seq := e.seq
	c.mu.Unlock()
	close(e.done)
	c.tasks.Go(func() {
		c.streams.spentRecords.add(seq)
		c.tidyLease(e.lease)
		if e.end.release != nil {
			e.end.release()
		}
	})
}

func reasonOf(info protocol.JobInfo) error {
	if info.Error == "" {
		return nil
	}
	return errors.New(info.Error)
}

// flushIndex writes the unfinished jobs that have changed to the ledger, where listings read them.
func (c *Queue) flushIndex(ctx context.Context) error {
	c.indexing.Lock()
	defer c.indexing.Unlock()
	c.mu.Lock()
	entries := slices.Collect(maps.Keys(c.dirty))
	clear(c.dirty)
	infos := make([]protocol.JobInfo, len(entries))
	for i, e := range entries {
		infos[i] = e.info()
	}
	c.mu.Unlock()
	if len(infos) == 0 {
		return nil
	}
	err := c.Databases.Ledger.IndexJobs(ctx, c.Owner, infos, nil)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, e := range entries {
			c.dirty[e] = true
		}
	}
	return err
}
