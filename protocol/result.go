package protocol

import (
	"encoding/json"
	"time"
)

// Verdict is what an outcome counts as in a role's score.
type Verdict string

// The verdicts.
const (
	VerdictNone Verdict = ""
	VerdictGood Verdict = "good"
	VerdictBad  Verdict = "bad"
)

// Check is the recorded outcome of one command.
type Check struct {
	Name       string    `json:"name"`
	Role       string    `json:"role"`
	Command    []string  `json:"command"`
	ExitCode   int       `json:"exit_code"`
	Passed     bool      `json:"passed"`
	DurationMS int64     `json:"duration_ms"`
	Time       time.Time `json:"time"`
	JobID      string    `json:"job_id,omitempty"`
}

// Result is what an executor leaves behind, whether the job succeeded or not.
type Result struct {
	// Body is shown as the job's result. Its shape belongs to the job's kind.
	Body     json.RawMessage `json:"body,omitempty"`
	Counters Counters        `json:"counters,omitempty"`
	Verdict  Verdict         `json:"verdict,omitempty"`
	Checks   []Check         `json:"checks,omitempty"`
	Work     *Work           `json:"work,omitempty"`
	// Outcome, Reason and Model are copied to the job, so that lists show them without its Body.
	Outcome Outcome `json:"job_outcome,omitempty"`
	Reason  string  `json:"reason,omitempty"`
	Model   string  `json:"model,omitempty"`
	// State is what a job that continues this one starts from, such as a conversation. Only the executor reads it.
	State json.RawMessage `json:"state,omitempty"`
}

// AttemptEnd is how one attempt at a job ended.
type AttemptEnd string

// The ways in which an attempt ends.
const (
	AttemptSucceeded AttemptEnd = "succeeded"
	AttemptFailed    AttemptEnd = "failed"   // the job's own failure: final
	AttemptRetry     AttemptEnd = "retry"    // an infrastructure failure: uses an attempt
	AttemptReleased  AttemptEnd = "released" // the worker is stopping: uses no attempt
)

// Report ends one attempt.
type Report struct {
	Lease  Lease      `json:"lease"`
	End    AttemptEnd `json:"outcome"`
	Error  string     `json:"error,omitempty"`
	Result Result     `json:"result"`
	// ResultObject names an object in ReturnBucket that holds a Result too large for a message.
	ResultObject string `json:"result_object,omitempty"`
}

// TraceEntry carries one event. Index numbers it within the lease, so that a resend counts once.
type TraceEntry struct {
	Lease Lease `json:"lease"`
	Index int   `json:"index"`
	Event Event `json:"event"`
}
