package api_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mars/client"
	"mars/cmd/mars/app/servetest"
	"mars/coordinator/api"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/testenv"
	"mars/protocol"
)

func bearing(t *testing.T, s *servetest.Server, credential, request, body string) reply {
	t.Helper()
	return send(t, s, request, body, "Authorization", "Bearer "+credential)
}

func newPass(t *testing.T, s *servetest.Server, credential, path string) string {
	t.Helper()
	return decode[api.Pass](t, bearing(t, s, credential, "POST "+api.Prefix+path, "")).Pass
}

// The operations come from the served description, so a new route is tried with no change here.
func TestEveryOperationWithEveryCredential(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s, revoked := f.Server, f.token(protocol.RightAdmin)
	revokedSession, ended := newPass(t, s, revoked.Secret, "/session"), newPass(t, s, s.Token, "/session")
	_, err := f.RevokeToken(t.Context(), revoked.Name)
	testenv.Must(t, err)
	decode[api.Done](t, bearing(t, s, ended, "POST /api/v1/session/end", ""))
	expiring, err := f.CreateToken(t.Context(), protocol.TokenRequest{Name: "brief", Right: protocol.RightAdmin, LifeSeconds: 1})
	testenv.Must(t, err)
	testenv.Until(t, "the token has expired", func() bool { return time.Now().After(*expiring.ExpiresAt) })
	useless := []string{"", "Bearer ", "Basic " + s.Token}
	for _, credential := range []string{"wrong", revoked.Secret, revokedSession, ended, expiring.Secret} {
		useless = append(useless, "Bearer "+credential)
	}
	// These are the operations that are sent with POST and change nothing of the fleet's.
	harmless := []string{"findImpact", "newSignInCode", "signIn", "signOut"}
	// With these, a dashboard session could outlive its sign-out.
	renewing := []string{"newSignInCode", "signIn"}

	get[description](t, s, "/openapi.json").each(func(request string, op operation) {
		if open := request == "GET /healthz" || request == "GET /readyz"; open != (op.Security != nil) || open != (op.Right == "") {
			t.Errorf("%s is described with the wrong security", request)
		} else if open {
			return
		}
		reads := strings.HasPrefix(request, "GET ")
		if !reads && op.Right == protocol.RightRead && !slices.Contains(harmless, op.OperationID) {
			t.Errorf("%s can be called with the right read", request)
		}
		sample, body := f.sample(request, op)
		expect := func(who string, r reply, want int) {
			if r.status != want {
				t.Errorf("%s with %s: status %d, want %d: %.200s", request, who, r.status, want, r.body)
			}
		}
		for _, authorization := range useless {
			expect(authorization, send(t, s, sample, body, "Authorization", authorization), http.StatusUnauthorized)
		}
		if op.OperationID != "signIn" {
			expect("a link", bearing(t, s, newPass(t, s, s.Token, "/session/link"), sample, body), http.StatusUnauthorized)
		}
		if op.Right == protocol.RightAdmin || slices.Contains(renewing, op.OperationID) {
			expect("the operator's session", bearing(t, s, newPass(t, s, s.Token, "/session"), sample, body), http.StatusForbidden)
		} else {
			session := newPass(t, s, f.token(op.Right).Secret, "/session")
			expect("a session with the right", bearing(t, s, session, sample, body), http.StatusOK)
			sample, body = f.sample(request, op)
		}
		for _, right := range protocol.Rights {
			token := f.token(right).Secret
			if right.Admits(op.Right) {
				expect(string(right), bearing(t, s, token, sample, body), http.StatusOK)
				sample, body = f.sample(request, op)
				continue
			}
			expect(string(right), bearing(t, s, token, sample, body), http.StatusForbidden)
			expect("a session of "+string(right), bearing(t, s, newPass(t, s, token, "/session"), sample, body), http.StatusForbidden)
		}
	})
}

func TestATokenForAnotherRepoSeesAndChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s, other := f.Server, testenv.Repo(t, servetest.Project)
	outsider, insider := f.token(protocol.RightAdmin, other).Secret, f.token(protocol.RightAdmin, f.root).Secret
	status := decode[protocol.Status](t, bearing(t, s, outsider, "GET /api/v1/status", ""))
	metrics := decode[protocol.Metrics](t, bearing(t, s, outsider, "GET /api/v1/metrics", ""))
	if status.Running+status.Queued+len(status.Workers[0].Jobs) > 0 || metrics.Jobs != (protocol.Totals{}).Jobs || len(metrics.Counters) > 0 {
		t.Errorf("the outsider counts the repo's jobs: %+v, %+v", status, metrics)
	}
	for _, step := range decode[[]store.Step](t, bearing(t, s, outsider, "GET /api/v1/metrics/timeline", "")) {
		if step != (store.Step{Start: step.Start}) {
			t.Errorf("the outsider's timeline holds %+v", step)
		}
	}
	status = decode[protocol.Status](t, bearing(t, s, insider, "GET /api/v1/status", ""))
	if status.Running != 1 || len(status.Workers[0].Jobs) != 1 {
		t.Errorf("the insider misses its job: %+v", status)
	}

	get[description](t, s, "/openapi.json").each(func(request string, op operation) {
		sample, body := f.sample(request, op)
		r, want := bearing(t, s, outsider, sample, body), http.StatusOK
		switch {
		case op.WholeFleet:
			want = http.StatusForbidden
		case sample != request || body != "":
			want = http.StatusNotFound
		}
		if r.status != want {
			t.Errorf("%s: status %d, want %d: %.200s", request, r.status, want, r.body)
		}
		for _, private := range []string{f.root, f.repoID, f.done.ID, f.workflow.ID, privateText} {
			if strings.Contains(r.body, private) && !strings.Contains(sample+body, private) {
				t.Errorf("%s gives %q away: %.200s", request, private, r.body)
			}
		}
		for _, p := range op.Parameters {
			for _, name := range []string{f.repoID, url.QueryEscape(f.root)} {
				if p.Name == "repo" && bearing(t, s, outsider, sample+"?repo="+name, "").status != http.StatusNotFound {
					t.Errorf("%s knows the repo %s", request, name)
				}
			}
		}
		// The refusals above are the scope's doing only if a token for the repo itself gets through.
		if r := bearing(t, s, insider, sample, body); !op.WholeFleet && op.OperationID != "getReport" && r.status != http.StatusOK {
			t.Errorf("%s with a token for the repo: status %d: %.200s", request, r.status, r.body)
		}
	})
}

func TestATokenActsUnderItsNameAndOnlyOnKnownRepos(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ctx, token := t.Context(), f.token(protocol.RightSubmit)
	service := client.New(f.URL, token.Secret, nil)
	req := protocol.Request{Kind: protocol.KindRole, Repo: filepath.Base(f.root)}
	req.Role = &protocol.RoleSpec{Name: "engineer", Task: servetest.Hold}
	job, err := service.Submit(ctx, req)
	testenv.Must(t, err)
	canceller := f.token(protocol.RightAdmin, f.root)
	admin := client.New(f.URL, canceller.Secret, nil)
	_, err = admin.Cancel(ctx, job.ID)
	testenv.Must(t, err)
	if job = f.Finish(job); job.SubmittedBy != token.Name || job.CancelledBy != canceller.Name {
		t.Errorf("the job was submitted by %q and cancelled by %q", job.SubmittedBy, job.CancelledBy)
	}
	if own, err := service.Jobs(ctx, protocol.JobFilter{SubmittedBy: token.Name}); err != nil || len(own) != 1 {
		t.Errorf("the token's own jobs: %+v, %v", own, err)
	}
	change, err := admin.SetTrust(ctx, protocol.TrustRequest{Repo: f.root, Role: "qa", Level: protocol.TrustObserver, Reason: "why"})
	if err != nil || change.Actor != canceller.Name {
		t.Errorf("the change of trust: %+v, %v", change, err)
	}
	req.NeedsTree = true
	if _, err := service.Submit(ctx, req); !failure.Is(err, failure.Forbidden) {
		t.Errorf("editing the server's checkout: %v", err)
	}
	unknown := protocol.Request{Kind: protocol.KindIndex, Repo: testenv.Repo(t, servetest.Project)}
	for _, c := range []*client.Client{service, admin} {
		if _, err := c.Submit(ctx, unknown); !failure.Is(err, failure.NotFound) {
			t.Errorf("indexing a folder that the server does not know: %v", err)
		}
	}
}

func TestALinkWorksOnceAndTheSecretsAreNotStored(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	_, code, _ := strings.Cut(s.SignInLink(), "code=")
	var sessions atomic.Int32
	var browsers sync.WaitGroup
	for range 8 {
		browsers.Go(func() {
			if bearing(t, s, code, "POST /api/v1/session", "").status == http.StatusOK {
				sessions.Add(1)
			}
		})
	}
	if browsers.Wait(); sessions.Load() != 1 {
		t.Errorf("one link opened %d sessions", sessions.Load())
	}
	token, err := s.CreateToken(t.Context(), protocol.TokenRequest{Name: "ci", Right: protocol.RightRead})
	testenv.Must(t, err)
	session := newPass(t, s, token.Secret, "/session")
	for _, name := range []string{"fleet.db", "fleet.db-wal"} {
		stored, err := os.ReadFile(s.Coordinator.Home.Path(name))
		testenv.Must(t, err)
		if strings.Contains(string(stored), token.Secret) || strings.Contains(string(stored), session) {
			t.Errorf("%s holds a secret", name)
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
			policy := r.header.Get("Content-Security-Policy")
			if !strings.Contains(policy, "default-src 'none'") || r.header.Get("X-Content-Type-Options") != "nosniff" {
				t.Errorf("%s lacks the security headers: %v", request, r.header)
			}
		}
	}
}
