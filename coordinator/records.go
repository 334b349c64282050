package coordinator

import (
	"context"
	"strconv"
	"strings"
	"time"

	"mars/coordinator/store"
	"mars/coordinator/usage"
	"mars/internal/failure"
	"mars/protocol"
)

// readRepos joins what read finds in the database of the named repo or, with no name, in those of
// all the principal's repos. It creates no database.
func readRepos[T any](ctx context.Context, s *Service, name string, read func(*store.Store, protocol.RepoInfo) ([]T, error)) ([]T, error) {
	var chosen []protocol.RepoInfo
	var err error
	if name == "" {
		chosen, err = s.c.databases.Ledger.Repos(ctx, s.by.Repos)
	} else {
		chosen = make([]protocol.RepoInfo, 1)
		chosen[0], err = s.Repo(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	all := []T{}
	for _, r := range chosen {
		rows, err := store.Read(ctx, s.c.databases, r.ID, func(db *store.Store) ([]T, error) { return read(db, r) })
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// readRepo is readRepos for a call that must name a repo.
func readRepo[T any](ctx context.Context, s *Service, name string, read func(*store.Store) ([]T, error)) ([]T, error) {
	if name == "" {
		return nil, failure.New(failure.Usage, "name a repo")
	}
	return readRepos(ctx, s, name, func(db *store.Store, _ protocol.RepoInfo) ([]T, error) { return read(db) })
}

// record writes to a repo's database. The repo becomes known, so that backups and the dashboard find what was written.
func (s *Service) record(ctx context.Context, name string, scratch bool, write func(*store.Store) error) (protocol.RepoInfo, error) {
	r, err := s.storedRepo(ctx, name, scratch)
	if err != nil {
		return r, err
	}
	release, err := s.c.repos.Hold(r)
	if err != nil {
		return r, err
	}
	defer release()
	return r, s.c.databases.Use(ctx, r.ID, write)
}

// Trust implements protocol.RecordService.
func (s *Service) Trust(ctx context.Context, name string, history bool) ([]protocol.TrustChange, error) {
	return readRepos(ctx, s, name, func(db *store.Store, r protocol.RepoInfo) ([]protocol.TrustChange, error) {
		read := db.TrustLevels
		if history {
			read = db.TrustHistory
		}
		changes, err := read(ctx)
		for i := range changes {
			changes[i].Repo = r.Root
		}
		return changes, err
	})
}

// SetTrust implements protocol.RecordService.
func (s *Service) SetTrust(ctx context.Context, req protocol.TrustRequest) (protocol.TrustChange, error) {
	change := protocol.TrustChange{Role: req.Role, Level: req.Level, Reason: req.Reason, Actor: s.by.Name, Time: time.Now().UTC()}
	if _, err := protocol.ParseTrust(string(req.Level)); err != nil {
		return change, failure.New(failure.Usage, "%w", err)
	}
	if strings.TrimSpace(req.Role) == "" || strings.TrimSpace(req.Reason) == "" {
		return change, failure.New(failure.Usage, "a change of trust needs a role and a --reason")
	}
	r, err := s.record(ctx, req.Repo, req.Scratch, func(db *store.Store) error { return db.SetTrust(ctx, change) })
	change.Repo = r.Root
	return change, err
}

// Scores implements protocol.RecordService.
func (s *Service) Scores(ctx context.Context, name string) ([]protocol.Score, error) {
	return readRepos(ctx, s, name, func(db *store.Store, r protocol.RepoInfo) ([]protocol.Score, error) {
		scores, err := db.Scores(ctx, time.Now())
		for i := range scores {
			scores[i].Repo = r.Root
		}
		return scores, err
	})
}

// Checks implements protocol.RecordService.
func (s *Service) Checks(ctx context.Context, name string, limit int) ([]protocol.Check, error) {
	return readRepo(ctx, s, name, func(db *store.Store) ([]protocol.Check, error) { return db.Checks(ctx, "", limit) })
}

// AddCheck implements protocol.RecordService.
func (s *Service) AddCheck(ctx context.Context, name string, check protocol.Check) error {
	_, err := s.record(ctx, name, false, func(db *store.Store) error { return db.AddCheck(ctx, check) })
	return err
}

// ToolCalls implements protocol.RecordService.
func (s *Service) ToolCalls(ctx context.Context, name string, limit int) ([]protocol.LoggedCall, error) {
	return readRepo(ctx, s, name, func(db *store.Store) ([]protocol.LoggedCall, error) { return db.ToolCalls(ctx, limit) })
}

// AddToolCall implements protocol.RecordService.
func (s *Service) AddToolCall(ctx context.Context, name string, call protocol.LoggedCall) error {
	_, err := s.record(ctx, name, false, func(db *store.Store) error { return db.AddToolCall(ctx, call) })
	return err
}

// GraphUsage implements protocol.RecordService.
func (s *Service) GraphUsage(ctx context.Context, name string, days int) (protocol.GraphUsage, error) {
	r, err := s.Repo(ctx, name)
	if err != nil {
		return protocol.GraphUsage{}, err
	}
	runs, err := store.Read(ctx, s.c.databases, r.ID, func(db *store.Store) ([]store.Finished, error) {
		return db.Jobs(ctx, protocol.KindRole, time.Now().AddDate(0, 0, -days))
	})
	summary := usage.Summarize(runs)
	summary.RepoPath, summary.DBPath, summary.WindowDays = r.Root, s.c.Home.DB(r.ID), days
	return summary, err
}

// AddReport implements protocol.RecordService.
func (s *Service) AddReport(ctx context.Context, report protocol.EvalReport) error {
	if report.Kind != protocol.ReportBenchmark && report.Kind != protocol.ReportSmoke || len(report.Body) == 0 {
		return failure.New(failure.Usage, "a report needs a body, and the kind %s or %s", protocol.ReportBenchmark, protocol.ReportSmoke)
	}
	return s.c.databases.Ledger.AddReport(ctx, report)
}

// Reports lists the latest reports without their bodies. A report may be about any repo, so a
// principal that is limited to some sees none.
func (s *Service) Reports(ctx context.Context, limit int) ([]protocol.EvalReport, error) {
	if !s.by.Repos.WholeFleet() {
		return []protocol.EvalReport{}, nil
	}
	return s.c.databases.Ledger.Reports(ctx, limit)
}

// Report returns one whole report.
func (s *Service) Report(ctx context.Context, id string) (protocol.EvalReport, error) {
	var report *protocol.EvalReport
	number, err := strconv.ParseInt(id, 10, 64)
	if err == nil && s.by.Repos.WholeFleet() {
		if report, err = s.c.databases.Ledger.Report(ctx, number); err != nil {
			return protocol.EvalReport{}, err
		}
	}
	if report == nil {
		return protocol.EvalReport{}, failure.New(failure.NotFound, "no report has the id %q", id)
	}
	return *report, nil
}
