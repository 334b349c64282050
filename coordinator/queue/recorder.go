package queue

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/home"
	"mars/internal/sqlite"
	"mars/protocol"
)

// recorder stores what running jobs send: traces, checkpoints and what they have spent. The writes
// of one repo happen in order, and each is repeated until it succeeds. A job's attempt ends only
// after the writes before it, so a database that is busy or full for a while loses nothing.
type recorder struct {
	*core
	budget *budget

	mu sync.Mutex
	// lastWrite holds, for each repo with writes under way, a channel that is closed when the last one is done.
	lastWrite map[string]chan struct{}
}

// write runs try after the repo's earlier writes until it succeeds or never can, and then calls done.
func (r *recorder) write(repoID, what string, try func(*store.Store) error, done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier, finished := r.lastWrite[repoID], make(chan struct{})
	r.lastWrite[repoID] = finished
	r.tasks.Go(func() {
		if !r.await(earlier) || !r.repeatWrite(repoID, what, try) {
			return // the next coordinator reads the message again
		}
		r.mu.Lock()
		if r.lastWrite[repoID] == finished {
			delete(r.lastWrite, repoID)
		}
		r.mu.Unlock()
		close(finished)
		done()
	})
}

// repeatWrite tries a write until it succeeds, or fails in a way that waiting cannot mend. It returns false if the queue stops first.
func (r *recorder) repeatWrite(repoID, what string, try func(*store.Store) error) bool {
	for first := true; ; first = false {
		err := r.Databases.Use(r.ctx, repoID, try)
		switch {
		case err == nil:
			return true
		case r.Err() != nil:
			return false
		case sqlite.IsDamaged(err) || bus.IsObjectLost(err) || errors.Is(err, errBadResult):
			r.Log.Error().Err(err).Str("repo", repoID).Msgf("cannot store %s", what)
			return true
		case first:
			r.Log.Warn().Err(err).Str("repo", repoID).Msgf("could not store %s; will keep trying", what)
		}
		if !bus.Pause(r.ctx, retryPause) {
			return false
		}
	}
}

// flush waits for a repo's writes so far. It returns false if the queue stops first.
func (r *recorder) flush(repoID string) bool {
	r.mu.Lock()
	last := r.lastWrite[repoID]
	r.mu.Unlock()
	return r.await(last)
}

func (r *recorder) await(write chan struct{}) bool {
	if write != nil {
		select {
		case <-write:
		case <-r.ctx.Done():
		}
	}
	return r.Err() == nil
}

func (r *recorder) addTrace(repoID string, entries []protocol.TraceEntry, done func()) {
	r.write(repoID, "a trace", func(db *store.Store) error { return db.AddTrace(r.ctx, entries) }, done)
}

// noteAttempt stores what an attempt that has ended is known to have spent. The attempt is known from then on, so
// whatever more its worker reports later counts too. It returns when that and the repo's earlier writes are stored.
func (r *recorder) noteAttempt(job protocol.Job, token string, spent protocol.Counters) {
	if job.Kind.Descriptor().NeedsModel {
		l := protocol.Lease{Job: job.ID, Token: token}
		r.write(job.Repo.ID, "an attempt", func(db *store.Store) error { return r.addAttempt(db, job, l, spent) }, func() {})
	}
	r.flush(job.Repo.ID)
}

// addCheckpoint stores a checkpoint that came under a job's current lease. It fills in a result that came as an object.
func (r *recorder) addCheckpoint(job protocol.Job, c *protocol.Checkpoint, bucket string, done func()) {
	r.write(job.Repo.ID, "a checkpoint", func(db *store.Store) error {
		if err := r.addAttempt(db, job, c.Lease, c.Spent); err != nil {
			return err
		}
		if err := r.downloadResult(bucket, c.ResultObject, &c.Result); err != nil || c.Result.State == nil && c.Result.Work == nil {
			return err
		}
		saved := store.Checkpoint{Run: job.Run, Lease: c.Lease.Token, Index: c.Index, State: c.Result.State, Work: c.Result.Work}
		if saved.HasWork() {
			saved.Work = new(*c.Result.Work)
			saved.Work.Bundle = c.Lease.ObjectName(fmt.Sprint(c.Index, ".bundle"))
			if err := r.keepBundle(bucket, c.Result.Work.Bundle, r.Home.Checkpoint(job.ID, saved.Work.Bundle)); err != nil {
				return err
			}
		}
		replaced, err := db.SaveCheckpoint(r.ctx, job.ID, saved)
		if replaced != nil && err == nil {
			_ = os.Remove(r.Home.Checkpoint(job.ID, replaced.Bundle)) // the folder goes with the job
		}
		return err
	}, done)
}

// keepBundle copies an object to the disk, since objects expire and a job may wait for longer.
func (r *recorder) keepBundle(bucket, object, path string) error {
	if err := home.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return r.Conn.Download(r.ctx, bucket, object, filepath.Dir(path), func(downloaded string) error {
		file, err := os.Open(downloaded)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
		return os.Rename(downloaded, path)
	})
}

// addLateSpending counts what an attempt has spent after it lost its lease. The job may even have finished.
func (r *recorder) addLateSpending(l protocol.Lease, spent protocol.Counters, done func()) {
	jobs, err := r.Databases.Ledger.Jobs(r.ctx, protocol.JobFilter{ID: l.Job, Limit: 1})
	switch {
	case r.Err() != nil:
	case err != nil || len(jobs) == 0 || l.Job == "":
		done()
	default:
		r.write(jobs[0].RepoID, "what a job spent", func(db *store.Store) error { return r.addSpending(db, l, spent) }, done)
	}
}

func (r *recorder) addAttempt(db *store.Store, job protocol.Job, l protocol.Lease, spent protocol.Counters) error {
	return errors.Join(db.AddAttempt(r.ctx, job, l.Token), r.addSpending(db, l, spent))
}

func (r *recorder) addSpending(db *store.Store, l protocol.Lease, spent protocol.Counters) error {
	known, finished, err := db.SetSpent(r.ctx, l, spent)
	if err != nil || !known {
		return err
	}
	if finished != nil {
		last := map[string]int64{finished.Info.RepoID: finished.Seq}
		if err := r.Databases.Ledger.IndexJobs(r.ctx, r.Owner, []protocol.JobInfo{finished.Info}, last); err != nil {
			return err
		}
	}
	return r.budget.note(l, spent)
}
