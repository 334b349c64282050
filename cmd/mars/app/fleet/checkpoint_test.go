package fleet_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker"
	"mars/worker/jobs/role"
)

func tokens(n int64) protocol.Counters { return protocol.Counters{protocol.PromptTokens: n} }

func (r *run) end(result protocol.Result) {
	r.do <- func() (protocol.Result, error) { return result, nil }
}

func (r *rig) resume(attempt *run) worker.Resumed {
	r.t.Helper()
	resumed, err := attempt.Resume(attempt.ctx, nil)
	testenv.Must(r.t, err)
	return resumed
}

// largeState does not fit in one message, in either direction.
var largeState = json.RawMessage(`"` + strings.Repeat("0123456789", 70_000) + `"`)

func TestTheNextAttemptStartsFromTheLastCheckpointAndEveryAttemptCounts(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	r.addRemote("far")
	job := r.submit(r.role("x"))
	first := r.next()
	equal(t, "the first attempt's state", len(r.resume(first).State), 0)
	first.Checkpoint(worker.Checkpoint{Spent: tokens(1000), State: json.RawMessage(`"early"`)})
	first.Checkpoint(worker.Checkpoint{Spent: tokens(2000), State: largeState})
	first.Checkpoint(worker.Checkpoint{Spent: tokens(2500)})
	first.do <- func() (protocol.Result, error) { // only its report tells of the last call
		return protocol.Result{Counters: tokens(3000)}, worker.Transient(errors.New("down"))
	}

	second := r.next()
	resumed := r.resume(second)
	equal(t, "the state is the last one saved", resumed.Own && string(resumed.State) == string(largeState), true)
	equal(t, "tokens of earlier attempts", resumed.Spent[protocol.PromptTokens], 3000)
	second.Checkpoint(worker.Checkpoint{Spent: tokens(500)})
	second.end(protocol.Result{Counters: tokens(4000), State: json.RawMessage(`"final"`)})
	equal(t, "tokens", r.ends(job, protocol.StateSucceeded).Counters[protocol.PromptTokens], 7000)
	r.leavesNothing()

	next := r.role("go on")
	next.Continues = job.ID
	r.submit(next)
	resumed = r.resume(r.next())
	equal(t, "what the next job starts from", string(resumed.State), `"final"`)
	equal(t, "it is the job's own", resumed.Own || len(resumed.Spent) > 0, false)
}

func TestTokensCountEvenWhenTheirLeaseWasLostAndTheJobHasFinished(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"), shortLease)
	cut := r.addRemote("cut")
	job := r.submit(r.role("x"))
	first := r.next()
	cut.Cut()
	testenv.Until(t, "the lease runs out", func() bool { return r.job(job.ID).State == protocol.StateQueued })
	first.Checkpoint(worker.Checkpoint{Spent: tokens(300), State: json.RawMessage(`"stale"`)})
	r.addRemote("other")
	r.next().end(protocol.Result{Counters: tokens(50)})
	equal(t, "tokens at first", r.ends(job, protocol.StateSucceeded).Counters[protocol.PromptTokens], 50)

	// A lease that the job never had adds nothing.
	forged := protocol.Checkpoint{Lease: protocol.Lease{Job: job.ID, Token: "guess"}, Spent: tokens(1 << 30)}
	_, err := bus.Store(t.Context(), r.Queue.Conn, protocol.CheckpointPrefix+"w", forged)
	testenv.Must(t, err)
	cut.Mend()
	testenv.Until(t, "the first attempt's tokens count", func() bool { return r.job(job.ID).Counters[protocol.PromptTokens] != 50 })
	r.leavesNothing()
	summary, err := r.Metrics(t.Context(), 2)
	testenv.Must(t, err)
	equal(t, "the fleet's tokens", summary.Counters[protocol.PromptTokens], 350)
	equal(t, "the fleet's jobs", summary.Jobs.Succeeded, 1)
	totals, err := r.store(job).Totals(t.Context(), "")
	testenv.Must(t, err)
	byGroup := map[string]int64{}
	for _, total := range totals {
		if group, _, counter := total.Spending(); counter == protocol.PromptTokens {
			byGroup[group] += total.Value
		}
	}
	for _, group := range []string{store.ByRole, store.ByModel, store.BySubmitter} {
		equal(t, "tokens by "+group, byGroup[group], 350)
	}
}

func TestAJobGoesOnWhileTheServerIsStopped(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	r.addRemote("far")
	job := r.submit(r.role("x"))
	running := r.next()
	testenv.Must(t, r.Close())
	const turns = 30
	for turn := 1; turn <= turns; turn++ {
		running.Trace(protocol.Event{Type: protocol.EventReply, Turn: turn})
		running.Checkpoint(worker.Checkpoint{Spent: tokens(int64(turn)), State: largeState})
	}
	running.end(protocol.Result{Counters: tokens(turns)})
	r.start()
	equal(t, "tokens", r.ends(job, protocol.StateSucceeded).Counters[protocol.PromptTokens], turns)
	events, err := r.Trace(t.Context(), job.ID, 0)
	testenv.Must(t, err)
	equal(t, "events", len(events), turns)
	for i, event := range events {
		equal(t, "the turn", event.Turn, i+1)
	}
}

func TestATraceThatCannotBeWrittenForAMomentIsWrittenLater(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	w := r.handWorker("w")
	job := r.submit(r.role("x"))
	a := w.pull()
	db, err := sql.Open("sqlite", "file:"+r.home.DB(job.RepoID)+"?_pragma=busy_timeout(30000)")
	testenv.Must(t, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TRIGGER refuse BEFORE INSERT ON trace_events BEGIN SELECT raise(ABORT, 'no room'); END`)
	testenv.Must(t, err)
	entry := protocol.TraceEntry{Lease: a.Lease(), Index: 1, Event: protocol.Event{Type: protocol.EventNotice, Title: "kept"}}
	_, err = bus.Store(t.Context(), w.conn, protocol.TracePrefix+w.self.ID, entry)
	testenv.Must(t, err)
	w.report(a)
	testenv.Until(t, "the report is taken", func() bool { return len(w.beat(protocol.Held{Lease: a.Lease()}).Lost) == 1 })

	_, err = db.Exec(`DROP TRIGGER refuse`)
	testenv.Must(t, err)
	r.ends(job, protocol.StateSucceeded)
	events, err := r.Trace(t.Context(), job.ID, 0)
	testenv.Must(t, err)
	equal(t, "events", len(events), 1)
}

func TestJobsThatCallAModelWaitOnceTheDailyBudgetIsSpent(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("2"), func(r *rig) { r.config.Budget.DailyUSD = 1 })
	job := r.submit(r.role("costly"))
	running := r.next()
	equal(t, "the job must have a price", running.Job.NeedsPrice, true)
	running.Checkpoint(worker.Checkpoint{Spent: protocol.Counters{protocol.CostMicroUSD: 600_000}})
	running.end(protocol.Result{Counters: protocol.Counters{protocol.CostMicroUSD: 1_250_000}})
	equal(t, "the cost", *r.ends(job, protocol.StateSucceeded).CostUSD, 1.25)

	held := r.submit(r.role("must wait"))
	contains(t, held.Waiting, "spent $1.25 of its daily budget of $1.00")
	r.restart()
	contains(t, r.job(held.ID).Waiting, "spent $1.25")
	index := r.submit(r.index())
	free := r.next()
	equal(t, "the job that starts", free.Job.ID, index.ID)
	free.succeed()
	r.ends(index, protocol.StateSucceeded)

	r.config.Budget.DailyUSD = 2
	r.restart()
	equal(t, "the job that starts under a higher budget", r.next().Job.ID, held.ID)
}

func TestAPauseReachesTheWorkersOfTheSameEndpointOnly(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	tell := func(name string, pauses protocol.Pauses) protocol.Pauses {
		w := r.handWorker(name)
		orders, err := bus.AskUntilAnswered[protocol.Orders](t.Context(), w.conn, protocol.HeartbeatSubject, protocol.Heartbeat{Worker: w.self, Pauses: pauses})
		testenv.Must(t, err)
		return orders.Pauses
	}
	const hour = 3_600_000
	equal(t, "pauses for the worker that was refused", len(tell("refused", protocol.Pauses{"a": hour})), 0)
	shared := tell("same", protocol.Pauses{"a": 0})["a"]
	equal(t, "the same endpoint is paused, for a minute at a time", shared > 0 && shared <= hour/60, true)
	equal(t, "pauses for another endpoint", len(tell("other", protocol.Pauses{"b": 0})), 0)
}

// checkpointEdits commits one file, leaves another uncommitted, and saves a checkpoint. It returns the commit.
func (r *rig) checkpointEdits(attempt *run) (commit string) {
	clone, err := attempt.Checkout(attempt.ctx)
	testenv.Must(r.t, err)
	_, err = attempt.Resume(attempt.ctx, clone)
	testenv.Must(r.t, err)
	testenv.Commit(r.t, clone.Dir, "A step", map[string]string{"done.txt": "committed"})
	testenv.Must(r.t, os.WriteFile(filepath.Join(clone.Dir, "draft.txt"), []byte("uncommitted"), 0o644))
	attempt.Checkpoint(worker.Checkpoint{State: json.RawMessage(`1`)})
	attempt.Checkpoint(worker.Checkpoint{State: json.RawMessage(`2`)})
	return testenv.Git(r.t, clone.Dir, "rev-parse", "HEAD")
}

func TestAnotherHostGoesOnWithTheCommitsAndEditsOfACheckpoint(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	first := r.addRemote("first")
	job := r.submit(r.role("x"))
	commit := r.checkpointEdits(r.next())
	first.stop()
	testenv.Until(t, "the job is queued again", func() bool { return r.job(job.ID).State == protocol.StateQueued })
	r.restart()

	r.addRemote("second")
	attempt := r.next()
	clone, err := attempt.Checkout(attempt.ctx)
	testenv.Must(t, err)
	resumed, err := attempt.Resume(attempt.ctx, clone)
	testenv.Must(t, err)
	equal(t, "the state", string(resumed.State), "2")
	equal(t, "HEAD", testenv.Git(t, clone.Dir, "rev-parse", "HEAD"), commit)
	equal(t, "what is uncommitted", testenv.Git(t, clone.Dir, "status", "--porcelain"), "?? draft.txt")
	attempt.succeed()
	r.ends(job, protocol.StateSucceeded)
	left, _ := filepath.Glob(r.home.Path("checkpoints", "*"))
	equal(t, "checkpoints left on disk", len(left), 0)
}

func TestACommandsEditIsInTheCheckpointAmongCommandsThatChangeNothing(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bwrap")
	answers := []modeltest.Answer{
		modeltest.Shell("ls"), modeltest.Shell("true"), modeltest.Shell("echo kept > draft.txt"), modeltest.Shell("ls -l"),
		modeltest.Shell("mv draft.txt final.txt"), modeltest.End("completed"),
	}
	var requests atomic.Int64
	reached, stopped := make(chan struct{}), make(chan struct{})
	server := modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
		if requests.Add(1) == 5 {
			close(reached)
			<-stopped
		}
		return req.Pick(answers)
	})
	r := newRig(t, slots("0"), func(r *rig) {
		r.config.Model.URL, r.config.Model.Name = server.URL, modeltest.Name
		r.auto = role.Executor{Home: r.home, Config: r.config}.Execute
	})
	first := r.addRemote("first")
	job := r.submit(r.role("x"))
	<-reached
	first.stop()
	close(stopped)
	r.addRemote("second")
	done := r.ends(job, protocol.StateSucceeded)
	equal(t, "the file", testenv.Git(t, r.repo, "show", done.Branch+":final.txt"), "kept")
}

func TestAJobThatNoAttemptFinishesStillDeliversItsCheckpoint(t *testing.T) {
	t.Parallel()
	for state, end := range map[protocol.State]func(*rig, *remote, *run){
		protocol.StateFailed: func(_ *rig, _ *remote, attempt *run) { attempt.fail(worker.Transient(errors.New("down"))) },
		protocol.StateCancelled: func(r *rig, w *remote, attempt *run) {
			w.stop()
			testenv.Until(t, "the job is queued again", func() bool { return r.job(attempt.Job.ID).State == protocol.StateQueued })
			_, err := r.Cancel(t.Context(), attempt.Job.ID)
			testenv.Must(t, err)
		},
	} {
		r := newRig(t, slots("0"), func(r *rig) { r.config.Queue.MaxAttempts = 1 })
		w := r.addRemote("w")
		job := r.submit(r.role("x"))
		attempt := r.next()
		commit := r.checkpointEdits(attempt)
		end(r, w, attempt)
		job = r.ends(job, state)
		equal(t, "the commit below the edits", testenv.Git(t, r.repo, "rev-parse", job.Branch+"^"), commit)
		equal(t, "the edit", testenv.Git(t, r.repo, "show", job.Branch+":draft.txt"), "uncommitted")
	}
}

func TestAResultThatCannotBeSentStillBringsItsCommitsAndTokens(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job := r.submit(r.role("x"))
	attempt := r.next()
	clone, err := attempt.Checkout(attempt.ctx)
	testenv.Must(t, err)
	commit := testenv.Commit(t, clone.Dir, "A step", map[string]string{"done.txt": "committed"})
	work, err := attempt.ReturnWork(clone, "Leftovers")
	testenv.Must(t, err)
	attempt.end(protocol.Result{Work: work, Counters: tokens(70), Body: json.RawMessage(`{not JSON`)})
	job = r.ends(job, protocol.StateFailed)
	equal(t, "the branch's head", job.Head, commit)
	equal(t, "tokens", job.Counters[protocol.PromptTokens], 70)
}

func TestAJobWhoseBundleIsLostStillDeliversItsCheckpoint(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job := r.submit(r.role("x"))
	attempt := r.next()
	commit := r.checkpointEdits(attempt)
	attempt.end(protocol.Result{Work: &protocol.Work{Head: commit, Bundle: "expired"}})
	job = r.ends(job, protocol.StateFailed)
	contains(t, job.Error, "only the job's last checkpoint")
	equal(t, "the edit", testenv.Git(t, r.repo, "show", job.Branch+":draft.txt"), "uncommitted")
}

// fetchesCheckpoint checks that a job's error names a bundle with what checkpointEdits made.
func (r *rig) fetchesCheckpoint(job protocol.JobInfo) {
	r.t.Helper()
	bundle := r.home.Undelivered(job.ID, 1)
	contains(r.t, job.Error, "git fetch "+bundle)
	testenv.Git(r.t, r.repo, "fetch", "--quiet", bundle)
	equal(r.t, "the edit", testenv.Git(r.t, r.repo, "show", "FETCH_HEAD:draft.txt"), "uncommitted")
}

func TestAFailedOrCancelledJobSaysWhereItsUndeliveredWorkIs(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("2"))
	r.submit(r.role("x"))
	r.submit(r.role("y"))
	failing, cancelled := r.next(), r.next()
	r.checkpointEdits(failing)
	r.checkpointEdits(cancelled)
	testenv.Git(t, r.repo, "branch", "mars") // it stands where the jobs' branches must go

	failing.fail(errors.New("its own cause"))
	job := r.ends(r.job(failing.Job.ID), protocol.StateFailed)
	contains(t, job.Error, "its own cause")
	r.fetchesCheckpoint(job)

	job, err := r.Cancel(t.Context(), cancelled.Job.ID)
	testenv.Must(t, err)
	r.fetchesCheckpoint(r.ends(job, protocol.StateCancelled))
}

// The queue of a command such as `mars start` dies with it. Here a server loses its queue, which ends the job in the same way.
func TestAJobThatDiesWithItsQueueLeavesItsCheckpointAndItsCost(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job := r.submit(r.role("x"))
	attempt := r.next()
	r.checkpointEdits(attempt)
	attempt.Checkpoint(worker.Checkpoint{Spent: protocol.Counters{protocol.CostMicroUSD: 250_000}})
	testenv.Until(t, "the checkpoints are stored", func() bool {
		spent, err := r.store(job).Spent(t.Context(), attempt.Job, "")
		return err == nil && len(spent) > 0
	})
	testenv.Must(t, r.Close())
	testenv.Must(t, os.RemoveAll(r.home.Path("nats")))
	r.start()
	job = r.ends(job, protocol.StateFailed)
	r.fetchesCheckpoint(job)
	equal(t, "the cost", *job.CostUSD, 0.25)
}
