package api

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"time"

	"mars/internal/repo"
	"mars/protocol"
)

// The default and the greatest length of a list of jobs.
const (
	DefaultJobs = 50
	MaxJobs     = 100000
)

var (
	jobRepo    = param{name: "repo", help: "Only the jobs of the repo with this id, or at this absolute path."}
	jobKind    = param{name: "kind", help: "Only jobs of this kind.", choices: names(protocol.Kinds)}
	jobState   = param{name: "state", help: "Only jobs in this state.", choices: names(protocol.States)}
	jobsBefore = param{name: "before", help: "Only jobs older than the one with this id. Pass the last id of a page to get the next."}
	jobLimit   = param{name: "limit", help: "The most jobs to list.", fallback: DefaultJobs, least: 1, most: MaxJobs}
	jobResults = param{name: "results", help: "omit leaves out results and counters, which is quicker.", choices: []string{"include", "omit"}}
	jobWait    = param{name: "wait", help: "Answer when the job has finished, or after this many seconds.", most: 300}
	traceAfter = param{name: "after", help: "Only events with a greater seq.", most: math.MaxInt >> 10} // within JSON's exact integers
)

func (s *Server) submit(req request, job protocol.Request) (protocol.JobInfo, error) {
	return s.Fleet.Submit(req.ctx, job)
}

func (s *Server) jobs(req request) ([]protocol.JobInfo, error) {
	repoID := req.text(jobRepo)
	if filepath.IsAbs(repoID) {
		r, err := repo.Resolve(req.ctx, repoID)
		if err != nil {
			return nil, err
		}
		repoID = r.ID
	}
	jobs, err := s.Fleet.Jobs(req.ctx, protocol.JobFilter{
		RepoID: repoID, Kind: protocol.Kind(req.text(jobKind)), State: protocol.State(req.text(jobState)),
		Before: req.text(jobsBefore), Limit: req.number(jobLimit), Brief: req.text(jobResults) == "omit",
	})
	if err == nil && len(jobs) == 0 && repoID != "" {
		_, err = s.knownRepo(req.ctx, repoID) // a misspelt repo must not look like an idle one
	}
	return jobs, err
}

func (s *Server) job(req request) (protocol.JobInfo, error) {
	if seconds := req.number(jobWait); seconds > 0 {
		ctx, cancel := context.WithTimeout(req.ctx, time.Duration(seconds)*time.Second)
		defer cancel()
		if info, err := s.Fleet.Wait(ctx, req.id); !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return info, err
		}
	}
	return s.Fleet.Job(req.ctx, req.id)
}

func (s *Server) trace(req request) ([]protocol.Event, error) {
	return s.Fleet.Trace(req.ctx, req.id, int64(req.number(traceAfter)))
}

func (s *Server) cancel(req request) (protocol.JobInfo, error) {
	return s.Fleet.Cancel(req.ctx, req.id)
}

func (s *Server) retry(req request) (protocol.JobInfo, error) {
	return s.Fleet.Retry(req.ctx, req.id)
}
