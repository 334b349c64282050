package lifecycle

import (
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
	Role        string                `json:"role"`
	JobID       string                `json:"job_id"`
	State       protocol.State        `json:"state"`
	Disposition *protocol.Disposition `json:"disposition"`
	Error       string                `json:"error,omitempty"`
	Checks      []protocol.Check      `json:"checks"`
	// Edited lists the files, tickets aside, that were changed by a role whose part is only to judge.
	Edited []string `json:"edited,omitempty"`
	// OtherBranches hold what the job committed or stashed apart from the lifecycle's branch.
	OtherBranches []string `json:"other_branches,omitempty"`
	// CostMicroUSD is what the job is known to have cost, in millionths of a dollar.
	CostMicroUSD int64 `json:"cost_microusd,omitempty"`
	// Interrupted means that the role got no fair chance, and runs again.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Outcome is the step's disposition, or else how its job ended.
func (s Step) Outcome() string {
	switch {
	case s.Interrupted:
		return "interrupted"
	case s.Disposition != nil:
		return string(s.Disposition.Status)
	}
	return string(s.State)
}

// record adds a finished job as a step. beforePause says that it was submitted before the lifecycle was last resumed.
func (l *Lifecycle) record(job protocol.JobInfo, beforePause bool) Step {
	result := protocol.RoleResult{Checks: []protocol.Check{}}
	_ = json.Unmarshal(job.Result, &result) // a job that never started has no result
	cutShort := result.EndReason == "" || result.EndReason == protocol.EndCancelled
	step := Step{
		Role: l.Queue[0], JobID: job.ID, State: job.State, Disposition: result.Disposition, Error: job.Error, Checks: result.Checks,
		OtherBranches: job.OtherBranches, CostMicroUSD: job.Counters[protocol.CostMicroUSD],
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
	case d.Status.Verdict() == protocol.VerdictNone:
		l.end(Status(d.Status), d.Reason)
		return
	case l.PlanOnly:
		l.end(Planned, d.Reason)
		return
	case d.Status == protocol.DispositionChangesRequested:
		next = []string{roles.Engineer, step.Role} // whoever asked looks again
	case d.SuggestedRole != "":
		next = []string{d.SuggestedRole}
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
		reason, _ := plain.Cut(strings.TrimSpace(d.TicketID+" "+d.Reason), room)
		fmt.Fprintf(&text, "- %s recorded %s: %s\n", step.Role, d.Status, reason)
		for _, check := range step.Checks[max(len(step.Checks)-3, 0):] {
			command, _ := plain.Cut(plain.Line(strings.Join(check.Command, " ")), earlierBytes)
			fmt.Fprintf(&text, "  its check `%s` exited %d\n", command, check.ExitCode)
		}
	}
	return text.String()
}
