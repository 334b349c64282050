// Package modeltest is a scripted OpenAI-compatible endpoint for tests. The binary never imports it.
//
//	server := modeltest.Script(t, modeltest.Call("file_read", `{"path":"go.mod"}`), modeltest.End("completed"))
//	cfg.Model.URL = server.URL
//
// Like a real server, it refuses a conversation that is malformed, and streams when asked to.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// Name is the name of the endpoint's one model.
const Name = "scripted"

// Test is the part of testing.TB that a server needs.
type Test interface{ Cleanup(func()) }

// Server is a running endpoint.
type Server struct {
	URL string // for model.endpoint

	mu       sync.Mutex
	requests []Request
}

// Serve answers each request with what respond returns. Calls of respond may overlap.
func Serve(t Test, respond func(Request) Answer) *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"data":[{"id":%q}]}`, Name)
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		req, err := s.read(r)
		if err != nil {
			Status(http.StatusBadRequest, fmt.Sprintf(`{"error":{"message":%q}}`, err))(w, req)
			return
		}
		respond(req)(w, req)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Script gives the answers in the order of the requests, and repeats the last one.
func Script(t Test, answers ...Answer) *Server {
	return Serve(t, func(req Request) Answer { return answers[min(req.Number, len(answers)-1)] })
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) read(r *http.Request) (Request, error) {
	data, err := io.ReadAll(r.Body)
	req := Request{Body: string(data), Header: r.Header, Gone: r.Context().Done()}
	if err == nil {
		err = json.Unmarshal(data, &req)
	}
	if err == nil {
		err = req.check()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	req.Number = len(s.requests)
	s.requests = append(s.requests, req)
	return req, err
}
