package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/testenv"
	"mars/protocol"
)

// scripted is a machine whose steps the test gives it.
type scripted struct {
	Steps  int
	Answer string

	advance func(context.Context, *Run, *scripted) error
}

func (m *scripted) Advance(ctx context.Context, run *Run) error {
	m.Steps++
	return m.advance(ctx, run, m)
}

// rig is an engine on a real ledger. Its jobs finish when the test says so; cmd/mars tests workflows on a real queue.
type rig struct {
	*Engine
	t    *testing.T
	stop func()

	mu   sync.Mutex
	jobs map[string]protocol.JobInfo // by key
}

func newRig(t *testing.T, advance func(context.Context, *Run, *scripted) error) *rig {
	ledger, err := store.OpenLedger(t.Context(), filepath.Join(t.TempDir(), "fleet.db"))
	testenv.Must(t, err)
	r := &rig{t: t, jobs: map[string]protocol.JobInfo{}, stop: func() {}}
	r.Engine = &Engine{Ledger: ledger, Fleet: r, Kinds: Kinds{"scripted": func() Machine { return &scripted{advance: advance} }}}
	t.Cleanup(func() {
		r.stop()
		testenv.Must(t, ledger.Close())
	})
	return r
}

// restart replaces the engine with one that knows only what is stored, and runs that.
func (r *rig) restart(notify func(context.Context, protocol.Workflow) error) {
	r.stop()
	engine := &Engine{Ledger: r.Ledger, Fleet: r, Kinds: r.Kinds, Notify: notify}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { engine.Run(ctx) })
	r.Engine, r.stop = engine, func() { cancel(); running.Wait() }
}

func (r *rig) SubmitOnce(_ context.Context, req protocol.Request, by string) (protocol.JobInfo, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.jobs[req.Key]; !known {
		r.jobs[req.Key] = protocol.JobInfo{ID: fmt.Sprint(len(r.jobs)), Key: req.Key, State: protocol.StateQueued, SubmittedBy: by}
	}
	return r.jobs[req.Key], nil
}

func (r *rig) CancelKeyed(_ context.Context, prefix, _ string) error {
	r.endJobs(prefix, protocol.StateCancelled)
	return nil
}

func (r *rig) Repo(context.Context, string) (protocol.RepoInfo, error) {
	return protocol.RepoInfo{}, nil
}

func (r *rig) endJobs(prefix string, state protocol.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, job := range r.jobs {
		if strings.HasPrefix(key, prefix) && !job.State.Final() {
			job.State = state
			r.jobs[key] = job
		}
	}
}

func (r *rig) start(key string) protocol.Workflow {
	w, _, err := r.Start(r.t.Context(), protocol.Workflow{Kind: "scripted", Key: key, SubmittedBy: "ann"}, &scripted{})
	testenv.Must(r.t, err)
	return w
}

func (r *rig) until(id, what string, holds func(protocol.Workflow) bool) (w protocol.Workflow) {
	r.t.Helper()
	testenv.Until(r.t, what, func() bool {
		var err error
		w, err = r.Get(r.t.Context(), id)
		return err == nil && holds(w)
	})
	return w
}

func inState(state protocol.WorkflowState) func(protocol.Workflow) bool {
	return func(w protocol.Workflow) bool { return w.State == state }
}

func TestJobsEventsAndTimersMoveAWorkflowOnAcrossRestarts(t *testing.T) {
	var due time.Time
	r := newRig(t, func(ctx context.Context, run *Run, m *scripted) error {
		job, err := run.Job(ctx, "first", protocol.Request{})
		switch {
		case !job.State.Final():
		case m.Answer == "":
			run.Report("needs_input", "")
		case due.IsZero() || time.Now().Before(due):
			due = cmp.Or(due, time.Now().Add(20*time.Millisecond))
			run.WakeAt(due)
		default:
			run.Finish(protocol.WorkflowSucceeded, m.Answer, "")
		}
		return err
	})
	w := r.start("once") // no engine is running yet
	if again := r.start("once"); again.ID != w.ID {
		t.Fatalf("one key started %s and %s", w.ID, again.ID)
	}
	r.restart(nil)
	r.until(w.ID, "the job is submitted", func(w protocol.Workflow) bool { return len(w.Jobs) == 1 })
	r.restart(nil)
	r.until(w.ID, "the new engine has looked", func(w protocol.Workflow) bool { return strings.Contains(string(w.Detail), `"Steps":2`) })
	r.endJobs("", protocol.StateSucceeded)
	r.JobFinished(protocol.JobInfo{Key: JobKey(w, "first")})
	r.until(w.ID, "it asks", func(w protocol.Workflow) bool { return w.Status == "needs_input" })
	_, err := Update(t.Context(), r.Engine, w.ID, func(_ *Run, m *scripted) error {
		m.Answer = "yes"
		return nil
	})
	testenv.Must(t, err)
	w = r.until(w.ID, "it ends", inState(protocol.WorkflowSucceeded))
	if r.stop(); w.Status != "yes" || len(w.Jobs) != 1 || len(r.jobs) != 1 || r.jobs[JobKey(w, "first")].SubmittedBy != "ann" {
		t.Errorf("the workflow is %+v, with the jobs %+v", w, r.jobs)
	}
}

func TestAPassingErrorIsTriedAgainAndARefusalPauses(t *testing.T) {
	r := newRig(t, func(_ context.Context, run *Run, m *scripted) error {
		switch m.Steps {
		case 1:
			return failure.New(failure.Busy, "the queue is full")
		case 2:
			if !strings.Contains(run.Error, "the queue is full") {
				t.Errorf("the stored error is %q", run.Error)
			}
			return failure.New(failure.Refused, "the profile is too high")
		}
		run.Finish(protocol.WorkflowSucceeded, "done", "")
		return nil
	})
	r.restart(nil)
	w := r.until(r.start("").ID, "it pauses", inState(protocol.WorkflowPaused))
	if w.Reason != "the profile is too high" || w.Error != "" {
		t.Errorf("the paused workflow: %+v", w)
	}
	_, err := Update(t.Context(), r.Engine, w.ID, func(run *Run, _ *scripted) error {
		run.Resume()
		return nil
	})
	testenv.Must(t, err)
	r.until(w.ID, "it ends", inState(protocol.WorkflowSucceeded))
}

func TestACancelIsCarriedOutAndAnnouncedAlsoAfterARestart(t *testing.T) {
	r := newRig(t, func(ctx context.Context, run *Run, _ *scripted) error {
		_, err := run.Job(ctx, "only", protocol.Request{})
		return err
	})
	r.restart(nil)
	hasJob := func(w protocol.Workflow) bool { return len(w.Jobs) == 1 }
	w, other := r.until(r.start("").ID, "it has a job", hasJob), r.until(r.start("").ID, "the other has one", hasJob)
	private := &Engine{Ledger: r.Ledger, Kinds: r.Kinds, Owner: "fleet-1"}
	if _, err := private.Cancel(t.Context(), w.ID, "bob"); !failure.Is(err, failure.Refused) {
		t.Errorf("another engine's cancel: %v", err)
	}
	r.stop()
	_, err := r.Cancel(t.Context(), w.ID, "bob")
	testenv.Must(t, err)
	told := make(chan protocol.Workflow, 100)
	for _, outcome := range []error{errors.New("the receiver is down"), nil} {
		r.restart(func(_ context.Context, w protocol.Workflow) error {
			told <- w
			return outcome
		})
		if got := testenv.Receive(t, told, "the announcement"); got.ID != w.ID || got.CancelledBy != "bob" {
			t.Errorf("announced %+v", got)
		}
		r.stop()
		for len(told) > 0 {
			<-told
		}
	}
	if r.jobs[JobKey(w, "only")].State != protocol.StateCancelled || r.jobs[JobKey(other, "only")].State != protocol.StateQueued {
		t.Errorf("the jobs are %+v", r.jobs)
	}
	if due, err := r.Ledger.DueWorkflows(t.Context(), ""); err != nil || !slices.Equal(due, []string{other.ID}) {
		t.Errorf("still due: %v, %v", due, err)
	}
}

func TestAStepThatPanicsPausesItsWorkflow(t *testing.T) {
	r := newRig(t, func(context.Context, *Run, *scripted) error { panic("a bug") })
	r.restart(nil)
	if w := r.until(r.start("").ID, "it pauses", inState(protocol.WorkflowPaused)); !strings.Contains(w.Reason, "a bug") {
		t.Errorf("the reason is %q", w.Reason)
	}
}
