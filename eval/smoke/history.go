package smoke

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mars/configs/roles"
	"mars/indexer/tests"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/tree"
	"mars/protocol"
	"mars/worker/jobs/verify"
	"mars/worker/workspace"
)

// HistorySuite is the suite of the cases that are taken from a repo's own commits.
const HistorySuite = "history"

const (
	// searchedCommits bounds how far back History looks, and triesPerCase how many commits it tests for each case asked for.
	searchedCommits, triesPerCase = 2000, 5
	// mostChangedFiles leaves out sweeping commits, which no message describes well enough.
	mostChangedFiles = 20
)

// pastCommit is a commit that serves as a case. The role starts from its parent and gets its message.
type pastCommit struct {
	// judge runs tests with the settings of the repo that the commit comes from.
	judge      verify.Verifier
	id, parent string
	// runID tells the folders of this command's runs from those of another.
	runID string
	// hidden lists the files of tests that the commit changed, and mustFix those tests that fail until its other changes are made.
	hidden, mustFix []string
}

// History makes a case of each of the repo's latest n commits whose tests fail without its other changes, and pass with
// them, on this host. It tells of each commit that it passes over after testing it. It only reads the repo.
func History(ctx context.Context, judge verify.Verifier, n int, passedOver func(commit, why string)) ([]Case, error) {
	root := judge.Repo.Root
	log, err := git.Text(ctx, root, "log", "--no-merges", "--format=%H %P", fmt.Sprintf("--max-count=%d", searchedCommits), "HEAD", "--")
	if err != nil {
		return nil, failure.New(failure.Refused, "%s has no history to take cases from: %w", root, err)
	}
	var cases []Case
	tries := 0
	for line := range strings.Lines(log) {
		c := &pastCommit{judge: judge, runID: protocol.NewID(time.Now())}
		if c.id, c.parent, _ = strings.Cut(strings.TrimSpace(line), " "); c.parent == "" {
			continue
		}
		hidden, others, err := splitChange(ctx, root, c.parent, c.id)
		if err != nil {
			return nil, err
		}
		if c.hidden = hidden; len(hidden) == 0 || len(others) == 0 {
			continue
		}
		made, err := c.toCase(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			passedOver(c.id, failure.Line(err))
		} else {
			cases = append(cases, made)
		}
		if tries++; len(cases) == n || tries == n*triesPerCase {
			break
		}
	}
	if len(cases) == 0 {
		return nil, failure.New(failure.NotFound, "%s has no suitable commit (tested: %d)", root, tries).
			Try("a commit must change code, and tests that fail without that change; `mars doctor` says if the tests need a set-up")
	}
	return cases, nil
}

// splitChange sorts the files of a commit into those that serve tests and the others. A sweeping commit has neither.
func splitChange(ctx context.Context, dir, from, to string) (forTests, others []string, err error) {
	changed, err := changedFiles(ctx, dir, from, to)
	if len(changed) > mostChangedFiles {
		return nil, nil, err
	}
	for _, name := range changed {
		if servesTests(ctx, dir, name, to, from) {
			forTests = append(forTests, name)
		} else {
			others = append(others, name)
		}
	}
	return forTests, others, err
}

func changedFiles(ctx context.Context, dir, from, to string) ([]string, error) {
	return git.Offline(dir).Records(ctx, nil, "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", from, to, "--")
}

// servesTests goes by the file as the first of commits that can give it has it.
func servesTests(ctx context.Context, dir, name string, commits ...string) bool {
	var text string
	for i := 0; i < len(commits) && text == ""; i++ {
		text, _ = tree.Tree{Root: dir, Commit: commits[i]}.Read(ctx, name) // a file that cannot be read is judged by its name
	}
	return verify.ServesTests(ctx, name, []byte(text))
}

func (c *pastCommit) toCase(ctx context.Context) (Case, error) {
	result, err := c.test(ctx, c.judge.Repo.Root, c.id)
	switch {
	case err != nil:
		return Case{}, err
	case result.Outcome != protocol.OutcomeVerified:
		return Case{}, fmt.Errorf("the commit itself is %s: %s", result.Outcome, result.Reason)
	case len(result.Verification.Fixed) == 0:
		return Case{}, errors.New("its tests pass without its other changes")
	}
	c.mustFix = result.Verification.Fixed
	message, err := git.Text(ctx, c.judge.Repo.Root, "log", "--max-count=1", "--format=%B", c.id, "--")
	if err == nil && message == "" {
		err = errors.New("it has no message")
	}
	return Case{Name: c.id[:10], Role: roles.Engineer, ProjectType: HistorySuite, Suite: HistorySuite, Task: message, past: c}, err
}

// test verifies a solution, the commit head of the repo at root, against the parent. Both sides get the hidden tests, and
// whatever the solution did to tests is left out.
func (c *pastCommit) test(ctx context.Context, root, head string) (none verify.Result, err error) {
	scratch, err := home.NewScratch(c.judge.Home.Work(), "smoke-"+protocol.NewID(time.Now()))
	if err != nil {
		return none, err
	}
	defer func() { _ = scratch.Remove() }() // what stays is swept later
	clone, err := workspace.Clone(ctx, root, filepath.Join(scratch.Dir, "repo"), head, "main")
	if err != nil {
		return none, err
	}
	repo := git.Offline(clone.Dir).WithEnv("GIT_INDEX_FILE=" + filepath.Join(scratch.Dir, "index"))
	if err := git.Offline(c.judge.Repo.Root).CopyObjects(ctx, git.Selection{Revisions: c.id + "\n^" + c.parent + "\n"}, repo); err != nil {
		return none, err
	}
	solution, err := changedFiles(ctx, clone.Dir, c.parent, head)
	if err != nil {
		return none, err
	}
	solution = slices.DeleteFunc(solution, func(name string) bool {
		return slices.Contains(c.hidden, name) || servesTests(ctx, clone.Dir, name, c.parent, head)
	})
	change := verify.Change{Source: clone, AlsoRun: slices.DeleteFunc(slices.Clone(c.hidden), func(name string) bool {
		return !tests.IsNamedLikeTest(name)
	})}
	if change.Base, err = commitWith(ctx, repo, c.parent, c.id, c.hidden); err != nil {
		return none, err
	}
	if change.Head, err = commitWith(ctx, repo, change.Base, head, solution); err != nil {
		return none, err
	}
	return c.judge.Verify(ctx, change)
}

// commitWith makes a commit on top of parent, in which some files are as the commit from has them.
func commitWith(ctx context.Context, repo git.Repo, parent, from string, files []string) (string, error) {
	if len(files) == 0 {
		return parent, nil
	}
	if err := repo.Run(ctx, "read-tree", parent); err != nil {
		return "", err
	}
	repo = repo.WithEnv("GIT_LITERAL_PATHSPECS=1")
	_, err := repo.Feed(ctx, strings.Join(files, "\x00"), "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", from)
	if err != nil {
		return "", err
	}
	tree, err := repo.Text(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return repo.Text(ctx, "commit-tree", "--no-gpg-sign", "-p", parent, "-m", "Lay in files", tree)
}

// faults says why the commit head of the repo at root does not solve the case. It is empty if it does.
func (c *pastCommit) faults(ctx context.Context, root, head string) ([]string, error) {
	result, err := c.test(ctx, root, head)
	if err != nil {
		return nil, err
	}
	if result.Outcome == protocol.OutcomeNoChange {
		return []string{"changed no code"}, nil
	}
	var faults []string
	unfixed := slices.DeleteFunc(slices.Clone(c.mustFix), func(id string) bool { return slices.Contains(result.Verification.Fixed, id) })
	if len(unfixed) > 0 {
		faults = append(faults, "the commit's tests do not pass: "+protocol.FirstOf(unfixed, 5))
	}
	if result.Outcome != protocol.OutcomeVerified {
		faults = append(faults, result.Reason)
	}
	return faults, nil
}
