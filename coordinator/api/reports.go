package api

import (
	"strconv"

	"mars/coordinator/store"
	"mars/internal/failure"
)

var reportLimit = param{name: "limit", help: "The most reports to list.", fallback: 100, least: 1, most: 10000}

func (s *Server) reports(req request) ([]store.Report, error) {
	return s.Ledger.Reports(req.ctx, req.number(reportLimit))
}

func (s *Server) report(req request) (store.Report, error) {
	if id, err := strconv.ParseInt(req.id, 10, 64); err == nil {
		report, err := s.Ledger.Report(req.ctx, id)
		if err != nil {
			return store.Report{}, err
		}
		if report != nil {
			return *report, nil
		}
	}
	return store.Report{}, failure.New(failure.NotFound, "no report has the id %q", req.id)
}
