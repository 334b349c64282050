package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"mars/configs/roles"
	"mars/coordinator/store"
	"mars/coordinator/usage"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/tree"
	"mars/protocol"
)

const shownChecks = 20

var (
	repoSearch = param{name: "search", help: "Only the repos whose path or remote holds this text, or that have this id."}
	repoOffset = param{name: "offset", help: "How many repos to skip.", most: math.MaxInt32}
	repoLimit  = param{name: "limit", help: "The most repos to list.", fallback: 100, least: 1, most: 1000}
)

// RepoDetail is a repo with the evidence from its own database.
type RepoDetail struct {
	store.Repo
	Roles []Role `json:"roles"`
	// RolesProblem says why the manifest could not be read. Roles then holds those with a record.
	RolesProblem string           `json:"roles_problem,omitempty"`
	Checks       []protocol.Check `json:"checks"` // the latest, newest first
	Usage        usage.Summary    `json:"usage"`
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

func (s *Server) repos(req request) (store.RepoPage, error) {
	return s.Ledger.FindRepos(req.ctx, req.text(repoSearch), req.number(repoOffset), req.number(repoLimit))
}

func (s *Server) knownRepo(ctx context.Context, id string) (store.Repo, error) {
	repo, err := s.Ledger.Repo(ctx, id)
	if repo == nil {
		return store.Repo{}, cmp.Or[error](err, failure.New(failure.NotFound, "no repo has the id %q", id).Try("`mars repos` lists the ids"))
	}
	return *repo, nil
}

func (s *Server) refresh(req request) (store.Repo, error) {
	repo, err := s.knownRepo(req.ctx, req.id)
	if err != nil {
		return repo, err
	}
	if !repo.Registered {
		return repo, failure.New(failure.Refused, "%s is not registered", repo.Root).Try("run `mars register`, or submit an index job")
	}
	return repo, s.Refresh(req.ctx, repo)
}

// index is the one kind of job that a dashboard session may submit: it runs no tool and no model.
func (s *Server) index(req request) (protocol.JobInfo, error) {
	repo, err := s.knownRepo(req.ctx, req.id)
	if err != nil {
		return protocol.JobInfo{}, err
	}
	return s.Fleet.Submit(req.ctx, protocol.Request{Kind: protocol.KindIndex, Repo: repo.ID})
}

func (s *Server) repo(req request) (RepoDetail, error) {
	repo, err := s.knownRepo(req.ctx, req.id)
	if err != nil {
		return RepoDetail{}, err
	}
	detail := RepoDetail{Repo: repo}
	manifest, err := committedRoles(req.ctx, repo.Root)
	if err != nil {
		manifest, detail.RolesProblem = roles.Manifest{}, "The roles cannot be read: "+failure.Line(err)
	}
	return store.With(req.ctx, s.Home.DB(repo.ID), func(db *store.Store) (RepoDetail, error) {
		var rolesErr, checksErr, usageErr error
		detail.Roles, rolesErr = s.roles(req.ctx, db, manifest)
		detail.Checks, checksErr = db.Checks(req.ctx, "", shownChecks)
		detail.Usage, usageErr = usage.Read(req.ctx, db, DefaultWindowDays, time.Now())
		return detail, errors.Join(rolesErr, checksErr, usageErr)
	})
}

// committedRoles reads the roles as a served job would: from HEAD, where there is one.
func committedRoles(ctx context.Context, root string) (roles.Manifest, error) {
	head, _ := git.Commit(ctx, root, "HEAD") // without it, the working tree is read
	return roles.Load(ctx, tree.Tree{Root: root, Commit: head})
}

// roles lists the manifest's roles, and any other that has stored trust or an outcome.
func (s *Server) roles(ctx context.Context, db *store.Store, manifest roles.Manifest) ([]Role, error) {
	levels, trustErr := db.TrustLevels(ctx)
	scores, scoresErr := db.Scores(ctx, time.Now())
	profile := s.Config.Execution.Profile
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
	return list, errors.Join(trustErr, scoresErr)
}
