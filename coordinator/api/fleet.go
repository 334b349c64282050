package api

import (
	"time"

	"mars/coordinator/metrics"
	"mars/coordinator/store"
	"mars/protocol"
)

// The default and the greatest window of the metrics, in days.
const (
	DefaultWindowDays = 30
	MaxWindowDays     = 36500
)

var (
	metricsWindow = param{name: "window_days", help: "How many UTC days to sum, today included.", fallback: DefaultWindowDays, least: 1, most: MaxWindowDays}
	timelineStep  = param{name: "step", help: "The length of a step, in seconds.", fallback: 60, least: 1, most: 86400}
	timelineSteps = param{name: "steps", help: "How many steps. The last one holds the present.", fallback: 60, least: 1, most: 1000}
)

func (s *Server) status(req request) (protocol.Status, error) { return s.Fleet.Status(req.ctx) }

func (s *Server) workers(req request) ([]protocol.WorkerInfo, error) {
	status, err := s.Fleet.Status(req.ctx)
	return status.Workers, err
}

func (s *Server) metrics(req request) (metrics.Summary, error) {
	return s.Metrics.Read(req.ctx, req.number(metricsWindow))
}

func (s *Server) timeline(req request) ([]store.Step, error) {
	return s.Ledger.Timeline(req.ctx, time.Now(), time.Duration(req.number(timelineStep))*time.Second, req.number(timelineSteps))
}
