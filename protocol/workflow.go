package protocol

import (
	"context"
	"encoding/json"
	"time"
)

// WorkflowService starts and follows workflows. A workflow is a stored state machine that submits
// jobs and reacts to their results.
type WorkflowService interface {
	CampaignService

	// StartLifecycle starts or resumes a lifecycle, and returns once it is stored.
	StartLifecycle(ctx context.Context, req LifecycleRequest) (LifecycleStart, error)
	// Workflows lists workflows without their Detail, newest first.
	Workflows(ctx context.Context, filter WorkflowFilter) ([]Workflow, error)
	Workflow(ctx context.Context, id string) (Workflow, error)
	// CancelWorkflow ends a workflow, and then its unfinished jobs. Its branches stay.
	CancelWorkflow(ctx context.Context, id string) (Workflow, error)
}

// WorkflowState says whether a workflow is going on.
type WorkflowState string

// The workflow states. The last three are final.
const (
	WorkflowRunning   WorkflowState = "running"
	WorkflowPaused    WorkflowState = "paused" // it goes on only when someone resumes it
	WorkflowSucceeded WorkflowState = "succeeded"
	WorkflowFailed    WorkflowState = "failed"
	WorkflowCancelled WorkflowState = "cancelled"
)

// WorkflowStates lists the workflow states.
var WorkflowStates = []WorkflowState{WorkflowRunning, WorkflowPaused, WorkflowSucceeded, WorkflowFailed, WorkflowCancelled}

// ParseWorkflowState checks the name of a workflow state.
func ParseWorkflowState(name string) (WorkflowState, error) {
	return parse("workflow state", name, WorkflowStates)
}

// Final reports whether a workflow in this state has ended.
func (s WorkflowState) Final() bool { return s != WorkflowRunning && s != WorkflowPaused }

// Workflow is a workflow as users see it.
type Workflow struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Key, if set, is unique among the workflows of this kind.
	Key   string `json:"key,omitempty"`
	Title string `json:"title"`
	// Repos holds the ids of the repos that it works on. A principal sees it only if it may see them all.
	Repos []string      `json:"repos"`
	State WorkflowState `json:"state"`
	// Status is the kind's own word for where it stands, such as planned, and Reason says why.
	Status string `json:"status"`
	Reason string `json:"reason"`
	// Error is why the last step failed, while that step is being tried again.
	Error string `json:"error,omitempty"`
	// URL is where its result can be seen, such as a pull request.
	URL string `json:"url,omitempty"`
	// Jobs holds the ids of the jobs that it has submitted, oldest first.
	Jobs        []string  `json:"jobs"`
	SubmittedBy string    `json:"submitted_by"`
	CancelledBy string    `json:"cancelled_by,omitempty"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	// Detail is the kind's whole state.
	Detail json.RawMessage `json:"detail,omitempty"`
}

// PullRequestKind is the kind of the workflow that publishes a job or a lifecycle. Its key is the id of that.
const PullRequestKind = "pull-request"

// WorkflowFilter selects workflows. A zero field selects all.
type WorkflowFilter struct {
	// RepoID is an id to the store. A Service takes any name of a repo here.
	RepoID string
	Kind   string
	Key    string
	State  WorkflowState
	Before string // a workflow id: only older workflows
	Limit  int
	// Unfinished selects the running and the paused ones.
	Unfinished bool
	// Within is the scope of whoever asks. The coordinator sets it.
	Within Scope
}

// LifecycleRequest asks for a goal to be taken through role after role.
type LifecycleRequest struct {
	Repo string `json:"repo"`
	// Goal resumes the unfinished lifecycle that has it, or else starts one. With no goal, the newest
	// unfinished lifecycle is resumed, or else the next backlog ticket is taken.
	Goal string `json:"goal,omitempty"`
	// Profile defaults to the coordinator's. Under observer, the lifecycle ends with the plan.
	Profile Profile `json:"execution_profile,omitempty"`
	// Limits are given to every role. The lifecycle sets each job's role, task and base itself.
	Limits RoleSpec `json:"limits,omitzero"`
	// PullRequest has the lifecycle's work pushed and proposed on the repo's forge when it has ended.
	PullRequest bool `json:"pull_request,omitempty"`
	// Abandon ends the lifecycle that would have been resumed.
	Abandon bool `json:"abandon,omitempty"`
	// DryRun answers what would happen, and stores nothing.
	DryRun bool `json:"dry_run,omitempty"`
}

// LifecycleStart answers a LifecycleRequest.
type LifecycleStart struct {
	// Workflow is null if there is nothing to do.
	Workflow *Workflow `json:"workflow"`
	Resumed  bool      `json:"resumed"`
	// Next is the job that the lifecycle runs next.
	Next *Request `json:"next,omitempty"`
	// Notes are sentences that whoever asked should read before any tokens are spent.
	Notes []string `json:"notes,omitempty"`
}
