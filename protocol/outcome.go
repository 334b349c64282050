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
