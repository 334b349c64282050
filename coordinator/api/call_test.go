package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"mars/cmd/mars/app/servetest"
	"mars/coordinator/api"
	"mars/internal/testenv"
)

type reply struct {
	status int
	header http.Header
	body   string
}

// send makes a request, given as "METHOD /path", with the token unless headers replace it.
func send(t testing.TB, s *servetest.Server, request, body string, headers ...string) reply {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	testenv.Must(t, err)
	req.Header.Set("Authorization", "Bearer "+s.Token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	response, err := http.DefaultClient.Do(req)
	testenv.Must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	testenv.Must(t, err)
	return reply{response.StatusCode, response.Header, string(data)}
}

func decode[T any](t testing.TB, r reply) (value T) {
	t.Helper()
	if r.status != http.StatusOK {
		t.Fatalf("status %d: %s", r.status, r.body)
	}
	testenv.Must(t, json.Unmarshal([]byte(r.body), &value))
	return value
}

func get[T any](t testing.TB, s *servetest.Server, path string) T {
	t.Helper()
	return decode[T](t, send(t, s, "GET "+api.Prefix+path, ""))
}
