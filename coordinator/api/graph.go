package api

import (
	"encoding/json"
	"errors"
	"io/fs"

	"mars/indexer/cross"
	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/internal/failure"
	"mars/protocol"
	"mars/tools"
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
	Unread    map[string]int  `json:"unread"`    // source files of each language that mars does not read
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
	// All also follows the change into the other repos that the caller may see.
	All bool `json:"all,omitempty"`
}

// Impact is the result of code_impact, with the stops from each listed path to the change.
type Impact struct {
	impact.Result
	Stops map[string][]impact.Hop `json:"routes"`

	// These are as in cross.Impact, and are there only if the request asked for all repos.
	Repo          string               `json:"repo,omitzero"`
	Repos         []cross.Reached      `json:"repos,omitzero"`
	OtherVersions []cross.OtherVersion `json:"other_versions,omitzero"`
	Fleet         *cross.Coverage      `json:"fleet,omitzero"`
}

func (s *Server) getGraph(req request) (answer Graph, err error) {
	describe := func(r graph.Reader) error {
		totals, skipped := r.Totals(), r.Skipped()
		listed := append([]graph.Skipped{}, skipped[:min(len(skipped), maxSkipped)]...)
		answer = Graph{
			Freshness: r.Freshness(), Outdated: r.Freshness().StaleFiles, Files: totals.Files, Symbols: totals.Symbols, Edges: totals.Edges,
			Languages: totals.Languages, Unread: totals.Unread, Skipped: listed, SkippedOmitted: len(skipped) - len(listed),
		}
		if answer.Languages == nil {
			answer.Languages = map[string]int{}
		}
		return nil
	}
	err = s.withTools(req, func(session *tools.Session) error {
		index, err := session.Graph()
		if err != nil {
			return err
		}
		return index.ReadAsIs(req.ctx, describe)
	})
	return answer, err
}

func (s *Server) findImpact(req request, change ImpactRequest) (answer Impact, err error) {
	if change.All {
		return s.findImpactAcross(req, change)
	}
	args, err := json.Marshal(change)
	if err != nil {
		return answer, err
	}
	err = s.withTools(req, func(session *tools.Session) error {
		call, err := session.Call(req.ctx, "code_impact", args)
		answer.Result, _ = call.Result.(impact.Result)
		answer.Stops = answer.Routes
		return err
	})
	return answer, err
}

func (s *Server) findImpactAcross(req request, change ImpactRequest) (answer Impact, err error) {
	repo, err := req.service.Repo(req.ctx, req.id)
	if err != nil {
		return answer, err
	}
	repos, err := visibleRepos(req)
	if err != nil {
		return answer, err
	}
	changed := cross.RepoOf(repo)
	changed.Current, change.All = true, false
	args, err := json.Marshal(change)
	if err != nil {
		return answer, err
	}
	fleet, err := s.openFleet()
	if err != nil {
		return answer, err
	}
	defer fleet.Close()
	call, err := takingTurns{fleet.Serving(append(repos, changed)), s}.Call(req.ctx, "code_impact", args)
	res, _ := call.Result.(cross.Impact)
	return Impact{res.Result, res.Routes, res.Repo, res.Repos, res.OtherVersions, &res.Fleet}, err
}

// withTools calls use with an observer's tools in the request's repo.
func (s *Server) withTools(req request, use func(*tools.Session) error) error {
	repo, err := req.service.Repo(req.ctx, req.id)
	if err != nil {
		return err
	}
	done, err := s.awaitGraphTurn(req.ctx)
	if err != nil {
		return err
	}
	defer done()
	session, err := tools.Open(tools.Options{
		Gates: tools.Gates{Profile: protocol.ProfileObserver, Trust: protocol.TrustObserver},
		Root:  repo.Root, Home: s.Coordinator.Home, Config: s.Coordinator.Config,
	})
	if errors.Is(err, fs.ErrNotExist) {
		return failure.New(failure.NotFound, "the folder %s has gone", repo.Root).
			Try("if it moved, run `mars register --moved-from` with that path")
	} else if err != nil {
		return err
	}
	defer session.Close()
	return use(session)
}
