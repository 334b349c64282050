package main

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mars/client"
	"mars/configs/roles"
	"mars/coordinator/workflow/lifecycle"
	"mars/internal/home"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

// heldModel plans, writes hello.txt and approves. Its engineer says on asked that it was called, and answers once release is closed.
type heldModel struct {
	*modeltest.Server
	asked, release chan struct{}
}

func newHeldModel(t *testing.T) heldModel {
	m := heldModel{asked: make(chan struct{}, 100), release: make(chan struct{})}
	m.Server = modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
		switch req.Role() {
		case roles.Planner:
			return modeltest.End("completed")
		case roles.Engineer:
			m.asked <- struct{}{}
			select {
			case <-m.release:
			case <-req.Gone:
				return modeltest.Status(http.StatusGone, "")
			}
			return req.Pick([]modeltest.Answer{modeltest.Shell("echo hello >> hello.txt"), modeltest.End("completed")})
		}
		return modeltest.End("approved")
	})
	return m
}

// withModel is a site whose commands use a model under the host profile, with a repo whose engineer may edit.
func withModel(t *testing.T, m heldModel) (s site, root string) {
	s, root = newSite(t), testenv.Repo(t, map[string]string{"README.md": "A repo.\n"})
	settings := "execution: {profile: host, acknowledge_host: true}\nqueue: {backoff: 1ms}\nmodel: {endpoint: '" + m.URL + "'}\n"
	testenv.Must(t, home.WriteFile(filepath.Join(s.home, "config.yaml"), []byte(settings)))
	ask[struct{}](s, "trust", "set", roles.Engineer, root, "contributor", "--reason", "a test")
	return s, root
}

func (s site) workflowEnds(id string, want protocol.WorkflowState) (w protocol.Workflow) {
	s.t.Helper()
	server, err := client.Connect(s.t.Context(), home.Home{Dir: s.home})
	testenv.Must(s.t, err)
	testenv.Until(s.t, "the workflow stops", func() bool {
		w, err = server.Workflow(s.t.Context(), id)
		return err != nil || w.State != protocol.WorkflowRunning
	})
	if w.State != want {
		s.t.Fatalf("the workflow is %s (%s; %v), want %s", w.State, w.Reason, err, want)
	}
	return w
}

func TestADetachedLifecycleSurvivesKill9(t *testing.T) {
	t.Parallel()
	m := newHeldModel(t)
	s, root := withModel(t, m)
	start := []string{"start", "--repo", root, "--no-init", "--goal"}
	s.refuses("no server is running", append(start, "Greet", "--detach")...)
	server := s.serve()
	w := ask[protocol.Workflow](s, append(start, "Greet", "--detach")...)
	doomed := ask[protocol.Workflow](s, append(start, "Never mind", "--detach")...)
	if again := ask[protocol.Workflow](s, append(start, "Greet", "--detach")...); again.ID != w.ID {
		t.Errorf("the same goal started a second lifecycle, %s", again.ID)
	}
	testenv.Receive(t, m.asked, "an engineer to start")
	s.refuses("--fleet", append(start, "Greet")...)
	s.refuses("workflows cancel", "eject", "--repo", root, "--apply")
	testenv.Until(t, "both engineers are queued", func() bool { return len(ask[[]protocol.JobInfo](s, "jobs", "list", "--kind=role")) == 4 })
	testenv.Must(t, server.Process.Kill())
	_ = server.Wait()

	// With no server up a workflow can be cancelled, and the next server cancels its job.
	doomed = ask[protocol.Workflow](s, "workflows", "cancel", doomed.ID)
	s.serve("--concurrency=0")
	testenv.Until(t, "the cancelled workflow's job ends", func() bool {
		cancelled := ask[[]protocol.JobInfo](s, "jobs", "list", "--state=cancelled")
		return len(cancelled) == 1 && strings.Contains(cancelled[0].Key, doomed.ID) && cancelled[0].CancelledBy == doomed.CancelledBy
	})
	close(m.release)
	s.background(s.command("worker"))
	l, err := lifecycle.Of(s.workflowEnds(w.ID, protocol.WorkflowSucceeded))
	testenv.Must(t, err)
	if text := testenv.Git(t, root, "show", l.Branch+":hello.txt"); len(l.Steps) != 3 || strings.TrimSpace(text) != "hello" {
		t.Errorf("the steps are %+v, and hello.txt holds %q", l.Steps, text)
	}
	s.refuses("has already succeeded", "workflows", "cancel", w.ID)

	// The repo can be ejected under the running server, and then starts afresh.
	ask[struct{}](s, "register", "--repo", root)
	if plan := ask[protocol.Ejection](s, "eject", "--repo", filepath.Base(root), "--apply"); !plan.Applied {
		t.Errorf("the eject: %+v", plan)
	}
	ask[[]protocol.JobInfo](s, "jobs", "submit", "index", "--repo", root, "--wait")
	jobs, trust := ask[[]protocol.JobInfo](s, "jobs", "list"), ask[[]protocol.TrustChange](s, "trust")
	if workflows := ask[[]protocol.Workflow](s, "workflows", "list"); len(jobs) != 1 || len(trust)+len(workflows) > 0 {
		t.Errorf("after the eject there are the jobs %+v, the trust %+v and the workflows %+v", jobs, trust, workflows)
	}
}

func TestTwoRunsInOneCheckoutTakeTurns(t *testing.T) {
	t.Parallel()
	m := newHeldModel(t)
	s, root := withModel(t, m)
	run := []string{"run", roles.Engineer, "--repo", root, "--no-init", "--task", "Greet"}
	first, second := s.command(run...), s.command(run...)
	s.background(first)
	testenv.Receive(t, m.asked, "the first engineer to start")
	s.background(second)
	testenv.Until(t, "the second waits", func() bool {
		jobs := ask[[]protocol.JobInfo](s, "jobs", "list", "--kind=role")
		events := ask[[]protocol.Event](s, "jobs", "logs", jobs[0].ID)
		return len(jobs) == 2 && len(events) > 0 && strings.Contains(events[0].Title, "waiting for another job")
	})
	if len(m.asked) > 0 {
		t.Error("the second engineer started while the first was at work")
	}
	close(m.release)
	testenv.Must(t, errors.Join(first.Wait(), second.Wait()))
	if text := testenv.Snapshot(t, root)["hello.txt"]; !strings.Contains(text, "hello\nhello\n") {
		t.Errorf("hello.txt should hold both edits, and is %q", text)
	}
}

func TestAnotherHostUsesTheServerOverTLS(t *testing.T) {
	t.Parallel()
	hub, far := newSite(t), newSite(t)
	origin, other := testenv.Repo(t, map[string]string{"a.go": "package a\n"}), testenv.Repo(t, map[string]string{"b.go": "package b\n"})
	ask[credsResult](hub, "creds", "issue", "any") // it makes the server's certificate
	server := hub.serve("--addr=0.0.0.0:0", "--code-intel=false")
	mirror := ask[protocol.RepoInfo](hub, "register", "--remote", "file://"+origin)
	ask[struct{}](hub, "register", "--repo", other)
	token := ask[protocol.NewToken](hub, "tokens", "create", "ci", "--rights=submit", "--repo", mirror.ID, "--expires=90d")
	clone := filepath.Join(testenv.Dir(t), "checkout")
	testenv.Git(t, origin, "clone", "--quiet", "file://"+origin+"/", clone)

	at := []string{"--server", server.URL}
	far.env = []string{"MARS_TOKEN=" + token.Secret}
	far.refuses("--server-ca", append(at, "status")...)
	at = append(at, "--server-ca", filepath.Join(hub.home, "server.crt"))
	// The server knows the clone by its origin.
	job := ask[[]protocol.JobInfo](far, append(at, "jobs", "submit", "index", "--repo", clone, "--wait")...)[0]
	if job.RepoID != mirror.ID || job.SubmittedBy != "ci" {
		t.Errorf("the job: %+v", job)
	}
	if repos := ask[[]protocol.RepoActivity](far, append(at, "repos")...); len(repos) != 1 {
		t.Errorf("the token sees the repos %+v", repos)
	}
	far.refuses("does not know it", append(at, "jobs", "list", "--repo", other)...)
	far.refuses("needs the right admin", append(at, "unregister", "--repo", mirror.ID)...)
	if _, err := os.Stat(far.home); err == nil {
		t.Error("a command with --server made a home on its own host")
	}

	// A backup from before a revocation does not bring the token back.
	backup := filepath.Join(testenv.Dir(t), "backup")
	ask[backupResult](hub, "backup", backup)
	ask[protocol.Token](hub, "tokens", "revoke", "ci")
	far.refuses("revoked", append(at, "status")...)
	ask[backupResult](hub, "restore", backup, "--force")
	far.refuses("revoked", append(at, "status")...)
}
