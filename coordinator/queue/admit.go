package queue

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/protocol"
)

// A job is admitted only when a worker has a free slot for it. Nothing waits in a worker's
// consumer, so the order of turns is the order of starts.
func (c *Queue) admitLoop() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.wakeAdmit:
			for c.leader.held() && c.admitOne() {
			}
		}
	}
}

// admitOne starts the job whose turn it is, and reports whether there was one.
func (c *Queue) admitOne() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var free []*member
	for _, m := range c.workers {
		if m.hasRoom(c.Config.Queue.Lease / 3) {
			free = append(free, m)
		}
	}
	if len(free) == 0 {
		return false
	}
	e := c.turns.next(func(job protocol.Job) bool { return c.bestWorker(free, job) != nil })
	if e == nil {
		return false
	}
	l := &lease{token: rand.Text(), worker: c.bestWorker(free, e.Job), started: now(), renewed: time.Now(), begun: !e.Job.EditsInPlace()}
	c.grant(e, l)
	assignment := protocol.Assignment{Job: e.Job, Token: l.token, Generation: e.Generation, Attempt: e.Attempts + 1, Worker: l.worker.ID, Embedded: l.worker.Embedded}
	c.tasks.Go(func() { c.assign(e, l, assignment) })
	return true
}

// bestWorker prefers a worker that has the repo already, and then the least busy one.
func (c *Queue) bestWorker(free []*member, job protocol.Job) *member {
	var best *member
	for _, m := range free {
		if !c.fits(m.Worker, job) || slices.Contains(m.unfit, job.Kind) && c.anyCanRun(job) {
			continue
		}
		if best == nil || m.has(job.Repo) && !best.has(job.Repo) || m.has(job.Repo) == best.has(job.Repo) && m.room() > best.room() {
			best = m
		}
	}
	return best
}

// anyCanRun reports whether some worker, busy or not, could run a job properly. Only when none
// could does an unfit worker get it, and fail it with the cause.
func (c *Queue) anyCanRun(job protocol.Job) bool {
	for _, m := range c.workers {
		if c.fits(m.Worker, job) && !slices.Contains(m.unfit, job.Kind) {
			return true
		}
	}
	return false
}

func (c *Queue) fits(w protocol.Worker, job protocol.Job) bool {
	return slices.Contains(w.Kinds, job.Kind) && w.Profile.Admits(job.Profile) && (w.Host == job.Repo.Host || c.travels(job))
}

// travels reports whether a job may run on a host that lacks its repo. A refresh of a working tree
// does only when that tree's host has no indexer at all; the other host then indexes HEAD.
func (c *Queue) travels(job protocol.Job) bool {
	if job.NeedsTree || !job.Repo.Git {
		return false
	}
	if job.Commit != "" {
		return true
	}
	for _, m := range c.workers {
		if m.Host == job.Repo.Host && slices.Contains(m.Kinds, job.Kind) {
			return false
		}
	}
	return !c.LocalIndexer
}

// waiting says why a queued job is not running, unless that is just the length of the queue.
func (c *Queue) waiting(e *entry) string {
	if time.Now().Before(e.NotBefore) {
		return fmt.Sprintf("attempt %d starts at %s", e.Attempts+1, e.NotBefore.Format(time.RFC3339))
	}
	for _, m := range c.workers {
		if c.fits(m.Worker, e.Job) {
			return ""
		}
	}
	reason := fmt.Sprintf("no worker takes %s jobs under the execution profile %s", e.Job.Kind, e.Job.Profile)
	if !c.travels(e.Job) {
		reason += " on the host that has the repo"
	}
	return reason
}

// assign writes the assignment. If that fails, nothing renews the lease, and it runs out like any other.
func (c *Queue) assign(e *entry, l *lease, assignment protocol.Assignment) {
	job := &assignment.Job
	if job.Role != nil {
		// Read now, not at submission, so that lowering a role's trust also holds for its queued jobs.
		err := c.Databases.Use(c.ctx, job.Repo.ID, func(db *store.Store) (err error) {
			job.Trust, err = db.Trust(c.ctx, job.Role.Name)
			return err
		})
		if err != nil {
			c.revoke(e, l, fmt.Sprintf("read the role's trust: %v", err), true)
			return
		}
	}
	seq, err := bus.Store(c.ctx, c.Conn, job.Route(assignment.Worker), assignment)
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.over {
		c.streams.spentLeases.add(seq)
	} else {
		l.seq = seq
	}
}
