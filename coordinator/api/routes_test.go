package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mars/client"
	"mars/cmd/mars/app/servetest"
	"mars/coordinator"
	"mars/coordinator/api"
	"mars/coordinator/store"
	"mars/indexer/graph"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestSubmitWaitAndCount(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	body := fmt.Sprintf(`{"kind":"index","repo":%q,"key":"build-1"}`, testenv.Repo(t, servetest.Project))
	job := decode[protocol.JobInfo](t, send(t, s, "POST /api/v1/jobs", body))
	if job = get[protocol.JobInfo](t, s, "/jobs/"+job.ID+"?wait=300"); job.State != protocol.StateSucceeded {
		t.Fatalf("after the wait: %+v", job)
	}
	if again := decode[protocol.JobInfo](t, send(t, s, "POST /api/v1/jobs", body)); again.ID != job.ID {
		t.Errorf("the same key made another job: %s", again.ID)
	}
	if whole, brief := get[[]protocol.JobInfo](t, s, "/jobs"), get[[]protocol.JobInfo](t, s, "/jobs?results=omit"); len(whole[0].Counters) == 0 || brief[0].Counters != nil {
		t.Errorf("with results: %+v; without: %+v", whole, brief)
	}
	if byPath := get[[]protocol.JobInfo](t, s, "/jobs?repo="+url.QueryEscape(job.Repo)); len(byPath) != 1 {
		t.Errorf("by the path that it was submitted with: %+v", byPath)
	}
	fresh := protocol.JobFilter{RepoID: testenv.Repo(t, servetest.Project), Limit: 1}
	if none, err := client.New(s.URL, s.Token, nil).Jobs(t.Context(), fresh); err != nil || none == nil || len(none) > 0 {
		t.Errorf("a command's list for a new repo: %v, %v", none, err)
	}
	steps := get[[]store.Step](t, s, "/metrics/timeline?step=3600&steps=2")
	if len(steps) != 2 || steps[0].Succeeded+steps[1].Succeeded != 1 {
		t.Errorf("timeline: %+v", steps)
	}
	scrape := send(t, s, "GET /metrics", "").body
	for _, line := range []string{
		`mars_jobs_finished_total{kind="index",state="succeeded"} 1`, `mars_jobs_finished_total{kind="role",state="failed"} 0`,
		`mars_job_duration_seconds_count{kind="index"} 1`, `mars_job_wait_seconds_count{kind="index"} 1`,
		"mars_jobs_queued 0", "mars_workers 1", "mars_worker_slots 2", "mars_messages_rejected_total 0",
	} {
		if !strings.Contains(scrape, "\n"+line+"\n") {
			t.Errorf("/metrics lacks %s", line)
		}
	}
}

func TestBadRequestsAreNamed(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	repoID := s.Index(testenv.Repo(t, servetest.Project)).RepoID
	impact := "POST /api/v1/repos/" + repoID + "/impact"
	for _, c := range []struct {
		request, body string
		status        int
		says          string
	}{
		{"GET /api/v1/jobs?stat=failed", "", http.StatusBadRequest, "stat"},
		{"GET /api/v1/jobs?state=done", "", http.StatusBadRequest, "succeeded"},
		{"GET /api/v1/jobs?state=failed&state=queued", "", http.StatusBadRequest, "more than once"},
		{"GET /api/v1/jobs?limit=0", "", http.StatusBadRequest, "limit"},
		{"GET /api/v1/metrics/timeline?steps=1000000", "", http.StatusBadRequest, "1000"},
		{"GET /api/v1/job", "", http.StatusNotFound, "openapi.json"},
		{"DELETE /api/v1/jobs/1", "", http.StatusMethodNotAllowed, "use GET"},
		{"GET /api/v1/jobs?repo=calc", "", http.StatusNotFound, "mars repos"},
		{"POST /api/v1/jobs", "", http.StatusBadRequest, "kind"},
		{"POST /api/v1/jobs", "kind=index", http.StatusBadRequest, "not JSON at byte 1"},
		{"POST /api/v1/jobs", `[]`, http.StatusBadRequest, "the request body must be an object"},
		{"POST /api/v1/jobs", `{"key":1742}`, http.StatusBadRequest, "key must be a string, but is a JSON number"},
		{"POST /api/v1/jobs", `{"role":"qa"}`, http.StatusBadRequest, `"role must be an object`},
		{"POST /api/v1/jobs", `{}}`, http.StatusBadRequest, "one object"},
		{impact, "\uFEFF" + `{"paths":"calc.go"}` + "\r\n", http.StatusBadRequest, "paths must be a list"},
		{"POST /api/v1/jobs", `{"kind":"index","rep":"x"}`, http.StatusBadRequest, "rep"},
		{"POST /api/v1/jobs", `{} {}`, http.StatusBadRequest, "one object"},
		{"POST /api/v1/jobs", `{"key":"` + strings.Repeat("k", protocol.MaxMessageBytes) + `"}`, http.StatusConflict, "512 KiB"},
		{"POST /api/v1/jobs", `{"kind":"role","repo":"` + repoID + `","role":{"name":"plumber"}}`, http.StatusBadRequest, "engineer"},
		{"POST /api/v1/jobs", `{"kind":"index","repo":"` + repoID + `","continues":"none"}`, http.StatusConflict, "no finished job"},
		{"GET /api/v1/workflows?kind=lifecylce", "", http.StatusBadRequest, "lifecycle"},
		{"POST /api/v1/tokens", `{"name":"mars:schedule","rights":"read"}`, http.StatusBadRequest, "name"},
		{"POST /api/v1/tokens", `{"name":"ci","rights":"write"}`, http.StatusBadRequest, "submit"},
		{"POST /api/v1/tokens", `{"name":"ci","rights":"read","repos":[""]}`, http.StatusNotFound, "mars repos"},
		{"POST /api/v1/repos", `{}`, http.StatusBadRequest, "remote"},
		{impact, `{"paths":["../other"]}`, http.StatusBadRequest, "outside the repo"},
		{impact, `{"limit":5000}`, http.StatusBadRequest, "2000"},
		{impact, `{"base_ref":"no-such-branch"}`, http.StatusNotFound, "no-such-branch"},
	} {
		if r := send(t, s, c.request, c.body); r.status != c.status || !strings.Contains(r.body, c.says) {
			t.Errorf("%s %.40s: status %d, %.200s; want %d and %q", c.request, c.body, r.status, r.body, c.status, c.says)
		}
	}
}

func TestDiffOfAJob(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t, modeltest.Write("a é\".txt", "one\ntwo\n"), modeltest.Shell(`rm double.go; mv calc.go c.go; printf 'a\0b' > image.bin; seq 400000 > long.txt`), modeltest.End("completed"))
	root := testenv.Repo(t, servetest.Project)
	if diff := get[api.Diff](t, s, "/jobs/"+s.Index(root).ID+"/diff"); diff.Head != "" || len(diff.Files) != 0 {
		t.Errorf("an index job has a diff: %+v", diff)
	}
	job := s.Finish(s.Engineer(root, "Change things."))
	diff := get[api.Diff](t, s, "/jobs/"+job.ID+"/diff")
	want := []api.DiffFile{{Path: "a é\".txt", Added: 2}, {Path: "c.go", RenamedFrom: "calc.go"}, {Path: "double.go", Removed: 3}, {Path: "image.bin", Binary: true}, {Path: "long.txt", Added: 400000}}
	if !slices.Equal(diff.Files, want) {
		t.Errorf("files: %+v; the job: %+v", diff.Files, job)
	}
	if !diff.Truncated || len(diff.Patch) > 1<<20 || !strings.Contains(diff.Patch, "+one\n+two\n") || !strings.HasSuffix(diff.Patch, "\n") {
		t.Errorf("the patch should be cut at a line: truncated %v, %d bytes", diff.Truncated, len(diff.Patch))
	}
	testenv.Git(t, root, "branch", "--delete", "--force", job.Branch)
	testenv.Git(t, root, "gc", "--quiet", "--prune=now")
	if r := send(t, s, "GET /api/v1/jobs/"+job.ID+"/diff", ""); r.status != http.StatusNotFound {
		t.Errorf("with the commits gone: status %d, %.200s", r.status, r.body)
	}
}

func TestGraphAndImpactFollowTheTree(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	root := testenv.Repo(t, servetest.Project)
	repo := "/repos/" + s.Index(root).RepoID
	if g := get[api.Graph](t, s, repo+"/graph"); g.Status != graph.Fresh || g.Languages["go"] != 3 {
		t.Errorf("after an index: %+v", g)
	}
	testenv.Write(t, root, map[string]string{"calc.go": "package calc\n\nfunc Add(a, b int) int { return b + a }\n"})
	for range 2 { // looking refreshes nothing
		if g := get[api.Graph](t, s, repo+"/graph"); g.Status != graph.Stale || g.Outdated != 1 {
			t.Errorf("after an edit: %+v", g)
		}
	}
	var route []string
	for _, hop := range decode[api.Impact](t, send(t, s, "POST /api/v1"+repo+"/impact", "{}")).Stops["calc_test.go"] {
		route = append(route, hop.Name)
	}
	if want := []string{"TestDouble", "Double", "Add"}; !slices.Equal(route, want) {
		t.Errorf("the route is %v, want %v", route, want)
	}
	testenv.Must(t, os.RemoveAll(root))
	if r := send(t, s, "GET /api/v1"+repo+"/graph", ""); r.status != http.StatusNotFound || !strings.Contains(r.body, "--moved-from") {
		t.Errorf("with the folder gone: status %d, %s", r.status, r.body)
	}
}

func TestRolesShowTheTrustThatAJobWouldGet(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	root := testenv.Repo(t, map[string]string{".harness/manifest.yaml": "name: x\nroles:\n  qa:\n    trust_level: observer\n"})
	repo := "/repos/" + s.Index(root).RepoID
	for _, role := range []string{"engineer", "qa"} {
		s.Record(root, func(db *store.Store) error {
			testenv.Must(t, db.AddCheck(t.Context(), protocol.Check{Role: role, Passed: role == "qa", Time: time.Now()}))
			return db.SetTrust(t.Context(), protocol.TrustChange{Role: role, Level: protocol.TrustAutonomous, Reason: "earned"})
		})
	}
	roles := get[coordinator.RepoDetail](t, s, repo).Roles
	for _, want := range []coordinator.Role{
		{Name: "engineer", Trust: protocol.TrustAutonomous, TrustSource: "stored", TrustReason: "earned", Bad: 1},
		{Name: "qa", Trust: protocol.TrustObserver, TrustSource: "manifest", Good: 1},
		{Name: "reviewer", Trust: protocol.TrustObserver, TrustSource: "default"},
	} {
		if !slices.Contains(roles, want) {
			t.Errorf("%+v is not among %+v", want, roles)
		}
	}
	testenv.Commit(t, root, "Break the manifest", map[string]string{".harness/manifest.yaml": "rolls: {}\n"})
	if detail := get[coordinator.RepoDetail](t, s, repo); !strings.Contains(detail.RolesProblem, "rolls") || len(detail.Checks) != 2 {
		t.Errorf("with a broken manifest: %+v", detail)
	}
}

func TestReposArePagedAndSearched(t *testing.T) {
	t.Parallel()
	s := servetest.Start(t)
	s.Seed(30, 300)
	queued := protocol.JobInfo{ID: protocol.NewID(time.Now()), Run: 1, RepoID: "service-0012", State: protocol.StateQueued}
	testenv.Must(t, s.Ledger.IndexJobs(t.Context(), "", []protocol.JobInfo{queued}, nil))
	page := get[protocol.RepoPage](t, s, "/repos?search=SERVICE-001&offset=2&limit=3")
	if first := page.Repos[0]; page.Total != 10 || len(page.Repos) != 3 || first.ID != queued.RepoID || first.Queued != 1 || first.LastJob.ID != queued.ID {
		t.Errorf("got %+v", page)
	}
	if page := get[protocol.RepoPage](t, s, "/repos?search=%25"); page.Total != 0 || page.Repos == nil {
		t.Errorf("a percent sign is no wildcard: %+v", page)
	}
}
