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

// dispatcher gives jobs to workers. It does so only when a worker has a free slot, so nothing waits
// in a worker's consumer, and jobs start in the order of their turns.
type dispatcher struct {
	*core
	leases   *leaseKeeper
	finisher *finisher
	budget   *budget
}

func (d *dispatcher) loop() {
	for {
		select {
		case <-d.ctx.Done():
			return
		case <-d.table.wakeDispatcher:
			for d.leader.held() && d.startNext() {
			}
		}
	}
}

// startNext starts the job whose turn it is, and reports whether there was one.
func (d *dispatcher) startNext() bool {
	d.table.Lock()
	defer d.table.Unlock()
	var free []*member
	for _, m := range d.table.workers {
		if m.canTakeJob(d.Config.Queue.Lease / 3) {
			free = append(free, m)
		}
	}
	if len(free) == 0 || d.finisher.isBehind() {
		return false
	}
	e := d.table.turns.next(func(job protocol.Job) bool { return !d.budget.holdsBack(job) && d.bestWorker(free, job) != nil })
	if e == nil {
		return false
	}
	l := &lease{token: rand.Text(), worker: d.bestWorker(free, e.Job), started: now(), renewed: time.Now(), begun: !e.Job.EditsInPlace()}
	d.table.grant(e, l)
	assignment := protocol.Assignment{
		Job: e.Job, Token: l.token, Generation: e.Generation, Attempt: e.Attempts + 1, Worker: l.worker.ID, Embedded: l.worker.Embedded,
	}
	d.tasks.Go(func() { d.assign(e, l, assignment) })
	return true
}

// bestWorker prefers a worker that has the repo already, and then the least busy one. A worker that
// would fail the job at once gets it only if no other could run it, so that the job fails with the cause.
func (d *dispatcher) bestWorker(free []*member, job protocol.Job) *member {
	var best *member
	for _, m := range free {
		if !d.mayRun(m, job) || slices.Contains(m.unfit, job.Kind) && d.hasFitWorker(job) {
			continue
		}
		if best == nil || m.isBetterFor(job.Repo, best) {
			best = m
		}
	}
	return best
}

func (m *member) isBetterFor(repo protocol.Repo, other *member) bool {
	if m.hasRepo(repo) != other.hasRepo(repo) {
		return m.hasRepo(repo)
	}
	return m.freeSlots() > other.freeSlots()
}

// hasFitWorker reports whether some worker, busy or not, could run a job properly.
func (d *dispatcher) hasFitWorker(job protocol.Job) bool {
	for _, m := range d.table.workers {
		if d.mayRun(m, job) && !slices.Contains(m.unfit, job.Kind) {
			return true
		}
	}
	return false
}

func (d *dispatcher) mayRun(m *member, job protocol.Job) bool {
	return slices.Contains(m.Kinds, job.Kind) && m.Profile.Admits(job.Profile) && (m.Host == job.Repo.Host || d.mayRunElsewhere(job))
}

// mayRunElsewhere reports whether a job may run on a host that lacks its repo. A refresh of a working
// tree may only when that tree's host has no indexer at all; the other host then indexes HEAD.
func (d *dispatcher) mayRunElsewhere(job protocol.Job) bool {
	if job.NeedsTree || !job.Repo.Git {
		return false
	}
	if job.Commit != "" {
		return true
	}
	for _, m := range d.table.workers {
		if m.Host == job.Repo.Host && slices.Contains(m.Kinds, job.Kind) {
			return false
		}
	}
	return !d.LocalIndexer
}

// whyWaiting says why a queued job is not running, unless that is just the length of the queue. It needs the table's lock.
func (d *dispatcher) whyWaiting(e *entry) string {
	if time.Now().Before(e.NotBefore) {
		return fmt.Sprintf("attempt %d starts at %s", e.Attempts+1, e.NotBefore.Format(time.RFC3339))
	}
	if d.budget.holdsBack(e.Job) {
		return d.budget.reason()
	}
	for _, m := range d.table.workers {
		if d.mayRun(m, e.Job) {
			return ""
		}
	}
	reason := fmt.Sprintf("no worker takes %s jobs under the execution profile %s", e.Job.Kind, e.Job.Profile)
	if !d.mayRunElsewhere(e.Job) {
		reason += " on the host that has the repo"
	}
	return reason
}

// assign writes the assignment. If that fails, nothing renews the lease, and it runs out like any other.
func (d *dispatcher) assign(e *entry, l *lease, assignment protocol.Assignment) {
	job := &assignment.Job
	job.NeedsPrice = d.budget.covers(*job)
	if role := job.RoleName(); role != "" {
		// Read now, not at submission, so that lowering a role's trust also holds for its queued jobs.
		err := d.Databases.Use(d.ctx, job.Repo.ID, func(db *store.Store) (err error) {
			job.Trust, err = db.Trust(d.ctx, role)
			return err
		})
		if err != nil {
			d.leases.revoke(e, l, fmt.Errorf("read the role's trust: %w", err))
			return
		}
	}
	place, err := bus.StoreBatched(d.ctx, d.Conn, job.Route(assignment.Worker), assignment)
	if err != nil {
		return
	}
	d.table.Lock()
	defer d.table.Unlock()
	if l.place = place; l.cleanedUp {
		d.streams.oldAssignments.addBody(place)
	}
}
