package api

import (
	"context"
	"errors"
	"io/fs"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/graphs"
	"mars/indexer/impact"
	"mars/indexer/query"
	"mars/internal/failure"
)

const (
	// maxGraphReaders keeps the scans that requests cause from crowding out the coordinator.
	maxGraphReaders = 2
	maxSkipped      = 50
)

// Graph describes a repo's graph on the coordinator's host.
type Graph struct {
	graph.Freshness
	Outdated  int             `json:"stale_files"`
	Files     int             `json:"files"`
	Symbols   int             `json:"symbols"`
	Edges     int             `json:"edges"`
	Languages map[string]int  `json:"languages"` // files of each
	Skipped   []graph.Skipped `json:"skipped"`
	// SkippedOmitted counts the skipped files that are not listed.
	SkippedOmitted int `json:"skipped_omitted"`
}

// ImpactRequest names a change as the code_impact tool does. With nothing named, it is the
// uncommitted changes.
type ImpactRequest struct {
	Paths   []string `json:"paths,omitempty"`
	BaseRef string   `json:"base_ref,omitempty"`
	Diff    string   `json:"diff,omitempty"`
	Limit   int      `json:"limit,omitempty"`
}

// Impact is the result of code_impact, with the stops from each listed path to the change.
type Impact struct {
	impact.Result
	Stops map[string][]impact.Hop `json:"routes"`
}

func (s *Server) graph(req request) (answer Graph, err error) {
	err = s.readGraph(req, (*indexer.Index).ReadAsIs, func(r graph.Reader) error {
		totals, skipped := r.Totals(), r.Skipped()
		listed := append([]graph.Skipped{}, skipped[:min(len(skipped), maxSkipped)]...)
		answer = Graph{
			Freshness: r.Freshness(), Outdated: r.Freshness().StaleFiles, Files: totals.Files, Symbols: totals.Symbols, Edges: totals.Edges,
			Languages: totals.Languages, Skipped: listed, SkippedOmitted: len(skipped) - len(listed),
		}
		if answer.Languages == nil {
			answer.Languages = map[string]int{}
		}
		return nil
	})
	return answer, err
}

func (s *Server) impact(req request, change ImpactRequest) (answer Impact, err error) {
	if change.Limit < 0 || change.Limit > query.MaxLimit {
		return answer, failure.New(failure.Usage, "limit must be from 1 to %d", query.MaxLimit)
	}
	err = s.readGraph(req, (*indexer.Index).Read, func(r graph.Reader) error {
		result, err := impact.Of(req.ctx, r, impact.Request{Paths: change.Paths, BaseRef: change.BaseRef, Diff: change.Diff, Limit: change.Limit})
		answer = Impact{result, result.Routes}
		return err
	})
	return answer, err
}

// readGraph calls use with the graph of the request's repo, as read provides it.
func (s *Server) readGraph(req request, read func(*indexer.Index, context.Context, func(graph.Reader) error) error, use func(graph.Reader) error) error {
	repo, err := s.knownRepo(req.ctx, req.id)
	if err != nil {
		return err
	}
	select {
	case s.graphReaders <- struct{}{}:
		defer func() { <-s.graphReaders }()
	case <-req.ctx.Done():
		return req.ctx.Err()
	}
	index, err := graphs.Open(s.Home, s.Config.CodeIntel, repo.Root)
	if errors.Is(err, fs.ErrNotExist) {
		return failure.New(failure.NotFound, "the folder %s has gone", repo.Root).Try("if it moved, run `mars register --moved-from` with that path")
	} else if err != nil {
		return err
	}
	defer index.Close()
	return read(index, req.ctx, use)
}
