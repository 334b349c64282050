package store

import (
	"context"
	"slices"
	"time"

	"mars/protocol"
)

// Step is one stretch of a timeline.
type Step struct {
	Start time.Time `json:"start"`
	// Queued and Running are the most jobs that were in that state at one moment in the server's queue.
	// A command with a queue of its own, such as `mars run`, takes no slot there.
	Queued  int `json:"queued"`
	Running int `json:"running"`
	// The rest count the runs that finished, as the metrics do.
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
}

// Timeline returns count steps of the given length, the last of which holds now. It is worked out
// from the index, so it covers the time before a restart, and knows only the latest attempt of each run.
func (l *Ledger) Timeline(ctx context.Context, scope protocol.Scope, now time.Time, length time.Duration, count int) ([]Step, error) {
	from := now.UTC().Truncate(length).Add(-time.Duration(count-1) * length)
	steps := make([]Step, count)
	for i := range steps {
		steps[i].Start = from.Add(time.Duration(i) * length)
	}
	first, width, never := from.UnixMilli(), length.Milliseconds(), from.Add(time.Duration(count)*length).UnixMilli()
	var where conditions
	where.within("repo_id", scope)
	counted := notThrowaway + " AND " + where.String()
	finishedIn := func(table string) string {
		return `SELECT state, owner = '', created_at, coalesce(started_at, finished_at), finished_at FROM ` + table +
			` WHERE finished_at >= ? AND ` + counted + ` UNION ALL `
	}
	rows, err := l.db.QueryContext(ctx, finishedIn("jobs")+finishedIn("earlier_runs")+
		`SELECT state, owner = '', created_at, coalesce(started_at, ?), ? FROM jobs WHERE state IN ('queued', 'running') AND `+counted,
		slices.Concat([]any{first}, where.args, []any{first}, where.args, []any{never, never}, where.args)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var queued, running spans
	for rows.Next() {
		var state string
		var served bool
		var created, started, finished int64
		if err := rows.Scan(&state, &served, &created, &started, &finished); err != nil {
			return nil, err
		}
		if served {
			queued.add(created, started)
			running.add(started, finished)
		}
		if finished < never {
			steps[(finished-first)/width].count(protocol.State(state))
		}
	}
	mostQueued, mostRunning := queued.peaks(first, width, count), running.peaks(first, width, count)
	for i := range steps {
		steps[i].Queued, steps[i].Running = mostQueued[i], mostRunning[i]
	}
	return steps, rows.Err()
}

func (s *Step) count(state protocol.State) {
	switch state {
	case protocol.StateSucceeded:
		s.Succeeded++
	case protocol.StateFailed:
		s.Failed++
	default:
		s.Cancelled++
	}
}

// spans are half-open intervals of Unix milliseconds.
type spans struct{ starts, ends []int64 }

func (s *spans) add(start, end int64) {
	if start < end {
		s.starts, s.ends = append(s.starts, start), append(s.ends, end)
	}
}

// peaks returns, for each step, the most spans that hold one moment of it. That number can only
// rise where a span starts, so it looks there and at the step's first moment.
func (s *spans) peaks(first, width int64, count int) []int {
	slices.Sort(s.starts)
	slices.Sort(s.ends)
	var started, ended int
	openAt := func(moment int64) int {
		for started < len(s.starts) && s.starts[started] <= moment {
			started++
		}
		for ended < len(s.ends) && s.ends[ended] <= moment {
			ended++
		}
		return started - ended
	}
	peaks := make([]int, count)
	for i := range peaks {
		begin := first + int64(i)*width
		peaks[i] = openAt(begin)
		for started < len(s.starts) && s.starts[started] < begin+width {
			peaks[i] = max(peaks[i], openAt(s.starts[started]))
		}
	}
	return peaks
}
