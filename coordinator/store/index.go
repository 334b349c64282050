package store

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// IndexJobs brings the ledger's index up to date with jobs, which owner runs. finished holds the
// last Seq of each repo whose Store has grown. A finished run never goes back to unfinished.
func (l *Ledger) IndexJobs(ctx context.Context, owner string, jobs []protocol.JobInfo, finished map[string]int64) error {
	statement, err := l.prepared.Statement(ctx,
		`INSERT INTO jobs (id, run, repo_id, kind, state, key, owner, finished_at, info, created_at, started_at)
		 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
		 ON CONFLICT DO UPDATE SET run = ?2, state = ?5, owner = ?7, finished_at = ?8, info = ?9, created_at = ?10, started_at = ?11
		 WHERE run < ?2 OR run = ?2 AND (finished_at IS NULL OR ?8 IS NOT NULL)`)
	if err != nil {
		return err
	}
	l.indexing.Lock()
	defer l.indexing.Unlock()
	return sqlite.Write(ctx, l.db, func(tx *sql.Tx) error {
		upsert := tx.StmtContext(ctx, statement)
		defer upsert.Close()
		roots := map[string]string{}
		for _, job := range jobs {
			roots[job.RepoID] = job.Repo
			job.Result, job.Counters, job.Progress, job.Waiting = nil, nil, nil, ""
			if _, err := upsert.ExecContext(ctx, job.ID, job.Run, job.RepoID, job.Kind, job.State, job.Key, owner,
				optionalTime(job.FinishedAt), sqlite.JSON(&job), sqlite.Time(&job.CreatedAt), optionalTime(job.StartedAt)); err != nil {
				return err
			}
		}
		for repoID, seq := range finished {
			// The repo's row may be gone, after an eject or a restore under a running server.
			if _, err := tx.ExecContext(ctx,
				`INSERT INTO repos (id, root, finished) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET finished = max(finished, ?3)`,
				repoID, roots[repoID], seq); err != nil {
				return err
			}
		}
		return nil
	})
}

func optionalTime(t *time.Time) sql.NullInt64 {
	if t == nil {
		return sql.NullInt64{}
	}
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: true}
}

// Jobs returns jobs from the index, newest first, without their results.
func (l *Ledger) Jobs(ctx context.Context, f protocol.JobFilter) ([]protocol.JobInfo, error) {
	var where conditions
	where.equal("id", f.ID)
	where.equal("repo_id", f.RepoID)
	where.equal("kind", string(f.Kind))
	where.equal("state", string(f.State))
	where.equal("outcome", string(f.Outcome))
	where.equal("submitted_by", f.SubmittedBy)
	where.addIf(f.Key != "", "key != '' AND key = ?", f.Key) // the first term lets SQLite use its partial index
	where.addIf(f.Before != "", "id < ?", f.Before)
	where.within("repo_id", f.Within)
	return l.jobs(ctx, where.String()+" ORDER BY id DESC LIMIT ?", append(where.args, cmp.Or(f.Limit, noLimit))...)
}

// LastKeyed returns the repo's job with the greatest idempotency key that starts with prefix, or nil.
func (l *Ledger) LastKeyed(ctx context.Context, repoID, prefix string) (*protocol.JobInfo, error) {
	const where = `repo_id = ?1 AND key != '' AND key >= ?2 AND key < ?2 || char(1114111)`
	return first(l.jobs(ctx, where+` ORDER BY key DESC LIMIT 1`, repoID, prefix))
}

// UnfinishedKeyed returns the queued and running jobs whose idempotency key starts with prefix, the queued ones first.
func (l *Ledger) UnfinishedKeyed(ctx context.Context, prefix string) ([]protocol.JobInfo, error) {
	return l.jobs(ctx, `state IN ('queued', 'running') AND instr(key, ?) = 1 ORDER BY state`, prefix)
}

func (l *Ledger) jobs(ctx context.Context, where string, args ...any) ([]protocol.JobInfo, error) {
	return sqlite.Rows(ctx, l.db, func(row *sql.Rows, job *protocol.JobInfo) error {
		return row.Scan(sqlite.JSON(job))
	}, `SELECT info FROM jobs WHERE `+where, args...)
}

// RunState is the latest run of a job, and how far that is.
type RunState struct {
	Run   int
	State protocol.State
}

// UnfinishedRuns returns an owner's queued and running jobs by their ids.
func (l *Ledger) UnfinishedRuns(ctx context.Context, owner string) (map[string]RunState, error) {
	runs := map[string]RunState{}
	_, err := sqlite.Rows(ctx, l.db, func(row *sql.Rows, id *string) error {
		var run RunState
		err := row.Scan(id, &run.Run, &run.State)
		runs[*id] = run
		return err
	}, `SELECT id, run, state FROM jobs WHERE state IN ('queued', 'running') AND owner = ?`, owner)
	return runs, err
}

// Unfinished returns the queued and running jobs by their owner.
func (l *Ledger) Unfinished(ctx context.Context) (map[string][]protocol.JobInfo, error) {
	type owned struct {
		owner string
		job   protocol.JobInfo
	}
	rows, err := sqlite.Rows(ctx, l.db, func(row *sql.Rows, o *owned) error {
		return row.Scan(&o.owner, sqlite.JSON(&o.job))
	}, `SELECT owner, info FROM jobs WHERE state IN ('queued', 'running')`)
	byOwner := map[string][]protocol.JobInfo{}
	for _, row := range rows {
		byOwner[row.owner] = append(byOwner[row.owner], row.job)
	}
	return byOwner, err
}

// PruneJobs drops from the index the jobs that finished before a time. Their repos' Stores keep them.
func (l *Ledger) PruneJobs(ctx context.Context, before time.Time) error {
	_, err := l.db.ExecContext(ctx, `DELETE FROM jobs WHERE finished_at < ?`, sqlite.Time(&before))
	return err
}
