package protocol

import "fmt"

// RoleSpec holds the arguments of a role job. It names no endpoint and no credential: those are
// the worker's own.
type RoleSpec struct {
	Name string `json:"name"`
	// Task is empty for the next ticket, or else the role's standing duty.
	Task string `json:"task,omitempty"`
	// Handoff tells the role what the earlier roles of its lifecycle did.
	Handoff string `json:"handoff,omitempty"`
	// Base is the commit against which the job's changes are seen. It defaults to the job's own.
	Base string `json:"base,omitempty"`
	// CompareWith names the revision that a reviewer compares with, in place of the default branch. Unlike Base, it has no
	// say in where the roles and the set-up come from.
	CompareWith string `json:"compare_with,omitempty"`
	// Message is what a person says to a job that continues another.
	Message string `json:"message,omitempty"`
	// Since is the commit after which changes count as this job's own, where it takes over unfinished work.
	// It defaults to the job's own commit.
	Since string `json:"since,omitempty"`
	// MaxTurns replaces the manifest's max_turns. Budget, in tokens, can only lower the worker's own.
	MaxTurns int `json:"max_turns,omitempty"`
	Budget   int `json:"budget,omitempty"`
	// MaxCostUSD, in dollars over all attempts, can only lower the worker's own limit.
	MaxCostUSD float64 `json:"max_cost_usd,omitempty"`
	// Agent names one of the worker's agent programs, to run the role in place of mars's own loop.
	Agent string `json:"agent,omitempty"`
	// TimeoutMS can only lower the worker's own limit.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	// CodeIntel replaces the worker's code_intel.enabled.
	CodeIntel *CodeIntelChoice `json:"code_intel,omitempty"`
	// WithoutGraph takes away the context block and every way to the graph tools.
	WithoutGraph bool `json:"without_graph,omitempty"`
}

// CodeIntelChoice is the setting code_intel.enabled, with where it came from.
type CodeIntelChoice struct {
	Enabled bool   `json:"enabled"`
	Source  string `json:"source"`
}

// GraphMode says whether a role job started from the graph.
type GraphMode string

// The graph modes.
const (
	GraphEnabled     GraphMode = "enabled"
	GraphDisabled    GraphMode = "disabled"
	GraphUnavailable GraphMode = "unavailable" // it was wanted, but the refresh failed
)

// GraphUse is a job's graph mode and what decided it: flag, env, config, default, allowlist or job.
type GraphUse struct {
	Mode   GraphMode `json:"mode"`
	Source string    `json:"source"`
}

// EndReason says why a role's loop stopped.
type EndReason string

// The end reasons.
const (
	EndDisposition EndReason = "disposition"
	EndMaxTurns    EndReason = "max_turns"
	EndBudget      EndReason = "token_budget"
	EndCost        EndReason = "cost_budget"
	EndAgentError  EndReason = "agent_error"
	EndTimeout     EndReason = "timeout"
	EndRepetition  EndReason = "repeated_call"
	EndNoToolCall  EndReason = "no_tool_call"
	EndContext     EndReason = "context_overflow"
	EndModelError  EndReason = "model_error"
	EndCancelled   EndReason = "cancelled"
)

// RoleResult is the result of a role job that got as far as its loop.
type RoleResult struct {
	Role        string       `json:"role"`
	EndReason   EndReason    `json:"end_reason"`
	Disposition *Disposition `json:"disposition"`
	// Ticket is the path of the ticket that a job with no task took.
	Ticket    string   `json:"ticket,omitempty"`
	Model     string   `json:"model"`
	Profile   Profile  `json:"execution_profile"`
	Trust     Trust    `json:"trust"`
	CodeIntel GraphUse `json:"code_intel"`
	// Checks are the commands that the role ran and recorded itself. Verification is what mars ran.
	Checks       []Check       `json:"checks"`
	Verification *Verification `json:"verification,omitempty"`
	// LeftOut is what the role left in its clone that is not on its branch.
	LeftOut []LeftOut `json:"left_out,omitempty"`
}

// Counters of a role's loop. Tokens are the endpoint's own figures, or estimates where it gives none.
const (
	ModelCalls       = "agent:llm_calls"
	PromptTokens     = "agent:prompt_tokens"
	CachedTokens     = "agent:cached_tokens" // the part of the prompt tokens that a provider read from its cache
	CompletionTokens = "agent:completion_tokens"
	ToolCalls        = "agent:tool_invocations"
	ToolRefusals     = "agent:tool_refusals" // calls of a real tool that a gate turned away
	Compactions      = "agent:compactions"
	AgentMillis      = "agent:wall_ms"
)

// The types of a role job's trace events.
const (
	EventStart   = "start"   // the role, its authority and its tools
	EventSetup   = "setup"   // the operator's set-up command
	EventContext = "context" // the code-intel mode with its source, and the block
	EventPrompt  = "prompt"  // the system prompt, then the task
	EventReply   = "reply"   // what the model said in one turn
	EventTool    = "tool"    // one call with its output
	EventNotice  = "notice"  // a retry, a compaction or a reminder
	EventVerify  = "verify"  // the tests that mars ran, and what came of them
	EventEnd     = "end"     // the end reason and the counters
)

// DispositionStatus is a role's own account of how its job ended.
type DispositionStatus string

// The dispositions.
const (
	DispositionCompleted        DispositionStatus = "completed"
	DispositionApproved         DispositionStatus = "approved"
	DispositionBlocked          DispositionStatus = "blocked"
	DispositionInReview         DispositionStatus = "in_review"
	DispositionChangesRequested DispositionStatus = "changes_requested"
	DispositionNoWork           DispositionStatus = "no_work"
	DispositionFailed           DispositionStatus = "failed"
	DispositionAmbiguous        DispositionStatus = "ambiguous"
)

// DispositionStatuses lists the dispositions.
var DispositionStatuses = []DispositionStatus{
	DispositionCompleted, DispositionApproved, DispositionBlocked, DispositionInReview,
	DispositionChangesRequested, DispositionNoWork, DispositionFailed, DispositionAmbiguous,
}

// Disposition is what job_disposition_record records.
type Disposition struct {
	Status        DispositionStatus `json:"status"`
	Reason        string            `json:"reason,omitempty"`
	SuggestedRole string            `json:"suggested_role,omitempty"`
	TicketID      string            `json:"ticket_id,omitempty"`
	EvidenceLinks []string          `json:"evidence_links,omitempty"`
	Findings      []Finding         `json:"findings,omitempty"`
}

// Finding is one fault that a reviewer found. Line counts in the reviewed commit, and is 0 for a whole file.
type Finding struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
}

func (f Finding) String() string {
	if f.Line == 0 {
		return f.Path + ": " + f.Text
	}
	return fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Text)
}
