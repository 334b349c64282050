package verify

import (
	"context"
	"fmt"
	"path"
	"slices"

	"mars/indexer/tests"
	"mars/internal/lazy"
	"mars/internal/plain"
	"mars/protocol"
)

// reruns is how often a failure is tried again before the change is blamed for it.
const reruns = 2

// comparison draws the verdict from the checkouts. original has the head's code with the base's tests, and is
// head itself if the change touches no test.
type comparison struct{ base, head, original *checkout }

// rerunDecidingTests runs again each test whose result would count for or against the change.
func (c comparison) rerunDecidingTests(ctx context.Context) error {
	c.blameCrashes()
	// What the head did not report may only have been left out of its run.
	if err := c.head.runAlone(ctx, c.original.where(func(id string, h *history) bool {
		return h.failing() && !h.Broken && c.head.seen[id] == nil
	})); err != nil {
		return err
	}
	for range reruns {
		if err := c.head.repeat(ctx, c.newFailures()); err != nil {
			return err
		}
		if err := c.original.repeat(ctx, c.hiddenFailures()); err != nil {
			return err
		}
	}
	if err := c.base.repeat(ctx, c.newFailures()); err != nil {
		return err
	}
	// These runs only tell flaky tests from old failures and from fixes, and none of those is blamed. So the short way will do.
	if err := c.head.runAlone(ctx, c.alreadyFailing()); err != nil {
		return err
	}
	return c.base.runAlone(ctx, c.fixed())
}

func (c comparison) alreadyFailing() []tests.Result {
	return c.head.where(func(id string, h *history) bool { return h.failing() && c.base.seen[id].failing() })
}

// blameCrashes makes a failure of each file that passed on the base, and about which a failing runner said nothing on the
// head, as when the code no longer loads or never ends.
func (c comparison) blameCrashes() {
	passed := c.base.filesWith((*history).passing)
	for _, missed := range c.head.notRun {
		if c.head.timedOut {
			missed.Why = "The tests ran past agent.test_timeout, and were stopped."
		}
		if c.head.commandFailed && passed[missed.Path] {
			c.head.note(tests.Result{File: missed.Path, Status: tests.Failed, Broken: true, Output: missed.Why})
		}
	}
}

func (c comparison) newFailures() []tests.Result {
	return c.head.where(func(id string, h *history) bool {
		return h.failing() && !c.base.seen[id].failing() && !c.base.seen[id].flaky()
	})
}

// hiddenFailures are the base's tests that fail on the new code, though the head shows no such failure.
func (c comparison) hiddenFailures() []tests.Result {
	return c.original.where(func(id string, h *history) bool {
		return h.failing() && !c.head.seen[id].failing() && !c.head.seen[id].flaky() && !c.base.seen[id].flaky()
	})
}

// caseSuffix is the part of a test's name that tells its cases apart: a subtest, parameters, or a doc test's line.
var caseSuffix = lazy.Regexp(`(/|\[| \(line ).*`)

func withoutCase(r tests.Result) string {
	return r.File + "::" + caseSuffix().ReplaceAllString(r.Name, "")
}

// silenced are the tests that ran on the base, and do not run on the new code as the base has them, whatever a rewritten
// test of the same name does. Cases come and go with the code and with chance, so one that passed is not missed while others
// of its test still run.
func (c comparison) silenced() []tests.Result {
	running := map[string]bool{}
	for _, h := range c.original.seen {
		running[withoutCase(h.Result)] = running[withoutCase(h.Result)] || h.ran()
	}
	broken := c.original.filesWith(func(h *history) bool { return h.Broken && h.failing() })
	return c.base.where(func(id string, h *history) bool {
		otherCasesRun := h.passing() && c.original.seen[id] == nil && running[withoutCase(h.Result)]
		return h.ran() && !h.Broken && !c.original.seen[id].ran() && !otherCasesRun && !broken[h.File]
	})
}

func (c comparison) fixed() []tests.Result {
	passes := c.head.filesWith((*history).passing)
	return c.base.where(func(id string, h *history) bool {
		nowLoads := h.Broken && c.head.seen[id] == nil && passes[h.File]
		return h.failing() && (c.head.seen[id].passing() || nowLoads) && !c.original.seen[id].failing()
	})
}

// untested are the files whose tests could not run. A file that the base's run leaves out too, while others of its kind run,
// is not meant for this host, as with a build tag.
func (c comparison) untested() []tests.Reason {
	kinds := map[string]bool{}
	for file := range c.head.filesWith((*history).passing) {
		kinds[path.Ext(file)] = true
	}
	leftOut := map[string]bool{}
	for _, missed := range c.base.notRun {
		leftOut[missed.Path] = !c.base.timedOut && path.Ext(missed.Path) != "" && kinds[path.Ext(missed.Path)]
	}
	return slices.DeleteFunc(slices.Clone(c.head.notRun), func(missed tests.Reason) bool { return leftOut[missed.Path] })
}

func (c comparison) verification() *protocol.Verification {
	v := emptyVerification()
	v.Commands, v.NewFailures, v.Fixed = append(v.Commands, c.head.commands...), ids(c.newFailures()), ids(c.fixed())
	v.AlreadyFailing = ids(c.alreadyFailing())
	v.Flaky = ids(c.head.where(func(id string, h *history) bool { return h.flaky() || c.base.seen[id].flaky() }))
	v.RemovedTests = ids(c.hiddenFailures())
	if len(v.NewFailures) == 0 { // a crash silences the tests after it
		v.RemovedTests = append(v.RemovedTests, ids(c.silenced())...)
	}
	for id, h := range c.head.seen {
		if h.passing() {
			v.Passed++
			if c.base.seen[id] == nil {
				v.Added++
			}
		}
	}
	for _, missed := range c.head.notRun {
		v.NotRun = append(v.NotRun, missed.Path+": "+missed.Why)
	}
	return v
}

func (c comparison) result() Result {
	v, untested := c.verification(), c.untested()
	r := Result{Outcome: protocol.OutcomeUnverified, Verification: v, Failures: c.newFailures()}
	if v.Passed > 0 && len(untested) == 0 {
		v.Status = protocol.VerificationPassed
	}
	switch {
	case len(v.NewFailures) > 0:
		v.Status = protocol.VerificationFailed
		r.Outcome, r.Reason = protocol.OutcomeTestsFailed, "new failures: "+protocol.FirstOf(v.NewFailures, namesInReason)
	case len(v.RemovedTests) > 0:
		r.Reason = "a person must judge the tests that were removed, skipped or rewritten, and that do not pass as the base has them: " +
			protocol.FirstOf(v.RemovedTests, namesInReason)
	case len(untested) > 0:
		r.Reason = fmt.Sprintf("the tests in %s could not run: %.500s", untested[0].Path, plain.Line(untested[0].Why))
	case len(c.head.seen) == 0:
		r.Reason = "no test covers the change"
	case v.Passed == 0:
		r.Reason = "none of the affected tests passes" + unblamed(v)
	default:
		r.Outcome, r.Reason = protocol.OutcomeVerified, fmt.Sprintf("no new failure; tests that pass: %d%s", v.Passed, unblamed(v))
	}
	return r
}

const namesInReason = 3

// unblamed ends a reason with the failures that are not held against the change.
func unblamed(v *protocol.Verification) (text string) {
	if len(v.AlreadyFailing) > 0 {
		text += "; already failing: " + protocol.FirstOf(v.AlreadyFailing, namesInReason)
	}
	if len(v.Flaky) > 0 {
		text += "; flaky: " + protocol.FirstOf(v.Flaky, namesInReason)
	}
	return text
}

func ids(results []tests.Result) []string {
	list := make([]string, len(results))
	for i, result := range results {
		list[i] = result.ID()
	}
	return list
}
