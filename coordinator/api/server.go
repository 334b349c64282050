// Package api is the coordinator's HTTP API, and the client through which other commands use it.
//
// One table (routes.go) gives each operation its path, its parameters and its Go types. Requests are
// checked against that table and the OpenAPI description is made from it, so the two cannot part.
package api

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"mars/configs"
	"mars/coordinator/metrics"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
)

// Prefix starts the path of every API route.
const Prefix = "/api/v1"

// Fleet is what the API serves.
type Fleet interface {
	protocol.Fleet
	Jobs(ctx context.Context, filter protocol.JobFilter) ([]protocol.JobInfo, error)
	Status(ctx context.Context) (protocol.Status, error)
	Ready() error
}

// Server holds what the handlers need.
type Server struct {
	Home    home.Home
	Config  *configs.Config
	Fleet   Fleet
	Ledger  *store.Ledger
	Metrics *metrics.Metrics
	// Refresh queues an index job for a registered repo, unless one has seen the tree as it stands.
	Refresh    func(ctx context.Context, repo store.Repo) error
	Prometheus *Prometheus
	// Dashboard serves every other path, to anyone. Its files hold no data.
	Dashboard http.Handler
	Token     string
	Version   string

	graphReaders chan struct{}
}

// Handler serves the API, the health checks, the Prometheus metrics and the dashboard.
func (s *Server) Handler() http.Handler {
	s.graphReaders = make(chan struct{}, maxGraphReaders)
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, r := range s.routes() {
		mux.Handle(r.method+" "+Prefix+r.path, s.require(r.access, r))
		methods[r.path] = append(methods[r.path], r.method)
	}
	for path, allowed := range methods {
		mux.Handle(Prefix+path, s.require(signedIn, wrongMethod(allowed)))
	}
	mux.Handle("/api/", s.require(signedIn, http.HandlerFunc(noRoute)))
	mux.Handle("GET /metrics", s.require(signedIn, s.Prometheus.handler(s.Fleet)))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, Health{"ok"}) })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("/", s.Dashboard)
	return guard(s.Config.Server, mux)
}

// Health answers the health checks.
type Health struct {
	Status string `json:"status"`
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	if s.Fleet.Ready() != nil {
		writeJSON(w, http.StatusServiceUnavailable, Health{"not ready"})
		return
	}
	writeJSON(w, http.StatusOK, Health{"ok"})
}

func noRoute(w http.ResponseWriter, req *http.Request) {
	writeError(w, failure.New(failure.NotFound, "the API has no path %q", req.URL.Path).Try("%s/openapi.json lists the paths", Prefix))
}

func wrongMethod(allowed []string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		refuse(w, http.StatusMethodNotAllowed, "this path does not take "+req.Method, "use "+strings.Join(allowed, " or "))
	}
}

var statusOf = map[failure.Class]int{
	failure.Internal: http.StatusInternalServerError,
	failure.Usage:    http.StatusBadRequest,
	failure.NotFound: http.StatusNotFound,
	failure.Refused:  http.StatusConflict,
	failure.Busy:     http.StatusServiceUnavailable,
}

func writeError(w http.ResponseWriter, err error) {
	class, _ := failure.Describe(err)
	writeJSON(w, statusOf[class], failure.JSON(err))
}

// refuse turns a request away with a status that no class of failure has.
func refuse(w http.ResponseWriter, status int, problem, remedy string) {
	writeJSON(w, status, failure.JSON(failure.New(failure.Refused, "%s", problem).Try("%s", remedy)))
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has gone
}
