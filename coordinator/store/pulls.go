package store

import (
	"context"

	"mars/protocol"
)

// NotePullRequest records on a finished job the URL of the pull request that holds its work. A job that has been pruned is passed over.
func (d *Databases) NotePullRequest(ctx context.Context, jobID, url string) error {
	jobs, err := d.Ledger.Jobs(ctx, protocol.JobFilter{ID: jobID, Limit: 1})
	if err != nil || len(jobs) == 0 {
		return err
	}
	const update = `UPDATE jobs SET info = json_set(info, '$.pull_request', ?) WHERE id = ? AND run = ?`
	// The repo's own database comes first, since the index can be made again from it.
	if err := d.Use(ctx, jobs[0].RepoID, func(s *Store) error {
		_, err := s.db.ExecContext(ctx, update, url, jobID, jobs[0].Run)
		return err
	}); err != nil {
		return err
	}
	_, err = d.Ledger.db.ExecContext(ctx, update, url, jobID, jobs[0].Run)
	return err
}
