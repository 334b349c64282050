package coordinator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"mars/coordinator/schedule"
	"mars/coordinator/store"
	"mars/coordinator/workflow"
	"mars/internal/failure"
	"mars/protocol"
)

// Submit implements protocol.JobService.
func (s *Service) Submit(ctx context.Context, req protocol.Request) (protocol.JobInfo, error) {
	if err := checkRequest(&req); err != nil {
		return protocol.JobInfo{}, err
	}
	r, err := s.storedRepo(ctx, req.Repo, req.Scratch)
	if err != nil {
		return protocol.JobInfo{}, err
	}
	if err := s.checkKey(ctx, r, req.Key); err != nil {
		return protocol.JobInfo{}, err
	}
	if req.PullRequest {
		return s.submitWithPull(ctx, r, req)
	}
	return s.c.jobs.submit(ctx, s.by, r, req, true)
}

// checkKey keeps others from the keys under which mars finds its own jobs. A workflow would take such a job for its next
// step, such as a review, and a schedule or a recording would be skipped.
func (s *Service) checkKey(ctx context.Context, r protocol.RepoInfo, key string) error {
	if s.by.IsOperator() {
		return nil
	}
	isReserved := strings.HasPrefix(key, schedule.KeyPrefix) || strings.HasPrefix(key, recordKeyPrefix)
	if id, ok := workflow.OfKey(key); ok {
		w, err := s.c.databases.Ledger.Workflow(ctx, id)
		if err != nil {
			return err
		}
		isReserved = isReserved || w != nil && slices.Contains(w.Repos, r.ID)
	}
	if isReserved {
		return failure.New(failure.Forbidden, "the key %q is one that mars gives its own jobs", key).Try("choose another key")
	}
	return nil
}

// jobReader is the queue if there is one, and otherwise the databases.
type jobReader interface {
	Job(ctx context.Context, id string) (protocol.JobInfo, error)
	JobSpec(ctx context.Context, id string) (protocol.Spec, error)
	Jobs(ctx context.Context, filter protocol.JobFilter) ([]protocol.JobInfo, error)
	Trace(ctx context.Context, id string, after int64) ([]protocol.Event, error)
}

func (s *Service) jobReader() jobReader {
	if s.c.jobs.queue == nil {
		return s.c.databases
	}
	return s.c.jobs.queue
}

// closeAbandoned is called before unfinished work is shown. If it fails, as on a full disk, the
// work of a killed command is shown as running a little longer, which is better than no answer.
func (s *Service) closeAbandoned(ctx context.Context) {
	if err := s.c.databases.CloseAbandoned(ctx); err != nil && ctx.Err() == nil {
		s.c.Log.Warn().Err(err).Msg("could not close the jobs of commands that were killed")
	}
}

// Jobs implements protocol.JobService.
func (s *Service) Jobs(ctx context.Context, filter protocol.JobFilter) (_ []protocol.JobInfo, err error) {
	if err := filter.Validate(); err != nil {
		return nil, failure.New(failure.Usage, "%w", err)
	}
	if filter.RepoID, err = s.optionalRepoID(ctx, filter.RepoID); err != nil {
		return nil, err
	}
	filter.Within = s.by.Repos
	s.closeAbandoned(ctx)
	return s.jobReader().Jobs(ctx, filter)
}

// checkJob answers for a job of a repo out of scope as for one that does not exist. It asks only
// the index, since an error of the repo's own database would give the job away.
func (s *Service) checkJob(ctx context.Context, id string) error {
	if s.by.Repos.WholeFleet() {
		return nil
	}
	jobs, err := s.jobReader().Jobs(ctx, protocol.JobFilter{ID: id, Within: s.by.Repos, Limit: 1, Brief: true})
	if err == nil && (id == "" || len(jobs) == 0) {
		return store.NoSuchJob(id)
	}
	return err
}

// Job implements protocol.JobService.
func (s *Service) Job(ctx context.Context, id string) (protocol.JobInfo, error) {
	if err := s.checkJob(ctx, id); err != nil {
		return protocol.JobInfo{}, err
	}
	s.closeAbandoned(ctx)
	return s.jobReader().Job(ctx, id)
}

// JobSpec implements protocol.JobService.
func (s *Service) JobSpec(ctx context.Context, id string) (protocol.Spec, error) {
	if err := s.checkJob(ctx, id); err != nil {
		return protocol.Spec{}, err
	}
	return s.jobReader().JobSpec(ctx, id)
}

// Trace implements protocol.JobService.
func (s *Service) Trace(ctx context.Context, id string, after int64) ([]protocol.Event, error) {
	if err := s.checkJob(ctx, id); err != nil {
		return nil, err
	}
	events, err := s.jobReader().Trace(ctx, id, after)
	if !s.by.Repos.WholeFleet() { // the job's submitter may have had wider rights
		for i := range events {
			events[i].Text = protocol.WithoutUsers(events[i].Text)
		}
	}
	return events, err
}

// Wait implements protocol.JobService. It needs the queue only for a job that has not finished.
func (s *Service) Wait(ctx context.Context, id string) (protocol.JobInfo, error) {
	job, err := s.Job(ctx, id)
	switch {
	case err != nil || job.State.Final():
		return job, err
	case s.c.jobs.queue == nil:
		return job, ErrNotServing().
			Try("job %s goes on in the command that started it, or when `mars serve` is up; `mars jobs logs --follow` waits for either", id)
	}
	return s.c.jobs.queue.Wait(ctx, id)
}

// Cancel implements protocol.JobService.
func (s *Service) Cancel(ctx context.Context, id string) (protocol.JobInfo, error) {
	if s.c.jobs.queue == nil {
		return protocol.JobInfo{}, ErrNotServing()
	}
	if err := s.checkJob(ctx, id); err != nil {
		return protocol.JobInfo{}, err
	}
	return s.c.jobs.queue.Cancel(ctx, id, s.by.Name)
}

// Retry implements protocol.JobService.
func (s *Service) Retry(ctx context.Context, id string) (protocol.JobInfo, error) {
	job, err := s.Job(ctx, id)
	if err != nil {
		return job, err
	}
	r, err := s.Repo(ctx, job.RepoID)
	if err != nil {
		return job, err
	}
	if job, err = s.c.jobs.retry(ctx, s.by, r, id); err != nil {
		return job, err
	}
	return job, s.c.resumePull(ctx, id)
}

// Status implements protocol.FleetService. With no server up, the jobs that it left unfinished count as queued.
func (s *Service) Status(ctx context.Context) (protocol.Status, error) {
	if s.c.jobs.queue == nil {
		unfinished, err := s.c.databases.Ledger.Unfinished(ctx)
		left := slices.DeleteFunc(unfinished[""], func(job protocol.JobInfo) bool { return !s.by.Repos.Has(job.RepoID) })
		return protocol.Status{Workers: []protocol.WorkerInfo{}, Queued: len(left)}, err
	}
	status, err := s.c.jobs.queue.Status(ctx)
	if err != nil || s.by.Repos.WholeFleet() {
		return status, err
	}
	queued, queuedErr := s.Jobs(ctx, protocol.JobFilter{State: protocol.StateQueued, Brief: true})
	running, runningErr := s.Jobs(ctx, protocol.JobFilter{State: protocol.StateRunning, Brief: true})
	status.Queued, status.Running, status.Rejected = len(queued), len(running), 0
	for i, worker := range status.Workers {
		status.Workers[i].Jobs = slices.DeleteFunc(worker.Jobs, func(id string) bool {
			return !slices.ContainsFunc(running, func(job protocol.JobInfo) bool { return job.ID == id })
		})
	}
	return status, errors.Join(queuedErr, runningErr)
}

// Metrics implements protocol.FleetService.
func (s *Service) Metrics(ctx context.Context, days int) (protocol.Metrics, error) {
	return s.c.metrics.Read(ctx, s.by.Repos, days)
}

// RebuildMetrics implements protocol.FleetService.
func (s *Service) RebuildMetrics(ctx context.Context) error {
	if err := s.c.databases.Reindex(ctx); err != nil {
		return err
	}
	if err := s.c.metrics.Rebuild(ctx); err != nil {
		return failure.New(failure.Busy, "rebuild Redis: %w", err).Try("check redis.url, and that Redis is up")
	}
	return nil
}

// Timeline returns the depth of the queue and the finished jobs in count steps of a length, the last of which holds the present.
func (s *Service) Timeline(ctx context.Context, length time.Duration, count int) ([]store.Step, error) {
	return s.c.databases.Ledger.Timeline(ctx, s.by.Repos, time.Now(), length, count)
}
