package store

import (
	"context"
	"database/sql"

	"mars/internal/sqlite"
)

// Ledger is the database of what spans repos. Any number of processes may have it open.
type Ledger struct{ db *sql.DB }

// OpenLedger opens or creates the ledger.
func OpenLedger(ctx context.Context, path string) (*Ledger, error) {
	db, err := open(ctx, path, "ledger")
	if err != nil {
		return nil, err
	}
	return &Ledger{db}, nil
}

// Close closes the database.
func (l *Ledger) Close() error { return l.db.Close() }

// Repo is a repo that is registered, or that has had a job.
type Repo struct {
	ID         string `json:"id"`
	Root       string `json:"path"`
	Registered bool   `json:"registered"`
	// Remote is the URL of which Root is the coordinator's mirror.
	Remote    string `json:"remote,omitempty"`
	Schedules bool   `json:"schedules"`
	Scratch   bool   `json:"-"`
	// Finished is the last Seq in the repo's own Store.
	Finished int64 `json:"-"`
}

// Register marks a repo as registered, with its settings.
func (l *Ledger) Register(ctx context.Context, r Repo) error {
	_, err := l.db.ExecContext(ctx,
		`INSERT INTO repos (id, root, registered, remote, schedules) VALUES (?1, ?2, 1, ?3, ?4)
		 ON CONFLICT DO UPDATE SET root = ?2, registered = 1, remote = ?3, schedules = ?4, scratch = 0`,
		r.ID, r.Root, r.Remote, r.Schedules)
	return err
}

// Unregister ends a repo's registration and its schedules. Its records stay.
func (l *Ledger) Unregister(ctx context.Context, repoID string) error {
	_, err := l.db.ExecContext(ctx, `UPDATE repos SET registered = 0, schedules = 0 WHERE id = ?`, repoID)
	return err
}

// Note makes a repo known without registering it.
func (l *Ledger) Note(ctx context.Context, r Repo) error {
	_, err := l.db.ExecContext(ctx, `INSERT INTO repos (id, root, scratch) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, r.ID, r.Root, r.Scratch)
	return err
}

// Forget removes a repo and its jobs from the ledger. Its Store is the caller's to remove.
func (l *Ledger) Forget(ctx context.Context, repoID string) error {
	return sqlite.Write(ctx, l.db, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM jobs WHERE repo_id = ?`, repoID); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM repos WHERE id = ?`, repoID)
		return err
	})
}

// Repo returns the repo with this id, or nil.
func (l *Ledger) Repo(ctx context.Context, id string) (*Repo, error) {
	return first(l.repos(ctx, `WHERE id = ?`, id))
}

// Repos returns every repo but the scratch ones, by path.
func (l *Ledger) Repos(ctx context.Context) ([]Repo, error) {
	return l.repos(ctx, `WHERE NOT scratch ORDER BY root`)
}

// Registered returns the registered repos, by path.
func (l *Ledger) Registered(ctx context.Context) ([]Repo, error) {
	return l.repos(ctx, `WHERE registered ORDER BY root`)
}

func (l *Ledger) repos(ctx context.Context, clauses string, args ...any) ([]Repo, error) {
	return sqlite.Rows(ctx, l.db, func(row *sql.Rows, r *Repo) error {
		return row.Scan(&r.ID, &r.Root, &r.Registered, &r.Remote, &r.Schedules, &r.Scratch, &r.Finished)
	}, `SELECT id, root, registered, remote, schedules, scratch, finished FROM repos `+clauses, args...)
}
