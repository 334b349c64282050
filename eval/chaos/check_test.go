//go:build chaos && linux

package chaos

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	_ "modernc.org/sqlite"

	"mars/internal/testenv"
)

// row is a stored job, read by the checker's own SQL.
type row struct {
	ID, Key, State, Worker, Branch, Head, Error, Commit string
	Attempts                                            int
	Counters                                            map[string]int64
	FinishedAt                                          time.Time `json:"finished_at"`
}

type checker struct {
	*world
	violations []string
}

func (c *checker) failf(format string, args ...any) {
	c.violations = append(c.violations, fmt.Sprintf(format, args...))
}

func (w *world) check() []string {
	c := &checker{world: w}
	byKey, totals := map[string][]row{}, map[string]map[string]int64{}
	files, _ := filepath.Glob(filepath.Join(w.home, "db", "*", "mars.db"))
	for _, file := range files {
		rows, stored := c.readRepo(file)
		summed := map[string]int64{}
		for _, r := range rows {
			byKey[r.Key] = append(byKey[r.Key], r)
			day := r.FinishedAt.UTC().Format(time.DateOnly)
			summed[day+" jobs:"+r.State]++
			for name, value := range r.Counters {
				summed[day+" "+name] += value
			}
		}
		if !maps.Equal(summed, stored) {
			c.failf("%s: the totals are %v, but the jobs add up to %v", file, stored, summed)
		}
		totals[filepath.Base(filepath.Dir(file))] = summed
	}
	c.checkJobs(byKey)
	c.checkRedis(totals)
	c.checkNothingIsLeft()
	return c.violations
}

func (c *checker) readRepo(file string) (rows []row, totals map[string]int64) {
	db, err := sql.Open("sqlite", "file:"+file+"?_pragma=busy_timeout(30000)")
	testenv.Must(c.t, err)
	defer db.Close()
	var integrity, jobs, sums string
	testenv.Must(c.t, db.QueryRow(`PRAGMA integrity_check`).Scan(&integrity))
	if integrity != "ok" {
		c.failf("%s is damaged: %s", file, integrity)
	}
	testenv.Must(c.t, db.QueryRow(`SELECT (SELECT json_group_array(json(info)) FROM jobs), (SELECT json_group_object(day || ' ' || name, value) FROM totals)`).Scan(&jobs, &sums))
	testenv.Must(c.t, json.Unmarshal([]byte(jobs), &rows))
	testenv.Must(c.t, json.Unmarshal([]byte(sums), &totals))
	return rows, totals
}

func (c *checker) checkJobs(byKey map[string][]row) {
	if len(byKey) != len(c.acknowledged) {
		c.failf("%d keys were acknowledged, and %d are stored", len(c.acknowledged), len(byKey))
	}
	branches := map[string][]string{}
	for key, job := range c.acknowledged {
		rows := byKey[key]
		if len(rows) != 1 || rows[0].ID != job.id || rows[0].State != "succeeded" {
			c.failf("job %s (%s) must be stored once, as succeeded: %+v", job.id, key, rows)
			continue
		}
		r := rows[0]
		if r.Attempts > 1 {
			c.rerun++
		}
		if job.kind == "role" {
			branches[job.repo] = append(branches[job.repo], "mars/"+r.ID)
			c.checkRoleJob(job.repo, r)
		} else if r.Counters["index:refreshes"] != 1 {
			c.failf("job %s has the counters %v", r.ID, r.Counters)
		}
	}
	for _, repo := range c.repos {
		found := strings.Fields(testenv.Git(c.t, repo, "for-each-ref", "--format=%(refname:short)", "refs/heads/mars"))
		if slices.Sort(branches[repo]); !slices.Equal(found, branches[repo]) {
			c.failf("%s has the branches %v, want %v", repo, found, branches[repo])
		}
		if changes := testenv.Git(c.t, repo, "status", "--porcelain"); changes != "" {
			c.failf("%s was changed: %s", repo, changes)
		}
	}
}

func (c *checker) checkRoleJob(repo string, r row) {
	if r.Counters["agent:llm_calls"] != modelCalls || r.Branch == "" {
		c.failf("role job %s has the branch %q and the counters %v", r.ID, r.Branch, r.Counters)
		return
	}
	if commits := testenv.Git(c.t, repo, "rev-list", r.Commit+".."+r.Branch); commits != r.Head {
		c.failf("branch %s holds %q, want only %s", r.Branch, commits, r.Head)
	}
	author := testenv.Git(c.t, repo, "show", r.Branch+":"+authorFile)
	for _, worker := range c.workers {
		if worker.name == author && !slices.Contains(worker.ids(), r.Worker) {
			c.failf("the work of job %s comes from %s, which did not hold its lease", r.ID, author)
		}
	}
}

// checkRedis gives the coordinator a while to catch Redis up by itself.
func (c *checker) checkRedis(want map[string]map[string]int64) {
	client, ctx := c.redisClient(), c.t.Context()
	defer client.Close()
	var difference string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		got, results := map[string]map[string]int64{}, 0
		for _, key := range client.Keys(ctx, "mars:*:totals:*").Val() {
			totals := map[string]int64{}
			for field, value := range client.HGetAll(ctx, key).Val() {
				totals[field], _ = strconv.ParseInt(value, 10, 64)
			}
			delete(totals, "seq")
			got[key[strings.LastIndex(key, ":")+1:]] = totals
		}
		for _, key := range client.Keys(ctx, "mars:*:results:*").Val() {
			results += int(client.HLen(ctx, key).Val())
		}
		if maps.EqualFunc(got, want, maps.Equal) && results == len(c.acknowledged) {
			return
		}
		difference = fmt.Sprintf("Redis has %d results of %d, and the totals %v, while SQLite has %v", results, len(c.acknowledged), got, want)
	}
	c.failf("%s", difference)
}

// checkNothingIsLeft stops mars in good order, then looks for its processes and workspaces.
func (c *checker) checkNothingIsLeft() {
	homes := []string{c.home}
	for _, worker := range c.workers {
		homes = append(homes, worker.home)
		if err := worker.end(syscall.SIGTERM); err != nil {
			c.failf("%s ended with %v", worker.name, err)
		}
	}
	if err := c.coordinator.end(syscall.SIGTERM); err != nil {
		c.failf("the coordinator ended with %v", err)
	}
	for _, home := range homes {
		if left, _ := filepath.Glob(filepath.Join(home, "work", "*")); len(left) > 0 {
			c.failf("workspaces are left: %v", left)
		}
	}
	// What mars starts has the run's folder in its environment or, in the sandbox, as its own folder.
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		environment, _ := os.ReadFile(dir + "/environ")
		cwd, _ := os.Readlink(dir + "/cwd")
		if bytes.Contains(environment, []byte(c.dir)) || strings.HasPrefix(cwd, c.dir) {
			command, _ := os.ReadFile(dir + "/cmdline")
			c.failf("a process is left: %q", command)
		}
	}
}
