package web_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mars/cmd/mars/app/servetest"
	"mars/configs"
	"mars/coordinator/forge"
	"mars/coordinator/forge/forgetest"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

// shop has a test that mars can run in a moment.
var shop = map[string]string{
	"package.json": `{"name": "shop", "type": "module", "scripts": {"test": "node --test"}}`,
	"price.js":     "export function total(net) {\n  return net * 1.2;\n}\n",
	"price.test.js": "import assert from 'node:assert';\nimport test from 'node:test';\nimport { total } from './price.js';\n\n" +
		"test('adds tax', () => assert.equal(total(10), 12));\n",
}

const (
	roundTask = "Round totals to whole cents"
	taxTask   = "Lower the tax rate for books"
	dateTask  = "Show the delivery date on receipts"
	question  = "Should dates be in UTC, or in the customer's time zone?"
)

// shopModel does roundTask well, breaks the test in taxTask, and asks about dateTask until it is answered.
func shopModel(req modeltest.Request) modeltest.Answer {
	edit := func(expression string) modeltest.Answer {
		return req.Pick([]modeltest.Answer{
			modeltest.Call("code_search", `{"query":"total"}`),
			modeltest.Using(40_000, 0, 900, modeltest.Write("price.js", "export function total(net) {\n  return "+expression+";\n}\n")),
			modeltest.End("completed"),
		})
	}
	switch {
	case req.Role() == "planner":
		return modeltest.End("completed")
	case req.Role() != "engineer":
		return modeltest.End("approved")
	case strings.Contains(req.Prompt(), taxTask):
		return edit("net * 1.05")
	case strings.Contains(req.Prompt(), dateTask) && !strings.Contains(req.Body, "Use UTC."):
		return modeltest.Call("job_disposition_record", `{"status":"blocked","reason":"`+question+`"}`)
	}
	return edit("Math.round(net * 120) / 100")
}

func startShops(t *testing.T) *servetest.Server {
	testenv.Need(t, "node")
	return servetest.StartWith(t, func(cfg *configs.Config) {
		cfg.Model.Price, cfg.Budget.DailyUSD = configs.Price{Input: "3", Output: "15"}, 5
	}, shopModel)
}

// addShop registers a repo of the forge, in which the engineer may edit.
func addShop(t *testing.T, s *servetest.Server, name string) protocol.RepoInfo {
	r, err := s.Register(t.Context(), protocol.Registration{Remote: s.Forge.Settings().URL + "/" + s.Forge.NewRepo(t, name, shop) + ".git"})
	testenv.Must(t, err)
	_, err = s.SetTrust(t.Context(), protocol.TrustRequest{Repo: r.ID, Role: "engineer", Level: protocol.TrustContributor, Reason: "a trial"})
	testenv.Must(t, err)
	return r
}

func engineer(t *testing.T, s *servetest.Server, r protocol.RepoInfo, task string) protocol.JobInfo {
	job, err := s.Submit(t.Context(), protocol.Request{
		Kind: protocol.KindRole, Repo: r.ID, Spec: protocol.Spec{Role: &protocol.RoleSpec{Name: "engineer", Task: task}},
	})
	testenv.Must(t, err)
	return job
}

func token(t *testing.T, s *servetest.Server, name string, right protocol.Right) string {
	made, err := s.CreateToken(t.Context(), protocol.TokenRequest{Name: name, Right: right})
	testenv.Must(t, err)
	return made.Secret
}

func TestFromTheFirstPageToAnAnswerAndAPullRequest(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s := startShops(t)
		r := addShop(t, s, "shop")
		asking, broken := engineer(t, s, r, dateTask), engineer(t, s, addShop(t, s, "billing"), taxTask)
		b.signIn(s.URL, token(t, s, "ada", protocol.RightSubmit))

		b.press("a", "New task")
		b.choose("repo", "shop")
		b.choose("role", "engineer alone")
		b.choose("result", "A pull request")
		b.fill("task", roundTask)
		b.audit("new-task")
		b.press("button", "Start")
		b.see("#state", "verified")
		b.see("[aria-label='Get the change'] a[target]", "/shop/")
		b.see("[aria-label=About]", "Byada")
		b.see("[aria-label=Diff] .good", "+  return Math.round")
		b.press("summary", "code_search")
		b.see("[open] pre", "price.js")
		const order = "Task,Outcome,Verification,Diff,Get the change,Continue,Trace"
		if got := b.eval("[...document.querySelectorAll('main h2')].map(e => e.textContent)"); !strings.HasPrefix(got, order) {
			t.Errorf("the job's page has %s", got)
		}
		b.audit("job")

		b.press("nav a", "Overview")
		b.see("[aria-label='Need input'] tr", question)
		b.see("[aria-label='Failed verification'] tr", broken.ID)
		b.see("[aria-label='Open pull requests'] a[target]", roundTask)
		b.see(".figures", "Need input1Failed verification1Open pull requests1Spent today (UTC)$0.")
		b.see(".figures", "of $5.00")
		b.lacks("$0.00of")
		b.audit("overview")

		b.press("[aria-label='Need input'] a", dateTask)
		b.fill("message", "Use UTC.")
		b.audit("job-question")
		b.press("button", "Send the answer")
		b.see("[aria-label=About] a", asking.ID)
		b.see("[aria-label=Task]", "Then it was told: Use UTC.")
		b.see("#state", "verified")
		b.see(".copyable", "merge mars/")

		b.press("nav a", "Overview")
		b.press("[aria-label='Failed verification'] a", taxTask)
		b.see("[aria-label=Verification]", "adds tax")
		b.fill("message", "Mend the test. "+servetest.Hold)
		b.press("button", "Continue the job")
		b.see("[aria-label=About] a", broken.ID)
		b.press("nav a", "Overview")
		b.see(".figures", "Need input0")
		attention, err := s.Attention(t.Context())
		testenv.Must(t, err)
		for _, job := range attention.FailedVerification {
			if job.ID == broken.ID {
				t.Error("a job that was continued still waits for a person")
			}
		}
	})
}

func TestFollowingALifecycleRoleByRole(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s := startShops(t)
		addShop(t, s, "shop")
		b.signIn(s.URL, s.Token)
		start := func(task string) {
			b.open("#/new-task")
			b.fill("task", task+" "+servetest.Hold)
			b.press("button", "Start")
			b.see(".steps li", "plannerrunning")
		}
		start("Not this")
		b.press("button", "Cancel workflow")
		b.press("button", "Yes, cancel it")
		b.see("#state", "cancelled")

		start(roundTask)
		s.Release()
		b.see("#state", "completed")
		b.see(".steps li:nth-child(2)", "engineerverified")
		b.see(".copyable", "merge mars/")
		b.audit("workflow")
		b.press(".steps a", "engineer")
		b.press("dd a", "a workflow")
		b.see("h1", roundTask)
		b.press("nav a", "Workflows")
		b.see("tr", "Not this")
		b.audit("workflows")
	})
}

func TestStartingDespiteAWarningAndResumingAfterAPause(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		testenv.Need(t, "node")
		var keyMended atomic.Bool
		s := servetest.StartWith(t, func(*configs.Config) {}, func(req modeltest.Request) modeltest.Answer {
			if req.Role() == "engineer" && !keyMended.Load() {
				return modeltest.Status(http.StatusUnauthorized, `{"error": {"message": "the key has expired"}}`)
			}
			return shopModel(req)
		})
		root := testenv.Repo(t, shop)
		s.Index(root)
		_, err := s.SetTrust(t.Context(),
			protocol.TrustRequest{Repo: root, Role: "engineer", Level: protocol.TrustContributor, Reason: "a trial"})
		testenv.Must(t, err)
		testenv.Write(t, root, map[string]string{"draft.js": "// not committed\n"})
		wantWorkflows := func(want int) {
			t.Helper()
			if found, err := s.Workflows(t.Context(), protocol.WorkflowFilter{}); err != nil || len(found) != want {
				t.Fatalf("there are %d workflows, want %d (%v)", len(found), want, err)
			}
		}
		b.signIn(s.URL, token(t, s, "ada", protocol.RightSubmit))

		b.open("#/new-task")
		b.fill("task", "Not this")
		b.press("button", "Start")
		b.see("button", "Start anyway")
		b.fill("task", roundTask) // a warning holds only for what was asked
		b.seeNo("button", "Start anyway")
		b.press("button", "Start")
		b.see(".note", "they do not see your uncommitted changes")
		wantWorkflows(0)
		b.audit("new-task-warning")
		b.press("button", "Start anyway")
		b.see("#state", "paused")
		b.see("[aria-label='Where it stands']", "the key has expired")
		b.audit("workflow-paused")

		keyMended.Store(true)
		b.press("nav a", "Overview")
		b.press("[aria-label='Waiting to go on'] a", roundTask)
		b.press("button", "Resume")
		b.see("#state", "completed")
		b.see(".steps li:nth-child(3)", "engineerverified") // after the planner, who does not run again, and the attempt that failed
		b.seeNo("button", "Resume")
		wantWorkflows(1)
	})
}

func TestCancellingAndRetryingACampaign(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s, signals := startShops(t), testenv.Dir(t)
		_, err := s.RunCampaign(t.Context(), protocol.CampaignRequest{
			Name: "rate", Repos: []string{addShop(t, s, "shop").ID},
			CampaignChange: protocol.CampaignChange{Message: "Write the rate in full", Script: fmt.Sprintf(
				"test -e %q && sed -i s/1.2/1.20/ price.js || exec sleep 3600", filepath.Join(signals, "go"))},
		})
		testenv.Must(t, err)
		b.signIn(s.URL, token(t, s, "ada", protocol.RightSubmit))
		b.open("#/campaigns/rate")
		b.see("[aria-label=Repos] a", "its job")
		b.lacks("Retry the failed repos")

		b.press("button", "Cancel campaign")
		b.press("button", "Keep it")
		b.seeNo("dialog", "")
		b.see("#state", "running")
		b.press("button", "Cancel campaign")
		b.press("button", "Yes, cancel it")
		b.see("#state", "cancelled")
		b.see("[aria-label=Repos] tr", "the campaign was stopped")
		b.seeNo("button", "Cancel campaign")
		b.audit("campaign-cancelled")
		stopped, err := s.Campaign(t.Context(), "rate")
		testenv.Must(t, err)
		if job := s.Finish(protocol.JobInfo{ID: stopped.Repos[0].Job}); job.State != protocol.StateCancelled {
			t.Errorf("the campaign's job is %s", job.State)
		}

		testenv.Write(t, signals, map[string]string{"go": ""})
		b.press("button", "Retry the failed repos")
		b.see("#state", "ready")
		b.see(".preview .good", "net * 1.20")
		b.seeNo("button", "Retry the failed repos")
	})
}

func TestPreviewingAndPublishingACampaign(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s := startShops(t)
		addShop(t, s, "shop")
		addShop(t, s, "billing")
		b.signIn(s.URL, s.Token)
		b.press("nav a", "Campaigns")
		b.press("a", "New campaign")
		b.fill("name", "rate")
		b.choose("where", "All that are registered (2 repos)")
		b.fill("text", "sed -i s/1.2/1.20/ price.js")
		b.fill("message", "Write the rate in full")
		b.audit("new-campaign")
		b.press("button", "Run it")
		b.see("#state", "ready")
		b.see(".preview summary", "price.js+1−1")
		b.see(".preview .good", "net * 1.20")
		b.audit("campaign")

		b.press("nav a", "Overview")
		b.press("[aria-label='Waiting to go on'] a", "rate")
		b.press("button", "Publish")
		b.see("dialog", "to 2 repos")
		b.audit("question")
		b.press("button", "Yes, publish")
		b.until("document.querySelectorAll('td a[target]').length === 2")
		b.press("nav a", "Campaigns")
		b.see("tr", "in review")
		b.audit("campaigns")
	})
}

// The workflow of --pr ends when the pull request is opened, so only the forge knows what became of it.
func TestAMergedPullRequestIsNotListedAsOpen(t *testing.T) {
	t.Parallel()
	s := startShops(t)
	for _, name := range []string{"merged", "open"} {
		job, err := s.Submit(t.Context(), protocol.Request{
			Kind: protocol.KindRole, Repo: addShop(t, s, name).ID, PullRequest: true,
			Spec: protocol.Spec{Role: &protocol.RoleSpec{Name: "engineer", Task: roundTask}},
		})
		testenv.Must(t, err)
		testenv.Until(t, "the pull request is opened", func() bool {
			found, err := s.Workflows(t.Context(), protocol.WorkflowFilter{Key: job.ID, State: protocol.WorkflowSucceeded})
			return err == nil && len(found) == 1
		})
	}
	s.Forge.Merge(t, forge.Ref{Repo: forgetest.Org + "/merged", Number: 1, Pull: true})
	open, err := s.OpenPulls(t.Context())
	if err != nil || len(open.Pulls) != 1 || open.Pulls[0].Repo != "open" || open.Pulls[0].Problem != "" {
		t.Errorf("the open pull requests: %+v, %v", open, err)
	}
}

func TestAReadTokenIsOfferedNoAction(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s := startShops(t)
		job := s.Finish(engineer(t, s, addShop(t, s, "shop"), dateTask))
		b.signIn(s.URL, token(t, s, "guest", protocol.RightRead))
		b.open("#/new-task")
		b.see(".empty", "Your token can only read")
		b.open("#/jobs/" + job.ID)
		b.see("[aria-label=Outcome]", question)
		b.lacks("Send the answer")
		b.open("#/")
		b.see("tr", question)
		b.lacks("New task")
	})
}

func TestEachActionHappensOnceAndSaysWhenItDidNot(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s := servetest.Start(t, modeltest.End("no_work"))
		root, net := testenv.Repo(t, servetest.Project), startNetwork(t, s)
		s.Engineer(root, servetest.Hold)
		s.Engineer(root, servetest.Hold)
		job := s.Engineer(root, "Wait for a slot.\nThis is the second line. "+servetest.Hold)
		b.signIn(net.URL, s.Token)
		b.open("#/jobs/" + job.ID)
		b.see("#state", "queued")
		b.see("[aria-label=Task]", "This is the second line.")

		b.doubleClick("button", "Cancel job", func() { b.see("dialog", "Cancel this job?") })
		b.do(chromedp.KeyEvent(kb.Escape))
		b.seeNo("dialog", "")
		b.see("button:focus", "Cancel job")

		net.down.Store(true)
		b.see(".top", "Not updating")
		b.press("button", "Cancel job")
		b.press("button", "Yes, cancel it")
		b.see("[role=alert]", "Could not cancel the job")
		net.down.Store(false)
		b.see(".top", "Live")
		b.seeNo("[role=alert]", "")
		b.see(".note", "Your request to cancel the job got no answer")

		b.press("button", "Cancel job")
		b.press("button", "Yes, cancel it")
		b.see("#state", "cancelled")
		b.see("button:focus", "Retry")
		b.lacks("got no answer")
		b.doubleClick("button", "Retry", func() {})
		b.see("[aria-label=About]", "Retried by hand1 time")
		b.seeNo("dialog, [role=alert]", "")
		b.lacks("Attempts")
		s.Release()
		b.see("#state", "no work")
		b.until("document.activeElement.closest('main')")

		testenv.Write(t, root, map[string]string{"half.go": "package calc\n"})
		b.press("dd a", root)
		b.doubleClick("button", "Refresh the graph", func() {})
		b.see(".figures", "fresh")
		if posts := net.posts.Load(); posts != 3 {
			t.Errorf("a cancel, a retry and a refresh made %d calls", posts)
		}
	})
}
