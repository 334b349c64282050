package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"mars/cmd/mars/app/servetest"
	"mars/coordinator/api"
)

func TestOnlyTheHealthChecksNeedNoToken(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	soon := time.Now().Add(time.Hour)
	wrong := []string{
		"", "Bearer ", "Bearer wrong", "Basic " + s.Token,
		"Bearer " + api.NewPass("another token", "session", soon),
		"Bearer " + api.NewPass(s.Token, "session", time.Now().Add(-time.Second)),
		"Bearer " + api.NewPass(s.Token, "link", time.Now().Add(-time.Second)),
		"Bearer " + strings.Replace(api.NewPass(s.Token, "link", soon), "link", "session", 1),
	}
	get[description](t, s, "/openapi.json").each(func(request string, op operation) {
		open, want := request == "GET /healthz" || request == "GET /readyz", http.StatusUnauthorized
		if open {
			want = http.StatusOK
		}
		if open != (op.Security != nil) {
			t.Errorf("%s is described with the wrong security", request)
		}
		for _, authorization := range wrong {
			if r := send(t, s, strings.Replace(request, "{id}", "1", 1), "", "Authorization", authorization); r.status != want {
				t.Errorf("%s with %q: status %d, want %d", request, authorization, r.status, want)
			}
		}
	})
}

func TestALinkGivesASessionThatCannotSubmit(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	link := api.SignInLink(s.URL, s.Token)
	if strings.Contains(link, s.Token) {
		t.Fatalf("the link holds the token: %s", link)
	}
	_, code, _ := strings.Cut(link, "code=")
	session := decode[api.Session](t, send(t, s, "POST /api/v1/session", "", "Authorization", "Bearer "+code)).Pass
	for _, c := range []struct {
		pass, request string
		want          int
	}{
		{code, "GET /api/v1/status", http.StatusUnauthorized},
		{session, "GET /api/v1/status", http.StatusOK},
		{session, "POST /api/v1/jobs/none/cancel", http.StatusNotFound},
		{session, "POST /api/v1/jobs", http.StatusForbidden},
		{session, "POST /api/v1/session", http.StatusForbidden},
	} {
		if r := send(t, s, c.request, "{}", "Authorization", "Bearer "+c.pass); r.status != c.want {
			t.Errorf("%s with %s: status %d, want %d", c.request, c.pass, r.status, c.want)
		}
	}
}

// Each request goes to the test's own server; only its headers name other hosts.
func TestHostAndOrigin(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	for _, c := range []struct {
		host, origin string
		admitted     bool
	}{
		{"localhost:9090", "", true},
		{"LOCALHOST.", "", true},
		{"[::1]:9090", "http://[::1]:9090", true},
		{"192.0.2.7:9090", "https://192.0.2.7:9090", true},
		{"mars.example.com", "https://mars.example.com", true},
		{"127.0.0.1:9090", "https://mars.example.com", true}, // a proxy that rewrites Host
		{"other.example.com:9090", "", false},
		{"other.example.com:9090", "http://other.example.com:9090", false},
		{"localhost.example.com", "", false},
		{"localhost:9090", "http://localhost:3000", false},
		{"localhost:9090", "https://mars.example.com.example.org", false},
		{"localhost:9090", "null", false},
	} {
		for _, request := range []string{"GET /", "GET /api/v1/status", "POST /api/v1/session"} {
			r := send(t, s, request, "", "Host", c.host, "Origin", c.origin)
			if want := map[bool]int{true: http.StatusOK, false: http.StatusForbidden}[c.admitted]; r.status != want {
				t.Errorf("%s with Host %q and Origin %q: status %d, want %d", request, c.host, c.origin, r.status, want)
			}
			if !strings.Contains(r.header.Get("Content-Security-Policy"), "default-src 'none'") || r.header.Get("X-Content-Type-Options") != "nosniff" {
				t.Errorf("%s lacks the security headers: %v", request, r.header)
			}
		}
	}
}
