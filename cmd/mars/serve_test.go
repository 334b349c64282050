package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mars/internal/testenv"
	"mars/protocol"
)

// site is one host with its own mars home, on which tests run real mars processes.
type site struct {
	t    testing.TB
	home string
	env  []string
}

func newSite(t testing.TB) site { return site{t: t, home: filepath.Join(testenv.Dir(t), "mars")} }

func (s site) command(args ...string) *exec.Cmd {
	cmd := exec.Command("mars", args...)
	cmd.Env = slices.Concat(os.Environ(), s.env, []string{"MARS_HOME=" + s.home})
	return cmd
}

// ask runs a command with --json and decodes its answer.
func ask[T any](s site, args ...string) (answer T) {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(append(args, "--json")...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("mars %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	testenv.Must(s.t, json.Unmarshal(out, &answer))
	return answer
}

// refuses checks that a command exits 1 with one line that holds text.
func (s site) refuses(text string, args ...string) {
	s.t.Helper()
	cmd := s.command(args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || bytes.Count(out, []byte("\n")) != 1 || !bytes.Contains(out, []byte(text)) {
		s.t.Fatalf("mars %v exited %d with %q, want 1 with one line that holds %q", args, cmd.ProcessState.ExitCode(), out, text)
	}
}

func (s site) background(cmd *exec.Cmd) {
	var log bytes.Buffer
	cmd.Stderr = &log
	testenv.Must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); s.t.Failed() {
			s.t.Logf("%v:\n%s", cmd.Args[:2], &log)
		}
	})
}

type served struct {
	*exec.Cmd `json:"-"`
	NATSURL   string `json:"nats_url"`
	URL       string `json:"url"`
}

func (s served) stop(t testing.TB) {
	testenv.Must(t, s.Process.Signal(os.Interrupt))
	testenv.Must(t, s.Wait())
}

// serve starts a server and returns once it has said that it is serving.
func (s site) serve(args ...string) served {
	s.t.Helper()
	server := served{Cmd: s.command(append([]string{"serve", "--addr", "127.0.0.1:0", "--json"}, args...)...)}
	out, err := server.StdoutPipe()
	testenv.Must(s.t, err)
	s.background(server.Cmd)
	testenv.Must(s.t, json.NewDecoder(out).Decode(&server))
	return server
}

func (s site) untilIdle() {
	testenv.Until(s.t, "the queue is empty", func() bool {
		status := ask[protocol.Status](s, "status")
		return status.Queued+status.Running == 0
	})
}

// standardRepo copies a folder of Go's own source into a new git repo.
func standardRepo(t testing.TB, goroot, name string) string {
	dir := filepath.Join(testenv.Dir(t), filepath.Base(name))
	testenv.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(goroot, "src", name))))
	testenv.Git(t, dir, "init", "--quiet")
	testenv.Commit(t, dir, "First", nil)
	return dir
}

func TestServeLosesNothingToKill9(t *testing.T) {
	t.Parallel()
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	testenv.Must(t, err)
	s, args, before := newSite(t), []string{"--concurrency=1"}, map[string]map[string]string{}
	for _, name := range []string{"bufio", "container", "context", "flag", "io", "log", "sort", "text"} {
		dir := standardRepo(t, strings.TrimSpace(string(goroot)), name)
		args, before[dir] = append(args, "--repo", dir), testenv.Snapshot(t, dir)
	}
	server := s.serve(args...)
	var acknowledged []protocol.JobInfo
	for round := range 3 {
		acknowledged = append(acknowledged, ask[[]protocol.JobInfo](s, "jobs", "submit", "index", "--all", "--full", "--key", fmt.Sprint(round))...)
	}
	testenv.Must(t, server.Process.Kill())
	_ = server.Wait()
	if status := ask[protocol.Status](s, "status"); status.Serving || status.Queued == 0 {
		t.Fatalf("after the kill, status = %+v; want no server, and jobs left to do", status)
	}

	server = s.serve("--code-intel", "false")
	s.untilIdle()
	jobs := ask[[]protocol.JobInfo](s, "jobs", "list", "--limit=1000", "--state=succeeded")
	for _, job := range acknowledged {
		if !slices.ContainsFunc(jobs, func(done protocol.JobInfo) bool { return done.ID == job.ID }) {
			t.Errorf("job %s did not succeed", job.ID)
		}
	}
	if m := ask[protocol.Metrics](s, "metrics"); m.Jobs.Succeeded != int64(len(jobs)) || m.Counters[protocol.IndexRefreshes] != int64(len(jobs)) {
		t.Errorf("metrics = %+v, want each of %d jobs counted once", m.Totals, len(jobs))
	}
	for dir, files := range before {
		if !maps.Equal(files, testenv.Snapshot(t, dir)) {
			t.Errorf("%s changed", dir)
		}
	}
	server.stop(t)
	testenv.Must(t, filepath.WalkDir(s.home, func(path string, entry os.DirEntry, err error) error {
		if info, _ := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestServeRefreshesARepoThatChangesAndTellsMetricsOfItsRedis(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), testenv.Repo(t, map[string]string{"a.go": "package a\n"})
	s.serve("--redis-url", testenv.StartRedis(t).URL)
	ask[struct{}](s, "register", "--repo", dir)
	indexed := func(files int64) {
		testenv.Until(t, fmt.Sprint(files, " files were indexed"), func() bool {
			m := ask[protocol.Metrics](s, "metrics")
			return m.Source == "redis" && m.Counters[protocol.IndexFilesIndexed] == files
		})
	}
	indexed(1)
	testenv.Write(t, dir, map[string]string{"b.go": "package a\n\nfunc B() {}\n"})
	indexed(2)
}

func TestServeRefusesBadInputInOneLine(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	defer taken.Close()
	s.refuses("does not exist", "serve", "--repo", filepath.Join(s.home, "missing"))
	s.refuses("address already in use", "serve", "--addr", taken.Addr().String())
	s.refuses("address already in use", "serve", "--addr=127.0.0.1:0", "--nats-listen", taken.Addr().String())
	s.refuses("mars creds issue", "serve", "--addr=127.0.0.1:0", "--nats-listen=0.0.0.0:0")
	s.refuses("mars creds issue", "serve", "--addr=0.0.0.0:0")
	s.refuses("--acknowledge-host-execution", "serve", "--execution-profile=host")
	s.serve("--concurrency=0")
	s.refuses("already running", "serve", "--addr=127.0.0.1:0")
	if !ask[protocol.Status](s, "status").Serving {
		t.Fatal("the second serve disturbed the first")
	}
}

func TestAWorkerOnAnotherHostIndexesAMirroredRemote(t *testing.T) {
	t.Parallel()
	hub, far := newSite(t), newSite(t)
	origin := testenv.Repo(t, map[string]string{"a.go": "package a\n\nfunc A() {}\n"})
	creds := ask[credsResult](hub, "creds", "issue", "far")
	server := hub.serve("--concurrency=0", "--nats-listen=0.0.0.0:0", "--code-intel=false")
	far.refuses("connect to NATS", "worker", "--nats-url", server.NATSURL)
	worker := far.command("worker", "--nats-url", server.NATSURL, "--creds", creds.Path)
	far.background(worker)

	ask[struct{}](hub, "register", "--remote", "file://"+origin)
	head := testenv.Commit(t, origin, "More", map[string]string{"b.go": "package a\n\nfunc B() { A() }\n"})
	job := ask[[]protocol.JobInfo](hub, "jobs", "submit", "index", "--repo", "file://"+origin, "--wait")[0]
	var result struct {
		Commit    string
		FilesSeen int `json:"files_seen"`
	}
	testenv.Must(t, json.Unmarshal(job.Result, &result))
	if result.Commit != head || result.FilesSeen != 2 {
		t.Fatalf("result = %s, want both files of commit %s", job.Result, head)
	}
	testenv.Must(t, worker.Process.Signal(syscall.SIGTERM))
	testenv.Must(t, worker.Wait())
}

func TestAWorkerOnTheSameHomeFollowsItsServer(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), testenv.Repo(t, map[string]string{"a.go": "package a\n"})
	server := s.serve("--concurrency=0")
	s.background(s.command("worker"))
	testenv.Until(t, "the worker joins", func() bool { return len(ask[protocol.Status](s, "status").Workers) == 1 })
	testenv.Must(t, server.Process.Kill())
	_ = server.Wait()
	s.serve("--concurrency=0")
	backup := filepath.Join(testenv.Dir(t), "backup")
	job := ask[[]protocol.JobInfo](s, "jobs", "submit", "index", "--repo", dir, "--wait", "--key=kept")[0]

	// Both directions work under a running server.
	ask[backupResult](s, "backup", backup)
	ask[[]protocol.JobInfo](s, "jobs", "submit", "index", "--repo", dir, "--wait")
	ask[backupResult](s, "restore", backup, "--force")
	if jobs := ask[[]protocol.JobInfo](s, "jobs", "list"); len(jobs) != 1 || jobs[0].ID != job.ID {
		t.Fatalf("after the restore, the jobs are %+v", jobs)
	}
	ask[[]protocol.JobInfo](s, "jobs", "submit", "index", "--repo", dir, "--wait")
	if m := ask[protocol.Metrics](s, "metrics"); m.Jobs.Succeeded != 2 {
		t.Fatalf("metrics = %+v, want the restored job and the new one", m.Totals)
	}
}
