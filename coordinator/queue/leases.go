package queue

import (
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"mars/internal/bus"
	"mars/protocol"
)

const (
	longestBackoff = 5 * time.Minute
	storeIdleTime  = 5 * time.Second
)

var errLeaseLost = &bus.Refusal{Reason: "the lease is lost"}

// sweepLoop does what time alone calls for.
func (c *Queue) sweepLoop() {
	period := min(c.Config.Queue.Lease/5, time.Second)
	seldom := c.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	for last := time.Now(); bus.Pause(c.ctx, period); last = time.Now() {
		// Silence proves nothing about the workers if it was this process that stalled or was cut off.
		c.expireLeases(time.Since(last) > c.Config.Queue.Lease/2 || !c.Conn.IsConnected() || !c.leader.held())
		c.Databases.CloseIdle(storeIdleTime)
		c.tasks.Go(func() {
			if err := c.flushIndex(c.ctx); err != nil && c.Err() == nil {
				seldom.Warn().Err(err).Msg("could not update the ledger")
			}
		})
	}
}

// expireLeases takes back the jobs whose workers have gone silent, or with excused gives all a fresh term.
func (c *Queue) expireLeases(excused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	term := c.Config.Queue.Lease
	for id, m := range c.workers {
		for e := range m.jobs {
			if excused {
				e.lease.renewed = time.Now()
			} else if time.Since(e.lease.renewed) > term {
				c.closeLease(e)
				reason := fmt.Sprintf("worker %s was silent for %s", id, term)
				c.tasks.Go(func() { c.handBack(e, reason, true, protocol.Result{}, nil) })
			}
		}
		if !excused && len(m.jobs) == 0 && time.Since(m.seen) > term {
			c.dismiss(id, "went silent")
		}
	}
}

// revoke ends the lease l of e, unless it has ended already.
func (c *Queue) revoke(e *entry, l *lease, reason string, usesAttempt bool) {
	c.mu.Lock()
	closed := e.lease == l && c.closeLease(e)
	c.mu.Unlock()
	if closed {
		c.handBack(e, reason, usesAttempt, protocol.Result{}, nil)
	}
}

var errNoRetry = errors.New("the job is not to be retried")

// handBack queues a job again after its lease was closed with no verdict, or fails it if it may not
// run again. release, if not nil, is called once that is durable.
func (c *Queue) handBack(e *entry, reason string, usesAttempt bool, result protocol.Result, release func()) {
	err := c.rewrite(c.ctx, e, func(r *record) error {
		switch {
		case r.Cancelled:
			return errNoRetry
		case r.NoRetry || r.Job.EditsInPlace() && e.lease.begun:
			reason += "; it may have changed the checkout or pushed, so it is not retried by itself"
			return errNoRetry
		case usesAttempt && r.Attempts+1 >= c.Config.Queue.MaxAttempts:
			reason = fmt.Sprintf("gave up after %d attempts: %s", r.Attempts+1, reason)
			return errNoRetry
		case usesAttempt:
			r.Error, r.NotBefore = reason, time.Now().Add(backoff(c.Config.Queue.Backoff, r.Attempts))
			r.Attempts++
		}
		r.Generation++
		return nil
	})
	if errors.Is(err, errNoRetry) {
		c.conclude(e, protocol.StateFailed, reason, result, release)
		return
	}
	if err != nil {
		return // the coordinator is stopping, and the next one finds the lease as it was
	}
	c.mu.Lock()
	old := e.lease
	e.lease = nil
	c.Log.Info().Str("job", e.Job.ID).Str("reason", reason).Msg("job queued again")
	if e.Cancelled {
		c.settle(e, protocol.StateCancelled, "", protocol.Result{}, delivery{}, nil)
	} else {
		c.queue(e)
	}
	c.mu.Unlock()
	if release != nil {
		release()
	}
	c.tidyLease(old)
}

func backoff(first time.Duration, attemptsUsed int) time.Duration {
	for ; attemptsUsed > 0 && first < longestBackoff; attemptsUsed-- {
		first *= 2
	}
	return min(first, longestBackoff)
}

// tidyLease deletes what a closed lease leaves in JetStream.
func (c *Queue) tidyLease(l *lease) {
	if l == nil {
		return
	}
	c.streams.spentLeases.add(l.seq)
	if l.source != nil {
		<-l.source.done
		c.discardObject(protocol.SourceBucket, l.source.Bundle)
	}
}

// forbidRetry records that a job is about to do what must not be done twice.
func (c *Queue) forbidRetry(l protocol.Lease) (bool, error) {
	c.mu.Lock()
	e := c.leased(l)
	c.mu.Unlock()
	if e == nil {
		return false, errLeaseLost
	}
	return true, c.rewrite(c.ctx, e, func(r *record) error {
		if c.leased(l) == nil || r.Cancelled {
			return errLeaseLost
		}
		r.NoRetry = true
		return nil
	})
}
