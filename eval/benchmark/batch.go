// Package benchmark is the client's side of the benchmark: it makes cases, sends
// their trials to a fleet, and scores what comes back. The expected paths stay here.
package benchmark

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"mars/indexer/change"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/protocol"
	"mars/worker/jobs/trial"
)

const (
	// MaxTrials bounds the trials of one case.
	MaxTrials = 100
	// casesInFlight bounds what a batch has in a queue that others share.
	casesInFlight = 128
	// patience is how long a trial may wait before the user is told why.
	patience = 3 * time.Second
)

// Case is one change, and what should be found from it.
type Case struct {
	Name     string
	Repo     repo.Repo
	Trials   int
	Changed  []string
	Expected protocol.ByKind[[]string]
	// Commit and Patch make the case's tree. Without them it is the repo's working tree.
	Commit string
	Patch  []byte
	Notes  []string
	// Err fails the case without running it.
	Err error

	place int // in the batch, so that the arms take turns across cases of one trial too
}

// CleanHead returns the commit that a working tree is an exact copy of, or "". A
// trial of such a tree needs no worker on this host.
func CleanHead(ctx context.Context, root string) string {
	if changes, err := change.Since(ctx, root, ""); err != nil || len(changes) > 0 {
		return ""
	}
	head, _ := git.Commit(ctx, root, "HEAD")
	return head
}

// Runner runs cases on a fleet.
type Runner struct {
	Fleet protocol.JobService
	Home  home.Home
	// Progress is told of each finished case, by one goroutine at a time.
	Progress func(protocol.Progress)
	// Waiting is told, once, why the trials cannot start, such as a server with no worker for them.
	Waiting func(why string)
}

// Run runs the cases and reports on them. A case that fails does so alone.
func (r Runner) Run(ctx context.Context, cases []Case) (protocol.Benchmark, error) {
	reports := make([]protocol.BenchmarkCase, len(cases))
	var once sync.Once
	tell := r.Waiting
	r.Waiting = func(why string) { once.Do(func() { tell(why) }) }
	var running errgroup.Group
	running.SetLimit(casesInFlight)
	var mu sync.Mutex
	done := 0
	for i, c := range cases {
		c.place = i
		running.Go(func() error {
			reports[i] = r.report(ctx, c)
			mu.Lock()
			defer mu.Unlock()
			done++
			r.Progress(protocol.Progress{Stage: "cases", Done: done, Total: len(cases)})
			return ctx.Err()
		})
	}
	if err := running.Wait(); err != nil {
		return protocol.Benchmark{}, err
	}
	return sumUp(reports), nil
}

func (r Runner) report(ctx context.Context, c Case) protocol.BenchmarkCase {
	out := protocol.BenchmarkCase{
		RepoPath: c.Repo.Root, Case: c.Name, Trials: c.Trials, Notes: append([]string{}, c.Notes...),
		ChangedPaths: []string{}, MissingExpected: []string{}, Control: []protocol.ScoredArm{}, Treatment: []protocol.ScoredArm{},
	}
	if c.Repo.ID != "" {
		out.DBPath = r.Home.DB(c.Repo.ID)
	}
	c = c.tidied()
	out.Expected = c.Expected
	jobs, err := r.runTrials(ctx, c)
	if err == nil {
		err = addTrials(&out, jobs)
	}
	if err != nil {
		out.Error = failure.Line(err)
	}
	for _, path := range slices.Concat(c.Expected.Files, c.Expected.Tests, c.Expected.Docs) {
		if c.Err == nil && c.Patch == nil && !trial.Exists(c.Repo.Root, path) {
			out.MissingExpected = append(out.MissingExpected, path)
		}
	}
	out.GeneratedAt, out.Summary = time.Now().UTC(), summarize([]protocol.BenchmarkCase{out})
	return out
}

// tidied spells each path as the arms do, once, and fails the case on one that leaves the repo.
func (c Case) tidied() Case {
	lists := c.Expected.Each()
	for _, list := range append(lists[:], &c.Changed) {
		tidy := []string{}
		for _, path := range *list {
			if path = strings.TrimSpace(path); path == "" {
				continue
			}
			name := filepath.Clean(path)
			if resolved, err := repo.RealPath(name); err == nil && filepath.IsAbs(name) {
				name, _ = filepath.Rel(c.Repo.Root, resolved)
			}
			if !filepath.IsLocal(name) && c.Err == nil {
				c.Err = fmt.Errorf("%s is outside the repo", path)
			}
			if c.Err == nil && c.Patch == nil { // a case from the history has its paths from git
				name = spellAsOnDisk(c.Repo.Root, name)
			}
			if !slices.Contains(tidy, name) {
				tidy = append(tidy, name)
			}
		}
		*list = tidy
	}
	return c
}

// spellAsOnDisk gives each part of a path the case that it has under root. A part that could mean several entries stays as it is.
func spellAsOnDisk(root, name string) string {
	spelt := ""
	for part := range strings.SplitSeq(name, "/") {
		entries, _ := os.ReadDir(filepath.Join(root, spelt)) // a path that does not exist is reported later
		if entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.EqualFold(e.Name(), part) }); len(entries) == 1 {
			part = entries[0].Name()
		}
		spelt = filepath.Join(spelt, part)
	}
	return spelt
}

// runTrials leaves no job behind in the queue, however it ends.
func (r Runner) runTrials(ctx context.Context, c Case) (finished []protocol.JobInfo, err error) {
	if c.Err != nil {
		return nil, c.Err
	}
	var ids []string
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		for _, id := range ids[len(finished):] {
			_, _ = r.Fleet.Cancel(ctx, id) // it may have finished, and the case has failed anyway
		}
	}()
	for n := range c.Trials {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// Not interrupted, or a job could be accepted whose id never arrives.
		job, err := r.Fleet.Submit(context.WithoutCancel(ctx), protocol.Request{
			Kind: protocol.KindTrial, Repo: c.Repo.Root, Ref: c.Commit, NeedsTree: c.Commit == "",
			Spec: protocol.Spec{Trial: &protocol.TrialSpec{ChangedPaths: c.Changed, Patch: c.Patch, TreatmentFirst: (c.place+n)%2 == 1}},
		})
		if err != nil {
			return nil, err
		}
		ids = append(ids, job.ID)
	}
	defer time.AfterFunc(patience, func() {
		if job, err := r.Fleet.Job(ctx, ids[0]); err == nil && job.Waiting != "" {
			r.Waiting(job.Waiting)
		}
	}).Stop()
	for _, id := range ids {
		job, err := r.Fleet.Wait(ctx, id)
		if err != nil {
			return finished, err
		}
		if finished = append(finished, job); job.State != protocol.StateSucceeded {
			return finished, fmt.Errorf("job %s %s: %s", job.ID, job.State, job.Error)
		}
	}
	return finished, nil
}

func addTrials(out *protocol.BenchmarkCase, jobs []protocol.JobInfo) error {
	results := make([]protocol.TrialResult, len(jobs))
	for i, job := range jobs {
		if err := json.Unmarshal(job.Result, &results[i]); err != nil {
			return fmt.Errorf("read the result of job %s: %w", job.ID, err)
		}
	}
	for i, result := range results {
		control := score(jobs[i], result.Control, result.Changed, out.Expected)
		treatment := score(jobs[i], result.Treatment, result.Changed, out.Expected)
		treatment.IndexMS = result.IndexMS
		out.Control, out.Treatment = append(out.Control, control), append(out.Treatment, treatment)
	}
	first := results[0]
	out.ChangedPaths = slices.Concat(out.ChangedPaths, first.Changed, first.Absent)
	if out.ChangedPaths == nil {
		out.ChangedPaths = []string{}
		out.Notes = append(out.Notes, "Nothing has changed, so the arms had nothing to start from: pass --changed-paths or --history.")
	}
	if len(first.Absent) > 0 {
		out.Notes = append(out.Notes, "Changed, but not in the tree: "+strings.Join(first.Absent, ", ")+".")
	}
	if first.Note != "" {
		out.Notes = append(out.Notes, first.Note)
	}
	return nil
}
