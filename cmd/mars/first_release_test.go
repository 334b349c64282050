package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"mars/configs"
	"mars/configs/roles"
	"mars/coordinator"
	"mars/coordinator/auth"
	"mars/coordinator/broker"
	"mars/coordinator/workflow/lifecycle"
	"mars/internal/home"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

// testdata/first-release.tar.gz was written by the first release of mars, and never changes. It holds:
//
//	calc/     a repo, which was at /srv/calc
//	home/     its mars home: finished jobs with traces, a check, trust, a benchmark report, a lifecycle
//	          whose engineer met a dead model after the planner had committed, and two queued jobs
//	backup/   a backup from before those two were submitted
//	printed/  what that release printed under --json for this home
const firstReleaseRoot = "/srv/calc"

// unpackFirstRelease unpacks the archive, and changes nothing in it but the repo's path.
func unpackFirstRelease(t *testing.T) (s site, dir string) {
	dir = testenv.Dir(t)
	file, err := os.Open(filepath.Join("testdata", "first-release.tar.gz"))
	testenv.Must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	testenv.Must(t, err)
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		testenv.Must(t, err)
		if path := filepath.Join(dir, header.Name); header.FileInfo().IsDir() {
			testenv.Must(t, home.MkdirAll(path))
		} else {
			data, err := io.ReadAll(archive)
			testenv.Must(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
		}
	}
	root := filepath.Join(dir, "calc")
	for pattern, statement := range map[string]string{
		"*/fleet.db":     `UPDATE repos SET root = ?2 WHERE root = ?1; UPDATE jobs SET info = replace(info, ?1, ?2)`,
		"*/db/*/mars.db": `UPDATE jobs SET job = replace(job, ?1, ?2), info = replace(info, ?1, ?2)`,
	} {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range paths {
			db, err := sql.Open("sqlite", path)
			testenv.Must(t, err)
			_, err = db.Exec(statement, firstReleaseRoot, root)
			testenv.Must(t, errors.Join(err, db.Close()))
		}
	}
	s = site{t: t, home: filepath.Join(dir, "home")}
	moveQueuedJobs(t, home.Home{Dir: s.home}, root)
	return s, dir
}

func moveQueuedJobs(t *testing.T, h home.Home, root string) {
	server, err := broker.Start(broker.Options{Home: h, StoreDir: h.Path("nats"), Log: zerolog.Nop()})
	testenv.Must(t, err)
	defer server.Close()
	conn, err := server.Dial()
	testenv.Must(t, err)
	defer conn.Close()
	backlog, err := conn.JS.Stream(t.Context(), protocol.BacklogStream)
	testenv.Must(t, err)
	info, err := backlog.Info(t.Context(), jetstream.WithSubjectFilter(">"))
	testenv.Must(t, err)
	for subject := range info.State.Subjects {
		record, err := backlog.GetLastMsgForSubject(t.Context(), subject)
		testenv.Must(t, err)
		_, err = conn.JS.Publish(t.Context(), subject, bytes.ReplaceAll(record.Data, []byte(firstReleaseRoot), []byte(root)))
		testenv.Must(t, err)
	}
}

// missingFrom returns the path of something in the JSON value old that now lacks or has changed.
func missingFrom(now, old any) string {
	switch old := old.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range old {
			if _, has := object[key]; !has {
				return "." + key
			} else if missing := missingFrom(object[key], value); missing != "" {
				return "." + key + missing
			}
		}
	case []any:
		list, _ := now.([]any)
		if len(list) != len(old) {
			return fmt.Sprintf(" has %d items, not %d", len(list), len(old))
		}
		for i, value := range old {
			if missing := missingFrom(list[i], value); missing != "" {
				return fmt.Sprintf("[%d]%s", i, missing)
			}
		}
	default:
		if now != old {
			return fmt.Sprintf(" is %v, not %v", now, old)
		}
	}
	return ""
}

func TestAHomeOfTheFirstReleaseOpensWholeAndGoesOn(t *testing.T) {
	t.Parallel()
	s, dir := unpackFirstRelease(t)
	root := filepath.Join(dir, "calc")
	model := modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
		if req.Role() != roles.Engineer {
			return modeltest.End("approved")
		}
		return req.Pick([]modeltest.Answer{modeltest.Write("hello.txt", "hello\n"), modeltest.End("completed")})
	})
	// The archive only gets older, and the server must not prune what it holds.
	s.env = []string{"MARS_RETENTION_JOBS=36500d", "MARS_RETENTION_TRACES=36500d"}
	onHost := []string{"--execution-profile=host", "--acknowledge-host-execution"}

	// With no worker, the server leaves the home as the first release last saw it.
	server := s.serve("--concurrency=0", "--code-intel=false")
	relocate := strings.NewReplacer(firstReleaseRoot, root, "/srv/home", s.home, `"window_days": 30`, `"window_days": 36500`)
	for name, command := range map[string]string{
		"jobs": "jobs list", "repos": "repos", "trust": "trust", "checks": "checks list --repo calc",
		"metrics": "metrics --window-days 36500", "usage": "code-intel metrics --repo calc --window-days 36500",
	} {
		printed, err := os.ReadFile(filepath.Join(dir, "printed", name+".json"))
		testenv.Must(t, err)
		var old any
		testenv.Must(t, json.Unmarshal([]byte(relocate.Replace(string(printed))), &old))
		if missing := missingFrom(ask[any](s, strings.Fields(command)...), old); missing != "" {
			t.Errorf("mars %s: %s", command, missing)
		}
	}
	jobs := ask[[]protocol.JobInfo](s, "jobs", "list", "--kind=role", "--state=succeeded")
	if events := ask[[]protocol.Event](s, "jobs", "logs", jobs[len(jobs)-1].ID); len(events) < 5 {
		t.Errorf("the trace has only %d events", len(events))
	}
	queued := ask[[]protocol.JobInfo](s, "jobs", "list", "--state=queued")
	paused := ask[[]protocol.Workflow](s, "workflows", "list", "--state=paused")
	if len(queued) != 2 || len(paused) != 1 || paused[0].Title != "Greet people" || len(paused[0].Jobs) != 2 {
		t.Fatalf("the queued jobs are %+v, and the paused workflows %+v", queued, paused)
	}
	server.stop(t)

	s.serve(append(onHost, "--model-endpoint", model.URL)...)
	ask[[]protocol.JobInfo](s, "jobs", "wait", queued[0].ID, queued[1].ID)
	l := ask[lifecycle.Lifecycle](s, append([]string{"start", "--repo", root, "--fleet", "--no-init"}, onHost...)...)
	var steps []string
	for _, step := range l.Steps {
		steps = append(steps, step.Role)
	}
	if l.ID != paused[0].ID || l.Status != lifecycle.Completed || strings.Join(steps, " ") != "planner engineer engineer qa" {
		t.Errorf("the resumed lifecycle: %+v", l)
	}
	files := testenv.Git(t, root, "diff", "--name-only", "main", l.Branch)
	if !strings.Contains(files, "T-001") || !strings.Contains(files, "hello.txt") {
		t.Errorf("the branch should hold the old plan and the new work, and changes %q", files)
	}

	fresh := newSite(t)
	ask[backupResult](fresh, "restore", filepath.Join(dir, "backup"))
	if jobs := ask[[]protocol.JobInfo](fresh, "jobs", "list"); len(jobs) != 5 {
		t.Errorf("the backup gave %d jobs", len(jobs))
	}
	if workflows := ask[[]protocol.Workflow](fresh, "workflows", "list"); len(workflows) != 1 || workflows[0].ID != l.ID {
		t.Errorf("the backup gave the workflows %+v", workflows)
	}
	for _, dir := range []string{s.home, fresh.home} {
		c, err := coordinator.Open(t.Context(), coordinator.Options{Home: home.Home{Dir: dir}, Config: configs.Default()})
		testenv.Must(t, err)
		if report, err := c.As(auth.Operator()).Report(t.Context(), "1"); err != nil || report.Kind != protocol.ReportBenchmark {
			t.Errorf("the report in %s: %+v, %v", dir, report, err)
		}
		testenv.Must(t, c.Close())
	}
}
