// Package schedule fires the schedules of repos that were registered with --schedules.
//
// It stores nothing of its own. A firing is a job whose idempotency key names the role and the
// time, so it happens once whatever restarts, and the last such job says where a schedule stands.
// Times that pass while that job is unfinished are skipped. Of the times that pass while no server
// is up, the latest is made up for.
package schedule

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"mars/configs/roles"
	"mars/coordinator/store"
	"mars/internal/tree"
	"mars/protocol"
)

// KeyPrefix starts the idempotency key of each job that a schedule fires.
const KeyPrefix = "schedule/"

// Submitter is the part of a fleet that takes jobs.
type Submitter interface {
	Submit(ctx context.Context, req protocol.Request) (protocol.JobInfo, error)
}

// Run fires schedules until ctx ends.
func Run(ctx context.Context, fleet Submitter, ledger *store.Ledger, log zerolog.Logger) {
	s := newScheduler(fleet, ledger, log, time.Now())
	for {
		s.pass(ctx, time.Now())
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute))):
		}
	}
}

type scheduler struct {
	fleet  Submitter
	ledger *store.Ledger
	log    zerolog.Logger
	// lastPass is where a schedule that has never fired starts.
	lastPass time.Time
	// faults holds what was last logged of each repo, so that a broken manifest is not logged every minute.
	faults map[string]string
}

func newScheduler(fleet Submitter, ledger *store.Ledger, log zerolog.Logger, now time.Time) *scheduler {
	return &scheduler{fleet, ledger, log, now, map[string]string{}}
}

func (s *scheduler) pass(ctx context.Context, now time.Time) {
	repos, err := s.ledger.Registered(ctx)
	if s.note(ctx, "", err); err != nil {
		return
	}
	for _, repo := range repos {
		if repo.Schedules {
			s.note(ctx, repo.Root, s.fireRepo(ctx, repo, now))
		}
	}
	s.lastPass = now
}

func (s *scheduler) note(ctx context.Context, root string, err error) {
	if err == nil {
		delete(s.faults, root)
	} else if ctx.Err() == nil && s.faults[root] != err.Error() {
		s.faults[root] = err.Error()
		s.log.Warn().Err(err).Str("repo", root).Msg("schedules cannot fire")
	}
}

// fireRepo reads the manifest at HEAD, which is the one that the job will see.
func (s *scheduler) fireRepo(ctx context.Context, repo protocol.RepoInfo, now time.Time) error {
	manifest, err := roles.Load(ctx, tree.Tree{Root: repo.Root, Commit: "HEAD"})
	if err != nil {
		return err
	}
	for _, name := range manifest.Names() {
		if role := manifest.Roles[name]; role.Schedule != nil {
			err = errors.Join(err, s.fire(ctx, repo, role, now))
		}
	}
	return err
}

func (s *scheduler) fire(ctx context.Context, repo protocol.RepoInfo, role roles.Role, now time.Time) error {
	prefix := KeyPrefix + role.Name + "/"
	last, err := s.ledger.LastKeyed(ctx, repo.ID, prefix)
	if err != nil || last != nil && last.FinishedAt == nil {
		return err
	}
	since := s.lastPass
	if last != nil {
		since = *last.FinishedAt
		if fired, err := time.Parse(time.RFC3339, strings.TrimPrefix(last.Key, prefix)); err == nil && fired.After(since) {
			since = fired // the clock was set back
		}
	}
	var due time.Time
	for next := role.Schedule.Next(since); !next.IsZero() && !next.After(now); next = role.Schedule.Next(next) {
		due = next
	}
	if due.IsZero() {
		return nil
	}
	job, err := s.fleet.Submit(ctx, protocol.Request{
		Kind: protocol.KindRole, Repo: repo.ID, Key: prefix + due.UTC().Format(time.RFC3339),
		Spec: protocol.Spec{Role: &protocol.RoleSpec{Name: role.Name}},
	})
	if err == nil {
		s.log.Info().Str("repo", repo.Root).Str("role", role.Name).Str("job", job.ID).Msg("schedule fired")
	}
	return err
}
