package coordinator

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/coordinator/auth"
	"mars/coordinator/repos"
	"mars/internal/bus"
	"mars/internal/git"
	"mars/protocol"
)

// pollsPerRecordingCheck makes the check for an idle fleet every 30 seconds by default.
const pollsPerRecordingCheck = 15

// recordKeyPrefix starts the idempotency key of each job that recordScheduler submits.
const recordKeyPrefix = "record/"

// recordScheduler keeps the test recordings of the repos that opt in up to date. It queues one record job at a time, and
// only while the fleet has nothing else to do. Each commit is tried once, so a suite that cannot be recorded does not loop.
type recordScheduler struct {
	jobs     *dispatcher
	settings configs.Repos
	log      zerolog.Logger

	// next is where the following pass starts, so that a repo with many commits cannot starve the others.
	next int
	// refused holds the last reason for which each repo's job was refused, so that it is logged once.
	refused map[string]string
}

func (s *recordScheduler) run(ctx context.Context, poll time.Duration) {
	if !slices.ContainsFunc(s.settings, func(r configs.Repo) bool { return r.Record }) {
		return
	}
	for s.refused = map[string]string{}; bus.Pause(ctx, pollsPerRecordingCheck*poll); {
		if err := s.pass(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("could not look for repos to record")
		}
	}
}

func (s *recordScheduler) pass(ctx context.Context) error {
	status, err := s.jobs.queue.Status(ctx)
	takesRecordJobs := func(w protocol.WorkerInfo) bool { return !w.Draining && slices.Contains(w.Kinds, protocol.KindRecord) }
	if err != nil || status.Queued+status.Running > 0 || !slices.ContainsFunc(status.Workers, takesRecordJobs) {
		return err
	}
	registered, err := s.jobs.databases.Ledger.Registered(ctx)
	registered = slices.DeleteFunc(registered, func(r protocol.RepoInfo) bool {
		return !s.settings.For(protocol.Repo{ID: r.ID, Root: r.Root}).Record
	})
	for range registered {
		r := registered[s.next%len(registered)]
		s.next++
		queued, refusal := s.submit(ctx, r)
		if queued {
			break
		}
		if refusal != nil && ctx.Err() == nil && s.refused[r.ID] != refusal.Error() {
			s.refused[r.ID] = refusal.Error()
			s.log.Warn().Err(refusal).Str("repo", r.Root).Msg("could not queue a recording of the repo's tests")
		}
	}
	return err
}

// submit queues a job for the head of a repo's default branch, unless that commit has had one.
func (s *recordScheduler) submit(ctx context.Context, r protocol.RepoInfo) (queued bool, err error) {
	branch := "HEAD" // a mirror stays on its remote's default branch
	if !repos.IsMirror(s.jobs.databases.Home, r.Root) {
		branch = git.DefaultBranch(ctx, r.Root)[0]
	}
	commit, err := git.Commit(ctx, r.Root, branch)
	if err != nil {
		return false, err
	}
	// Nobody asked for this run of the repo's code, so it stays in the sandbox even on a server that allows more.
	req := protocol.Request{
		Kind: protocol.KindRecord, Key: recordKeyPrefix + commit, Ref: commit, Profile: protocol.ProfileIsolated,
		Spec: protocol.KindRecord.Descriptor().Default,
	}
	if earlier, err := s.jobs.withKey(ctx, r.ID, req.Key); earlier != nil || err != nil {
		return false, err
	}
	_, err = s.jobs.submit(ctx, auth.System("record"), r, req, false)
	return err == nil, err
}
