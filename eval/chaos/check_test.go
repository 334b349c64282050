//go:build chaos && linux

package chaos

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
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
	Role, Model, Outcome                                string
	SubmittedBy                                         string `json:"submitted_by"`
	Attempts                                            int
	Counters                                            map[string]int64
	FinishedAt                                          time.Time `json:"finished_at"`
}

// spending lists the counters that are also summed by role, model and submitter.
var spending = []string{
	"agent:llm_calls", "agent:prompt_tokens", "agent:cached_tokens", "agent:completion_tokens", "agent:cost_microusd", "agent:unpriced_calls",
}

// addTo adds what a job should contribute to its repo's totals.
func (r row) addTo(totals map[string]int64) {
	day := r.FinishedAt.UTC().Format(time.DateOnly)
	totals[day+" jobs:"+r.State]++
	if r.Outcome != "" {
		totals[day+" outcome:"+r.Outcome]++
	}
	for name, value := range r.Counters {
		totals[day+" "+name] += value
		if !slices.Contains(spending, name) {
			continue
		}
		for group, member := range map[string]string{"role": r.Role, "model": r.Model, "submitter": r.SubmittedBy} {
			totals[fmt.Sprintf("%s by:%s:%s:%s", day, group, url.QueryEscape(cmp.Or(member, "unknown")), name)] += value
		}
	}
}

type checker struct {
	*world
	violations []string
	// branches holds the branches that each repo should have.
	branches map[string][]string
}

func (c *checker) failf(format string, args ...any) {
	c.violations = append(c.violations, fmt.Sprintf(format, args...))
}

func (w *world) check() []string {
	c := &checker{world: w, branches: map[string][]string{}}
	c.stopWorkers() // what they still had to say is then stored
	byKey, totals := map[string][]row{}, map[string]map[string]int64{}
	files, _ := filepath.Glob(filepath.Join(w.home, "db", "*", "mars.db"))
	for _, file := range files {
		rows, stored := c.readRepo(file)
		summed := map[string]int64{}
		for _, r := range rows {
			byKey[r.Key] = append(byKey[r.Key], r)
			r.addTo(summed)
		}
		if !maps.Equal(summed, stored) {
			c.failf("%s: the totals are %v, but the jobs add up to %v", file, stored, summed)
		}
		totals[filepath.Base(filepath.Dir(file))] = summed
	}
	c.checkJobs(byKey)
	c.checkLifecycles(byKey)
	c.checkRepos()
	c.checkTokens(byKey)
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
	if len(byKey) != c.wantedJobs() {
		c.failf("%d jobs were asked for, and %d are stored", c.wantedJobs(), len(byKey))
	}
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
			c.branches[job.repo] = append(c.branches[job.repo], "mars/"+r.ID)
			c.checkRoleJob(job.repo, r)
		} else if r.Counters["index:refreshes"] != 1 {
			c.failf("job %s has the counters %v", r.ID, r.Counters)
		}
	}
}

// lifecycleRoles is how many jobs a lifecycle has: the planner's, the engineer's and qa's.
const lifecycleRoles = 3

func (c *checker) wantedJobs() int { return len(c.acknowledged) + lifecycleRoles*len(c.lifecycles) }

func (c *checker) checkLifecycles(byKey map[string][]row) {
	for id, repo := range c.lifecycles {
		var succeeded int
		for key, rows := range byKey {
			if strings.Contains(key, id) && len(rows) == 1 && rows[0].State == "succeeded" {
				succeeded++
			}
		}
		if succeeded != lifecycleRoles {
			c.failf("lifecycle %s has %d jobs that succeeded once, want %d", id, succeeded, lifecycleRoles)
			continue
		}
		c.branches[repo] = append(c.branches[repo], "mars/"+id)
		c.checkBranch(repo, "mars/"+id)
	}
}

// checkTokens compares what mars has counted with what the models served. A SIGKILL may lose the call that had just been answered.
func (c *checker) checkTokens(byKey map[string][]row) {
	var counted int64
	for _, rows := range byKey {
		for _, r := range rows {
			counted += r.Counters["agent:prompt_tokens"] + r.Counters["agent:completion_tokens"]
		}
	}
	const perCall = promptTokens + completionTokens
	served := c.served.Load() * perCall
	c.t.Logf("%d of %d tokens counted, with %d SIGKILLs", counted, served, c.kills.Load())
	if counted > served || counted < served-c.kills.Load()*perCall {
		c.failf("the models served %d tokens, and mars counted %d", served, counted)
	}
}

func (c *checker) checkRepos() {
	for _, repo := range c.repos {
		found := strings.Fields(testenv.Git(c.t, repo, "for-each-ref", "--format=%(refname:short)", "refs/heads/mars"))
		if slices.Sort(c.branches[repo]); !slices.Equal(found, c.branches[repo]) {
			c.failf("%s has the branches %v, want %v", repo, found, c.branches[repo])
		}
		if changes := testenv.Git(c.t, repo, "status", "--porcelain"); changes != "" {
			c.failf("%s was changed: %s", repo, changes)
		}
	}
}

func (c *checker) checkRoleJob(repo string, r row) {
	if r.Branch == "" {
		c.failf("role job %s has no branch", r.ID)
		return
	}
	commits := c.checkBranch(repo, r.Branch)
	if saved := c.checkpointed[r.ID]; saved != "" && !slices.Contains(commits, saved) {
		c.failf("branch %s lacks the commit %s, which a checkpoint held", r.Branch, saved)
	}
	author := testenv.Git(c.t, repo, "show", r.Branch+":"+authorFile)
	if lost := c.lostLease[r.ID]; lost != nil && lost.name == author && !slices.Contains(lost.ids(), r.Worker) {
		c.failf("the work of job %s comes from %s, which did not hold its lease", r.ID, author)
	}
}

// checkBranch checks that a branch holds the engineer's step and its signature, each once, and returns its commits.
func (c *checker) checkBranch(repo, branch string) []string {
	commits := strings.Fields(testenv.Git(c.t, repo, "rev-list", "HEAD.."+branch))
	if files := testenv.Git(c.t, repo, "diff", "--name-only", "HEAD", branch); len(commits) != 2 || files != authorFile+"\nstep.txt" {
		c.failf("branch %s has %d commits, which change %q", branch, len(commits), files)
	}
	return commits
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
		if maps.EqualFunc(got, want, maps.Equal) && results == c.wantedJobs() {
			return
		}
		difference = fmt.Sprintf("Redis has %d results of %d, and the totals %v, while SQLite has %v", results, c.wantedJobs(), got, want)
	}
	c.failf("%s", difference)
}

// stopWorkers stops the workers in good order. The coordinator has read all their messages when it has seen them leave.
func (c *checker) stopWorkers() {
	for _, worker := range c.workers {
		testenv.Until(c.t, worker.name+" has joined", func() bool { return len(worker.ids()) > worker.joinsBeforeStart })
		if err := worker.end(syscall.SIGTERM); err != nil {
			c.failf("%s ended with %v", worker.name, err)
		}
	}
	testenv.Until(c.t, "the workers have left", func() bool {
		status, err := c.client.Status(c.t.Context())
		return err == nil && len(status.Workers) == 0
	})
}

// checkNothingIsLeft stops the coordinator in good order, then looks for mars's processes, workspaces and checkpoints.
func (c *checker) checkNothingIsLeft() {
	homes := []string{c.home}
	for _, worker := range c.workers {
		homes = append(homes, worker.home)
	}
	if err := c.coordinator.end(syscall.SIGTERM); err != nil {
		c.failf("the coordinator ended with %v", err)
	}
	for _, home := range homes {
		if left, _ := filepath.Glob(filepath.Join(home, "work", "*")); len(left) > 0 {
			c.failf("workspaces are left: %v", left)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(c.home, "checkpoints", "*")); len(left) > 0 {
		c.failf("checkpoints are left: %v", left)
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
