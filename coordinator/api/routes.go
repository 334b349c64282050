package api

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"mars/internal/evidence"
	"mars/internal/failure"
	"mars/protocol"
)

// Limits of the query parameters.
const (
	DefaultJobs       = 50
	MaxJobs           = 100000
	DefaultWindowDays = 30
	MaxWindowDays     = 36500
	maxWaitSeconds    = 300
)

func (s *Server) routes() []route {
	return []route{
		{"GET /status", func(req *http.Request) (any, error) { return s.Fleet.Status(req.Context()) }},
		{"GET /metrics", s.metrics},
		{"POST /jobs", s.submit},
		{"GET /jobs", s.jobs},
		{"GET /jobs/{id}", s.job},
		{"GET /jobs/{id}/trace", s.trace},
		{"POST /jobs/{id}/cancel", func(req *http.Request) (any, error) { return s.Fleet.Cancel(req.Context(), req.PathValue("id")) }},
		{"POST /jobs/{id}/retry", func(req *http.Request) (any, error) { return s.Fleet.Retry(req.Context(), req.PathValue("id")) }},
		{"POST /repos/{id}/refresh", s.refresh},
	}
}

// number reads a query parameter that must lie between least and most.
func number(req *http.Request, name string, fallback, least, most int) (int, error) {
	text := req.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, failure.New(failure.Usage, "%s must be a whole number from %d to %d", name, least, most)
	}
	return n, nil
}

func (s *Server) metrics(req *http.Request) (any, error) {
	days, err := number(req, "window_days", DefaultWindowDays, 1, MaxWindowDays)
	if err != nil {
		return nil, err
	}
	return s.Metrics.Read(req.Context(), days)
}

func (s *Server) submit(req *http.Request) (any, error) {
	request, err := readJSON[protocol.Request](req)
	if err != nil {
		return nil, err
	}
	return s.Fleet.Submit(req.Context(), request)
}

func (s *Server) jobs(req *http.Request) (_ any, err error) {
	query := req.URL.Query()
	filter := evidence.JobFilter{RepoID: query.Get("repo"), Before: query.Get("before"), Kind: protocol.Kind(query.Get("kind")), State: protocol.State(query.Get("state"))}
	if filter.Limit, err = number(req, "limit", DefaultJobs, 1, MaxJobs); err != nil {
		return nil, err
	}
	if err := filter.Validate(); err != nil {
		return nil, err
	}
	return s.Fleet.Jobs(req.Context(), filter)
}

// job answers at once, or with ?wait=SECONDS when the job has finished or that time is up.
func (s *Server) job(req *http.Request) (any, error) {
	seconds, err := number(req, "wait", 0, 0, maxWaitSeconds)
	if err != nil {
		return nil, err
	}
	if seconds > 0 {
		ctx, cancel := context.WithTimeout(req.Context(), time.Duration(seconds)*time.Second)
		defer cancel()
		if info, err := s.Fleet.Wait(ctx, req.PathValue("id")); !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return info, err
		}
	}
	return s.Fleet.Job(req.Context(), req.PathValue("id"))
}

func (s *Server) trace(req *http.Request) (any, error) {
	after, err := number(req, "after", 0, 0, math.MaxInt)
	if err != nil {
		return nil, err
	}
	return s.Fleet.Trace(req.Context(), req.PathValue("id"), int64(after))
}

func (s *Server) refresh(req *http.Request) (any, error) {
	repo, err := s.Ledger.Repo(req.Context(), req.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if repo == nil || !repo.Registered {
		return nil, failure.New(failure.NotFound, "no registered repo has the id %q", req.PathValue("id"))
	}
	return repo, s.Refresh(req.Context(), *repo)
}
