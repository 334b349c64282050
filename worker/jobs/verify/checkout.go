package verify

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"slices"

	"mars/indexer/tests"
	"mars/tools"
	"mars/worker/workspace"
)

// checkout is a tree in which tests run, and what they have done there.
type checkout struct {
	clone   *workspace.Workspace
	files   *os.Root
	session *tools.Session

	selection tests.Selection
	settings  fs.FS
	// commands, notRun and commandFailed are those of the first run.
	commands      []string
	notRun        []tests.Reason
	commandFailed bool
	timedOut      bool
	seen          map[string]*history // by the test's ID
}

// history is what one test did in all its runs in one checkout. A nil history is that of a test that was not reported.
type history struct {
	tests.Result // its first failure, or else its first result
	passes       int
	failures     int
}

func (h *history) ran() bool     { return h != nil && h.passes+h.failures > 0 }
func (h *history) passing() bool { return h.ran() && h.failures == 0 }
func (h *history) failing() bool { return h.ran() && h.passes == 0 }
func (h *history) flaky() bool   { return h.ran() && h.passes > 0 && h.failures > 0 }

// close has nothing to report: the tree is about to be removed.
func (c *checkout) close() {
	_ = c.files.Close()
	if c.session != nil {
		_ = c.session.Close()
	}
	_ = c.clone.Retire()
}

func (c *checkout) runFirst(ctx context.Context, selection tests.Selection, settings fs.FS) error {
	run, err := c.session.RunTests(ctx, selection, settings)
	c.selection, c.settings = selection, settings
	c.commands, c.notRun, c.commandFailed, c.timedOut = run.Commands, run.NotRun, run.CommandFailed, run.TimedOut
	for _, result := range run.Results {
		c.note(result)
	}
	return err
}

// repeat runs the whole selection once more for the sake of some tests. Tests may depend on each other, so only the same
// company gives a result that can be compared with the first.
func (c *checkout) repeat(ctx context.Context, wanted []tests.Result) error {
	return c.runAgain(ctx, c.selection, wanted)
}

// runAlone runs some tests without the rest, where the runner can.
func (c *checkout) runAlone(ctx context.Context, wanted []tests.Result) error {
	if slices.ContainsFunc(wanted, func(r tests.Result) bool { return r.File == "" }) {
		return c.repeat(ctx, wanted)
	}
	return c.runAgain(ctx, tests.Again(wanted), wanted)
}

// runAgain runs nothing after a timeout, since that would take as long again.
func (c *checkout) runAgain(ctx context.Context, selection tests.Selection, wanted []tests.Result) error {
	if len(wanted) == 0 || c.timedOut {
		return nil
	}
	run, err := c.session.RunTests(ctx, selection, c.settings)
	c.timedOut = run.TimedOut
	reported, loaded := map[string]bool{}, map[string]bool{}
	for _, result := range run.Results {
		reported[result.ID()], loaded[result.File] = true, true
		// A part of a suite can fail as a whole where the suite did not, as by missing a coverage threshold.
		if !result.Broken || c.seen[result.ID()] != nil {
			c.note(result)
		}
	}
	for _, result := range wanted {
		// No runner reports that a file loaded: its failure to load is just not there any more.
		if result.Broken && c.seen[result.ID()] != nil && !reported[result.ID()] && (loaded[result.File] || run.OK()) {
			c.seen[result.ID()].passes++
		}
	}
	return err
}

func (c *checkout) note(result tests.Result) {
	h := c.seen[result.ID()]
	if h == nil {
		h = &history{Result: result}
		c.seen[result.ID()] = h
	}
	switch result.Status {
	case tests.Passed:
		h.passes++
	case tests.Failed:
		if h.failures++; h.failures == 1 {
			h.Result = result
		}
	case tests.Skipped:
	}
}

// where returns the tests that satisfy keep, in the order of their IDs.
func (c *checkout) where(keep func(id string, h *history) bool) (found []tests.Result) {
	for _, id := range slices.Sorted(maps.Keys(c.seen)) {
		if keep(id, c.seen[id]) {
			found = append(found, c.seen[id].Result)
		}
	}
	return found
}

// filesWith returns the files in which some test satisfies keep.
func (c *checkout) filesWith(keep func(*history) bool) map[string]bool {
	files := map[string]bool{}
	for _, h := range c.seen {
		if keep(h) {
			files[h.File] = true
		}
	}
	return files
}
