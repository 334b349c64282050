// Package api is the coordinator's HTTP API, and the client through which other commands use it.
package api

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"mars/coordinator/metrics"
	"mars/internal/evidence"
	"mars/internal/failure"
	"mars/protocol"
)

// Prefix starts the path of every API route.
const Prefix = "/api/v1"

// Fleet is what the API serves.
type Fleet interface {
	protocol.Fleet
	Jobs(ctx context.Context, filter evidence.JobFilter) ([]protocol.JobInfo, error)
	Status(ctx context.Context) (protocol.Status, error)
	Ready() error
}

// Server holds what the handlers need.
type Server struct {
	Fleet   Fleet
	Ledger  *evidence.Ledger
	Metrics *metrics.Metrics
	// Refresh queues an index job for a registered repo, unless one has seen the tree as it stands.
	Refresh func(ctx context.Context, repo evidence.Repo) error
	// Prometheus serves /metrics.
	Prometheus http.Handler
	Token      string
}

// route answers with a value to be sent as JSON.
type route struct {
	pattern string
	handle  func(*http.Request) (any, error)
}

// Handler serves the API. Everything but the health checks needs the token.
func (s *Server) Handler() http.Handler {
	private := http.NewServeMux()
	for _, r := range s.routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		private.HandleFunc(method+" "+Prefix+path, func(w http.ResponseWriter, req *http.Request) {
			req.Body = http.MaxBytesReader(w, req.Body, protocol.MaxMessageBytes)
			value, err := r.handle(req)
			if err != nil {
				writeError(w, err)
				return
			}
			writeJSON(w, http.StatusOK, value)
		})
	}
	private.Handle("GET /metrics", s.Prometheus)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, health{"ok"}) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if s.Fleet.Ready() != nil {
			writeJSON(w, http.StatusServiceUnavailable, health{"not ready"})
			return
		}
		writeJSON(w, http.StatusOK, health{"ok"})
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		if subtle.ConstantTimeCompare([]byte(req.Header.Get("Authorization")), []byte("Bearer "+s.Token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeJSON(w, http.StatusUnauthorized, failure.JSON(failure.New(failure.Refused, "the token is missing or wrong").
				Try("send the content of secrets/api-token, under the mars home, as a bearer token")))
			return
		}
		private.ServeHTTP(w, req)
	})
	return mux
}

type health struct {
	Status string `json:"status"`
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

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has gone
}

func readJSON[T any](req *http.Request) (body T, err error) {
	decoder := json.NewDecoder(req.Body)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return body, failure.New(failure.Refused, "the request is over the limit of %d KiB", tooLarge.Limit>>10)
	}
	if err != nil {
		return body, failure.New(failure.Usage, "the request body: %w", err)
	}
	return body, nil
}
