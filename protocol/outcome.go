package protocol

// Outcome says what came of a job that was asked to change or judge code. Where it concerns a
// change, it rests on tests that mars ran, and not on what a model said.
type Outcome string

// The outcomes.
const (
	OutcomeVerified         Outcome = "verified"          // the affected tests ran, with no new failure
	OutcomeUnverified       Outcome = "unverified"        // something changed, but no test could judge it
	OutcomeApproved         Outcome = "approved"          // a reviewer accepted the change
	OutcomeDone             Outcome = "done"              // a role that need not change code ended well
	OutcomeNoWork           Outcome = "no_work"           // there was nothing to do
	OutcomeChangesRequested Outcome = "changes_requested" // a reviewer rejected the change
	OutcomeNeedsInput       Outcome = "needs_input"       // the role is blocked, or has a question
	OutcomeTestsFailed      Outcome = "tests_failed"      // the role claimed to be done, and tests fail that passed before
	OutcomeNoChange         Outcome = "no_change"         // the role claimed to be done, and changed nothing
	OutcomeFailed           Outcome = "failed"            // any other failure
)

// Outcomes lists the outcomes.
var Outcomes = []Outcome{
	OutcomeVerified, OutcomeUnverified, OutcomeApproved, OutcomeDone, OutcomeNoWork,
	OutcomeChangesRequested, OutcomeNeedsInput, OutcomeTestsFailed, OutcomeNoChange, OutcomeFailed,
}

// Failed reports whether a job with this outcome ends in the state failed.
func (o Outcome) Failed() bool {
	return o == OutcomeTestsFailed || o == OutcomeNoChange || o == OutcomeFailed
}

// NeedsPerson reports whether the job ran well, but its work cannot go on until somebody acts.
func (o Outcome) NeedsPerson() bool { return o == OutcomeChangesRequested || o == OutcomeNeedsInput }

// Verdict is what the outcome counts as in a role's score. A change that no test could judge counts neither way.
func (o Outcome) Verdict() Verdict {
	switch {
	case o.Failed():
		return VerdictBad
	case o == OutcomeVerified, o == OutcomeApproved, o == OutcomeDone, o == OutcomeChangesRequested:
		return VerdictGood
	}
	return VerdictNone
}

// ExitNeedsPerson is the exit code of a command whose work ran well, and now waits for somebody.
const ExitNeedsPerson = 3

// ExitCode is the exit code of a command that waited for the job: 0, 1 if it failed, or 3 if it needs a person.
func (j JobInfo) ExitCode() int {
	switch {
	case j.State != StateSucceeded:
		return 1
	case j.Outcome.NeedsPerson():
		return ExitNeedsPerson
	}
	return 0
}
