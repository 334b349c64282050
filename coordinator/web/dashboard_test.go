package web_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mars/client"
	"mars/cmd/mars/app/servetest"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestSigningInAndOutOfAnEmptyFleet(t *testing.T) {
	s := servetest.Start(t)
	b := newBrowser(t)
	b.do(chromedp.Navigate(s.URL + "/#/sign-in?code=mars_link_UNKNOWN"))
	b.see("[role=alert]", "This link has expired")

	b.open("#/repos")
	b.until("!document.querySelector('[role=alert]')")
	b.tabTo("input", "")
	b.do(chromedp.KeyEvent("wrong\r"))
	b.see("[role=alert]", "not this server's token")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Backspace, len("wrong")) + s.Token + "\r"))
	b.see(".empty", "No repos yet")
	if stored := b.eval("JSON.stringify(localStorage) + document.cookie"); strings.Contains(stored, s.Token) {
		t.Errorf("the browser keeps the token: %s", stored)
	}

	for _, page := range [][2]string{{"Fleet", "No jobs yet"}, {"Jobs", "No jobs yet"}, {"Impact", "No repos yet"}, {"Reports", "No reports yet"}} {
		b.press("nav a", page[0])
		b.see("h1", page[0])
		b.see(".empty", page[1])
	}
	b.open("#/jobs/none")
	b.see("[role=alert]", "No job has the id")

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
	if _, err := session.Status(t.Context()); !failure.Is(err, failure.Forbidden) {
		t.Errorf("after signing out, the old session got %v", err)
	}
	b.eval("location.href = %q", s.SignInLink())
	b.see("h1", "Fleet")
	if address := b.eval("location.href"); address != s.URL+"/#/" {
		t.Errorf("the code should leave the address: %s", address)
	}
	b.eval("localStorage.setItem('mars.session', 'expired')")
	b.see("h1", "Sign in")
}

func TestWatchingOneJobFinishAndCancellingAnother(t *testing.T) {
	s := servetest.Start(t, modeltest.Call("code_search", `{"query":"Double"}`), modeltest.Write("half.go", "package calc\n\nfunc Half() {}\n"), modeltest.End("completed"))
	b := signedIn(t, s)
	root := testenv.Repo(t, servetest.Project)
	watched, doomed := s.Engineer(root, "Halve what Double gives. "+servetest.Hold), s.Engineer(root, servetest.Hold)
	b.see("[aria-label=Workers]", "2 of 2")
	b.see("[aria-label=Workers] a", "engineer on "+filepath.Base(root))

	b.press("[aria-label='Latest jobs'] a", doomed.ID)
	b.see("#state", "running")
	b.press("button", "Cancel job")
	b.press("button", "Yes, cancel it")
	b.see("#state", "cancelled")
	if job := s.Finish(doomed); job.State != protocol.StateCancelled {
		t.Fatalf("the server has %+v", job)
	}

	b.press("nav a", "Jobs")
	b.press("nav a", "Running")
	b.until("document.querySelectorAll('tbody tr').length === 1")
	b.press("td a", watched.ID)
	b.press("summary", "task")
	b.until(`document.querySelector(".task")?.textContent.startsWith("Halve what Double gives.")`)
	s.Release()
	b.see("#state", "succeeded")
	if b.eval("document.activeElement.parentElement.open") != "true" {
		t.Error("the updates closed the event that was open, or took its focus")
	}
	b.see("[aria-label=Outcome]", "unverifiedno test covers the change")
	b.see("[aria-label=Verification]", "unavailable")
	b.see(".turn h3", "Turn 3")
	b.press("summary", "code_search")
	b.see("[open] pre", "double.go:3")
	b.see("[aria-label='Injected context']", "CODE GRAPH CONTEXT")
	b.see("[aria-label=Counters]", "tool_invocations3")
	b.see("[aria-label=Diff] .good", "+func Half() {}")

	b.open("#/jobs/" + doomed.ID)
	b.press("button", "Retry")
	b.see("#state", "succeeded")

	b.press("dd a", root)
	b.see("[aria-label=Roles] tr", "engineercontributor")
	b.see("[aria-label='Graph on against off'] tr", "Graph tool calls")
	b.press("nav a", "Fleet")
	b.see(".figures", "Succeeded2")
	b.tabTo("[role=slider]", "")
	b.do(chromedp.KeyEvent(kb.Home))
	b.until("document.activeElement.ariaValueNow === '0' && document.activeElement.ariaValueText.endsWith('0 queued, 0 running')")
}

func TestASecondClickOnCancelHitsNoOtherButton(t *testing.T) {
	s := servetest.Start(t)
	root := filepath.Join(testenv.Dir(t), strings.Repeat("a long name ", 20)+"that wraps")
	testenv.Write(t, root, servetest.Project)
	testenv.Git(t, root, "init", "--quiet")
	testenv.Commit(t, root, "First", nil)
	b := signedIn(t, s)
	b.open("#/jobs/" + s.Engineer(root, servetest.Hold).ID)
	b.see("#state", "running")
	middle := b.eval("(box => [box.x + box.width / 2, box.y + box.height / 2])(document.querySelector('#cancel').getBoundingClientRect())")
	b.press("button", "Cancel job")
	b.see("button", "Yes, cancel it")
	if under := b.eval("document.elementFromPoint(%s).textContent", middle); under != "Keep the job" {
		t.Errorf("the pointer is now on %q", under)
	}
}

func TestAPageSaysWhenTheServerHangsAndThenGoesOn(t *testing.T) {
	s := servetest.Start(t)
	proxy := testenv.StartProxy(t, strings.TrimPrefix(s.URL, "http://"))
	b := newBrowser(t)
	b.do(chromedp.Navigate(strings.Replace(s.SignInLink(), s.URL, "http://"+proxy.Addr, 1)))
	b.see(".empty", "No jobs yet")
	proxy.Cut()
	b.see(".top", "Not updating")
	job := s.Index(testenv.Repo(t, servetest.Project))
	proxy.Mend()
	b.see("td", job.ID)
	b.see(".top", "Live")
}

func TestFromARepoToThePictureOfAChange(t *testing.T) {
	s := servetest.Start(t)
	s.Seed(30, 60)
	root := testenv.Repo(t, servetest.Project)
	s.Index(root)
	b := signedIn(t, s)

	b.press("nav a", "Jobs")
	b.press("a", "Older")
	b.see("footer", "11 jobs")

	b.press("nav a", "Repos")
	b.see("footer", "1 to 25 of 31")
	b.tabTo("input", "")
	b.do(chromedp.KeyEvent(root))
	b.see("footer", "1 to 1 of 1")
	b.see("tr", "freshgo")

	testenv.Write(t, root, map[string]string{"calc.go": "package calc\n\nfunc Add(a, b int) int { return b + a }\n"})
	b.press("td a", filepath.Base(root))
	b.see(".figures", "stale1 file behind")
	b.press("button", "Refresh the graph")
	b.see(".figures", "fresh")

	b.press("a", "See a change's impact")
	b.press("button", "Show the impact")
	b.see(".stop.changed", "Add")
	b.see(".stop.busy", "README.md")
	b.tabTo(".stop", "calc_test.go")
	b.until(`[...document.querySelectorAll(".stop.lit b")].map(e => e.textContent).join() === "Add,Double,calc_test.go"`)
	b.see(".command", "go test")
}

func TestReportsSetControlBesideTreatment(t *testing.T) {
	s := servetest.Start(t)
	s.AddReports("nightly")
	b := signedIn(t, s)
	b.press("nav a", "Reports")
	b.press("td a", "nightly")
	b.see("[aria-label=Tests] tr", "Hit rate50%0%")
	b.see("[aria-label=Docs]", "none were expected")
	b.see("[aria-label=Cases] tr", "failed nightly")
	b.open("#/reports/1")
	b.see("tr", "Pass rate0%100%")
	b.see("tr", "Tokens3,4001,200")
	b.see("[aria-label=Runs] tr", "failed tool policy")
	b.see(".note", "no evidence of role quality")
	b.lacks("NaN")
}

func TestHostileTextStaysText(t *testing.T) {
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

	b := signedIn(t, s)
	for _, c := range [][2]string{
		{"#/", "td a"}, {"#/repos", "td.long"}, {"#/jobs", "td a"}, {"#/reports", "td a"},
		{"#/repos/" + repoID, "[aria-label=Checks] td"}, {"#/jobs/" + job.ID, ".turn .said"}, {"#/jobs/" + job.ID, ".patch"},
		{"#/impact?way=paths&value=calc.go&repo=" + repoID, ".stop"}, {"#/reports/1", "pre"}, {"#/reports/2", "td"},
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
	for path, want := range map[string]string{"/": "text/html", "/js/main.js": "text/javascript", "/js/": "", "/js": "", "/web.go": ""} {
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
	page := signedIn(b, s)
	for _, c := range []struct{ name, address, shows string }{
		{"fleet", "#/", ".plot"},
		{"fleet-7-days", "#/?span=7d", ".plot"},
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
				page.see("h1", "Not found")
				b.StartTimer()
				page.open(c.address)
				page.see(c.shows, "")
			}
		})
	}
}
