package tools

import (
	"cmp"
	"context"

	"mars/indexer/cross"
	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/tests/record"
	"mars/internal/repo"
)

func init() {
	register(Tool{
		Name: "code_impact",
		Description: "Find what a change affects: the tests to run with ready commands, then dependent files, docs and tickets, " +
			"each ranked and with its reason. With no arguments it takes the uncommitted changes.",
		Access:  ReadOnly,
		Timeout: queryTimeout,
	}, codeImpact)
	registerAcross("code_impact", codeImpactAcross)
}

type codeImpactArgs struct {
	Paths   []string `json:"paths" help:"Treat these files or folders as changed throughout."`
	BaseRef string   `json:"base_ref" help:"Take everything changed since this branch or commit."`
	Diff    string   `json:"diff" help:"A unified diff, applied or not."`
	Limit   int      `json:"limit" help:"Most entries in each list; 50 by default, of which the text shows 20." min:"1" max:"2000"`
}

const changedRepoArgument = "changed_repo"

type codeImpactAcrossArgs struct {
	codeImpactArgs
	ChangedRepo string `json:"changed_repo" help:"With repo *, the repo that the change is in, unless the paths tell."`
}

func (a codeImpactArgs) request(in cross.Repo, recording record.Stored) impact.Request {
	req := impact.Request{BaseRef: a.BaseRef, Diff: a.Diff, Limit: a.Limit, Recording: recording}
	for _, path := range a.Paths {
		req.Paths = append(req.Paths, in.Own(path))
	}
	return req
}

func codeImpact(ctx context.Context, s *Session, a codeImpactArgs) (impact.Result, error) {
	return askGraph(ctx, s, func(r graph.Reader) (impact.Result, error) {
		return impact.Of(ctx, r, a.request(s.served, s.recording()))
	})
}

func codeImpactAcross(ctx context.Context, s *Served, a codeImpactAcrossArgs) (cross.Impact, error) {
	changed, err := s.changedRepo(ctx, a)
	if err != nil {
		return cross.Impact{}, err
	}
	return s.graphs().Impact(ctx, changed, a.request(changed, record.Stored{File: record.Path(s.fleet.options.Home, changed.ID)}))
}

// recording is the repo's latest one on this host.
func (s *Session) recording() record.Stored {
	return record.Stored{File: record.Path(s.Home, cmp.Or(s.RepoID, repo.ID(s.Root)))}
}
