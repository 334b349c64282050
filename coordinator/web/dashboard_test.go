package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mars/client"
	"mars/cmd/mars/app/servetest"
	"mars/coordinator/store"
	"mars/eval/smoke"
	"mars/internal/failure"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestSigningInAndOutOfAnEmptyFleet(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s := servetest.Start(t)
		link := s.SignInLink()
		b.do(chromedp.Navigate(link))
		b.see(".empty", "Nothing needs you")
		if address := b.eval("location.href"); address != s.URL+"/#/" {
			t.Errorf("the code should leave the address: %s", address)
		}
		for _, page := range [][2]string{
			{"Jobs", "No jobs yet"}, {"Workflows", "No workflows yet"}, {"Campaigns", "No campaigns yet"},
			{"Repos", "No repos yet"}, {"Impact", "No repos yet"}, {"Reports", "No reports yet"},
		} {
			b.press("nav a", page[0])
			b.see("h1", page[0])
			b.see(".empty", page[1])
		}
		b.open("#/jobs/none")
		b.see("[role=alert]", "No job has the id")
		b.audit("not-found")

		const background = "getComputedStyle(document.body).backgroundColor"
		b.press("#theme", "system")
		light := b.eval(background)
		b.press("#theme", "light")
		b.do(chromedp.Reload())
		b.see("#theme", "dark")
		if b.eval(background) == light {
			t.Errorf("both themes have the background %s", light)
		}

		session := client.New(s.URL, b.eval("localStorage.getItem('mars.session')"), nil)
		_, err := session.Status(t.Context())
		testenv.Must(t, err)
		b.press("button", "Sign out")
		b.see("h1", "Sign in")
		b.lacks("expired")
		if _, err := session.Status(t.Context()); !failure.Is(err, failure.Forbidden) {
			t.Errorf("after signing out, the old session got %v", err)
		}
		b.eval("location.href = %q", link)
		b.see("[role=alert]", "has been used")
		b.fill("token", "wrong\r")
		b.see("[role=alert]", "not this server's token")
		b.audit("sign-in")
		ada := token(t, s, "ada", protocol.RightRead)
		b.fill("token", ada+"\r")
		b.see("h1", firstPage)
		if stored := b.eval("JSON.stringify(localStorage) + document.cookie"); strings.Contains(stored, ada) {
			t.Errorf("the browser keeps the token: %s", stored)
		}

		b.open("#/jobs?state=failed")
		_, err = s.RevokeToken(t.Context(), "ada")
		testenv.Must(t, err)
		b.see(".note", "Your session has expired")
		b.eval("location.href = %q", s.SignInLink())
		b.until("location.hash === '#/jobs?state=failed'")
		b.see(".empty", "No job matches")
	})
}

func TestAPageSaysWhenTheServerHangsAndThenGoesOn(t *testing.T) {
	t.Parallel()
	s, b := servetest.Start(t), newBrowser(t, desktop)
	proxy := testenv.StartProxy(t, strings.TrimPrefix(s.URL, "http://"))
	b.signIn("http://"+proxy.Addr, s.Token)
	b.see(".empty", "No jobs yet")
	proxy.Cut()
	b.see(".top", "Not updating")
	job := s.Index(testenv.Repo(t, servetest.Project))
	proxy.Mend()
	b.see("td", job.ID)
	b.see(".top", "Live")
}

func TestFilteringAndPagingKeepTheReadersPlace(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s := servetest.Start(t)
		s.Seed(30, 120)
		b.signIn(s.URL, s.Token)
		b.press("nav a", "Jobs")
		b.press("a", "Older")
		b.see("a", "Newest")
		b.until("scrollY === 0 && document.activeElement.matches('main')")

		b.tabTo("tr:nth-child(40) a", "")
		left := b.eval("scrollY + ' ' + document.activeElement.href")
		b.do(chromedp.KeyEvent("\r"))
		b.see("h2", "About")
		b.eval("history.back()")
		b.until("scrollY > 0 && scrollY + ' ' + document.activeElement.href === %q", left)

		jobs, err := s.Jobs(t.Context(), protocol.JobFilter{RepoID: "service-0007", Brief: true})
		testenv.Must(t, err)
		b.choose("repo", "service-0007")
		b.until("document.querySelectorAll('tbody tr').length === %d && document.activeElement.name === 'repo'", len(jobs))
		b.open("#/jobs?state=Failed&kind=nonsense")
		b.see("td", "it was seeded as failed")
		b.see(".note", "No kind is called")
		b.seeNo("td", "succeeded")
		b.audit("jobs")

		b.press("nav a", "Repos")
		b.see("footer", "1 to 25 of 30")
		b.fill("search", "service-001")
		b.see("footer", "1 to 10 of 10")
		b.see("td", "unreadable")
		b.audit("repos")
	})
}

func TestTheFleetPageCountsAsTheMetricsDo(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s, ctx := servetest.Start(t, modeltest.End("no_work")), t.Context()
		root := testenv.Repo(t, servetest.Project)
		throwaway, err := s.Submit(ctx, protocol.Request{Kind: protocol.KindIndex, Repo: testenv.Repo(t, servetest.Project), Scratch: true})
		testenv.Must(t, err)
		s.Finish(throwaway)
		var jobs []protocol.JobInfo
		for range 5 {
			jobs = append(jobs, s.Engineer(root, servetest.Hold))
		}
		for range 2 {
			_, err = s.Cancel(ctx, jobs[0].ID)
			testenv.Must(t, err)
			s.Finish(jobs[0])
			_, err = s.Retry(ctx, jobs[0].ID)
			testenv.Must(t, err)
		}
		b.signIn(s.URL, s.Token)
		b.press("nav a", "Fleet")
		b.see("[aria-label=Workers]", "2 of 2")
		b.see("[aria-label=Workers] a", "engineer on "+filepath.Base(root))
		s.Release()
		for _, job := range jobs {
			s.Finish(job)
		}
		metrics, err := s.Metrics(ctx, protocol.DefaultWindowDays)
		if err != nil || metrics.Jobs.Succeeded != 5 || metrics.Jobs.Failed != 0 || metrics.Jobs.Cancelled != 2 {
			t.Fatalf("the metrics: %+v, %v", metrics.Jobs, err)
		}
		b.see(".figures", "Succeeded5in 30 daysFailed0in 30 daysCancelled2")
		b.see("figcaption", "5 succeeded")
		b.see("figcaption", "0 failed2 cancelled")
		b.see("figcaption", "queued2 running")
		b.audit("fleet")
		b.tabTo("[role=slider]", "")
		b.do(chromedp.KeyEvent(kb.Home))
		b.until("document.activeElement.ariaValueNow === '0' && document.activeElement.ariaValueText.endsWith('0 queued, 0 running')")
	})
}

func TestFromARepoToTheImpactOfAChange(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s, root := servetest.Start(t), testenv.Repo(t, servetest.Project)
		more := map[string]string{"tools/a.lua": "print(1)\n"}
		for i := range 60 {
			more[fmt.Sprintf("wide/user%02d.go", i)] = fmt.Sprintf("package wide\n\nfunc User%d() {}\n", i)
		}
		for i := range 8 {
			more[fmt.Sprintf("tools/b%d.lua", i)] = "print(1)\n"
		}
		testenv.Commit(t, root, "More", more)
		id := s.Index(root).RepoID
		b.signIn(s.URL, s.Token)
		b.open("#/repos/" + id)
		b.see(".note", "The graph lacks 9 source files in a language that mars does not read")
		b.see("[aria-label='Not read'] tr", "lua9")
		b.lacks("partial")
		files := b.eval("[...document.querySelectorAll('[aria-label=Languages] td:last-child')].reduce((n, e) => n + +e.textContent, 0)")
		b.see(".figures", "Files read"+files+"Symbols")
		b.audit("repo")

		testenv.Write(t, root, map[string]string{"calc.go": "package calc\n\nfunc Add(a, b int) int { return b + a }\n"})
		b.press("a", "See a change's impact")
		b.press("button", "Show the impact")
		b.see("h2", "Impact of the uncommitted changes in "+filepath.Base(root))
		b.see("[aria-label=Tests] [data-title=Why]", "Double")
		b.tabTo(".stop", "calc_test.go")
		b.until(`[...document.querySelectorAll(".stop.lit b")].map(e => e.textContent).join() === "Add,Double,calc_test.go"`)
		b.lacks("line 0", ":0")
		b.audit("impact")
		// The windows of all tests share the clipboard, so this notes what is put there.
		b.eval("(c => c.writeText = text => Clipboard.prototype.writeText.call(c, window.copied = text))(navigator.clipboard)")
		b.press("button", "Copy")
		b.see("[role=status]", "Copied")
		b.until("window.copied.includes('go test') && window.copied === document.querySelector('.command').textContent")

		b.choose("way", "Files or folders")
		b.fill("paths", "  \r")
		b.until("document.querySelector('[name=paths]:invalid') && location.hash.endsWith('way=uncommitted')")
		b.fill("paths", "wide\r")
		b.see("h2", "Impact of a change to wide")
		b.lacks("user59.go")
		b.press("[aria-label='Changed files'] a", "Show the rest")
		b.see("[aria-label='Changed files']", "user59.go")

		b.eval("history.go(-2)")
		b.see("h2", "Impact of the uncommitted changes")
		b.until("document.querySelector('[name=way]').value === 'uncommitted' && !document.querySelector('[name=paths]')")
		testenv.Git(t, root, "checkout", "calc.go")
		b.see(".empty", "No change to follow")

		b.open("#/impact?way=paths&value=+,&repo=" + id)
		b.see(".empty", "No change is named")
		b.open("#/impact?way=base_ref&value=nowhere&repo=" + id)
		b.see("[role=alert]", "nowhere")
		b.lacks("base_ref", "Base_ref")
	})
}

func TestImpactShowsTheOtherReposThatAChangeReaches(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s := servetest.Start(t)
		calc, payroll := s.IndexAs("calc", servetest.Project), s.IndexAs("payroll", servetest.ProjectUser)
		testenv.Git(t, calc.Repo, "tag", "v2.0.0")
		s.IndexAs("reports", map[string]string{
			"go.mod":    "module example.com/reports\n\nrequire example.com/payroll v1.0.0\n",
			"report.go": "package reports\n\nimport \"example.com/payroll\"\n\nfunc Total() int { return payroll.Salary(1, 2) }\n",
		})
		s.Seed(1, 0) // a repo that was never indexed
		b.signIn(s.URL, s.Token)
		b.open("#/impact?way=paths&value=calc.go&repo=" + calc.RepoID)
		const others = "[aria-label='Other repos'] "
		b.see(".figures", "Other repos2")
		b.see(others+"summary", "payrollreached1 use, 1 test file")
		b.see(others+"summary", "reportsreached1 use, 0 test files, through payroll")
		b.see(others+"tr", "pay.go:5payroll.Salary calls calc.Add of calc")
		b.see(others+"tr", "pay_test.go")
		b.see(others+".command", "go test")
		b.see("[aria-label='Other versions'] tr", "payrollexample.com/calc v1.0.0go.modv2.0.0")
		b.see("[aria-label='Not fully read'] tr", "service-0000")
		b.audit("impact-repos")
		b.press("summary", "payroll")
		b.seeNo(others+"tr", "pay_test.go")

		b.fill("paths", "double.go\r")
		b.see(others+".empty", "None is known to use the affected code")

		limited, err := s.CreateToken(t.Context(), protocol.TokenRequest{
			Name: "ada", Right: protocol.RightRead, Repos: []string{calc.RepoID, payroll.RepoID},
		})
		testenv.Must(t, err)
		b.press("button", "Sign out")
		b.signIn(s.URL, limited.Secret)
		b.open("#/impact?way=paths&value=calc.go&repo=" + calc.RepoID)
		b.see(".figures", "Other repos1")
		b.lacks("Total", "service-0000")
	})
}

func addReport[T any](t *testing.T, s *servetest.Server, kind string, report T) {
	body, err := json.Marshal(report)
	testenv.Must(t, err)
	testenv.Must(t, s.AddReport(t.Context(), protocol.EvalReport{Kind: kind, Title: "another " + kind, CreatedAt: time.Now(), Body: body}))
}

func TestReportsSayWhatWentWrong(t *testing.T) {
	onEachScreen(t, func(t *testing.T, b *browser) {
		s := servetest.Start(t)
		s.AddReports("nightly")
		run := filepath.Join(testenv.Dir(t), "fix-typo-1")
		testenv.Must(t, os.Mkdir(run, 0o755))
		testenv.Git(t, run, "clone", "--quiet", testenv.Repo(t, servetest.Project), "repo")
		job := s.Index(filepath.Join(run, "repo"))
		addReport(t, s, protocol.ReportSmoke, smoke.NewReport("fast", smoke.EndpointOverride, []smoke.Result{
			{Case: "fix-typo", Status: smoke.Failed, FailureClass: smoke.ToolPolicy, Detail: "it edited go.mod", JobID: job.ID, RunPath: run},
		}))
		missing := protocol.BenchmarkCase{Case: "rename", MissingExpected: []string{}, Notes: []string{}, Treatment: []protocol.ScoredArm{{}}}
		missing.Expected.Tests, missing.Treatment[0].Tests.Missed = []string{"a_test.go", "b_test.go"}, []string{"b_test.go"}
		missing.Treatment[0].Listed.Tests = []string{"a_test.go", "c_test.go"}
		addReport(t, s, protocol.ReportBenchmark, protocol.Benchmark{
			Cases:   []protocol.BenchmarkCase{missing},
			Summary: protocol.BenchmarkSummary{Cases: 6, Verdict: "the graph did worse", Findings: []string{}},
		})

		b.signIn(s.URL, s.Token)
		b.press("nav a", "Reports")
		b.see("tr", "benchmarkthe graph did worse")
		b.see("tr", "smoke0 of 1 passed")
		b.audit("reports")
		b.press("td a", "another benchmark")
		b.see("[aria-label='What the graph missed'] tr", "renametests"+"b_test.go"+"a_test.gob_test.go"+"a_test.goc_test.go")
		b.lacks("too few")
		b.audit("benchmark")
		b.open("#/reports/2")
		b.see(".note", "Only 1 case ran, which is too few")
		b.see("[aria-label=Tests] tr", "Hit rate50%0%")
		b.see("[aria-label=Docs]", "none were expected")
		b.see("[aria-label=Cases] tr", "failed nightly")
		b.open("#/reports/1")
		b.see("tr", "Pass rate0% [0%,\u00a079%]100% [21%,\u00a0100%]")
		b.see("[aria-label=Difference] tr", "Pass rate+100% [−12%,\u00a0+100%]no clear difference")
		b.see("[aria-label=Difference] tr", "Tokens−2,200too few cases to tell")
		b.see("tr", "Tokens3,4001,200")
		b.see(".note", "no evidence of role quality")
		b.audit("smoke")

		b.open("#/reports/3")
		b.tabTo("td a", "fix-typo")
		b.until("getComputedStyle(document.activeElement).textDecorationLine === 'underline'")
		b.press("td a", "fix-typo")
		b.see("h1", "fix-typo")
		b.see("[aria-label='Why it failed']", "it edited go.mod")
		b.lacks("succeeded")
		b.see("a", "Read the job's trace")
		b.audit("smoke-case")
		b.press("a", "Read the job's trace")
		b.see("h1", "index on fix-typo-1/repo")
		_, err := s.Eject(t.Context(), job.RepoID, true)
		testenv.Must(t, err)
		b.eval("history.back()")
		b.see("[aria-label='Its job']", "This run was cleaned up")
		b.lacks("Read the job's trace", "null")
	})
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)><b id=planted>"'&amp;`
	const steering = "\u202e\x1b[2J"
	s := servetest.Start(t,
		modeltest.Say(markup+steering), modeltest.Write(markup+".md", markup+steering+"\n"),
		modeltest.Call("job_disposition_record", `{"status":"failed","reason":"<img src=x onerror=alert(1)><b id=planted>\"'&amp;"}`))
	root := filepath.Join(testenv.Dir(t), markup)
	testenv.Write(t, root, servetest.Project)
	testenv.Git(t, root, "init", "--quiet")
	testenv.Commit(t, root, "First", map[string]string{markup + ".txt.md": "[source](calc.go)\n"})
	repoID, job := s.Index(root).RepoID, s.Finish(s.Engineer(root, markup))
	s.Record(root, func(db *store.Store) error {
		return db.AddCheck(t.Context(), protocol.Check{Name: markup, Role: markup, Command: []string{markup}, Time: time.Now()})
	})
	s.AddReports(markup)

	b := newBrowser(t, phone)
	b.signIn(s.URL, s.Token)
	for _, c := range [][2]string{
		{"#/", "td a"}, {"#/repos", "td.long"}, {"#/jobs", "td a"}, {"#/reports", "td a"},
		{"#/repos/" + repoID, "[aria-label=Checks] td"}, {"#/jobs/" + job.ID, ".turn .said"}, {"#/jobs/" + job.ID, ".patch"},
		{"#/impact?way=paths&value=calc.go&repo=" + repoID, ".stop"}, {"#/reports/1?run=2", ".said"}, {"#/reports/2", "td"},
	} {
		b.open("#/nowhere")
		b.see("h1", "Not found")
		b.open(c[0])
		b.see(c[1], markup)
		b.lacks("\u202e")
		if found := b.eval("document.querySelectorAll('#planted, main img').length"); found != "0" {
			t.Errorf("%s made %s elements out of text", c[0], found)
		}
	}
}

func TestOnlyTheDashboardsFilesAreServed(t *testing.T) {
	s := servetest.Start(t)
	for path, want := range map[string]string{
		"/": "text/html", "/js/main.js": "text/javascript", "/vendor/preact-LICENSE.txt": "text/plain",
		"/js/": "", "/js": "", "/web.go": "", "/vendor/preact.d.ts": "",
	} {
		response, err := http.Get(s.URL + path)
		testenv.Must(t, err)
		response.Body.Close()
		if got := response.Header.Get("Content-Type"); (response.StatusCode == http.StatusOK) != (want != "") || !strings.HasPrefix(got, want) {
			t.Errorf("%s: status %d with %s", path, response.StatusCode, got)
		}
	}
}

// BenchmarkPages times a page from the change of address until it shows, with 1,000 repos and 100,000 jobs.
func BenchmarkPages(b *testing.B) {
	s := servetest.Start(b)
	s.Seed(1000, 100_000)
	page := newBrowser(b, desktop)
	page.signIn(s.URL, s.Token)
	for _, c := range []struct{ name, address, shows string }{
		{"overview", "#/", "td"},
		{"fleet", "#/fleet", ".plot"},
		{"fleet-7-days", "#/fleet?span=7d", ".plot"},
		{"jobs", "#/jobs", "td"},
		{"jobs-filtered", "#/jobs?state=failed&kind=role", "td"},
		{"jobs-no-match", "#/jobs?state=succeeded&kind=trial", "main footer, .empty p"},
		{"repos", "#/repos", "td"},
		{"repos-last-page", "#/repos?search=service&offset=975", "td"},
		{"repo", "#/repos/service-0500", "td"},
		{"impact-form", "#/impact", "select"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				page.open("#/nowhere")
				page.do(chromedp.Reload()) // which empties the page's cache
				page.see("h1", "Not found")
				b.StartTimer()
				page.open(c.address)
				page.see(c.shows, "")
			}
		})
	}
}
