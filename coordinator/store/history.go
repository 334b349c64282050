package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
)

// History answers questions about jobs from the databases alone, so it needs no coordinator.
type History struct {
	Home   home.Home
	Ledger *Ledger
}

// Job returns the latest run of a job.
func (h History) Job(ctx context.Context, id string) (protocol.JobInfo, error) {
	info, err := h.indexed(ctx, id)
	if err != nil || !info.State.Final() {
		return info, err
	}
	run, err := h.Finished(ctx, info)
	if run == nil {
		return info, err
	}
	return run.Info, nil
}

// Finished returns the stored run of a job from the index, or nil if it has none.
func (h History) Finished(ctx context.Context, info protocol.JobInfo) (*Finished, error) {
	return With(ctx, h.Home.DB(info.RepoID), func(store *Store) (*Finished, error) { return store.Job(ctx, info.ID) })
}

// Jobs returns jobs, newest first, with the results of those that have finished.
func (h History) Jobs(ctx context.Context, filter JobFilter) ([]protocol.JobInfo, error) {
	jobs, err := h.Ledger.Jobs(ctx, filter)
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
		if err := h.complete(ctx, repoID, finished); err != nil {
			for _, job := range finished {
				job.Error = strings.TrimPrefix(job.Error+"; its result cannot be read: "+failure.Line(err), "; ")
			}
		}
	}
	return jobs, cmp.Or(err, ctx.Err())
}

func (h History) complete(ctx context.Context, repoID string, jobs []*protocol.JobInfo) error {
	store, err := Open(ctx, h.Home.DB(repoID))
	if err != nil {
		return err
	}
	defer store.Close()
	for _, job := range jobs {
		run, err := store.Job(ctx, job.ID)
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
func (h History) Trace(ctx context.Context, id string, after int64) ([]protocol.Event, error) {
	info, err := h.indexed(ctx, id)
	if err != nil {
		return nil, err
	}
	return With(ctx, h.Home.DB(info.RepoID), func(store *Store) ([]protocol.Event, error) { return store.Trace(ctx, id, after) })
}

func (h History) indexed(ctx context.Context, id string) (protocol.JobInfo, error) {
	jobs, err := h.Ledger.Jobs(ctx, JobFilter{ID: id, Limit: 1})
	if err != nil {
		return protocol.JobInfo{}, err
	}
	if id == "" || len(jobs) == 0 {
		return protocol.JobInfo{}, failure.New(failure.NotFound, "no job has the id %q", id).Try("`mars jobs list` shows the ids")
	}
	return jobs[0], nil
}

// CloseAbandoned marks as failed the jobs of private fleets whose process was killed, which would
// otherwise be listed as running for ever.
func (h History) CloseAbandoned(ctx context.Context) error {
	byOwner, err := h.Ledger.Unfinished(ctx)
	if delete(byOwner, ""); err != nil || len(byOwner) == 0 {
		return err
	}
	alive, err := home.Sweep(h.Home.Work())
	for owner, jobs := range byOwner {
		if !slices.Contains(alive, owner) {
			err = errors.Join(err, h.Ledger.Abandon(ctx, jobs, "the command that ran it was killed"))
		}
	}
	return err
}
