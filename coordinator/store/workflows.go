package store

import (
	"cmp"
	"context"
	"database/sql"

	"mars/internal/failure"
	"mars/internal/sqlite"
	"mars/protocol"
)

// Workflow is the stored form of a workflow.
type Workflow struct {
	protocol.Workflow
	// Owner names the private fleet that runs it. It is empty for `mars serve`.
	Owner string
	// Changed means that its last change of state or status has yet to be acted on.
	Changed bool
	// Revision grows with each save.
	Revision int64
}

// AddWorkflow stores a new workflow. It stores nothing and returns false if one of this kind has its key.
func (l *Ledger) AddWorkflow(ctx context.Context, w Workflow) (added bool, err error) {
	return l.insertWorkflow(ctx, "IGNORE", w)
}

func (l *Ledger) insertWorkflow(ctx context.Context, onConflict string, w Workflow) (bool, error) {
	info, detail := splitDetail(w.Workflow)
	return changedRows(l.db.ExecContext(ctx,
		`INSERT OR `+onConflict+` INTO workflows (id, kind, key, state, owner, changed, revision, info, detail)
		 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		w.ID, w.Kind, w.Key, w.State, w.Owner, w.Changed, w.Revision, info, detail))
}

func splitDetail(w protocol.Workflow) (info, detail sqlite.Column) {
	state := w.Detail
	w.Detail = nil
	return sqlite.JSON(&w), sqlite.JSON(&state)
}

// SaveWorkflow stores the next revision of w. It refuses if another process has saved one since w was read.
func (l *Ledger) SaveWorkflow(ctx context.Context, w *Workflow) error {
	info, detail := splitDetail(w.Workflow)
	saved, err := changedRows(l.db.ExecContext(ctx,
		`UPDATE workflows SET state = ?, owner = ?, changed = ?, info = ?, detail = ?, revision = revision + 1 WHERE id = ? AND revision = ?`,
		w.State, w.Owner, w.Changed, info, detail, w.ID, w.Revision))
	if err != nil {
		return err
	}
	if !saved {
		return failure.New(failure.Busy, "another mars process has changed workflow %s", w.ID).Try("try again")
	}
	w.Revision++
	return nil
}

// Workflow returns one whole workflow, or nil.
func (l *Ledger) Workflow(ctx context.Context, id string) (*Workflow, error) {
	return first(l.workflows(ctx, "id = ?", id))
}

// Workflows returns workflows without their Detail, newest first.
func (l *Ledger) Workflows(ctx context.Context, f protocol.WorkflowFilter) ([]protocol.Workflow, error) {
	var where conditions
	where.equal("kind", f.Kind)
	where.equal("state", string(f.State))
	where.addIf(f.Key != "", "key != '' AND key = ?", f.Key)
	where.addIf(f.Before != "", "id < ?", f.Before)
	where.addIf(f.Unfinished, "state IN ('running', 'paused')")
	where.addIf(f.RepoID != "", "? IN (SELECT value FROM json_each(info, '$.repos'))", f.RepoID)
	where.addIf(!f.Within.WholeFleet(), `json_array_length(info, '$.repos') > 0 AND NOT EXISTS
		(SELECT value FROM json_each(info, '$.repos') EXCEPT SELECT value FROM json_each(?))`, sqlite.JSON(&f.Within))
	return sqlite.Rows(ctx, l.db, func(row *sql.Rows, w *protocol.Workflow) error { return row.Scan(sqlite.JSON(w)) },
		`SELECT info FROM workflows WHERE `+where.String()+` ORDER BY id DESC LIMIT ?`, append(where.args, cmp.Or(f.Limit, noLimit))...)
}

// DueWorkflows returns the ids of the workflows for which owner has something to do.
func (l *Ledger) DueWorkflows(ctx context.Context, owner string) ([]string, error) {
	return sqlite.Rows(ctx, l.db, func(row *sql.Rows, id *string) error { return row.Scan(id) },
		`SELECT id FROM workflows WHERE owner = ? AND (state = 'running' OR changed)`, owner)
}

func (l *Ledger) workflows(ctx context.Context, where string, args ...any) ([]Workflow, error) {
	return sqlite.Rows(ctx, l.db, func(row *sql.Rows, w *Workflow) error {
		return row.Scan(sqlite.JSON(&w.Workflow), sqlite.JSON(&w.Detail), &w.Owner, &w.Changed, &w.Revision)
	}, `SELECT info, detail, owner, changed, revision FROM workflows WHERE `+where, args...)
}

// stoppedReason is why a workflow is paused whose process has gone.
const stoppedReason = "the command that ran it has stopped"

func (l *Ledger) pauseWorkflows(ctx context.Context, owner string) error {
	_, err := l.db.ExecContext(ctx,
		`UPDATE workflows SET state = ?1, info = json_set(info, '$.state', ?1, '$.reason', ?2), revision = revision + 1
		 WHERE state = 'running' AND owner = ?3`, protocol.WorkflowPaused, stoppedReason, owner)
	return err
}

// importLifecycles completes the ledger's third migration, which cannot reach the repos' own
// databases. It copies the unfinished lifecycles that they hold into paused workflows.
func (d *Databases) importLifecycles(ctx context.Context) error {
	repos, err := readRepos(ctx, d.Ledger.db, `WHERE old_lifecycles`)
	if err != nil || d.Home.DBOverride != "" {
		return err
	}
	for _, r := range repos {
		lifecycles, err := Read(ctx, d, r.ID, func(store *Store) ([]Workflow, error) { return store.oldLifecycles(ctx, r.ID) })
		if err != nil {
			continue // one damaged database must not keep the fleet down, and its repo stays marked
		}
		for _, w := range lifecycles {
			if _, err := d.Ledger.AddWorkflow(ctx, w); err != nil {
				return err
			}
		}
		if _, err := d.Ledger.db.ExecContext(ctx, `UPDATE repos SET old_lifecycles = 0 WHERE id = ?`, r.ID); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) oldLifecycles(ctx context.Context, repoID string) ([]Workflow, error) {
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, w *Workflow) error {
		w.Kind, w.Repos, w.State, w.Reason = "lifecycle", []string{repoID}, protocol.WorkflowPaused, stoppedReason
		return row.Scan(&w.ID, &w.Title, sqlite.JSON(&w.Jobs), sqlite.Time(&w.CreatedAt), sqlite.Time(&w.UpdatedAt), sqlite.JSON(&w.Detail))
	}, `SELECT id, state ->> 'goal', (SELECT json_group_array(value ->> 'job_id') FROM json_each(state, '$.steps')),
	        updated_at, updated_at, state
	    FROM lifecycles WHERE NOT finished`)
}
