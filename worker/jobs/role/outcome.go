package role

import (
	"cmp"
	"fmt"
	"slices"

	"mars/internal/failure"
	"mars/internal/plain"
	"mars/internal/tickets"
	"mars/protocol"
	"mars/worker/agent"
)

// claimsSuccess reports whether a disposition leaves the tree as finished work, which must then be tested. no_work is one,
// or a role could pass off a change as none.
func claimsSuccess(status protocol.DispositionStatus) bool {
	return slices.Contains([]protocol.DispositionStatus{
		protocol.DispositionCompleted, protocol.DispositionInReview, protocol.DispositionApproved, protocol.DispositionNoWork,
	}, status)
}

func isEditTool(name string) bool { return name == "file_write" || name == "file_edit" }

// builds reports whether the role is there to change code, and not to plan or to judge.
func (j *job) builds() bool {
	return j.role.Tickets != tickets.InReview && slices.ContainsFunc(j.role.Tools, isEditTool)
}

// outcome decides what came of the job, why, and what that counts as in the role's score.
func (a *attempt) outcome(ending agent.Ending) (protocol.Outcome, string, protocol.Verdict) {
	d := a.result.Disposition
	if d == nil {
		switch {
		case a.tested != nil: // the role was sent failures, and did nothing about them
			return a.tested.Outcome, a.tested.Reason, protocol.VerdictBad
		case ending.Reason == protocol.EndModelError || ending.Reason == protocol.EndAgentError || ending.Reason == protocol.EndCancelled:
			return protocol.OutcomeFailed, failure.Line(ending.Err), protocol.VerdictNone // no fault of the role's
		}
		return protocol.OutcomeFailed, failure.Line(ending.Err), protocol.VerdictBad
	}
	outcome, reason := a.weigh(d)
	verdict := outcome.Verdict()
	if a.builds() && verdict == protocol.VerdictGood && outcome != protocol.OutcomeVerified {
		verdict = protocol.VerdictNone // a role that changes code scores only by tests
	}
	return outcome, reason, verdict
}

// weigh sets the role's own account against what it changed and what the tests said.
func (a *attempt) weigh(d *protocol.Disposition) (protocol.Outcome, string) {
	said := summary(d)
	switch d.Status {
	case protocol.DispositionFailed:
		return protocol.OutcomeFailed, "the role recorded a failure: " + said
	case protocol.DispositionBlocked, protocol.DispositionAmbiguous:
		return protocol.OutcomeNeedsInput, said
	case protocol.DispositionChangesRequested:
		return protocol.OutcomeChangesRequested, said
	}
	changed, approves := a.tested.Outcome != protocol.OutcomeNoChange, d.Status == protocol.DispositionApproved && !a.builds()
	switch {
	case approves && a.tested.Outcome != protocol.OutcomeTestsFailed:
		return protocol.OutcomeApproved, said
	case changed:
		return a.tested.Outcome, a.tested.Reason
	case d.Status == protocol.DispositionNoWork:
		return protocol.OutcomeNoWork, said
	case a.builds() && slices.ContainsFunc(a.offered(), isEditTool):
		reason := fmt.Sprintf("%s recorded %s, but changed nothing", a.role.Name, d.Status)
		if left := a.result.LeftOut; len(left) > 0 {
			reason += fmt.Sprintf(" that can be committed (%s: %s)", left[0].Path, left[0].Reason)
		}
		return protocol.OutcomeNoChange, reason
	}
	return protocol.OutcomeDone, said
}

// summary gives a disposition's reason and its first finding in one line. The result has them in full.
func summary(d *protocol.Disposition) string {
	text := d.Reason
	if len(d.Findings) > 0 {
		text += " " + d.Findings[0].String()
	}
	if len(d.Findings) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(d.Findings)-1)
	}
	line, cut := plain.Cut(plain.Line(text), 1000)
	if cut {
		line += "…"
	}
	return cmp.Or(line, "it gave no reason")
}
