package queue

import (
	"time"

	"mars/protocol"
)

// The functions of this file move an entry between the in-memory indexes. All run under mu.

// refresh identifies the index jobs that one run can serve.
type refresh struct {
	repo, commit    string
	needsTree, full bool
}

func refreshOf(job protocol.Job) refresh {
	return refresh{job.Repo.ID, job.Commit, job.NeedsTree, job.Index != nil && job.Index.Full}
}

func (c *Queue) track(e *entry) {
	c.jobs[e.Job.ID] = e
	if e.Job.Key != "" {
		c.keys[e.key()] = e
	}
}

func (c *Queue) forget(e *entry) {
	c.dequeue(e)
	delete(c.jobs, e.Job.ID)
	delete(c.dirty, e)
	if c.keys[e.key()] == e {
		delete(c.keys, e.key())
	}
}

// offerRefresh lets later refreshes collapse into e. One that has failed before might fail for
// good, and would take them with it.
func (c *Queue) offerRefresh(e *entry) {
	if key := refreshOf(e.Job); e.Job.Kind.Descriptor().OneAtATime && e.Attempts == 0 && c.refreshes[key] == nil {
		c.refreshes[key] = e
	}
}

// queue lets a job take its turn, after its backoff if it has one.
func (c *Queue) queue(e *entry) {
	c.dirty[e] = true
	c.offerRefresh(e)
	if wait := time.Until(e.NotBefore); wait > 0 {
		time.AfterFunc(wait, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if e.end == nil {
				c.queue(e)
			}
		})
		return
	}
	c.turns.add(e)
	c.wakeAdmit.wake()
}

// dequeue takes a job out of the running for a worker.
func (c *Queue) dequeue(e *entry) {
	if e.lease == nil {
		c.turns.remove(e)
	}
	if key := refreshOf(e.Job); c.refreshes[key] == e {
		delete(c.refreshes, key)
	}
}

// grant gives a job to a worker.
func (c *Queue) grant(e *entry, l *lease) {
	e.lease, l.worker.jobs[e] = l, true
	c.turns.start(e)
	c.dequeue(e)
	c.dirty[e] = true
}

// closeLease stops anything more being accepted under e's lease, and frees its slot. It returns
// false if that was done before, so of all the ways that a lease can end, exactly one goes on.
func (c *Queue) closeLease(e *entry) bool {
	if e.lease == nil || e.lease.over {
		return false
	}
	e.lease.over = true
	delete(e.lease.worker.jobs, e)
	c.turns.stop(e)
	c.wakeAdmit.wake()
	return true
}

// leased returns the job that is running under l, or nil if l is not its current lease.
func (c *Queue) leased(l protocol.Lease) *entry {
	e := c.jobs[l.Job]
	if e == nil || e.lease == nil || e.lease.over || fencing && e.lease.token != l.Token {
		return nil
	}
	return e
}
