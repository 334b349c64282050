package coordinator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"mars/configs/roles"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/tree"
	"mars/protocol"
)

// Repo implements protocol.RepoService.
func (s *Service) Repo(ctx context.Context, name string) (protocol.RepoInfo, error) {
	if !s.by.IsOperator() {
		return s.c.repos.Find(ctx, name, s.by.Repos)
	}
	r, _, err := s.c.repos.Locate(ctx, name)
	return r, err
}

// storedRepo is Repo for a call that will record something, and so makes a new folder known.
func (s *Service) storedRepo(ctx context.Context, name string, scratch bool) (protocol.RepoInfo, error) {
	if !s.by.IsOperator() {
		return s.Repo(ctx, name)
	}
	return s.c.repos.Add(ctx, name, scratch)
}

// optionalRepoID returns the id of a filter's repo, or nothing if the filter names none.
func (s *Service) optionalRepoID(ctx context.Context, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	r, err := s.Repo(ctx, name)
	return r.ID, err
}

// Repos implements protocol.RepoService.
func (s *Service) Repos(ctx context.Context, filter protocol.RepoFilter) (protocol.RepoPage, error) {
	filter.Within = s.by.Repos
	page, err := s.c.databases.Ledger.FindRepos(ctx, filter)
	for i, r := range page.Repos {
		page.Repos[i].DBPath = s.c.Home.DB(r.ID)
	}
	return page, err
}

// Register implements protocol.RepoService. A server also queues the repo's first refresh.
func (s *Service) Register(ctx context.Context, req protocol.Registration) (protocol.RepoInfo, error) {
	if err := s.c.checkIssues(ctx, req); err != nil {
		return protocol.RepoInfo{}, err
	}
	r, err := s.c.repos.Register(ctx, req, s.cancelAndWait)
	if err == nil && s.c.jobs.queue != nil && s.c.Owner == "" {
		s.c.poller.Forget(r.ID)
		if _, err := s.Refresh(ctx, r.ID); err != nil {
			s.c.Log.Warn().Err(err).Str("repo", r.Root).Msg("a repo is registered, but its first refresh must wait")
		}
	}
	return r, err
}

// Refresh queues an index job for a registered repo, unless one has seen the tree as it stands.
func (s *Service) Refresh(ctx context.Context, name string) (protocol.RepoInfo, error) {
	r, err := s.Repo(ctx, name)
	switch {
	case err != nil:
		return r, err
	case !r.Registered:
		return r, failure.New(failure.Refused, "%s is not registered", r.Root).Try("run `mars register`, or submit an index job")
	case !s.c.Config.CodeIntel.Enabled:
		return r, nil
	}
	return r, s.c.poller.Look(ctx, r)
}

// Unregister implements protocol.RepoService.
func (s *Service) Unregister(ctx context.Context, name string) (protocol.RepoInfo, error) {
	r, err := s.Repo(ctx, name)
	if err != nil {
		return r, err
	}
	return s.c.repos.Unregister(ctx, r)
}

// Eject implements protocol.RepoService.
func (s *Service) Eject(ctx context.Context, name string, apply bool) (protocol.Ejection, error) {
	r, err := s.Repo(ctx, name)
	if err != nil {
		return protocol.Ejection{}, err
	}
	return s.c.repos.Eject(ctx, r, apply, s.cancelAndWait)
}

// cancelAndWait succeeds if the job has ended, also if it did so by itself just before.
func (s *Service) cancelAndWait(ctx context.Context, id string) error {
	_, cancelErr := s.Cancel(ctx, id)
	job, err := s.Job(ctx, id)
	if err == nil && !job.State.Final() {
		return cmp.Or(cancelErr, errors.New("the job has yet to stop"))
	}
	return err
}

// shownChecks is how many checks a RepoDetail holds.
const shownChecks = 20

// RepoDetail is a repo with the evidence from its own database.
type RepoDetail struct {
	protocol.RepoInfo
	Roles []Role `json:"roles"`
	// RolesProblem says why the manifest could not be read. Roles then holds those with a record.
	RolesProblem string              `json:"roles_problem,omitempty"`
	Checks       []protocol.Check    `json:"checks"` // the latest, newest first
	Usage        protocol.GraphUsage `json:"usage"`
}

// Role is how far a role is trusted in a repo, and its outcomes there in 30 days.
type Role struct {
	Name string `json:"name"`
	// Trust is what a job would get under the server's profile. Its source is default, stored or manifest.
	Trust       protocol.Trust `json:"trust"`
	TrustSource string         `json:"trust_source"`
	TrustReason string         `json:"trust_reason,omitempty"`
	Good        int            `json:"good"`
	Bad         int            `json:"bad"`
}

// RepoDetail returns a repo with its roles, its checks and its use of the graph.
func (s *Service) RepoDetail(ctx context.Context, name string) (detail RepoDetail, err error) {
	if detail.RepoInfo, err = s.Repo(ctx, name); err != nil {
		return detail, err
	}
	// The roles are read as a served job would read them: from HEAD, or from the working tree if there is none.
	head, _ := git.Commit(ctx, detail.Root, "HEAD")
	manifest, err := roles.Load(ctx, tree.Tree{Root: detail.Root, Commit: head})
	if err != nil {
		manifest, detail.RolesProblem = roles.Manifest{}, "The roles cannot be read: "+failure.Line(err)
	}
	levels, trustErr := s.Trust(ctx, name, false)
	scores, scoresErr := s.Scores(ctx, name)
	detail.Roles = describeRoles(manifest, levels, scores, s.c.Profile)
	var checksErr, usageErr error
	detail.Checks, checksErr = s.Checks(ctx, name, shownChecks)
	detail.Usage, usageErr = s.GraphUsage(ctx, name, protocol.DefaultWindowDays)
	return detail, cmp.Or(trustErr, scoresErr, checksErr, usageErr)
}

// describeRoles lists the manifest's roles, and any other that has stored trust or an outcome.
func describeRoles(manifest roles.Manifest, levels []protocol.TrustChange, scores []protocol.Score, profile protocol.Profile) []Role {
	byName := map[string]*Role{}
	named := func(name string) *Role {
		if byName[name] == nil {
			byName[name] = &Role{Name: name, Trust: protocol.DefaultTrust(profile), TrustSource: "default"}
		}
		return byName[name]
	}
	for _, level := range levels {
		role := named(level.Role)
		role.Trust, role.TrustSource, role.TrustReason = level.Level, "stored", level.Reason
	}
	for _, score := range scores {
		role := named(score.Role)
		role.Good, role.Bad = score.Good, score.Bad
	}
	for name, declared := range manifest.Roles {
		role := named(name)
		if lowered := declared.TrustUnder(role.Trust, profile); lowered != role.Trust {
			role.Trust, role.TrustSource, role.TrustReason = lowered, "manifest", ""
		}
	}
	list := []Role{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list = append(list, *byName[name])
	}
	return list
}
