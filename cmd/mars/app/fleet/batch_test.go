package fleet_test

import (
	"context"
	"testing"

	"mars/internal/bus"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker"
)

// sharedMessage reports whether some message of the job stream holds more than one assignment.
func (r *rig) sharedMessage() bool {
	stream, err := r.Queue.Conn.JS.Stream(r.t.Context(), protocol.JobStream)
	testenv.Must(r.t, err)
	for seq := stream.CachedInfo().State.FirstSeq; seq <= stream.CachedInfo().State.LastSeq; seq++ {
		if msg, err := stream.GetMsg(r.t.Context(), seq); err == nil && len(bus.Bodies(msg.Data)) > 1 {
			return true
		}
	}
	return false
}

func TestALeaseOutlivesTheOthersInItsMessageAndARestart(t *testing.T) {
	t.Parallel()
	const jobs = 16
	r := newRig(t, slots("0"))
	for range jobs {
		r.submit(r.role("x"))
	}
	r.addRemote("far", func(o *worker.Options) { o.Config.Worker.Concurrency = "16" })
	var runs []*run
	for range jobs {
		runs = append(runs, r.next())
	}
	equal(t, "a message is shared", r.sharedMessage(), true)
	finish := func(runs ...*run) {
		for _, attempt := range runs {
			equal(t, "the lease's end", context.Cause(attempt.ctx), nil)
			attempt.succeed()
			equal(t, "attempts", r.ends(protocol.JobInfo{ID: attempt.Job.ID}, protocol.StateSucceeded).Attempts, 1)
		}
	}
	finish(runs[:jobs-1]...)
	r.restart()
	finish(runs[jobs-1])
	r.leavesNothing()
	equal(t, "jobs that started again", len(r.runs), 0)
	r.counted("sqlite", jobs)
}
