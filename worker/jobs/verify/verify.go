// Package verify judges a commit against its base by running the tests that the change can break.
//
// The tests run in up to three clean checkouts, under the job's profile, with the test settings of the base:
//
//   - the base, which shows what failed before
//   - the head, which is the change as it is
//   - if the change touches tests or how they run, the head's code with the base's tests, so that it cannot choose its own judge
//
// A test that fails is run again, and one that then passes is flaky. A failure on the head is new unless it fails, or is
// flaky, on the base too. A test of the base counts as removed if the head hides its failure, or keeps it from running at all.
//
// When it cannot tell, it says unverified. It does not defend against code that forges a test runner's report, or that
// behaves differently under test: those are for a reviewer to see.
package verify

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"mars/indexer/impact"
	"mars/indexer/tests"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/tickets"
	"mars/protocol"
	"mars/tools"
	"mars/worker/setup"
	"mars/worker/workspace"
)

// Verifier verifies the changes of one job. The profile must allow running commands.
type Verifier struct {
	setup.Site
	// Trace, if set, is told of each verification.
	Trace func(protocol.Event)
}

// Change is what is judged.
type Change struct {
	// Source is a clone that holds the commits Base and Head. It is only read.
	Source     *workspace.Workspace
	Base, Head string
	// Checkout, if set, is a person's tree whose installed dependencies are used, in place of the set-up command.
	Checkout string
	// AlsoRun names test files to run whether or not the change reaches them.
	AlsoRun []string
	// Checks are the commands that the change's author ran. They can lower the outcome, and never raise it.
	Checks []protocol.Check
}

// Result is the verdict on a change.
type Result struct {
	// Outcome is verified, unverified, tests_failed or no_change.
	Outcome protocol.Outcome
	Reason  string
	// Verification is nil if nothing changed.
	Verification *protocol.Verification
	// Failures are the new failures, with their output.
	Failures []tests.Result
}

// Verify judges a change. Whatever keeps the tests from running makes it unverified; the error is only ever ctx's.
func (v Verifier) Verify(ctx context.Context, change Change) (Result, error) {
	changed, err := change.FilesSince(ctx, change.Base)
	if err == nil && len(changed) == 0 {
		return Result{Outcome: protocol.OutcomeNoChange, Reason: "nothing was changed"}, nil
	}
	var result Result
	if err == nil {
		result, err = v.test(ctx, change, changed)
	}
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	}
	if err != nil {
		result = Unavailable(err)
	}
	if change.Checkout == "" {
		result.Verification.Base, result.Verification.Commit = change.Base, change.Head
	}
	if v.Trace != nil {
		v.Trace(protocol.Event{
			Type: protocol.EventVerify, Title: fmt.Sprintf("%s: %s", result.Outcome, result.Reason),
			Text: strings.Join(result.Verification.Lines(50), "\n") + tools.DescribeFailures(result.Failures),
		})
	}
	return result, nil
}

// Unavailable is the verdict on a change whose tests could not be run.
func Unavailable(cause error) Result {
	return Result{
		Outcome: protocol.OutcomeUnverified, Reason: "no test could run: " + failure.Line(cause),
		Verification: emptyVerification(),
	}
}

func emptyVerification() *protocol.Verification {
	return &protocol.Verification{
		Status: protocol.VerificationUnavailable, Commands: []string{}, NewFailures: []string{}, Fixed: []string{},
		AlreadyFailing: []string{}, Flaky: []string{}, RemovedTests: []string{}, NotRun: []string{},
	}
}

// FilesSince lists the paths that differ between a commit and Head. Tickets and decisions are records of work, and not work.
func (c Change) FilesSince(ctx context.Context, commit string) ([]string, error) {
	if commit == c.Head {
		return nil, nil
	}
	out, err := git.Output(ctx, c.Source.Dir, "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", commit, c.Head,
		"--", ":(exclude)"+tickets.Dir, ":(exclude)"+tools.DecisionsDir)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

// verification holds the checkouts of one call of Verify.
type verification struct {
	Verifier
	Change
	scratch string
	opened  []*checkout
}

func (v Verifier) test(ctx context.Context, change Change, changed []string) (Result, error) {
	scratch, err := home.NewScratch(v.Home.Work(), "verify-"+protocol.NewID(time.Now()))
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = scratch.Remove() }() // what stays is swept later
	t := &verification{Verifier: v, Change: change}
	if t.scratch, err = filepath.EvalSymlinks(scratch.Dir); err != nil {
		return Result{}, err
	}
	defer func() {
		var closing sync.WaitGroup
		for _, c := range t.opened {
			closing.Go(c.close)
		}
		closing.Wait()
	}()
	return t.run(ctx, changed)
}

func (t *verification) run(ctx context.Context, changed []string) (Result, error) {
	var base, head *checkout
	var cloning errgroup.Group
	cloning.Go(func() (err error) {
		base, err = t.clone(ctx, "base", t.Base)
		return err
	})
	cloning.Go(func() (err error) {
		head, err = t.clone(ctx, "head", t.Head)
		return err
	})
	if err := cloning.Wait(); err != nil {
		return Result{}, err
	}
	if err := t.open(ctx, base, head); err != nil {
		return Result{}, err
	}
	edits := findTestEdits(ctx, base.files, head.files, changed)
	selection, err := head.session.SelectTests(ctx, impact.Request{BaseRef: t.Base, Settings: base.files.FS()})
	if err != nil {
		return Result{}, fmt.Errorf("choose the tests: %w", err)
	}
	selection = takeWhole(selection, slices.Concat(edits.suites, t.AlsoRun))
	for _, c := range []*checkout{base, head} {
		if err := c.runFirst(ctx, selection, base.files.FS()); err != nil {
			return Result{}, err
		}
	}
	found := comparison{base: base, head: head, original: head}
	if edits.restoreNamedIn(base.commands, changed); len(edits.restore)+len(edits.inline) > 0 {
		if found.original, err = t.clone(ctx, "original", t.Head); err != nil {
			return Result{}, err
		}
		if err := t.open(ctx, found.original); err != nil {
			return Result{}, err
		}
		if err := edits.undo(ctx, t.Base, found.original); err != nil {
			return Result{}, fmt.Errorf("put the base's tests back: %w", err)
		}
		if err := found.original.runFirst(ctx, selection, base.files.FS()); err != nil {
			return Result{}, err
		}
	}
	if err := found.rerunDecidingTests(ctx); err != nil {
		return Result{}, err
	}
	return t.weighChecks(ctx, head, found.result())
}

// clone makes a clean checkout.
func (t *verification) clone(ctx context.Context, name, commit string) (*checkout, error) {
	clone, err := t.Source.Checkout(ctx, filepath.Join(t.scratch, name, workspace.Name(t.Repo)), commit)
	return &checkout{clone: clone, seen: map[string]*history{}}, err
}

// open gives checkouts the repo's dependencies, and a session in which to run tests.
func (t *verification) open(ctx context.Context, checkouts ...*checkout) (err error) {
	for _, c := range checkouts {
		dir := c.clone.Dir
		if t.Checkout != "" {
			err = setup.Borrow(ctx, t.Checkout, dir)
		} else {
			_, err = t.Install(ctx, dir, t.Base, io.Discard)
		}
		if err != nil {
			return err
		}
		if c.files, err = os.OpenRoot(dir); err != nil {
			return err
		}
		t.opened = append(t.opened, c)
		c.session, err = tools.Open(tools.Options{
			Gates: tools.Gates{Profile: t.Profile}, Root: dir, RepoID: t.Repo.ID, Home: t.Home, Config: t.Config, Sandbox: t.Sandbox(dir),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// weighChecks lowers a verified change whose author left a check of their own failing.
func (t *verification) weighChecks(ctx context.Context, head *checkout, result Result) (Result, error) {
	if result.Outcome != protocol.OutcomeVerified {
		return result, nil
	}
	v := result.Verification
	for i, check := range t.Checks {
		if check.Passed || slices.ContainsFunc(t.Checks[i+1:], func(later protocol.Check) bool { return later.Name == check.Name }) {
			continue
		}
		// Old or flaky failures explain a failing check, as long as the tests show that the change achieved something.
		// Otherwise the check may only be older than the last edit, so it runs again.
		holds := len(v.AlreadyFailing) == 0 || len(v.Fixed)+v.Added > 0
		if len(v.AlreadyFailing)+len(v.Flaky) == 0 && check.Name != tools.TestsCheck {
			var err error
			if holds, err = head.session.Passes(ctx, check.Command); err != nil {
				return result, err
			}
		}
		if !holds {
			result.Outcome = protocol.OutcomeUnverified
			result.Reason = fmt.Sprintf("its own check %q was left failing, though no test newly fails%s", check.Name, unblamed(v))
			break
		}
	}
	return result, nil
}
