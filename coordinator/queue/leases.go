package queue

import (
	"errors"
	"fmt"
	"time"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/sqlite"
	"mars/protocol"
)

const longestBackoff = 5 * time.Minute

var (
	errLeaseLost = &bus.Refusal{Reason: "the lease is lost"}
	errNoRetry   = errors.New("the job is not to be retried")
)

// leaseKeeper deals with attempts that end without the job's own result, because the worker went
// silent, stopped, or met a fault that another attempt may not meet.
type leaseKeeper struct {
	*core
	recorder *recorder
	finisher *finisher
}

// attemptEnd is how an attempt ended.
type attemptEnd struct {
	reason      string
	usesAttempt bool
	// The rest is set if the worker sent a report. bucket holds its objects, and dropReport deletes it with them.
	bucket     string
	result     protocol.Result
	dropReport func()
}

// expire takes back the jobs whose leases have not been renewed for a whole term.
func (k *leaseKeeper) expire() {
	k.table.Lock()
	defer k.table.Unlock()
	term := k.Config.Queue.Lease
	for id, m := range k.table.workers {
		for e := range m.jobs {
			if time.Since(e.lease.renewed) > term {
				k.takeBack(e, attemptEnd{reason: fmt.Sprintf("worker %s was silent for %s", id, term), usesAttempt: true})
			}
		}
	}
}

// renewAll gives every lease a fresh term.
func (k *leaseKeeper) renewAll() {
	k.table.Lock()
	defer k.table.Unlock()
	for _, m := range k.table.workers {
		for e := range m.jobs {
			e.lease.renewed = time.Now()
		}
	}
}

// takeBack closes a job's lease and queues the job again. It and takeBackAll need the table's lock.
func (k *leaseKeeper) takeBack(e *entry, end attemptEnd) {
	if k.table.closeLease(e) {
		k.tasks.Go(func() { k.requeue(e, end) })
	}
}

func (k *leaseKeeper) takeBackAll(m *member, end attemptEnd) {
	for e := range m.jobs {
		k.takeBack(e, end)
	}
}

// revoke ends the lease l of e because of a fault on the coordinator's side, unless it has ended already.
func (k *leaseKeeper) revoke(e *entry, l *lease, cause error) {
	k.table.Lock()
	closed := e.lease == l && k.table.closeLease(e)
	k.table.Unlock()
	switch end := (attemptEnd{reason: failure.Line(cause), usesAttempt: true}); {
	case closed && sqlite.IsDamaged(cause): // another attempt would meet the same damage
		k.finisher.finish(e, protocol.StateFailed, end)
	case closed:
		k.requeue(e, end)
	}
}

// requeue queues a job again after its lease was closed, or fails it if it may not run again.
func (k *leaseKeeper) requeue(e *entry, end attemptEnd) {
	k.table.Lock()
	job, old := e.Job, e.lease
	k.table.Unlock()
	// The next attempt must find this one's last checkpoint, and the worker may yet say what it has spent.
	k.recorder.noteAttempt(job, old.token, end.result.Counters)
	err := k.rewrite(k.ctx, e, func(r *record) error {
		switch {
		case r.Cancelled:
			return errNoRetry
		case r.NoRetry || r.Job.EditsInPlace() && old.begun:
			end.reason += "; it may have changed the checkout or pushed, so it is not retried by itself"
			return errNoRetry
		case end.usesAttempt && r.Attempts+1 >= k.Config.Queue.MaxAttempts:
			end.reason = fmt.Sprintf("gave up after %d attempts: %s", r.Attempts+1, end.reason)
			return errNoRetry
		case end.usesAttempt:
			r.Error, r.NotBefore = end.reason, time.Now().Add(backoff(k.Config.Queue.Backoff, r.Attempts))
			r.Attempts++
		}
		r.Generation++
		return nil
	})
	if errors.Is(err, errNoRetry) {
		k.finisher.finish(e, protocol.StateFailed, end)
		return
	}
	if err != nil {
		return // the coordinator is stopping, and the next one finds the lease as it was
	}
	k.Log.Info().Str("job", job.ID).Str("reason", end.reason).Msg("job queued again")
	k.table.Lock()
	if e.lease = nil; e.Cancelled {
		k.finisher.finishCancelled(e)
	} else {
		k.table.enqueue(e)
	}
	k.table.Unlock()
	if end.dropReport != nil {
		end.dropReport()
	}
	k.cleanUpLease(old)
}

func backoff(first time.Duration, attemptsUsed int) time.Duration {
	for ; attemptsUsed > 0 && first < longestBackoff; attemptsUsed-- {
		first *= 2
	}
	return min(first, longestBackoff)
}

// cleanUpLease deletes a closed lease's assignment and files.
func (c *core) cleanUpLease(l *lease) {
	if l == nil {
		return
	}
	c.table.Lock()
	l.cleanedUp = true
	c.streams.oldAssignments.addBody(l.place)
	c.table.Unlock()
	if l.files != nil {
		l.files.remove()
	}
}

// forbidRetry records that a job is about to do what must not be done twice.
func (k *leaseKeeper) forbidRetry(l protocol.Lease) (bool, error) {
	k.table.Lock()
	e := k.table.leased(l)
	k.table.Unlock()
	if e == nil {
		return false, errLeaseLost
	}
	return true, k.rewrite(k.ctx, e, func(r *record) error {
		if k.table.leased(l) == nil || r.Cancelled {
			return errLeaseLost
		}
		r.NoRetry = true
		return nil
	})
}
