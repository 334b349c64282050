package queue

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"mars/coordinator/store"
	"mars/protocol"
)

// recovery takes up what the last coordinator left unfinished.
type recovery struct {
	*core
	intake   *intake
	finisher *finisher
}

// run rebuilds memory from the backlog and the assignments. No loop is running yet.
func (r recovery) run(ctx context.Context) error {
	latest := map[string]*entry{} // a later record of a job replaces an earlier one
	err := replay(ctx, r.core, r.streams.oldRecords, func(s stored[record]) error {
		if err := s.body.Job.Validate(); err != nil {
			return err
		}
		e := newEntry(s.body)
		e.seq = s.place.Seq
		close(e.accepted)
		latest[e.Job.ID] = e
		return nil
	})
	if err != nil {
		return err
	}
	var assignments []stored[protocol.Assignment]
	assigned := map[string]bool{}
	err = replay(ctx, r.core, r.streams.oldAssignments, func(s stored[protocol.Assignment]) error {
		assignments, assigned[s.body.Job.ID] = append(assignments, s), true
		return nil
	})
	if err != nil {
		return err
	}
	listed, err := r.Databases.Ledger.UnfinishedRuns(ctx, r.Owner)
	if err != nil {
		return err
	}
	// Most jobs of a long queue have only waited. An assignment stays until the ledger has the result, so these cannot have
	// finished, and the ledger's rows for them are right. They need neither their repos' databases nor a write.
	hasOnlyWaited := func(e *entry) bool {
		isQueued := listed[e.Job.ID] == store.RunState{Run: e.Job.Run, State: protocol.StateQueued}
		return isQueued && !assigned[e.Job.ID] && e.Generation == 0 && !e.Cancelled
	}
	entries := slices.SortedFunc(maps.Values(latest), func(a, b *entry) int { return cmp.Compare(a.seq, b.seq) })
	r.table.Lock()
	defer r.table.Unlock()
	for _, e := range entries {
		if hasOnlyWaited(e) || !r.hasFinished(ctx, e) {
			r.addUnlessRepeated(e)
		}
	}
	for _, a := range assignments {
		r.restoreLease(a)
	}
	for _, e := range entries {
		switch {
		case r.table.jobs[e.Job.ID] != e || e.lease != nil || e.end != nil:
		case e.Cancelled:
			r.finisher.finishCancelled(e)
		default:
			if r.table.enqueue(e); hasOnlyWaited(e) {
				delete(r.table.changed, e)
			}
		}
	}
	// A worker that is still alive joins again with its next heartbeat; the others' consumers go with them.
	for name := range r.streams.jobs.ConsumerNames(ctx).Name() {
		r.table.member(name)
	}
	if len(r.table.jobs) > 0 {
		r.Log.Info().Int("jobs", len(r.table.jobs)).Msg("recovered unfinished jobs")
	}
	if err := r.Databases.CloseAbandoned(ctx); err != nil {
		r.Log.Warn().Err(err).Msg("could not close the jobs of commands that were killed")
	}
	return r.abandonMissing(ctx, listed)
}

// abandonMissing fails the jobs that the ledger lists as unfinished and the queue does not hold,
// as after a restore or a change of NATS servers.
func (r recovery) abandonMissing(ctx context.Context, listed map[string]store.RunState) error {
	var missing []protocol.JobInfo
	for id := range listed {
		if r.table.jobs[id] != nil {
			continue
		}
		jobs, err := r.Databases.Ledger.Jobs(ctx, protocol.JobFilter{ID: id})
		if err != nil {
			return err
		}
		missing = append(missing, jobs...)
	}
	if len(missing) == 0 {
		return nil
	}
	return r.Databases.Abandon(ctx, missing, "the job is not in this server's queue")
}

// hasFinished reports whether a recovered job, or another with its key, has a stored run. In the first case it finishes
// again with that very result, which completes the steps that the crash cut off. In the second it is dropped.
func (r recovery) hasFinished(ctx context.Context, e *entry) bool {
	var finished *store.Finished
	err := r.Databases.Use(ctx, e.Job.Repo.ID, func(db *store.Store) (err error) {
		finished, err = db.Job(ctx, e.Job.ID)
		return err
	})
	if err != nil {
		// One damaged database must not keep the fleet down. Running the job again counts once all the same.
		r.Log.Error().Err(err).Str("job", e.Job.ID).Msg("could not tell whether a recovered job had finished")
	}
	if finished != nil && finished.Job.Run >= e.Job.Run {
		r.table.add(e)
		r.finisher.storeSoon(e, &ending{run: *finished})
		return true
	}
	// A submission that timed out may have been stored after all, beside its retry under the same key.
	earlier, _ := r.intake.finishedWithKey(ctx, e.Job) // in doubt, the job runs
	if earlier != nil {
		r.streams.oldRecords.add(e.seq)
	}
	return earlier != nil
}

// addUnlessRepeated takes a job back into memory. Of two with one key it keeps the later, which its submitter was told of.
func (r recovery) addUnlessRepeated(e *entry) {
	if other := r.table.keys[e.key()]; other != nil && other.Job.ID > e.Job.ID {
		r.streams.oldRecords.add(e.seq)
		return
	} else if other != nil {
		r.table.remove(other)
		r.streams.oldRecords.add(other.seq)
	}
	r.table.add(e)
}

// restoreLease gives a recovered assignment a fresh term, or drops it if it is no longer a lease.
func (r recovery) restoreLease(s stored[protocol.Assignment]) {
	a := s.body
	e := r.table.jobs[a.Job.ID]
	if e == nil || e.lease != nil || e.Job.Run != a.Job.Run || e.Generation != a.Generation {
		r.streams.oldAssignments.addBody(s.place)
		return
	}
	m := r.table.member(a.Worker)
	m.Embedded = a.Embedded
	r.table.grant(e, &lease{
		token: a.Token, worker: m, place: s.place, started: s.time.UTC().Truncate(time.Millisecond), renewed: time.Now(), begun: true,
	})
	if e.end != nil { // the assignment goes when the ledger has the result
		r.table.closeLease(e)
	}
}
