package store

import (
	"context"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// notThrowaway leaves out the jobs of throwaway repos, as the metrics do.
const notThrowaway = `repo_id NOT IN (SELECT id FROM repos WHERE scratch)`

// notActedOn holds for a job unless a later one continues it, takes up its review or is the next step of its
// workflow, or that workflow was cancelled. The key of a workflow's job starts with kind/id/.
const notActedOn = `
	NOT EXISTS (SELECT 1 FROM jobs later WHERE later.repo_id = jobs.repo_id AND later.kind = jobs.kind AND later.id > jobs.id AND (
		later.info ->> 'continues' = jobs.id OR jobs.outcome = 'changes_requested'
			AND later.info ->> 'continues' != '' AND later.info ->> 'commit' = jobs.info ->> 'commit'))
	AND NOT EXISTS (SELECT 1 FROM workflows w
		WHERE w.id = substr(jobs.key, instr(jobs.key, '/') + 1, instr(substr(jobs.key, instr(jobs.key, '/') + 1), '/') - 1)
		AND (w.state = 'cancelled' OR EXISTS (SELECT 1 FROM jobs later
			WHERE later.repo_id = jobs.repo_id AND later.id > jobs.id AND instr(later.key, w.kind || '/' || w.id || '/') = 1)))`

// AwaitingPerson returns the newest jobs that have ended since a time with one of these outcomes, and that nobody has acted on.
func (l *Ledger) AwaitingPerson(
	ctx context.Context, scope protocol.Scope, since time.Time, outcomes ...protocol.Outcome,
) ([]protocol.JobInfo, error) {
	var where conditions
	where.addIf(true, "outcome IN (SELECT value FROM json_each(?))", sqlite.JSON(&outcomes))
	where.addIf(true, "finished_at >= ?", sqlite.Time(&since))
	where.within("repo_id", scope)
	// The plus keeps SQLite from walking all jobs in the order of their ids.
	jobs, err := l.jobs(ctx, where.String()+" AND "+notThrowaway+" AND "+notActedOn+" ORDER BY +id DESC LIMIT ?",
		append(where.args, protocol.MaxAttention)...)
	return append([]protocol.JobInfo{}, jobs...), err
}
