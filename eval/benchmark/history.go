package benchmark

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/repo"
	"mars/worker/jobs/trial"
)

// What makes a commit suitable. A larger one is a sweep or a release, not a change that someone asks about.
const (
	mostSources  = 10
	mostExpected = 20
	largestPatch = 128 << 10
	commitsAPage = 500
)

// commit is one entry of the log, with its paths sorted by their part in a case.
type commit struct {
	id, subject string
	parents     []string
	sources     []string
	// tests and docs existed before the commit; added ones did not, so no arm could find them.
	tests, docs, added []string
}

// FromHistory makes a case of each of a repo's last n suitable commits. Its tree
// is the commit's parent with only the source files changed, so nothing of the
// tests and docs that it expects to be found reaches a worker. It only reads the repo.
func FromHistory(ctx context.Context, r repo.Repo, n, trials int) ([]Case, error) {
	if !r.Git {
		return nil, failure.New(failure.Refused, "%s is not a git repo, so it has no history", r.Root)
	}
	head, err := git.Commit(ctx, r.Root, "HEAD")
	if err != nil {
		return nil, err
	}
	var cases []Case
	for skip := 0; len(cases) < n; skip += commitsAPage {
		page, err := readLog(ctx, r.Root, head, skip)
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			break
		}
		for _, c := range page {
			if len(cases) == n || !c.suitable() {
				continue
			}
			if made := c.toCase(ctx, r, trials); len(made.Patch) <= largestPatch {
				cases = append(cases, made)
			}
		}
	}
	if len(cases) == 0 {
		return nil, failure.New(failure.NotFound, "%s has no suitable commit", r.Root).
			Try("a commit must change 1 to %d source files, and a test or doc that existed before it", mostSources)
	}
	if len(cases) < n {
		cases[0].Notes = append(cases[0].Notes, fmt.Sprintf("Suitable commits in this repo: %d of the %d asked for.", len(cases), n))
	}
	return cases, ctx.Err()
}

func readLog(ctx context.Context, root, head string, skip int) ([]commit, error) {
	out, err := git.Output(ctx, root, "log", "-z", "--no-merges", "--no-renames", "--name-status", "--format=%x01%H %P%x00%s",
		"--skip="+strconv.Itoa(skip), "--max-count="+strconv.Itoa(commitsAPage), head, "--")
	var commits []commit
	// The fields come in pairs: a commit's ids and subject, then each file's status and path.
	for fields := strings.Split(string(out), "\x00"); len(fields) >= 2; fields = fields[2:] {
		first := strings.TrimPrefix(fields[0], "\n")
		if header, ok := strings.CutPrefix(first, "\x01"); ok {
			ids := strings.Fields(header)
			commits = append(commits, commit{id: ids[0], parents: ids[1:], subject: fields[1]})
		} else if len(commits) > 0 {
			commits[len(commits)-1].add(first, fields[1])
		}
	}
	return commits, err
}

func (c *commit) add(status, path string) {
	switch kind := trial.KindOf(path); {
	case kind == trial.Other:
	case kind == trial.Source:
		c.sources = append(c.sources, path)
	case status == "A":
		c.added = append(c.added, path)
	case kind == trial.Test:
		c.tests = append(c.tests, path)
	default:
		c.docs = append(c.docs, path)
	}
}

func (c commit) suitable() bool {
	expected := len(c.tests) + len(c.docs)
	return len(c.parents) == 1 && len(c.sources) > 0 && len(c.sources) <= mostSources && expected > 0 && expected <= mostExpected
}

func (c commit) toCase(ctx context.Context, r repo.Repo, trials int) Case {
	made := Case{Name: fmt.Sprintf("%.10s %s", c.id, c.subject), Repo: r, Trials: trials, Commit: c.parents[0]}
	made.Expected.Tests, made.Expected.Docs = c.tests, c.docs
	if len(c.added) > 0 {
		made.Notes = []string{"Not expected, since the commit added them: " + strings.Join(c.added, ", ") + "."}
	}
	args := []string{"diff-tree", "--patch", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv", made.Commit, c.id, "--"}
	literal := apply(c.sources, func(path string) string { return ":(literal)" + path })
	made.Patch, made.Err = git.Output(ctx, r.Root, slices.Concat(args, literal)...)
	return made
}
