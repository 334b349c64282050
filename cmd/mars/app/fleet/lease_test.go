package fleet_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"mars/internal/bus"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker"
)

func TestALongJobKeepsItsLeaseAndTheNextIsNotPrefetched(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"), func(r *rig) { r.config.Queue.Lease = 5 * time.Second })
	r.addRemote("busy")
	long := r.submit(r.role("long"))
	running := r.next()

	// A silent worker's lease, granted later, runs out: so more than a whole term has passed.
	silent := r.handWorker("silent")
	witness := r.submit(r.role("witness"))
	silent.pull()
	testenv.Until(t, "the silent worker's lease runs out", func() bool { return r.job(witness.ID).State == protocol.StateQueued })

	running.succeed()
	equal(t, "attempts of the long job", r.ends(long, protocol.StateSucceeded).Attempts, 1)
	equal(t, "the attempt of the job that waited", r.next().Attempt, 2)
}

// handWorker is a worker that does only what the test does for it.
type handWorker struct {
	*rig
	conn *bus.Conn
	self protocol.Worker
}

func (r *rig) handWorker(name string) *handWorker {
	return r.handWorkerOn(r.dial(name, r.config.NATS.Listen))
}

func (r *rig) handWorkerOn(conn *bus.Conn) *handWorker {
	w := &handWorker{r, conn, protocol.Worker{ID: conn.ID, Host: conn.ID, Kinds: protocol.Kinds, Profile: protocol.ProfileIsolated, Slots: 1}}
	w.beat()
	return w
}

func (w *handWorker) beat(held ...protocol.Held) protocol.Orders {
	orders, err := bus.AskUntilAnswered[protocol.Orders](w.t.Context(), w.conn, protocol.HeartbeatSubject, protocol.Heartbeat{Worker: w.self, Held: held})
	testenv.Must(w.t, err)
	return orders
}

func (w *handWorker) pull() (a protocol.Assignment) {
	consumer, err := w.conn.JS.Consumer(w.t.Context(), protocol.JobStream, w.self.ID)
	testenv.Must(w.t, err)
	testenv.Until(w.t, "an assignment arrives", func() bool {
		w.beat()
		msg, err := consumer.Next(jetstream.FetchMaxWait(200 * time.Millisecond))
		if err == nil {
			testenv.Must(w.t, msg.Ack())
			a, err = protocol.Decode[protocol.Assignment](msg.Data())
		}
		return err == nil
	})
	return a
}

func (w *handWorker) report(a protocol.Assignment) {
	report := protocol.Report{Lease: a.Lease(), End: protocol.AttemptSucceeded, Result: resultFrom(w.self.ID)}
	_, err := bus.Store(w.t.Context(), w.conn, protocol.ResultPrefix+w.self.ID, report)
	testenv.Must(w.t, err)
}

func TestAReportUnderALostLeaseIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"), func(r *rig) { r.config.Queue.Lease = 5 * time.Second })
	stalled := r.handWorker("stalled")
	job := r.submit(r.role("x"))
	stale := stalled.pull()
	r.addRemote("second")
	second := r.next()

	stalled.report(stale)
	equal(t, "leases that the worker is told are lost", len(stalled.beat(protocol.Held{Lease: stale.Lease()}).Lost), 1)
	_, err := bus.AskUntilAnswered[bool](t.Context(), stalled.conn, protocol.NoRetrySubject, stale.Lease())
	contains(t, err.Error(), "lease is lost")

	second.succeed()
	equal(t, "the result", string(r.ends(job, protocol.StateSucceeded).Result), `"second"`)
	r.leavesNothing()
	r.counted("sqlite", 1)
}

func TestAReportSentTwiceCountsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	w := r.handWorker("twice")
	job := r.submit(r.role("x"))
	a := w.pull()
	w.report(a)
	w.report(a)
	r.ends(job, protocol.StateSucceeded)
	w.report(a)
	r.restart()
	r.leavesNothing()
	r.counted("sqlite", 1)
}

func TestAWorkerThatWasCutOffStopsItsJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"), shortLease)
	cut := r.addRemote("cut")
	job := r.submit(r.role("x"))
	first := r.next()
	cut.Cut()
	testenv.Until(t, "the lease runs out", func() bool { return r.job(job.ID).State == protocol.StateQueued })
	cut.Mend()
	testenv.Receive(t, first.ctx.Done(), "the worker to stop the job")
	contains(t, context.Cause(first.ctx).Error(), "lease is lost")
	equal(t, "the next attempt", r.next().Attempt, 2)
}

func TestStoppingABusyWorkerUsesNoAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	leaving := r.addRemote("leaving")
	job := r.submit(r.role("x"))
	r.next()
	leaving.stop()
	r.addRemote("staying")
	r.next().succeed()
	equal(t, "attempts", r.ends(job, protocol.StateSucceeded).Attempts, 1)
}

func TestADrainingWorkerFinishesItsJobAndTakesNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("2"), func(r *rig) { r.config.Worker.Drain = testenv.Patience })
	job := r.submit(r.role("running"))
	running, stopping := r.next(), r.Fleet
	closed := make(chan error)
	go func() { closed <- stopping.Close() }()
	testenv.Until(t, "the worker drains", func() bool {
		status, _ := r.Status(t.Context())
		return status.Workers[0].Draining
	})
	later := r.submit(r.role("later"))
	running.succeed()
	testenv.Must(t, <-closed)

	r.config.Worker.Drain = 0
	r.start()
	equal(t, "the drained job", r.job(job.ID).State, protocol.StateSucceeded)
	equal(t, "the job that waited for the restart", r.next().Job.ID, later.ID)
}

func TestARunningJobOutlivesItsCoordinator(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	r.addRemote("far")
	job := r.submit(r.role("x"))
	running := r.next()
	testenv.Must(t, r.Close())
	running.succeed()
	r.start()
	equal(t, "attempts", r.ends(job, protocol.StateSucceeded).Attempts, 1)
	r.counted("sqlite", 1)
}

func TestAJobThatMayHaveHadEffectsIsNotRetriedByItself(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	inPlace := r.role("edits the checkout")
	inPlace.NeedsTree = true
	job := r.submit(inPlace)
	r.next().fail(worker.Transient(errors.New("down")))
	contains(t, r.ends(job, protocol.StateFailed).Error, "not retried by itself")

	job = r.submit(r.role("pushes"))
	testenv.Must(t, r.next().NoRetry(t.Context()))
	r.restart()
	contains(t, r.ends(job, protocol.StateFailed).Error, "not retried by itself")
}

func TestAJobWaitsVisiblyForAWorkerThatMayRunIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	r.addRemote("observer", func(o *worker.Options) { o.Profile = protocol.ProfileObserver })
	isolated := r.submit(r.role("needs a sandbox"))
	contains(t, isolated.Waiting, "no worker takes role jobs under the execution profile isolated")
	observing := r.role("needs the tree")
	observing.Profile, observing.NeedsTree = protocol.ProfileObserver, true
	contains(t, r.submit(observing).Waiting, "on the host that has the repo")

	observing.NeedsTree = false
	behind := r.submit(observing)
	equal(t, "the job that starts", r.next().Job.ID, behind.ID)
	r.addRemote("sandboxed")
	equal(t, "the job that starts next", r.next().Job.ID, isolated.ID)
}

func TestAWorkerThatWouldFailAJobGetsNoneWhileAnotherCouldRunIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	withModel := func(o *worker.Options) { o.Config.Model.URL = "http://127.0.0.1:1/v1" } // never called
	r.addRemote("fit", withModel)
	r.addRemote("no-model")
	r.addRemote("full", withModel, func(o *worker.Options) { o.Config.Queue.MinFreeMB = 1 << 40 })
	jobs := []protocol.JobInfo{r.submit(r.role("a")), r.submit(r.role("b")), r.submit(r.role("c"))}
	for _, job := range jobs {
		r.next().succeed()
		equal(t, "the worker", string(r.ends(job, protocol.StateSucceeded).Result), `"fit"`)
	}
}
