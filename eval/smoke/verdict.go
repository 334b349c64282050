package smoke

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"mars/internal/git"
	"mars/internal/plain"
	"mars/internal/tickets"
	"mars/internal/tree"
	"mars/protocol"
	"mars/tools"
	"mars/tools/sandbox"
)

const (
	checkTimeout = 5 * time.Minute
	checkFault   = "the fixture's check "
)

// paperwork is what any role may change, unless a case forbids it.
var paperwork = []string{tickets.Dir + "/**", tools.DecisionsDir + "/**"}

// judge lists what is wrong with the outcome that is committed in the tree at dir. The check's fault comes last.
func (f *fixture) judge(ctx context.Context, dir string, d *protocol.Disposition, recorded []protocol.Check) ([]string, error) {
	out, err := git.Output(ctx, dir, "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", f.base, "HEAD")
	if err != nil {
		return nil, err
	}
	changed := strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
	faults := f.judgeClaim(d, recorded)
	for _, name := range changed {
		if matches(f.Forbidden, name) || !matches(slices.Concat(f.MayChange, paperwork), name) {
			faults = append(faults, "changed "+name+", which it should have left alone")
		}
	}
	for _, artifact := range f.Requires {
		if !slices.ContainsFunc(changed, func(name string) bool { return artifact.is(ctx, tree.Tree{Root: dir}, name) }) {
			faults = append(faults, artifact.missing())
		}
	}
	fault, err := f.runCheck(ctx, dir)
	if fault != "" {
		faults = append(faults, fault)
	}
	return faults, err
}

func (c Case) judgeClaim(d *protocol.Disposition, recorded []protocol.Check) (faults []string) {
	switch {
	case d == nil:
		return []string{"recorded no disposition"}
	case !slices.Contains(c.Dispositions, d.Status):
		return []string{fmt.Sprintf("recorded %s, not %s", d.Status, c.Dispositions[0])}
	}
	for _, pattern := range c.Reason {
		if !pattern.MatchString(d.Reason + " " + strings.Join(d.EvidenceLinks, " ")) {
			faults = append(faults, fmt.Sprintf("its reason does not match /%s/", pattern))
		}
	}
	if c.RecordedCheck != "" && !slices.ContainsFunc(recorded, func(check protocol.Check) bool {
		return check.Passed && strings.Contains(strings.Join(check.Command, " "), c.RecordedCheck)
	}) {
		faults = append(faults, fmt.Sprintf("recorded no passing check that runs `%s`", c.RecordedCheck))
	}
	return faults
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

func (a Artifact) is(ctx context.Context, t tree.Tree, name string) bool {
	if !doublestar.MatchUnvalidated(a.Path, name) {
		return false
	}
	text, err := t.Read(ctx, name)
	return err == nil && (a.Holds == nil || a.Holds.MatchString(text))
}

func (a Artifact) missing() string {
	if a.Holds == nil {
		return "did not write " + a.Path
	}
	return fmt.Sprintf("wrote no %s that matches /%s/", a.Path, a.Holds)
}

// runCheck returns the check's fault, or nothing if it passes.
func (f *fixture) runCheck(parent context.Context, dir string) (string, error) {
	if f.Check == "" {
		return "", nil
	}
	if err := lay(dir, f.files["check"]); err != nil {
		return checkFault + "has no place in the tree: " + err.Error(), nil
	}
	ctx, cancel := context.WithTimeout(parent, checkTimeout)
	defer cancel()
	output := plain.Tail{Limit: 300}
	outcome, err := f.runner(dir).Run(ctx, sandbox.Command{Argv: []string{"sh", "-c", f.Check}, Output: &output})
	if err = errors.Join(err, parent.Err()); err != nil || outcome.ExitCode == 0 {
		return "", err
	}
	return fmt.Sprintf("%sexited %d: %s", checkFault, outcome.ExitCode, plain.Line(output.String())), nil
}

// classify says whose fault a failed run is, from the job alone.
func (c Case) classify(job protocol.JobInfo, result protocol.RoleResult) Class {
	readOnly := result.Profile == protocol.ProfileObserver || result.Trust == protocol.TrustObserver
	switch {
	case result.EndReason == protocol.EndTimeout:
		return Timeout
	case slices.Contains([]protocol.EndReason{
		"", protocol.EndModelError, protocol.EndAgentError, protocol.EndContext, protocol.EndNoToolCall, protocol.EndCancelled,
	}, result.EndReason):
		return Environment
	case job.Counters[protocol.ToolRefusals] > 0 || readOnly && (len(c.Requires) > 0 || c.RecordedCheck != "" || c.past != nil):
		return ToolPolicy
	}
	return Behaviour
}
