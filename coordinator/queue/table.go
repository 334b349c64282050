package queue

import (
	"encoding/json"
	"sync"
	"time"

	"mars/protocol"
)

// table holds the unfinished jobs and the workers in memory. Its lock also guards every entry, lease
// and member. All its methods expect the caller to hold the lock.
type table struct {
	sync.Mutex
	jobs map[string]*entry
	keys map[jobKey]*entry
	// unstarted holds the waiting jobs that an equal request can be answered with.
	unstarted map[jobWork]*entry
	turns     *turns
	workers   map[string]*member
	changed   map[*entry]bool // since the ledger last saw them
	// wakeDispatcher says that a job or a slot may have become free.
	wakeDispatcher signal
}

func newTable() *table {
	return &table{
		jobs: map[string]*entry{}, keys: map[jobKey]*entry{}, unstarted: map[jobWork]*entry{}, turns: newTurns(),
		workers: map[string]*member{}, changed: map[*entry]bool{}, wakeDispatcher: newSignal(),
	}
}

// jobWork is equal for jobs that would do exactly the same.
type jobWork struct {
	repo, commit, spec string
	needsTree          bool
}

// sharedWork returns what a job does, and whether its kind lets equal requests share one run.
func sharedWork(job protocol.Job) (work jobWork, shared bool) {
	if !job.Kind.Descriptor().OneAtATime {
		return work, false
	}
	spec, _ := json.Marshal(job.Spec) // plain fields
	return jobWork{job.Repo.ID, job.Commit, string(spec), job.NeedsTree}, true
}

func (t *table) add(e *entry) {
	t.jobs[e.Job.ID] = e
	if e.Job.Key != "" {
		t.keys[e.key()] = e
	}
}

func (t *table) remove(e *entry) {
	t.dequeue(e)
	delete(t.jobs, e.Job.ID)
	delete(t.changed, e)
	if t.keys[e.key()] == e {
		delete(t.keys, e.key())
	}
}

// duplicateOf returns the unfinished job that makes e needless, or nil.
func (t *table) duplicateOf(e *entry) *entry {
	switch work, shared := sharedWork(e.Job); {
	case t.jobs[e.Job.ID] != nil:
		return t.jobs[e.Job.ID]
	case e.Job.Key != "":
		return t.keys[e.key()]
	case shared && e.Job.Run == 1:
		return t.unstarted[work]
	}
	return nil
}

// offerToEqualRequests lets e answer later requests for the same work. A job that has failed
// before is not offered, since it might fail for good and take them with it.
func (t *table) offerToEqualRequests(e *entry) {
	if work, shared := sharedWork(e.Job); shared && e.Attempts == 0 && t.unstarted[work] == nil {
		t.unstarted[work] = e
	}
}

// enqueue lets a job take its turn, after its backoff if it has one.
func (t *table) enqueue(e *entry) {
	t.changed[e] = true
	t.offerToEqualRequests(e)
	if wait := time.Until(e.NotBefore); wait > 0 {
		time.AfterFunc(wait, func() {
			t.Lock()
			defer t.Unlock()
			if !e.finishing {
				t.enqueue(e)
			}
		})
		return
	}
	t.turns.add(e)
	t.wakeDispatcher.wake()
}

// dequeue keeps a job from being given to a worker.
func (t *table) dequeue(e *entry) {
	if e.lease == nil {
		t.turns.remove(e)
	}
	if work, shared := sharedWork(e.Job); shared && t.unstarted[work] == e {
		delete(t.unstarted, work)
	}
}

// grant gives a job to a worker.
func (t *table) grant(e *entry, l *lease) {
	e.lease, l.worker.jobs[e] = l, true
	t.turns.start(e)
	t.dequeue(e)
	t.changed[e] = true
}

// closeLease stops anything more being accepted under e's lease, and frees its slot. It returns
// false if that was done before, so of all the ways that a lease can end, exactly one goes on.
func (t *table) closeLease(e *entry) bool {
	if e.lease == nil || e.lease.closed {
		return false
	}
	e.lease.closed, e.lease.freed = true, now()
	delete(e.lease.worker.jobs, e)
	t.turns.stop(e)
	t.wakeDispatcher.wake()
	return true
}

// leased returns the job that is running under l, or nil if l is not its current lease.
func (t *table) leased(l protocol.Lease) *entry {
	e := t.jobs[l.Job]
	if e == nil || e.lease == nil || e.lease.closed || fencing && e.lease.token != l.Token {
		return nil
	}
	return e
}

// member returns the worker with this id, and adds it if it is new.
func (t *table) member(id string) *member {
	if t.workers[id] == nil {
		t.workers[id] = &member{Worker: protocol.Worker{ID: id}, jobs: map[*entry]bool{}, seen: time.Now()}
	}
	return t.workers[id]
}
