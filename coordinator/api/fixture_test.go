package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mars/cmd/mars/app/servetest"
	"mars/coordinator/api"
	"mars/coordinator/forge/forgetest"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

// fixture is a server with one repo that has something of everything.
type fixture struct {
	*servetest.Server
	t        *testing.T
	root     string
	repoID   string
	done     protocol.JobInfo
	workflow protocol.Workflow
	tokens   int
}

// privateText is in the task, the goal and the records of the fixture's repo.
const privateText = "private to this repo"

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, root: testenv.Repo(t, servetest.Project)}
	f.Server = servetest.Start(t, modeltest.Write("notes.txt", privateText), modeltest.End("completed"))
	f.repoID, f.done = f.Index(f.root).RepoID, f.Finish(f.Engineer(f.root, privateText))
	testenv.Must(t, f.AddCheck(t.Context(), f.root,
		protocol.Check{Name: privateText, Role: "qa", Command: []string{"true"}, Time: time.Now()}))
	f.workflow = f.heldLifecycle(privateText)
	testenv.Until(t, "the lifecycle's job runs", func() bool {
		status, err := f.Status(t.Context())
		return err == nil && status.Running == 1
	})
	f.AddReports(privateText)
	return f
}

func (f *fixture) heldLifecycle(goal string) protocol.Workflow {
	req := protocol.LifecycleRequest{Repo: f.root, Goal: goal + servetest.Hold, Profile: protocol.ProfileObserver}
	start, err := f.StartLifecycle(f.t.Context(), req)
	testenv.Must(f.t, err)
	return *start.Workflow
}

func (f *fixture) token(right protocol.Right, repos ...string) protocol.NewToken {
	f.tokens++
	token, err := f.CreateToken(f.t.Context(), protocol.TokenRequest{Name: fmt.Sprint("token", f.tokens), Right: right, Repos: repos})
	testenv.Must(f.t, err)
	return token
}

// sample returns a request for an operation that concerns the fixture's repo, and that the operator
// can make with success. A new operation needs a line here only if it takes a body, or if the usual
// item of its collection will not do.
func (f *fixture) sample(request string, op operation) (sample, body string) {
	collection, _, _ := strings.Cut(strings.TrimPrefix(request[strings.Index(request, "/"):], api.Prefix+"/"), "/")
	id := map[string]string{"jobs": f.done.ID, "repos": f.repoID, "workflows": f.workflow.ID, "reports": "1"}[collection]
	switch op.OperationID {
	case "cancelJob", "retryJob":
		id = f.cancelledJob()
	case "cancelWorkflow":
		id = f.heldLifecycle("to be cancelled").ID
	case "getCampaign", "getCampaignDiff", "publishCampaign":
		id = f.campaign(privateText, false)
	case "cancelCampaign":
		id = f.campaign(servetest.Hold, true)
	case "revokeToken":
		id = f.token(protocol.RightRead).Name
	case "refreshRepo", "unregisterRepo":
		testenv.Must(f.t, f.Ledger.SaveRepo(f.t.Context(), protocol.RepoInfo{ID: f.repoID, Root: f.root, Registered: true}))
	}
	const now = `"2026-01-02T03:04:05Z"`
	f.tokens++
	body = strings.ReplaceAll(map[string]string{
		"submitJob":      `{"kind":"index","repo":"REPO"}`,
		"startLifecycle": `{"repo":"REPO","goal":"Plan.","dry_run":true}`,
		"runCampaign":    fmt.Sprintf(`{"name":"made%d","repos":["REPO"],"task":"Nothing."}`, f.tokens),
		"registerRepo":   `{"repo":"REPO"}`,
		"findImpact":     `{"paths":["calc.go"]}`,
		"setTrust":       `{"repo":"REPO","role":"qa","level":"observer","reason":"a test"}`,
		"addCheck":       `{"name":"n","role":"qa","command":["true"],"exit_code":0,"passed":true,"duration_ms":1,"time":` + now + `}`,
		"addToolCall":    `{"tool":"file_write","role":"","execution_profile":"host","trust":"contributor","ok":true,"time":` + now + `}`,
		"addReport":      `{"kind":"smoke","title":"t","created_at":` + now + `,"body":{}}`,
		"createToken":    fmt.Sprintf(`{"name":"made%d","rights":"read"}`, f.tokens),
	}[op.OperationID], "REPO", f.repoID)
	if op.RequestBody != nil && body == "" || strings.Contains(request, "{id}") && id == "" {
		f.t.Errorf("fixture.sample has no id or no body for %s", op.OperationID)
	}
	query := map[string]string{
		"getCampaignDiff": "?repo=" + f.repoID, "listOrgRepos": "?org=" + f.Forge.Settings().URL + "/" + forgetest.Org,
	}
	return strings.Replace(request, "{id}", id, 1) + query[op.OperationID], body
}

// campaign returns the name of a campaign that has ended, or that was cancelled. Each is made only once.
func (f *fixture) campaign(task string, cancelled bool) string {
	ctx, name := f.t.Context(), fmt.Sprint("cancelled-", cancelled)
	if _, err := f.Campaign(ctx, name); err == nil {
		return name
	}
	_, err := f.RunCampaign(ctx,
		protocol.CampaignRequest{Name: name, Repos: []string{f.root}, CampaignChange: protocol.CampaignChange{Task: task}})
	if err == nil && cancelled {
		_, err = f.CancelCampaign(ctx, name)
	}
	testenv.Must(f.t, err)
	testenv.Until(f.t, "the campaign has ended", func() bool {
		campaign, err := f.Campaign(ctx, name)
		return err == nil && campaign.Status != "running"
	})
	return name
}

// cancelledJob returns a job that can be retried, and whose cancelling can be repeated.
func (f *fixture) cancelledJob() string {
	job := f.Engineer(f.root, servetest.Hold)
	_, err := f.Cancel(f.t.Context(), job.ID)
	testenv.Must(f.t, err)
	return f.Finish(job).ID
}
