package queue

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"mars/coordinator/gitrepo"
	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/sqlite"
	"mars/protocol"
)

const (
	// storePause lets the jobs of a busy moment share one transaction.
	storePause = 25 * time.Millisecond
	// reposAtOnce is how many repos' databases are written at the same time, since each mostly waits for the disk.
	reposAtOnce = 8
	// maxUnstored is how many ended jobs may wait for the databases before no more jobs start. Without a limit, jobs
	// that end faster than they are stored would make every result wait longer and longer.
	maxUnstored = 128
)

// finisher ends jobs in three steps. finish writes the branch and fixes how the job ends,
// storeEnded writes that to the databases, and deleteFromQueue then lets go of the job.
type finisher struct {
	*core
	recorder *recorder
	wake     signal
	ended    []*entry // waiting to be stored; the table's lock guards it
}

// finishCancelled ends a cancelled job that no worker has. It needs the table's lock.
func (f *finisher) finishCancelled(e *entry) {
	if !e.finishing {
		e.finishing = true
		f.table.dequeue(e)
		f.tasks.Go(func() { f.finish(e, protocol.StateCancelled, attemptEnd{}) })
	}
}

// finish ends a job that has no open lease.
func (f *finisher) finish(e *entry, state protocol.State, end attemptEnd) {
	f.table.Lock()
	e.finishing = true
	job, l, hasRun := e.Job, e.lease, e.lease != nil || e.Generation > 0
	f.table.Unlock()
	run := store.Finished{Job: job, Verdict: end.result.Verdict, Checks: end.result.Checks, State: end.result.State}
	if l != nil {
		run.Lease = l.token
		if err := f.recorder.budget.note(protocol.Lease{Job: job.ID, Token: l.token}, end.result.Counters); err != nil && f.Err() == nil {
			f.Log.Warn().Err(err).Str("job", job.ID).Msg("could not add a job's last call to the day's spending")
		}
	}
	f.recorder.flush(job.Repo.ID)
	var branches gitrepo.Delivery
	var err error
	switch {
	case end.result.Work != nil:
		branches, err = f.deliverReported(job, *end.result.Work, end.bucket)
	case state != protocol.StateSucceeded && hasRun && job.Kind.Descriptor().RunsCode:
		branches, err = f.deliverCheckpoint(job)
	}
	if f.Err() != nil {
		return // the next coordinator finishes the job
	}

	// A cancel that is being written must win: its caller is about to be told that it holds.
	e.writing.Lock()
	defer e.writing.Unlock()
	f.table.Lock()
	defer f.table.Unlock()
	if e.Cancelled {
		state, end.reason, run.Verdict = protocol.StateCancelled, "", protocol.VerdictNone
	}
	if err != nil { // it says where the commits are kept, so even a cancelled job gives it
		end.reason = strings.TrimPrefix(fmt.Sprintf("%s; write the job's branch: %v", end.reason, err), "; ")
		run.Verdict, end.result.Outcome, end.result.Reason = protocol.VerdictNone, "", ""
		if state == protocol.StateSucceeded {
			state = protocol.StateFailed
		}
	}
	run.Info = e.info()
	// The slot's next job may have started while the branch was written, and the two must not seem to overlap.
	ended := now()
	if l != nil && !l.freed.IsZero() {
		ended = l.freed
	}
	run.Info.Finish(state, end.reason, end.result, ended)
	run.Info.Branch, run.Info.Head, run.Info.OtherBranches = branches.Branch, branches.Head, branches.Others
	f.storeSoon(e, &ending{run: run, dropReport: end.dropReport})
}

// deliverReported puts on a branch the work that a job has reported. The worker's copy is gone, so a download that fails is
// repeated. If the bundle is lost, as when it expired while the server was down, the job's last checkpoint is delivered.
func (f *finisher) deliverReported(job protocol.Job, work protocol.Work, bucket string) (branches gitrepo.Delivery, deliverErr error) {
	for first := true; ; first = false {
		err := f.Conn.Download(f.ctx, bucket, work.Bundle, f.scratch.Dir, func(bundle string) error {
			branches, deliverErr = f.deliver(job, work, bundle)
			return nil
		})
		switch {
		case err == nil:
			return branches, deliverErr
		case bus.IsObjectLost(err):
			if branches, deliverErr = f.deliverCheckpoint(job); branches.Branch != "" {
				return branches, fmt.Errorf("%w; the branch holds only the job's last checkpoint", err)
			}
			return branches, errors.Join(err, deliverErr)
		case first && f.Err() == nil:
			f.Log.Warn().Err(err).Str("job", job.ID).Msg("could not download a job's commits; will keep trying")
		}
		if !bus.Pause(f.ctx, retryPause) {
			return branches, err
		}
	}
}

// deliverCheckpoint puts on a branch what a job had saved, when no attempt will go on from there.
func (f *finisher) deliverCheckpoint(job protocol.Job) (gitrepo.Delivery, error) {
	saved, err := store.Read(f.ctx, f.Databases, job.Repo.ID, func(db *store.Store) (*store.Checkpoint, error) {
		return db.Checkpoint(f.ctx, job.ID)
	})
	if err != nil || saved == nil || saved.Run != job.Run || !saved.HasWork() {
		return gitrepo.Delivery{}, err
	}
	return f.deliver(job, *saved.Work, f.Home.Checkpoint(job.ID, saved.Work.Bundle))
}

// storeSoon fixes how a job ends, and hands it to storeLoop. It needs the table's lock.
func (f *finisher) storeSoon(e *entry, end *ending) {
	e.finishing, e.end = true, end
	f.ended = append(f.ended, e)
	f.wake.wake()
}

// storeLoop stores ended jobs. Those that arrive during one write share the next.
func (f *finisher) storeLoop() {
	for {
		select {
		case <-f.ctx.Done():
			return
		case <-f.wake:
			f.storeEnded()
			bus.Pause(f.ctx, storePause)
		}
	}
}

// isBehind reports whether so many results wait to be stored that no job should start. It needs the table's lock.
func (f *finisher) isBehind() bool { return len(f.ended) >= maxUnstored }

// storeEnded writes each ended job to its repo's database, and then all of them to the ledger.
func (f *finisher) storeEnded() {
	f.table.Lock()
	byRepo := map[string][]*entry{}
	for _, e := range f.ended {
		byRepo[e.Job.Repo.ID] = append(byRepo[e.Job.Repo.ID], e)
	}
	f.ended = nil
	f.table.Unlock()
	f.table.wakeDispatcher.wake()

	var (
		mu      sync.Mutex
		stored  []*entry
		infos   []protocol.JobInfo
		lastSeq = map[string]int64{}
		writes  errgroup.Group
	)
	writes.SetLimit(reposAtOnce)
	for repoID, entries := range byRepo {
		writes.Go(func() error {
			finished, last, err := f.storeInRepo(repoID, entries)
			if err != nil {
				f.storeLater(entries, err)
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			stored, infos = append(stored, entries...), append(infos, finished...)
			if last > 0 {
				lastSeq[repoID] = last
			}
			return nil
		})
	}
	if _ = writes.Wait(); len(stored) == 0 {
		return
	}
	if err := f.Databases.Ledger.IndexJobs(f.ctx, f.Owner, infos, lastSeq); err != nil {
		f.storeLater(stored, err)
		return
	}
	for i, e := range stored {
		f.deleteFromQueue(e, infos[i])
	}
}

// storeInRepo writes ended jobs to their repo's database. It returns how the ledger should list them, and the database's last Seq.
func (f *finisher) storeInRepo(repoID string, entries []*entry) (infos []protocol.JobInfo, lastSeq int64, err error) {
	runs := make([]store.Finished, len(entries))
	for i, e := range entries {
		runs[i] = e.end.run
	}
	err = f.Databases.Use(f.ctx, repoID, func(db *store.Store) (err error) {
		lastSeq, err = db.Finish(f.ctx, runs)
		return err
	})
	if err != nil && !sqlite.IsDamaged(err) {
		return nil, 0, err
	}
	for _, run := range runs {
		if err != nil { // waiting cannot mend the database, so the job fails, and only the ledger lists it
			run.Info.Finish(protocol.StateFailed, "its result cannot be stored: "+failure.Line(err), protocol.Result{}, now())
		}
		infos = append(infos, run.Info)
	}
	return infos, lastSeq, nil
}

// storeLater keeps the results that could not be stored, as on a full disk, until they can.
func (f *finisher) storeLater(entries []*entry, cause error) {
	if f.Err() != nil {
		return
	}
	f.table.Lock()
	defer f.table.Unlock()
	for _, e := range entries {
		if e.end.problem == "" {
			f.Log.Error().Err(cause).Str("job", e.Job.ID).Msg("could not store a finished job; will keep trying")
		}
		e.end.problem = "its result cannot be stored yet: " + cause.Error()
	}
	f.tasks.Go(func() {
		if bus.Pause(f.ctx, retryPause) {
			f.table.Lock()
			defer f.table.Unlock()
			f.ended = append(f.ended, entries...)
			f.wake.wake()
		}
	})
}

// deleteFromQueue drops a job, which is stored as info, from memory and from JetStream.
func (f *finisher) deleteFromQueue(e *entry, info protocol.JobInfo) {
	var reason error
	if info.Error != "" {
		reason = errors.New(info.Error)
	}
	f.Log.Info().Str("job", info.ID).Str("kind", string(info.Kind)).Str("repo", info.Repo).
		Dur("ms", info.FinishedAt.Sub(info.CreatedAt).Round(time.Millisecond)).Err(reason).Msg("job " + string(info.State))
	if info.Kind.Descriptor().RunsCode {
		_ = home.RemoveAll(f.Home.Checkpoint(info.ID)) // at worst a bundle stays, whose commits are on the branch
	}
	f.table.Lock()
	f.table.remove(e)
	e.end.run.Info = info
	seq := e.seq
	f.table.Unlock()
	// Whoever is told must find the job finished, so this comes after it has left the table.
	if f.OnFinish != nil {
		f.OnFinish(info)
	}
	close(e.done)
	f.tasks.Go(func() {
		f.streams.oldRecords.add(seq)
		f.cleanUpLease(e.lease)
		if e.end.dropReport != nil {
			e.end.dropReport()
		}
	})
}

// deliver brings the commits in a job's bundle into its repo.
func (f *finisher) deliver(job protocol.Job, work protocol.Work, bundle string) (gitrepo.Delivery, error) {
	return gitrepo.Deliver(f.ctx, f.Home, f.sources(), job, work, bundle)
}
