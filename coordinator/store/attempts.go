package store

import (
	"context"
	"database/sql"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// AddAttempt notes that a job has run under a lease, so that SetSpent accepts that lease from then on.
func (s *Store) AddAttempt(ctx context.Context, job protocol.Job, lease string) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO attempts VALUES (?, ?, ?, '{}', ?) ON CONFLICT DO NOTHING`,
		job.ID, lease, job.Run, time.Now().UnixMilli())
	return err
}

type attempt struct {
	run   int
	spent protocol.Counters
}

func readAttempts(ctx context.Context, db sqlite.Querier, where string, args ...any) ([]attempt, error) {
	return sqlite.Rows(ctx, db, func(row *sql.Rows, a *attempt) error {
		return row.Scan(&a.run, sqlite.JSON(&a.spent))
	}, `SELECT run, spent FROM attempts WHERE `+where, args...)
}

// Spent sums what the attempts of a job's run have spent, leaving out the one with the given lease.
func (s *Store) Spent(ctx context.Context, job protocol.Job, lease string) (protocol.Counters, error) {
	return spentByOthers(ctx, s.db, job, lease)
}

func spentByOthers(ctx context.Context, db sqlite.Querier, job protocol.Job, lease string) (protocol.Counters, error) {
	attempts, err := readAttempts(ctx, db, `job_id = ? AND run = ? AND lease != ?`, job.ID, job.Run, lease)
	sum := protocol.Counters{}
	for _, a := range attempts {
		sum.Add(a.spent)
	}
	return sum, err
}

// SetSpent stores what an attempt has spent in all. A counter never goes down, so a repeated or late
// message does no harm. known is false for a lease that the job never had. If the run has finished
// already, its counters and the totals grow too, and it is returned with a new Seq.
func (s *Store) SetSpent(ctx context.Context, l protocol.Lease, spent protocol.Counters) (known bool, finished *Finished, err error) {
	err = sqlite.Write(ctx, s.db, func(tx *sql.Tx) error {
		a, more, err := raiseSpent(ctx, tx, l, spent)
		if known = a != nil; err != nil || len(more) == 0 {
			return err
		}
		if finished, err = first(readRuns(ctx, tx, `WHERE id = ? AND run = ?`, l.Job, a.run)); finished == nil {
			return err
		}
		info := &finished.Info
		info.SetCounters(info.Counters.Plus(more))
		// With a new seq, the run is copied to Redis again.
		if err := tx.QueryRowContext(ctx, `UPDATE jobs SET info = ?, seq = (SELECT max(seq) + 1 FROM jobs) WHERE seq = ? RETURNING seq`,
			sqlite.JSON(info), finished.Seq).Scan(&finished.Seq); err != nil {
			return err
		}
		return addTotals(ctx, tx, map[string]protocol.Counters{Day(*info.FinishedAt): more.Plus(spendingTotals(*info, more))})
	})
	return known, finished, err
}

// raiseSpent raises an attempt's counters to at least spent. It returns the attempt, which is nil if there is none, and what was added.
func raiseSpent(ctx context.Context, tx *sql.Tx, l protocol.Lease, spent protocol.Counters) (*attempt, protocol.Counters, error) {
	a, err := first(readAttempts(ctx, tx, `job_id = ? AND lease = ?`, l.Job, l.Token))
	if a == nil {
		return nil, nil, err
	}
	more := protocol.Counters{}
	for name, n := range spent {
		if old, counted := a.spent[name]; n > old || n == 0 && !counted {
			more[name] = n - old
		}
	}
	if a.spent = a.spent.Plus(more); len(more) > 0 {
		_, err = tx.ExecContext(ctx, `UPDATE attempts SET spent = ? WHERE job_id = ? AND lease = ?`, sqlite.JSON(&a.spent), l.Job, l.Token)
	}
	return a, more, err
}

// countAllAttempts makes a run's counters the sum over its attempts. If the run is stored already, it takes the stored ones.
func countAllAttempts(ctx context.Context, tx *sql.Tx, run *Finished) error {
	if stored, err := first(readRuns(ctx, tx, `WHERE id = ? AND run = ?`, run.Job.ID, run.Job.Run)); stored != nil || err != nil {
		if stored != nil {
			run.Info = stored.Info
		}
		return err
	}
	// The last attempt may have reported more than its checkpoints held, or nothing at all.
	own := run.Info.Counters
	last, _, err := raiseSpent(ctx, tx, protocol.Lease{Job: run.Job.ID, Token: run.Lease}, own)
	if err != nil {
		return err
	}
	if last != nil {
		own = last.spent
	}
	others, err := spentByOthers(ctx, tx, run.Job, run.Lease)
	run.Info.SetCounters(own.Plus(others))
	return err
}
