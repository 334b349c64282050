package store

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"
	"sync"

	"mars/internal/sqlite"
	"mars/protocol"
)

// Ledger is the database of what spans repos. Any number of processes may have it open.
type Ledger struct {
	db       *sql.DB
	prepared *sqlite.Prepared
	// indexing lets this process's writers of the job index take turns at once. SQLite would have one sleep and try again.
	indexing sync.Mutex
}

// OpenLedger opens or creates the ledger.
func OpenLedger(ctx context.Context, path string) (*Ledger, error) {
	db, err := open(ctx, path, "ledger")
	if err != nil {
		return nil, err
	}
	return &Ledger{db: db, prepared: &sqlite.Prepared{DB: db}}, nil
}

// Close closes the database.
func (l *Ledger) Close() error { return l.db.Close() }

// AddRepo makes a repo known without registering it. One that is known stays as it is.
func (l *Ledger) AddRepo(ctx context.Context, r protocol.RepoInfo) error {
	_, err := l.db.ExecContext(ctx, `INSERT INTO repos (id, root, scratch) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, r.ID, r.Root, r.Scratch)
	return err
}

// SaveRepo stores a repo with its settings.
func (l *Ledger) SaveRepo(ctx context.Context, r protocol.RepoInfo) error {
	_, err := l.db.ExecContext(ctx,
		`INSERT INTO repos (id, root, registered, remote, schedules, issues, groups, scratch) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
		 ON CONFLICT DO UPDATE SET root = ?2, registered = ?3, remote = ?4, schedules = ?5, issues = ?6, groups = ?7, scratch = ?8`,
		r.ID, r.Root, r.Registered, r.Remote, r.Schedules, r.Issues, sqlite.JSON(&r.Groups), r.Scratch)
	return err
}

// Forget removes a repo from the ledger, with its jobs and the workflows that concern no other
// repo. Its Store is the caller's to remove.
//
// Tokens lose the repo, since another that comes to its path may get its id. A token for no other
// repo is revoked, because an empty list would mean the whole fleet.
func (l *Ledger) Forget(ctx context.Context, repoID string) error {
	return sqlite.Write(ctx, l.db, func(tx *sql.Tx) error {
		for _, statement := range []string{
			`DELETE FROM jobs WHERE repo_id = ?`,
			`DELETE FROM workflows WHERE info -> 'repos' = json_array(?)`,
			`UPDATE tokens SET revoked = 1 WHERE info -> 'repos' = json_array(?)`,
			`UPDATE tokens SET info = json_remove(info, (SELECT fullkey FROM json_each(info, '$.repos') WHERE value = ?1))
			 WHERE NOT revoked AND ?1 IN (SELECT value FROM json_each(info, '$.repos'))`,
			`DELETE FROM repos WHERE id = ?`,
		} {
			if _, err := tx.ExecContext(ctx, statement, repoID); err != nil {
				return err
			}
		}
		return nil
	})
}

// Repo returns the repo with this id, or nil.
func (l *Ledger) Repo(ctx context.Context, id string) (*protocol.RepoInfo, error) {
	return first(readRepos(ctx, l.prepared, `WHERE id = ?`, id))
}

// RepoAt returns the repo whose root is this real path, or nil.
func (l *Ledger) RepoAt(ctx context.Context, root string) (*protocol.RepoInfo, error) {
	return first(readRepos(ctx, l.prepared, `WHERE root = ?`, root))
}

// Repos returns the repos of a scope by path, but for the scratch ones.
func (l *Ledger) Repos(ctx context.Context, scope protocol.Scope) ([]protocol.RepoInfo, error) {
	var where conditions
	where.within("id", scope)
	return readRepos(ctx, l.db, `WHERE NOT scratch AND `+where.String()+` ORDER BY root`, where.args...)
}

// Registered returns the registered repos, by path.
func (l *Ledger) Registered(ctx context.Context) ([]protocol.RepoInfo, error) {
	return readRepos(ctx, l.db, `WHERE registered ORDER BY root`)
}

const repoColumns = `id, root, registered, remote, schedules, issues, groups, scratch, finished`

// scanRepo reads a row that starts with repoColumns.
func scanRepo(row *sql.Rows, r *protocol.RepoInfo, more ...any) error {
	columns := []any{&r.ID, &r.Root, &r.Registered, &r.Remote, &r.Schedules, &r.Issues, sqlite.JSON(&r.Groups), &r.Scratch, &r.Finished}
	err := row.Scan(append(columns, more...)...)
	if r.Name = filepath.Base(r.Root); r.Remote != "" {
		r.Name = strings.TrimSuffix(filepath.Base(strings.ReplaceAll(r.Remote, ":", "/")), ".git")
	}
	return err
}

func readRepos(ctx context.Context, db sqlite.Querier, clauses string, args ...any) ([]protocol.RepoInfo, error) {
	return sqlite.Rows(ctx, db, func(row *sql.Rows, r *protocol.RepoInfo) error { return scanRepo(row, r) },
		`SELECT `+repoColumns+` FROM repos `+clauses, args...)
}

// FindRepos returns a page of the repos that a filter selects, by path.
func (l *Ledger) FindRepos(ctx context.Context, f protocol.RepoFilter) (page protocol.RepoPage, err error) {
	where := conditions{terms: []string{"NOT scratch"}}
	where.addIf(f.Search != "", "(instr(lower(root), lower(?)) OR instr(lower(remote), lower(?)) OR id = ?)", f.Search, f.Search, f.Search)
	where.addIf(f.Group != "", "? IN (SELECT value FROM json_each(repos.groups))", f.Group)
	where.addIf(f.Registered, "registered")
	where.within("id", f.Within)
	if err := l.db.QueryRowContext(ctx, `SELECT count(*) FROM repos WHERE `+where.String(), where.args...).Scan(&page.Total); err != nil {
		return page, err
	}
	lastJobs := `coalesce((SELECT info FROM jobs WHERE repo_id = page.id ORDER BY id DESC LIMIT 1), 'null'),
	    coalesce((SELECT info FROM jobs WHERE repo_id = page.id AND kind = 'index' ORDER BY id DESC LIMIT 1), 'null')`
	if f.Brief {
		lastJobs = `'null', 'null'`
	}
	// Unfinished jobs are counted once, through their own index: a repo's history may be long.
	page.Repos, err = sqlite.Rows(ctx, l.db, func(row *sql.Rows, r *protocol.RepoActivity) error {
		return scanRepo(row, &r.RepoInfo, &r.Queued, &r.Running, sqlite.JSON(&r.LastJob), sqlite.JSON(&r.LastIndex))
	}, `WITH page AS (SELECT * FROM repos WHERE `+where.String()+` ORDER BY root LIMIT ? OFFSET ?),
	    unfinished AS MATERIALIZED (
	        SELECT repo_id, sum(state = 'queued') AS queued, sum(state = 'running') AS running
	        FROM jobs INDEXED BY jobs_by_state WHERE state IN ('queued', 'running') GROUP BY repo_id)
	    SELECT `+repoColumns+`, coalesce(queued, 0), coalesce(running, 0), `+lastJobs+`
	    FROM page LEFT JOIN unfinished ON repo_id = page.id ORDER BY root`, append(where.args, f.Limit, f.Offset)...)
	return page, err
}
