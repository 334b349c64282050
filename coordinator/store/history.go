package store

import (
	"cmp"
	"context"
	"strings"

	"mars/internal/failure"
	"mars/protocol"
)

// Job returns the latest run of a job.
func (d *Databases) Job(ctx context.Context, id string) (protocol.JobInfo, error) {
	info, err := d.indexed(ctx, id)
	if err != nil || !info.State.Final() {
		return info, err
	}
	run, err := d.Finished(ctx, info)
	if run == nil {
		return info, err
	}
	return run.Info, nil
}

// Finished returns the stored run of a job from the index, or nil if it has none.
func (d *Databases) Finished(ctx context.Context, info protocol.JobInfo) (*Finished, error) {
	return Read(ctx, d, info.RepoID, func(store *Store) (*Finished, error) { return store.Job(ctx, info.ID) })
}

// Jobs returns jobs, newest first, with the results of those that have finished.
func (d *Databases) Jobs(ctx context.Context, filter protocol.JobFilter) ([]protocol.JobInfo, error) {
	jobs, err := d.Ledger.Jobs(ctx, filter)
	if filter.Brief {
		return jobs, err
	}
	byRepo := map[string][]*protocol.JobInfo{}
	for i, job := range jobs {
		if job.State.Final() {
			byRepo[job.RepoID] = append(byRepo[job.RepoID], &jobs[i])
		}
	}
	for repoID, finished := range byRepo {
		// One repo's damaged database must not hide the rest of the fleet.
		if err := d.addResults(ctx, repoID, finished); err != nil {
			for _, job := range finished {
				job.Error = strings.TrimPrefix(job.Error+"; its result cannot be read: "+failure.Line(err), "; ")
			}
		}
	}
	return jobs, cmp.Or(err, ctx.Err())
}

// addResults fills in what the index leaves out of one repo's finished jobs.
func (d *Databases) addResults(ctx context.Context, repoID string, jobs []*protocol.JobInfo) error {
	for _, job := range jobs {
		run, err := Read(ctx, d, repoID, func(store *Store) (*Finished, error) { return store.Job(ctx, job.ID) })
		if err != nil {
			return err
		}
		if run != nil {
			job.Result, job.Counters = run.Info.Result, run.Info.Counters
		}
	}
	return nil
}

// Trace returns a page of a job's events with Seq above after.
func (d *Databases) Trace(ctx context.Context, id string, after int64) ([]protocol.Event, error) {
	info, err := d.indexed(ctx, id)
	if err != nil {
		return nil, err
	}
	events, err := Read(ctx, d, info.RepoID, func(store *Store) ([]protocol.Event, error) { return store.Trace(ctx, id, after) })
	return append([]protocol.Event{}, events...), err
}

func (d *Databases) indexed(ctx context.Context, id string) (protocol.JobInfo, error) {
	jobs, err := d.Ledger.Jobs(ctx, protocol.JobFilter{ID: id, Limit: 1})
	if err != nil {
		return protocol.JobInfo{}, err
	}
	if id == "" || len(jobs) == 0 {
		return protocol.JobInfo{}, NoSuchJob(id)
	}
	return jobs[0], nil
}

// NoSuchJob is the error for an id that no job has.
func NoSuchJob(id string) error {
	return failure.New(failure.NotFound, "no job has the id %q", id).Try("`mars jobs list` shows the ids")
}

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
