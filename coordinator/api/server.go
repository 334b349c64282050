// Package api is the coordinator's HTTP API.
//
// One table (routes.go) gives each operation its path, the access that it needs, its parameters and
// its Go types. Requests are checked against that table, and the OpenAPI description is made from
// it, so the two always agree. A request passes the guard against other sites' pages (guard.go), is
// authenticated and checked for its right (auth.go), and then calls the coordinator's Service as
// its caller, which confines it to the caller's repos.
package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"mars/client"
	"mars/coordinator"
	"mars/coordinator/auth"
	"mars/internal/failure"
	"mars/tools/mcp"
)

// Prefix starts the path of every API route.
const Prefix = client.Prefix

// Server holds what the handlers need.
type Server struct {
	Coordinator *coordinator.Coordinator
	Auth        *auth.Authenticator
	Prometheus  *Prometheus
	// Dashboard serves every other path, to anyone. Its files hold no data.
	Dashboard http.Handler
	Version   string

	graphReaders chan struct{}
}

// Handler serves the API, MCP, the health checks, the Prometheus metrics and the dashboard.
func (s *Server) Handler() http.Handler {
	s.graphReaders = make(chan struct{}, maxGraphReaders)
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, r := range s.routes() {
		mux.Handle(r.method+" "+Prefix+r.path, s.require(r.access, r.serve))
		methods[r.path] = append(methods[r.path], r.method)
	}
	for path, allowed := range methods {
		mux.Handle(Prefix+path, s.require(read, wrongMethod(allowed)))
	}
	mux.Handle("/api/", s.require(read, noRoute))
	scrape := s.Prometheus.handler(s.Coordinator.As(auth.System("prometheus")))
	mux.Handle("GET /metrics", s.require(scraping, func(w http.ResponseWriter, raw *http.Request, _ request) { scrape.ServeHTTP(w, raw) }))
	mux.Handle(mcp.Path, s.require(read.byTokenOnly(), s.serveMCP))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, Health{"ok"}) })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("POST /hooks/forge", s.Coordinator.ForgeWebhook())
	mux.Handle("/", s.Dashboard)
	return guard(s.Coordinator.Config.Server, mux)
}

// Health answers the health checks.
type Health struct {
	Status string `json:"status"`
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	if s.Coordinator.Ready() != nil {
		writeJSON(w, http.StatusServiceUnavailable, Health{"not ready"})
		return
	}
	writeJSON(w, http.StatusOK, Health{"ok"})
}

func noRoute(w http.ResponseWriter, req *http.Request, _ request) {
	writeError(w, failure.New(failure.NotFound, "the API has no path %q", req.URL.Path).Try("%s/openapi.json lists the paths", Prefix))
}

func wrongMethod(allowed []string) func(http.ResponseWriter, *http.Request, request) {
	return func(w http.ResponseWriter, req *http.Request, _ request) {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		refuse(w, http.StatusMethodNotAllowed, "this path does not take "+req.Method, "use "+strings.Join(allowed, " or "))
	}
}

func writeError(w http.ResponseWriter, err error) {
	if errors.Is(err, auth.ErrUnknown) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		const remedy = "send a token from `mars tokens create`, or the content of secrets/api-token under the mars home, as a bearer token"
		refuse(w, http.StatusUnauthorized, err.Error(), remedy)
		return
	}
	class, _ := failure.Describe(err)
	writeJSON(w, client.StatusOf[class], failure.JSON(err))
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
