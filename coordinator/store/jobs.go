package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// Finished is one finished run of a job.
type Finished struct {
	Seq     int64 // set when read; it grows in the order of storing
	Job     protocol.Job
	Info    protocol.JobInfo
	Verdict protocol.Verdict
	Checks  []protocol.Check // stored with the run, and read back through Store.Checks
	// Lease is that of the last attempt, if there was one, and State what it left for a job that continues this one.
	// State is read back through Store.Checkpoint.
	Lease string
	State json.RawMessage
}

// StateTotal is the name under which the totals count jobs that ended in state.
func StateTotal(state protocol.State) string { return "jobs:" + string(state) }

// OutcomeTotal, followed by an outcome, is the name under which the totals count the jobs that had it.
const OutcomeTotal = "outcome:"

// Day is the UTC date under which t is counted.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Finish stores finished runs with their counters and checks. A run that is already stored is left
// as it is, so each counts once however often it is offered. It adds to each run's counters what its
// other attempts spent, and returns the last Seq.
func (s *Store) Finish(ctx context.Context, runs []Finished) (last int64, err error) {
	err = sqlite.Write(ctx, s.db, func(tx *sql.Tx) error {
		totals := map[string]protocol.Counters{}
		for i := range runs {
			run := &runs[i]
			isNew, err := insertRun(ctx, tx, run)
			if err != nil {
				return err
			}
			if !isNew {
				continue
			}
			day := Day(*run.Info.FinishedAt)
			if totals[day] == nil {
				totals[day] = protocol.Counters{}
			}
			totals[day].Add(run.Info.Counters)
			totals[day].Add(spendingTotals(run.Info, run.Info.Counters))
			totals[day][StateTotal(run.Info.State)]++
			if run.Info.Outcome != "" {
				totals[day][OutcomeTotal+string(run.Info.Outcome)]++
			}
		}
		return addTotals(ctx, tx, totals)
	})
	if err != nil {
		return 0, err
	}
	return s.LastSeq(ctx)
}

func insertRun(ctx context.Context, tx *sql.Tx, run *Finished) (isNew bool, err error) {
	callsModel := run.Job.Kind.Descriptor().NeedsModel
	if callsModel {
		if err := countAllAttempts(ctx, tx, run); err != nil {
			return false, err
		}
	}
	result, err := tx.ExecContext(ctx,
		`INSERT INTO jobs (id, run, kind, role, state, verdict, finished_at, job, info)
		 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		run.Job.ID, run.Job.Run, run.Job.Kind, run.Job.RoleName(), run.Info.State, run.Verdict,
		sqlite.Time(run.Info.FinishedAt), sqlite.JSON(&run.Job), sqlite.JSON(&run.Info))
	if err != nil {
		return false, err
	}
	if added, err := result.RowsAffected(); err != nil || added == 0 {
		return false, err
	}
	for _, check := range run.Checks {
		check.JobID, check.Role = run.Job.ID, run.Job.RoleName()
		if err := insertCheck(ctx, tx, check); err != nil {
			return false, err
		}
	}
	if callsModel {
		err = keepFinalState(ctx, tx, *run)
	}
	return true, err
}

func addTotals(ctx context.Context, tx *sql.Tx, totals map[string]protocol.Counters) error {
	for day, counters := range totals {
		for name, value := range counters {
			if _, err := tx.ExecContext(ctx,
				`INSERT INTO totals VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value`,
				day, name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// Job returns the latest finished run of a job, or nil if there is none.
func (s *Store) Job(ctx context.Context, id string) (*Finished, error) {
	return first(readRuns(ctx, s.db, `WHERE id = ? ORDER BY run DESC LIMIT 1`, id))
}

// Jobs returns the runs of one kind that finished at or after since, oldest first.
func (s *Store) Jobs(ctx context.Context, kind protocol.Kind, since time.Time) ([]Finished, error) {
	return readRuns(ctx, s.db, `WHERE kind = ? AND finished_at >= ? ORDER BY finished_at`, kind, sqlite.Time(&since))
}

// JobsAfter returns up to limit runs with Seq above seq, in order.
func (s *Store) JobsAfter(ctx context.Context, seq int64, limit int) ([]Finished, error) {
	return readRuns(ctx, s.db, `WHERE seq > ? ORDER BY seq LIMIT ?`, seq, limit)
}

func readRuns(ctx context.Context, db sqlite.Querier, clauses string, args ...any) ([]Finished, error) {
	return sqlite.Rows(ctx, db, func(row *sql.Rows, f *Finished) error {
		return row.Scan(&f.Seq, sqlite.JSON(&f.Job), sqlite.JSON(&f.Info), &f.Verdict)
	}, `SELECT seq, job, info, verdict FROM jobs `+clauses, args...)
}

// Tip is a branch with the commit at which a job left it.
type Tip struct{ Branch, Head string }

// Tips returns where each job that returned commits left its branch.
func (s *Store) Tips(ctx context.Context) ([]Tip, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, t *Tip) error { return row.Scan(&t.Branch, &t.Head) },
		`SELECT info ->> 'branch', info ->> 'head' FROM jobs WHERE info ->> 'branch' != '' AND info ->> 'head' != ''`)
}

// Total is the sum of one counter over one day.
type Total struct {
	Day   string
	Name  string
	Value int64
}

// Totals returns the totals of the given day and all later ones.
func (s *Store) Totals(ctx context.Context, fromDay string) ([]Total, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, t *Total) error {
		return row.Scan(&t.Day, &t.Name, &t.Value)
	}, `SELECT day, name, value FROM totals WHERE day >= ?`, fromDay)
}

// first returns the first item of a query's result, or nil if it has none.
func first[T any](items []T, err error) (*T, error) {
	if err != nil || len(items) == 0 {
		return nil, err
	}
	return &items[0], nil
}

// LastSeq returns the Seq of the run that was stored last, or 0.
func (s *Store) LastSeq(ctx context.Context) (seq int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT coalesce(max(seq), 0) FROM jobs`).Scan(&seq)
	return seq, err
}
