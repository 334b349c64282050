package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"mars/coordinator/workflow"
	"mars/internal/failure"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker"
)

func TestOneBusyRepoCannotStarveAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.submit(keyed(r.index(), "first"))
	running := r.next()
	var submitting sync.WaitGroup
	for group := range 20 {
		submitting.Go(func() {
			for i := range 50 {
				if _, err := r.Submit(t.Context(), keyed(r.index(), fmt.Sprint(group, "-", i))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	submitting.Wait()
	other := r.submit(protocol.Request{Kind: protocol.KindIndex, Repo: testenv.Dir(t)})
	running.succeed()
	equal(t, "the next job", r.next().Job.ID, other.ID)
}

func TestQueuedRefreshesCollapseButARunningOneDoesNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("2"))
	first := r.submit(r.index())
	running := r.next()
	second := r.submit(r.index())
	if second.ID == first.ID {
		t.Fatal("a refresh collapsed into one that had already read the tree")
	}
	equal(t, "a third refresh", r.submit(r.index()).ID, second.ID)
	full := r.index()
	full.Index = &protocol.IndexSpec{Full: true}
	if r.submit(full).ID == second.ID {
		t.Fatal("a rebuild collapsed into a refresh")
	}
	equal(t, "the second refresh, although a slot is free", r.job(second.ID).State, protocol.StateQueued)
	running.succeed()
	equal(t, "the next job", r.next().Job.ID, second.ID)
}

func TestAKeyNamesOneJobForGood(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ids := make(chan string, 8)
	for range cap(ids) {
		go func() {
			job, _ := r.Submit(t.Context(), keyed(r.role("x"), "k"))
			ids <- job.ID
		}()
	}
	job := r.submit(keyed(r.role("x"), "k"))
	for range cap(ids) {
		equal(t, "a racing submission", <-ids, job.ID)
	}
	_, err := r.Submit(t.Context(), keyed(r.role("another task"), "k"))
	wantError(t, err, failure.Refused, "other arguments")
	elsewhere := keyed(r.role("x"), "k")
	elsewhere.Ref = "main"
	_, err = r.Submit(t.Context(), elsewhere)
	wantError(t, err, failure.Refused, "other arguments")
	r.next().succeed()
	r.ends(job, protocol.StateSucceeded)
	r.restart()
	again := r.submit(keyed(r.role("x"), "k"))
	equal(t, "the job after a restart", again.ID, job.ID)
	equal(t, "its state", again.State, protocol.StateSucceeded)
	r.counted("sqlite", 1)
}

func TestATokenCannotTakeTheKeyOfAWorkflowsStepOrASchedule(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	start, err := r.StartLifecycle(t.Context(), protocol.LifecycleRequest{Repo: r.repo, Goal: "Greet people"})
	testenv.Must(t, err)
	member := r.Coordinator.As(protocol.Principal{Name: "ci", Right: protocol.RightSubmit})
	for _, key := range []string{workflow.JobKey(*start.Workflow, "3"), "schedule/qa/2999-01-01T00:00:00Z", "record/abc"} {
		_, err := member.Submit(t.Context(), keyed(r.role("x"), key))
		wantError(t, err, failure.Forbidden, "mars gives its own jobs")
	}
	_, err = member.Submit(t.Context(), keyed(r.role("x"), "lifecycle/of/mine"))
	testenv.Must(t, err)
}

func TestResubmittingAFinishedJobRunsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, automatic)
	for range 3 {
		r.ends(r.submit(r.index()), protocol.StateSucceeded)
	}
	r.counted("sqlite", 3)
}

func TestAJobThatFailsEveryAttemptIsStoredAndCanBeRetried(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job := r.submit(r.index())
	for attempt := 1; attempt <= 5; attempt++ {
		run := r.next()
		equal(t, "the attempt", run.Attempt, attempt)
		run.fail(worker.Transient(errors.New("the disk is on fire")))
	}
	failed := r.ends(job, protocol.StateFailed)
	equal(t, "attempts", failed.Attempts, 5)
	contains(t, failed.Error, "gave up after 5 attempts: the disk is on fire")

	r.restart()
	equal(t, "the stored error", r.job(job.ID).Error, failed.Error)
	_, err := r.Retry(t.Context(), job.ID)
	testenv.Must(t, err)
	again := r.next()
	again.Trace(protocol.Event{Type: "turn"})
	again.succeed()
	equal(t, "the run", r.ends(job, protocol.StateSucceeded).Run, 2)
	events, err := r.Trace(t.Context(), job.ID, 0)
	testenv.Must(t, err)
	equal(t, "the run in the trace", events[len(events)-1].Run, 2)
	runs, err := r.store(job).Jobs(t.Context(), protocol.KindIndex, time.Time{})
	testenv.Must(t, err)
	equal(t, "runs in the history", len(runs), 2)
	_, err = r.Retry(t.Context(), job.ID)
	wantError(t, err, failure.Refused, "only a failed or cancelled job")
}

func TestBackoffHoldsOnlyTheJobThatFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Queue.Backoff = time.Hour })
	job := r.submit(r.role("flaky"))
	r.next().fail(worker.Transient(errors.New("down")))
	other := r.submit(r.role("other"))
	equal(t, "the next job", r.next().Job.ID, other.ID)
	testenv.Until(t, "the job waits for its backoff", func() bool { return strings.Contains(r.job(job.ID).Waiting, "attempt 2 starts at") })

	// The pause is the coordinator's. On a consumer, BackOff would replace AckWait.
	stream, err := r.Queue.Conn.JS.Stream(t.Context(), protocol.JobStream)
	testenv.Must(t, err)
	consumer := <-stream.ListConsumers(t.Context()).Info()
	equal(t, "the consumer's BackOff steps", len(consumer.Config.BackOff), 0)
}

func TestAJobsOwnFailureAndAPanicAreFinal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job := r.submit(r.role("fails"))
	r.next().fail(errors.New("the tests are red"))
	equal(t, "attempts", r.ends(job, protocol.StateFailed).Attempts, 1)

	job = r.submit(r.role("panics"))
	r.next().do <- func() (protocol.Result, error) { panic("boom") }
	contains(t, r.ends(job, protocol.StateFailed).Error, "panicked: boom")

	job = r.submit(r.role("works"))
	r.next().succeed()
	r.ends(job, protocol.StateSucceeded)
}

func TestCancelIsFinal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.submit(r.role("running"))
	running := r.next()
	second := r.submit(r.role("queued"))
	for _, job := range []protocol.JobInfo{second, first} {
		_, err := r.Cancel(t.Context(), job.ID)
		testenv.Must(t, err)
		r.ends(job, protocol.StateCancelled)
	}
	testenv.Receive(t, running.ctx.Done(), "the running job to be stopped")

	r.restart()
	third := r.submit(r.role("after"))
	run := r.next()
	equal(t, "the next job", run.Job.ID, third.ID)
	run.succeed()
	r.ends(third, protocol.StateSucceeded)
	_, err := r.Cancel(t.Context(), third.ID)
	wantError(t, err, failure.Refused, "already succeeded")
	_, err = r.Cancel(t.Context(), "nonesuch")
	wantError(t, err, failure.NotFound, "nonesuch")
}

func TestALargeResultGoesThroughTheObjectStore(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	r.addRemote("far")
	for _, size := range []int{2 << 20, protocol.MaxResultBytes} {
		job := r.submit(r.role("big"))
		body, _ := json.Marshal(strings.Repeat("x", size))
		r.next().do <- func() (protocol.Result, error) { return protocol.Result{Body: body}, nil }
		if size == protocol.MaxResultBytes {
			contains(t, r.ends(job, protocol.StateFailed).Error, "over the limit")
			continue
		}
		r.ends(job, protocol.StateSucceeded)
		equal(t, "the stored result's size", len(r.job(job.ID).Result), len(body))
	}
	r.leavesNothing()
}

// leavesNothing waits until JetStream holds no job, report or object.
func (r *rig) leavesNothing() {
	r.t.Helper()
	for _, name := range []string{protocol.BacklogStream, protocol.JobStream, protocol.ResultStream} {
		testenv.Until(r.t, name+" is empty", func() bool {
			stream, err := r.Queue.Conn.JS.Stream(r.t.Context(), name)
			return err == nil && stream.CachedInfo().State.Msgs == 0
		})
	}
	for name := range r.Queue.Conn.JS.ObjectStoreNames(r.t.Context()).Name() {
		bucket, err := r.Queue.Conn.JS.ObjectStore(r.t.Context(), name)
		testenv.Must(r.t, err)
		testenv.Until(r.t, name+" is empty", func() bool {
			objects, _ := bucket.List(r.t.Context())
			return len(objects) == 0
		})
	}
}

func TestSubmissionsPastALimitAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"), func(r *rig) { r.config.Queue.MaxDepth = 1 })
	try := func(req protocol.Request) error {
		_, err := r.Submit(t.Context(), req)
		return err
	}
	with := func(change func(*protocol.Request)) error {
		req := r.role("x")
		change(&req)
		return try(req)
	}
	wantError(t, try(r.role(strings.Repeat("x", 300<<10))), failure.Refused, "over the limit of 256 KiB")
	wantError(t, with(func(req *protocol.Request) { req.Repo += "/missing" }), failure.NotFound, "does not exist")
	wantError(t, with(func(req *protocol.Request) { req.Repo = testenv.Dir(t) }), failure.Refused, "not a git repo")
	wantError(t, with(func(req *protocol.Request) { req.Ref = "--output=x" }), failure.Refused, "has no commit at")
	wantError(t, with(func(req *protocol.Request) { req.Branch = "main" }), failure.Usage, "starts with mars/")
	wantError(t, with(func(req *protocol.Request) { req.Kind = "deploy" }), failure.Usage, "unknown job kind")
	wantError(t, with(func(req *protocol.Request) { req.Profile = protocol.ProfileHost }), failure.Refused, "allows only isolated")
	r.submit(r.role("fits"))
	wantError(t, try(r.role("one too many")), failure.Busy, "the queue is full")
}

func TestAFullDiskRefusesAndFailsJobsClearly(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	r.addRemote("full", func(o *worker.Options) { o.Config.Queue.MinFreeMB = 1 << 40 })
	contains(t, r.ends(r.submit(r.role("x")), protocol.StateFailed).Error, "is full")

	full := newRig(t, func(r *rig) { r.config.Queue.MinFreeMB = 1 << 40 })
	_, err := full.Submit(t.Context(), full.index())
	wantError(t, err, failure.Busy, "is full")
	wantError(t, full.Coordinator.Ready(), failure.Busy, "is full")
}

func TestUnreadableMessagesAreSetAside(t *testing.T) {
	t.Parallel()
	r := newRig(t, automatic)
	for subject, data := range map[string]string{
		protocol.ResultPrefix + "a":    "not json",
		protocol.TracePrefix + "b":     `{"v":99,"body":"from the future"}`,
		protocol.BacklogPrefix + "r.c": `{"v":1,"body":{"job":{"id":"../x"}}}`,
		protocol.BacklogPrefix + "r.d": `{"v":99,"body":{}}`,
		protocol.JobPrefix + "a.b.c.d": "",
	} {
		_, err := r.Queue.Conn.JS.Publish(t.Context(), subject, []byte(data))
		testenv.Must(t, err)
	}
	r.restart()
	r.ends(r.submit(r.index()), protocol.StateSucceeded)
	r.leavesNothing()
	status, err := r.Status(t.Context())
	testenv.Must(t, err)
	if status.Rejected < 5 {
		t.Fatalf("%d messages were set aside, want all 5", status.Rejected)
	}
}

func TestATraceIsWholeAndInOrderWhenItsJobEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) {
		r.auto = func(_ context.Context, task *worker.Task) (protocol.Result, error) {
			for turn := range 30 {
				task.Trace(protocol.Event{Type: "turn", Turn: turn})
			}
			task.Trace(protocol.Event{Type: "long", Text: strings.Repeat("\x01é", 1<<20)})
			return protocol.Result{Verdict: protocol.VerdictGood, Checks: []protocol.Check{{Name: "unit", Time: time.Now()}}}, nil
		}
	})
	job := r.ends(r.submit(r.role("x")), protocol.StateSucceeded)
	events, err := r.Trace(t.Context(), job.ID, 0)
	testenv.Must(t, err)
	equal(t, "events", len(events), 31)
	for turn, event := range events[:30] {
		equal(t, "the turn", event.Turn, turn)
	}
	contains(t, events[30].Text, "[cut:")
	scores, err := r.store(job).Scores(t.Context(), time.Now())
	testenv.Must(t, err)
	equal(t, "the score, in which the job's own check has no part", scores[0], protocol.Score{Role: "engineer", Good: 1, Score: 1})
	checks, err := r.store(job).Checks(t.Context(), job.ID, 10)
	testenv.Must(t, err)
	equal(t, "the job's checks", len(checks), 1)
}

func TestTrustIsReadWhenAJobStarts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job := r.submit(r.role("first"))
	first := r.next()
	equal(t, "trust with none stored", first.Job.Trust, "")
	r.submit(r.role("second"))
	testenv.Must(t, r.store(job).SetTrust(t.Context(), protocol.TrustChange{Role: "engineer", Level: protocol.TrustObserver}))
	first.succeed()
	equal(t, "trust of the queued job", r.next().Job.Trust, protocol.TrustObserver)
}
