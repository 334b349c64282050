package store

import (
	"context"
	"database/sql"

	"mars/internal/sqlite"
	"mars/protocol"
)

// RepoActivity is a repo with what the index knows of its jobs.
type RepoActivity struct {
	Repo
	Queued  int               `json:"queued"`
	Running int               `json:"running"`
	LastJob *protocol.JobInfo `json:"last_job"` // without its result
}

// RepoPage is a part of the list of repos.
type RepoPage struct {
	Total int            `json:"total"` // of the repos that match
	Repos []RepoActivity `json:"repos"`
}

const repoMatches = `NOT scratch AND (instr(lower(root), lower(?1)) OR instr(lower(remote), lower(?1)) OR id = ?1)`

// FindRepos returns a page, by path, of the repos whose path or remote holds text or whose id it is.
func (l *Ledger) FindRepos(ctx context.Context, text string, offset, limit int) (page RepoPage, err error) {
	if err := l.db.QueryRowContext(ctx, `SELECT count(*) FROM repos WHERE `+repoMatches, text).Scan(&page.Total); err != nil {
		return page, err
	}
	// Unfinished jobs are counted once, through their own index: a repo's history may be long.
	page.Repos, err = sqlite.Rows(ctx, l.db, func(row *sql.Rows, r *RepoActivity) error {
		return row.Scan(&r.ID, &r.Root, &r.Registered, &r.Remote, &r.Schedules, &r.Queued, &r.Running, sqlite.JSON(&r.LastJob))
	}, `WITH page AS (SELECT * FROM repos WHERE `+repoMatches+` ORDER BY root LIMIT ?2 OFFSET ?3),
	    unfinished AS MATERIALIZED (
	        SELECT repo_id, sum(state = 'queued') AS queued, sum(state = 'running') AS running
	        FROM jobs INDEXED BY jobs_by_state WHERE state IN ('queued', 'running') GROUP BY repo_id)
	    SELECT id, root, registered, remote, schedules, coalesce(queued, 0), coalesce(running, 0),
	        coalesce((SELECT info FROM jobs WHERE repo_id = page.id ORDER BY id DESC LIMIT 1), 'null')
	    FROM page LEFT JOIN unfinished ON repo_id = page.id ORDER BY root`, text, limit, offset)
	return page, err
}
