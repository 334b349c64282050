package queue

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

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
	err := replay(ctx, r.core, r.streams.oldRecords, func(stored record, msg *jetstream.RawStreamMsg) error {
		if err := stored.Job.Validate(); err != nil {
			return err
		}
		e := newEntry(stored)
		e.seq = msg.Sequence
		close(e.accepted)
		latest[e.Job.ID] = e
		return nil
	})
	if err != nil {
		return err
	}
	entries := slices.SortedFunc(maps.Values(latest), func(a, b *entry) int { return cmp.Compare(a.seq, b.seq) })
	r.table.Lock()
	defer r.table.Unlock()
	for _, e := range entries {
		r.restore(ctx, e)
	}
	if err := replay(ctx, r.core, r.streams.oldAssignments, r.restoreLease); err != nil {
		return err
	}
	for _, e := range entries {
		switch {
		case r.table.jobs[e.Job.ID] != e || e.lease != nil || e.end != nil:
		case e.Cancelled:
			r.finisher.finishCancelled(e)
		default:
			r.table.enqueue(e)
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
	return r.abandonMissing(ctx)
}

// abandonMissing fails the jobs that the ledger lists as unfinished and the queue does not hold,
// as after a restore or a change of NATS servers.
func (r recovery) abandonMissing(ctx context.Context) error {
	listed, err := r.Databases.Ledger.Unfinished(ctx)
	missing := slices.DeleteFunc(listed[r.Owner], func(job protocol.JobInfo) bool { return r.table.jobs[job.ID] != nil })
	if err != nil || len(missing) == 0 {
		return err
	}
	return r.Databases.Abandon(ctx, missing, "the job is not in this server's queue")
}

// restore takes a recovered job back into memory. If its run was stored before the crash, it
// finishes again with that very result, which completes the steps that the crash cut off.
func (r recovery) restore(ctx context.Context, e *entry) {
	var stored *store.Finished
	err := r.Databases.Use(ctx, e.Job.Repo.ID, func(db *store.Store) (err error) {
		stored, err = db.Job(ctx, e.Job.ID)
		return err
	})
	if err != nil {
		// One damaged database must not keep the fleet down. Running the job again counts once all the same.
		r.Log.Error().Err(err).Str("job", e.Job.ID).Msg("could not tell whether a recovered job had finished")
	}
	if stored != nil && stored.Job.Run >= e.Job.Run {
		r.table.add(e)
		r.finisher.storeSoon(e, &ending{run: *stored})
		return
	}
	// A submission that timed out may have been stored after all, beside its retry under the same key.
	earlier, _ := r.intake.finishedWithKey(ctx, e.Job) // in doubt, the job runs
	if duplicate := r.table.keys[e.key()]; earlier != nil || duplicate != nil && duplicate.Job.ID > e.Job.ID {
		r.streams.oldRecords.add(e.seq)
		return
	} else if duplicate != nil {
		r.table.remove(duplicate)
		r.streams.oldRecords.add(duplicate.seq)
	}
	r.table.add(e)
}

// restoreLease gives a recovered assignment a fresh term, or drops it if it is no longer a lease.
func (r recovery) restoreLease(a protocol.Assignment, msg *jetstream.RawStreamMsg) error {
	e := r.table.jobs[a.Job.ID]
	if e == nil || e.end != nil || e.lease != nil || e.Job.Run != a.Job.Run || e.Generation != a.Generation {
		r.streams.oldAssignments.add(msg.Sequence)
		return nil
	}
	m := r.table.member(a.Worker)
	m.Embedded = a.Embedded
	r.table.grant(e, &lease{
		token: a.Token, worker: m, seq: msg.Sequence,
		started: msg.Time.UTC().Truncate(time.Millisecond), renewed: time.Now(), begun: true,
	})
	return nil
}
