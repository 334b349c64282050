package store_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"mars/coordinator/store"
	"mars/internal/testenv"
	"mars/protocol"
)

// The timeline must equal a count made by looking at every job in every millisecond.
func TestTimelineAgreesWithCountingEachMoment(t *testing.T) {
	const length, count = 10 * time.Millisecond, 12
	ledger, err := store.OpenLedger(t.Context(), filepath.Join(t.TempDir(), "fleet.db"))
	testenv.Must(t, err)
	defer ledger.Close()

	now, random := time.Date(2026, 3, 1, 12, 0, 0, 4e6, time.UTC), rand.New(rand.NewPCG(7, 7))
	later := func(t time.Time, most int) time.Time {
		return t.Add(time.Duration(random.IntN(most)) * time.Millisecond)
	}
	var jobs []protocol.JobInfo
	for i := range 150 {
		job := protocol.JobInfo{ID: fmt.Sprint(i), Run: 1, State: protocol.StateQueued, CreatedAt: later(now.Add(-200*time.Millisecond), 200)}
		if started := later(job.CreatedAt, 25); !started.After(now) && i%7 != 0 {
			job.State, job.StartedAt = protocol.StateRunning, &started
		}
		if finished := later(job.CreatedAt.Add(24*time.Millisecond), 30); !finished.After(now) && i%11 != 0 {
			job.State, job.FinishedAt = protocol.States[2+i%3], &finished
		}
		jobs = append(jobs, job)
	}
	testenv.Must(t, ledger.IndexJobs(t.Context(), "", jobs, nil))

	steps, err := ledger.Timeline(t.Context(), nil, now, length, count)
	testenv.Must(t, err)
	if len(steps) != count || !steps[count-1].Start.Equal(now.Truncate(length)) {
		t.Fatalf("the last of %d steps should hold %v: %v", count, now, steps)
	}
	for _, got := range steps {
		want := store.Step{Start: got.Start}
		for moment := got.Start; moment.Before(got.Start.Add(length)); moment = moment.Add(time.Millisecond) {
			in := statesAt(jobs, moment)
			want.Queued, want.Running = max(want.Queued, in[protocol.StateQueued]), max(want.Running, in[protocol.StateRunning])
			want.Succeeded += in[protocol.StateSucceeded]
			want.Failed += in[protocol.StateFailed]
			want.Cancelled += in[protocol.StateCancelled]
		}
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

// statesAt counts the jobs that are queued or running at a moment, and those that finish in it.
func statesAt(jobs []protocol.JobInfo, moment time.Time) map[protocol.State]int {
	in := map[protocol.State]int{}
	for _, job := range jobs {
		switch {
		case job.FinishedAt != nil && job.FinishedAt.Equal(moment):
			in[job.State]++
		case job.CreatedAt.After(moment), job.FinishedAt != nil && job.FinishedAt.Before(moment):
		case job.StartedAt != nil && !job.StartedAt.After(moment):
			in[protocol.StateRunning]++
		default:
			in[protocol.StateQueued]++
		}
	}
	return in
}
