package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"mars/coordinator/api"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestTheDashboardLinkSignsInToARealServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.refuses("no server is running", "dashboard")
	s.serve()
	ask[[]protocol.JobInfo](s, "jobs", "submit", "index", "--wait", "--repo", testenv.Repo(t, map[string]string{"a.go": "package a\n"}))
	link := ask[map[string]string](s, "dashboard")

	call := func(method, path, credential string) string {
		req, err := http.NewRequestWithContext(t.Context(), method, link["url"]+path, nil)
		testenv.Must(t, err)
		req.Header.Set("Authorization", "Bearer "+credential)
		response, err := http.DefaultClient.Do(req)
		testenv.Must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		testenv.Must(t, err)
		return string(body)
	}
	if page := call(http.MethodGet, "/", ""); !strings.Contains(page, "js/main.js") {
		t.Errorf("the dashboard is not served: %s", page)
	}
	_, code, _ := strings.Cut(link["sign_in"], "code=")
	var session api.Pass
	testenv.Must(t, json.Unmarshal([]byte(call(http.MethodPost, api.Prefix+"/session", code)), &session))
	testenv.Until(t, "Prometheus counts the job", func() bool {
		return strings.Contains(call(http.MethodGet, "/metrics", session.Pass), `mars_jobs_finished_total{kind="index",state="succeeded"} 1`)
	})
}
