package lifecycle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mars/configs/roles"
	"mars/internal/plain"
	"mars/protocol"
)

// Step is one finished job.
type Step struct {
	Role  string         `json:"role"`
	JobID string         `json:"job_id"`
	State protocol.State `json:"state"`
	// Commit is where the job started.
	Commit       string                 `json:"commit,omitempty"`
	Outcome      protocol.Outcome       `json:"outcome,omitempty"`
	Verification *protocol.Verification `json:"verification,omitempty"`
	Disposition  *protocol.Disposition  `json:"disposition"`
	Error        string                 `json:"error,omitempty"`
	Checks       []protocol.Check       `json:"checks"`
	// Edited lists the files, tickets aside, that were changed by a role whose part is only to judge.
	Edited []string `json:"edited,omitempty"`
	// OtherBranches hold what the job committed or stashed apart from the lifecycle's branch.
	OtherBranches []string `json:"other_branches,omitempty"`
	// CostMicroUSD is what the job is known to have cost, in millionths of a dollar.
	CostMicroUSD int64 `json:"cost_microusd,omitempty"`
	// Interrupted means that the role got no fair chance, and runs again.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Label is the step's outcome, or else how its job ended.
func (s Step) Label() string {
	switch {
	case s.Interrupted:
		return "interrupted"
	case s.Outcome == "" && s.Disposition != nil:
		return string(s.Disposition.Status)
	}
	return cmp.Or(string(s.Outcome), string(s.State))
}

// Verification returns what the tests said of the latest change to the branch, or nil if no role has changed it.
func (l *Lifecycle) Verification() *protocol.Verification {
	for _, step := range slices.Backward(l.Steps) {
		if step.Verification != nil {
			return step.Verification
		}
	}
	return nil
}

// untestedSince returns the commit after which no test has judged the branch, if the latest steps ended without a claim to
// be done: they were cut short, or asked for changes. What they edited counts as the next role's work, and is tested with it.
func (l *Lifecycle) untestedSince() (commit string) {
	for _, step := range slices.Backward(l.Steps) {
		if !step.Interrupted && (step.Disposition == nil || step.Disposition.Status != protocol.DispositionChangesRequested) {
			break
		}
		commit = cmp.Or(step.Commit, l.Base)
	}
	return commit
}

// record adds a finished job as a step. beforePause says that it was submitted before the lifecycle was last resumed.
func (l *Lifecycle) record(job protocol.JobInfo, beforePause bool) Step {
	result := protocol.RoleResult{Checks: []protocol.Check{}}
	_ = json.Unmarshal(job.Result, &result) // a job that never started has no result
	cutShort := result.EndReason == "" || result.EndReason == protocol.EndCancelled
	step := Step{
		Role: l.Queue[0], JobID: job.ID, State: job.State, Disposition: result.Disposition, Error: job.Error, Checks: result.Checks,
		CostMicroUSD: job.Counters[protocol.CostMicroUSD],
		Commit:       job.Commit, Outcome: job.Outcome, Verification: result.Verification, OtherBranches: job.OtherBranches,
		Interrupted: result.EndReason == protocol.EndModelError || result.EndReason == protocol.EndAgentError || beforePause && cutShort,
	}
	if job.Head != "" {
		l.Head, l.Branch = job.Head, job.Branch
	}
	l.Steps = append(l.Steps, step)
	return step
}

// route decides what follows a step. Every role runs at most maxRework+1 times, which bounds each
// circle that dispositions or a manifest could make.
func (l *Lifecycle) route(step Step, manifest roles.Manifest, maxRework int) {
	switch {
	case step.State == protocol.StateCancelled:
		l.end(Cancelled, "the job of "+step.Role+" was cancelled")
		return
	case step.State != protocol.StateSucceeded || step.Disposition == nil:
		l.end(Failed, step.Role+": "+step.Error)
		return
	}
	d, next := step.Disposition, manifest.Roles[step.Role].Then
	switch {
	case d.Status == protocol.DispositionBlocked || d.Status == protocol.DispositionAmbiguous:
		l.end(Status(d.Status), d.Reason)
		return
	// Once the branch holds a change, no role can spare it the roles that are still to judge it.
	case d.Status == protocol.DispositionNoWork && l.Verification() == nil:
		l.end(NoWork, d.Reason)
		return
	case l.PlanOnly:
		l.end(Planned, d.Reason)
		return
	case d.Status == protocol.DispositionChangesRequested:
		next = []string{roles.Engineer, step.Role} // whoever asked looks again
	case d.SuggestedRole != "":
		next = append([]string{d.SuggestedRole}, next...)
	}
	waiting := l.Queue[1:]
	l.Queue = []string{}
	for _, role := range slices.Concat(next, waiting) {
		if !slices.Contains(l.Queue, role) {
			l.Queue = append(l.Queue, role)
		}
	}
	if len(l.Queue) == 0 {
		l.end(Completed, d.Reason)
	} else if runs := l.runs(l.Queue[0]); runs > maxRework {
		l.end(ReworkLimit, fmt.Sprintf("%s has had its %d runs (agent.max_rework); %s last said: %s", l.Queue[0], runs, step.Role, d.Reason))
	}
}

func (l *Lifecycle) end(status Status, reason string) {
	l.Status, l.Reason, l.Queue = status, reason, []string{}
}

func (l *Lifecycle) runs(role string) (n int) {
	for _, step := range l.Steps {
		if step.Role == role && !step.Interrupted {
			n++
		}
	}
	return n
}

// handoff tells the next role what the last few did. The latest gets the most room.
func (l *Lifecycle) handoff() string {
	const shownSteps, latestBytes, earlierBytes = 6, 6000, 600
	var text strings.Builder
	steps := l.Steps[max(len(l.Steps)-shownSteps, 0):]
	latest := len(steps) - 1
	for latest > 0 && steps[latest].Disposition == nil {
		latest--
	}
	for i, step := range steps {
		d := step.Disposition
		if d == nil {
			fmt.Fprintf(&text, "- %s was interrupted. Some of its work may be committed already.\n", step.Role)
			continue
		}
		room := earlierBytes
		if i == latest {
			room = latestBytes
		}
		text.WriteString(d.Report(step.Role, room))
		for _, check := range step.Checks[max(len(step.Checks)-3, 0):] {
			command, _ := plain.Cut(plain.Line(strings.Join(check.Command, " ")), earlierBytes)
			fmt.Fprintf(&text, "  its check `%s` exited %d\n", command, check.ExitCode)
		}
	}
	if v := l.Verification(); v != nil {
		text.WriteString(v.Report())
	}
	return text.String()
}
