package forgetest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"mars/configs"
	"mars/coordinator/forge"
	"mars/internal/testenv"
)

// accounts lists the people. An account's id is its place here, from 1.
var accounts = []string{Bot, Writer, Triager, Outsider}

// StandIn is the state behind the stand-ins for GitHub and GitLab.
type StandIn struct {
	settings configs.Forge
	token    string
	self     string
	dir      string // holds the bare repos
	pullHead string // the format of a pull request's ref
	mux      *http.ServeMux

	mu       sync.Mutex
	lastID   int64
	repos    []string
	issues   []*issue
	statuses map[string]string // by commit
}

type issue struct {
	forge.Ref
	title, body, author string
	state               forge.State
	labelled, draft     bool
	branch, base        string
	updated             time.Time
	history             []entry
}

func (i *issue) hasLabels(labels string) bool { return labels == "" || labels == "mars" && i.labelled }

// entry is one thing that happened to an issue.
type entry struct {
	id           int64
	kind         entryKind
	author, body string
	at           time.Time
	verdict      Verdict // of a review, and of its line comments
	review       int64   // the review that holds a line comment
	path         string
	line         int
}

type entryKind int

const (
	labelled entryKind = iota
	edited
	commented
	reviewed
	commentedOnLine
)

func newStandIn(t testing.TB, kind, pullHead string) *StandIn {
	s := &StandIn{
		token: rand.Text(), self: Bot, dir: testenv.Dir(t), pullHead: pullHead, mux: http.NewServeMux(), statuses: map[string]string{},
	}
	backend := &cgi.Handler{
		Path: testenv.Need(t, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + Bot},
	}
	s.mux.HandleFunc("/"+Org+"/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != s.token {
			http.Error(w, "sign in", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	server := httptest.NewServer(s.mux)
	t.Cleanup(server.Close)
	s.settings = configs.Forge{Kind: kind, URL: server.URL, TokenEnv: "FORGE_TOKEN", Token: s.token}
	return s
}

// refusal is an answer other than success.
type refusal struct {
	status  int
	message string
}

var notFound = refusal{http.StatusNotFound, "Not Found"}

// handle serves one operation to whoever has the token. It answers with a refusal, a page of a list, or one value.
func (s *StandIn) handle(pattern string, answer func(r *http.Request) any) {
	s.handleFor(func(token string) bool { return token == s.token }, pattern, answer)
}

func (s *StandIn) handleFor(admits func(token string) bool, pattern string, answer func(r *http.Request) any) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var value any = refusal{http.StatusUnauthorized, "Bad credentials"}
		if admits(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
			value = answer(r)
		}
		switch v := value.(type) {
		case refusal:
			http.Error(w, string(fill(`{"message": %s}`, v.message)), v.status)
			return
		case []json.RawMessage:
			value = s.page(w, r, v)
		}
		body := fill("%s", value)
		etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(body))
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		_, _ = w.Write(body) // the client may have gone
	})
}

// page gives ten items at most, so that tests meet paging.
func (s *StandIn) page(w http.ResponseWriter, r *http.Request, items []json.RawMessage) []json.RawMessage {
	const size = 10
	query := r.URL.Query()
	number, _ := strconv.Atoi(query.Get("page"))
	number = max(number, 1)
	if len(items) > number*size {
		query.Set("page", strconv.Itoa(number+1))
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.settings.URL, r.URL.EscapedPath(), query.Encode()))
	}
	return append([]json.RawMessage{}, items[min((number-1)*size, len(items)):min(number*size, len(items))]...)
}

// handleIssue serves an operation on the issue that find picks out of the request.
func (s *StandIn) handleIssue(pattern string, find func(*http.Request) *issue, answer func(*http.Request, *issue) any) {
	s.handle(pattern, func(r *http.Request) any {
		if found := find(r); found != nil {
			return answer(r, found)
		}
		return notFound
	})
}

// decode reads a request's body. What is malformed stays empty, and is refused as missing.
func decode[T any](r *http.Request) (body T) {
	_ = json.NewDecoder(r.Body).Decode(&body)
	return body
}

// render lists the items for which show returns JSON.
func render[T any](items []T, show func(T) json.RawMessage) []json.RawMessage {
	shown := []json.RawMessage{}
	for _, item := range items {
		if value := show(item); value != nil {
			shown = append(shown, value)
		}
	}
	return shown
}

func (s *StandIn) find(ref forge.Ref) *issue {
	if at := slices.IndexFunc(s.issues, func(i *issue) bool { return i.Ref == ref }); at >= 0 {
		return s.issues[at]
	}
	return nil
}

// add numbers an issue. GitLab counts issues and merge requests apart.
func (s *StandIn) add(i *issue) *issue {
	i.Number, i.state, i.updated = 1, forge.Open, time.Now()
	for _, other := range s.issues {
		if other.Repo == i.Repo && (other.Pull == i.Pull || s.settings.Kind == configs.GitHub) {
			i.Number++
		}
	}
	s.issues = append(s.issues, i)
	if i.Pull {
		s.git(i.Repo, "symbolic-ref", fmt.Sprintf(s.pullHead, i.Number), "refs/heads/"+i.branch)
	}
	return i
}

// mayPropose reports whether a branch exists and has no open pull request.
func (s *StandIn) mayPropose(repo, branch string) bool {
	return s.head(repo, branch) != "" &&
		!slices.ContainsFunc(s.issues, func(i *issue) bool { return i.Repo == repo && i.branch == branch && i.state == forge.Open })
}

func (s *StandIn) record(i *issue, e entry) entry {
	s.lastID++
	e.id, e.at, i.updated = s.lastID, time.Now(), time.Now()
	i.history = append(i.history, e)
	return e
}

// git returns what a command printed in a bare repo, or "" if it failed.
func (s *StandIn) git(repo string, args ...string) string {
	out, _ := exec.Command("git", append([]string{"--git-dir", s.GitURL(repo)}, args...)...).Output()
	return strings.TrimSpace(string(out))
}

func (s *StandIn) head(repo, branch string) string {
	return s.git(repo, "rev-parse", "--verify", "--quiet", "refs/heads/"+branch)
}

// addsLine reports whether a commit of a pull request adds a line. The services refuse a comment outside the diff.
func (s *StandIn) addsLine(i *issue, commit, path string, line int) bool {
	blame := s.git(i.Repo, "blame", "-s", fmt.Sprintf("-L%d,%d", line, line), i.base+".."+commit, "--", path)
	return blame != "" && !strings.HasPrefix(blame, "^")
}

func (s *StandIn) Settings() configs.Forge { return s.settings }

func (s *StandIn) GitURL(repo string) string { return filepath.Join(s.dir, repo+".git") }

func (s *StandIn) NewRepo(t testing.TB, name string, files map[string]string) string {
	t.Helper()
	repo := Org + "/" + name
	testenv.Git(t, s.dir, "clone", "--quiet", "--bare", testenv.Repo(t, files), s.GitURL(repo))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos = append(s.repos, repo)
	return repo
}

func (s *StandIn) Protect(t testing.TB, repo string) {
	const hook = "#!/bin/sh\ncase $1 in refs/heads/mars/*) echo 'protected branch'; exit 1; esac\n"
	testenv.Must(t, os.WriteFile(filepath.Join(s.GitURL(repo), "hooks", "update"), []byte(hook), 0o755))
}

func (s *StandIn) OpenIssue(_ testing.TB, as, repo, title, body string) forge.Ref {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(&issue{Ref: forge.Ref{Repo: repo}, title: title, body: body, author: as}).Ref
}

func (s *StandIn) OpenPull(_ testing.TB, as, repo, branch, title string) forge.Ref {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(&issue{Ref: forge.Ref{Repo: repo, Pull: true}, title: title, author: as, branch: branch, base: "main"}).Ref
}

func (s *StandIn) change(ref forge.Ref, change func(*issue)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.find(ref))
}

func (s *StandIn) Edit(_ testing.TB, as string, ref forge.Ref, body string) {
	s.change(ref, func(i *issue) { i.body = body; s.record(i, entry{kind: edited, author: as}) })
}

func (s *StandIn) Label(_ testing.TB, as string, ref forge.Ref) {
	s.change(ref, func(i *issue) { i.labelled = true; s.record(i, entry{kind: labelled, author: as}) })
}

func (s *StandIn) Comment(_ testing.TB, as string, ref forge.Ref, body string) {
	s.change(ref, func(i *issue) { s.record(i, entry{kind: commented, author: as, body: body}) })
}

func (s *StandIn) Review(_ testing.TB, as string, ref forge.Ref, verdict Verdict, body string, lines ...forge.LineComment) {
	s.change(ref, func(i *issue) { s.review(i, as, verdict, body, lines) })
}

func (s *StandIn) review(i *issue, as string, verdict Verdict, body string, lines []forge.LineComment) {
	review := s.record(i, entry{kind: reviewed, author: as, body: body, verdict: verdict})
	for _, l := range lines {
		s.record(i, entry{kind: commentedOnLine, author: as, body: l.Body, verdict: verdict, review: review.id, path: l.Path, line: l.Line})
	}
}

func (s *StandIn) Close(_ testing.TB, ref forge.Ref) {
	s.change(ref, func(i *issue) { i.state = forge.Closed })
}

func (s *StandIn) Merge(_ testing.TB, ref forge.Ref) {
	s.change(ref, func(i *issue) {
		i.state = forge.Merged
		s.git(i.Repo, "update-ref", "refs/heads/"+i.base, "refs/heads/"+i.branch)
	})
}

func (s *StandIn) Status(_ testing.TB, _, commit string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.statuses[commit]
}
