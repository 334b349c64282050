// Package modeltest is a scripted model endpoint for tests. The binary never imports it.
//
//	server := modeltest.Script(t, modeltest.Call("file_read", `{"path":"go.mod"}`), modeltest.End("completed"))
//	cfg.Model.URL = server.URL
//
// One server speaks chat completions, OpenAI's Responses and Anthropic's Messages. It reads each into
// the same Request, and writes an Answer in the API that asked. Like the real ones, it streams when
// asked to, and it refuses what their documentation says they refuse. It shares no code with the
// client, so that a mistake there is not repeated here.
package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// Name is the name of the endpoint's one model.
const Name = "scripted"

// The limits that the endpoint states to a client of Anthropic's API. The other two state none, as OpenAI does not.
const (
	ContextSize = 200_000
	MaxOutput   = 64_000
)

// Test is the part of testing.TB that a server needs.
type Test interface{ Cleanup(func()) }

// Server is a running endpoint.
type Server struct {
	URL string // for model.endpoint

	mu       sync.Mutex
	requests []Request
}

// dialect is one API: how its requests are read and checked, and how its replies are written.
type dialect struct {
	name  string
	read  func(*Request) error
	write func(http.ResponseWriter, Request, reply)
}

// Serve answers each request with what respond returns. Calls of respond may overlap.
func Serve(t Test, respond func(Request) Answer) *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"data":[{"id":%q}]}`, Name)
	})
	mux.HandleFunc("GET /v1/models/{name}", describeModel)
	for path, d := range map[string]dialect{
		"chat/completions": {"chat", readChat, writeChat},
		"responses":        {"responses", readResponses, writeResponses},
		"messages":         {"anthropic", readAnthropic, writeAnthropic},
	} {
		mux.HandleFunc("POST /v1/"+path, func(w http.ResponseWriter, r *http.Request) {
			req := s.read(r, d)
			if req.Refused != nil {
				complaint := fmt.Sprintf(`{"type":"error","error":{"type":"invalid_request_error","message":%s}}`,
					encode(req.Refused.Error()))
				Status(http.StatusBadRequest, complaint)(w, req)
				return
			}
			respond(req)(w, req)
		})
	}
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

func (s *Server) read(r *http.Request, d dialect) Request {
	data, err := io.ReadAll(r.Body)
	req := Request{API: d.name, Body: string(data), Header: r.Header, Gone: r.Context().Done(), write: d.write}
	if req.Refused = errors.Join(err, d.read(&req)); req.Refused == nil {
		req.Refused = req.check()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	req.Number = len(s.requests)
	s.requests = append(s.requests, req)
	return req
}

func encode[T any](value T) string {
	data, _ := json.Marshal(value) // plain data, or JSON that was parsed
	return string(data)
}

// sendEvent writes one server-sent event of the two APIs whose events have a type.
func sendEvent(w http.ResponseWriter, kind, fields string, args ...any) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fmt.Sprintf(fields, args...))
}
