package forge_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mars/configs"
	"mars/coordinator/forge"
	"mars/internal/failure"
)

// scripted is a client of a server whose answers a test writes. answer gets the number of the request, from 1.
func scripted(t *testing.T, answer func(n int64, w http.ResponseWriter, r *http.Request)) (forge.Forge, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(requests.Add(1), w, r) }))
	t.Cleanup(server.Close)
	return forge.NewServers(configs.Forges{{Kind: configs.GitHub, URL: server.URL, Token: "token"}})[0].Forge, &requests
}

func TestAShortRateLimitIsWaitedOut(t *testing.T) {
	var liftsAt time.Time
	f, requests := scripted(t, func(n int64, w http.ResponseWriter, _ *http.Request) {
		if n == 1 {
			liftsAt = time.Now().Add(time.Second)
		}
		if time.Now().Before(liftsAt) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	if err := f.Comment(t.Context(), forge.Ref{Repo: "a/b", Number: 1}, "text"); err != nil || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestNothingIsSentUnderALongRateLimit(t *testing.T) {
	reset := fmt.Sprint(time.Now().Add(time.Hour).Unix())
	for name, limit := range map[string]struct {
		status int
		header map[string]string
		body   string
	}{
		"GitHub's primary":      {http.StatusForbidden, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, ""},
		"GitHub's secondary":    {http.StatusForbidden, nil, `{"message": "You have exceeded a secondary rate limit."}`},
		"GitLab's":              {http.StatusTooManyRequests, map[string]string{"RateLimit-Remaining": "0", "RateLimit-Reset": reset}, ""},
		"the last that is left": {http.StatusOK, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, "{}"},
	} {
		f, requests := scripted(t, func(_ int64, w http.ResponseWriter, _ *http.Request) {
			for name, value := range limit.header {
				w.Header().Set(name, value)
			}
			http.Error(w, limit.body, limit.status)
		})
		_, _ = f.Self(t.Context())
		_, err := f.Self(t.Context())
		if class, _ := failure.Describe(err); class != failure.Busy || requests.Load() != 1 {
			t.Errorf("%s: got %v after %d requests", name, err, requests.Load())
		}
	}
}

func TestAFailedWriteIsNotRepeatedAndARedirectIsNotFollowed(t *testing.T) {
	for _, status := range []int{http.StatusBadGateway, http.StatusTemporaryRedirect} {
		f, requests := scripted(t, func(_ int64, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		})
		if err := f.Comment(t.Context(), forge.Ref{Repo: "a/b", Number: 1}, "text"); err == nil || requests.Load() != 1 {
			t.Errorf("%d: got %v after %d requests", status, err, requests.Load())
		}
	}
}

func TestAnUnchangedAnswerIsTakenFromTheCache(t *testing.T) {
	f, _ := scripted(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("ETag", `"1"`); r.Header.Get("If-None-Match") == `"1"` {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		fmt.Fprintf(w, `{"login": "answer-%d"}`, n)
	})
	for range 2 {
		same(t, "the login", must(f.Self(t.Context()))(t), "answer-1")
	}
}

func TestLocate(t *testing.T) {
	servers := forge.NewServers(configs.Forges{
		{Kind: configs.GitLab, URL: "https://git.example/lab/", Token: "token"},
		{Kind: configs.Gitea, URL: "http://tea.example:3000", Token: "token"},
	})
	for address, want := range map[string]string{
		"https://git.example/lab/group/sub/app.git":      "https://git.example/lab/group/sub/app.git",
		"https://GIT.example/lab/group/app/":             "https://git.example/lab/group/app.git",
		"git@git.example:group/app.git":                  "https://git.example/lab/group/app.git",
		"ssh://git@tea.example:2222/acme/app.js":         "http://tea.example:3000/acme/app.js.git",
		"http://me:secret@tea.example:3000/acme/.github": "http://tea.example:3000/acme/.github.git",
		"https://git.example/labs/group/app":             "",
		"http://git.example/lab/group/app":               "",
		"http://tea.example:3001/acme/app":               "",
		"http://tea.example:3000.other.example/acme/app": "",
		"http://tea.example:3000/acme/../admin":          "",
		"http://tea.example:3000/acme/app%3Fsudo=root":   "",
		"/srv/git/app.git":                               "",
	} {
		repo, err := servers.Locate(address)
		if err == nil && repo.CloneURL() != want || err != nil && want != "" {
			t.Errorf("%s: got %+v, %v; want %q", address, repo, err, want)
		}
		if env := must(servers.GitEnv(t.Context(), address))(t); want == "" && env != nil {
			t.Errorf("git would get the token for %s", address)
		}
	}
}

func TestOnlyASignedWebhookIsHeard(t *testing.T) {
	servers := forge.NewServers(configs.Forges{
		{Kind: configs.GitHub, URL: "https://hub.example", WebhookSecret: "It's a Secret to Everybody"},
		{Kind: configs.GitLab, URL: "https://lab.example", WebhookSecret: "lab-secret"},
		{Kind: configs.GitLab, URL: "https://no-secret.example"},
		{Kind: configs.Gitea, URL: "https://no-key.example"},
	})
	// The example in GitHub's guide to validating deliveries.
	same(t, "the signature", forge.Signature("It's a Secret to Everybody", []byte("Hello, World!")),
		"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")
	const hub, lab = `{"repository": {"full_name": "a/b"}}`, `{"repository": {"name": "d"}, "project": {"path_with_namespace": "c/d"}}`
	signature := forge.Signature("It's a Secret to Everybody", []byte(hub))
	for _, c := range []struct{ header, value, body, want string }{
		{"X-Hub-Signature-256", signature, hub, "204 https://hub.example/a/b.git"},
		{"X-Gitlab-Token", "lab-secret", lab, "204 https://lab.example/c/d.git"},
		{"X-Hub-Signature-256", signature, hub + " ", "401 "},
		{"X-Hub-Signature-256", forge.Signature("", []byte(hub)), hub, "401 "},
		{"X-Gitlab-Token", "", lab, "401 "},
		{"X-Gitlab-Token", "lab-secret", strings.Repeat(" ", 3<<20) + lab, "413 "},
	} {
		heard, response := "", httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body))
		request.Header.Set(c.header, c.value)
		servers.Webhook(func(r forge.Repo) { heard += r.CloneURL() }).ServeHTTP(response, request)
		same(t, c.header+": "+c.value, fmt.Sprint(response.Code, " ", heard), c.want)
	}
}

func TestQuotedTextLooksTheSameAndDoesNothing(t *testing.T) {
	active := regexp.MustCompile(`(?im)@[\w*\\]|[#!]\d|gh-\d|://|www\.\w|^[\s>]*/|<[a-z!]|&#|&\w+;|\]\(|\[skip|^[^>]`)
	pieces := strings.Fields("@ # ! 1 a GH - : / // www . < > & ; [ ] ( ) ` * \\ skip <!-- mars:x -->")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(append(pieces, " ", "\n", "\r\n"))).Draw(t, "pieces"), "")
		quoted := forge.Quote(text, 1<<20)
		if found := active.FindString(quoted); found != "" || forge.MarkOf(quoted) != "" {
			t.Fatalf("%q is active in %q", found, quoted)
		}
		if seen := strings.ReplaceAll(forge.Inert(text, 1<<20), "\u2060", ""); seen != strings.ReplaceAll(strings.TrimSpace(text), "\r", "") {
			t.Fatalf("%q looks like %q", text, seen)
		}
	})
}
