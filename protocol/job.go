package protocol

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// State is where a job stands.
type State string

// The job states. The last three are final.
const (
	StateQueued    State = "queued"
	StateRunning   State = "running"
	StateSucceeded State = "succeeded"
	StateFailed    State = "failed"
	StateCancelled State = "cancelled"
)

// States lists the job states.
var States = []State{StateQueued, StateRunning, StateSucceeded, StateFailed, StateCancelled}

// ParseState checks the name of a job state.
func ParseState(name string) (State, error) { return parse("job state", name, States) }

// Final reports whether a job in this state has finished.
func (s State) Final() bool { return s != StateQueued && s != StateRunning }

// BranchPrefix starts the name of every branch that mars writes in a user's repo.
const BranchPrefix = "mars/"

// Request is what a client asks for. The coordinator turns it into a Job.
type Request struct {
	Kind Kind `json:"kind"`
	// Repo is a path on the coordinator's host, or the id, name or remote URL of a repo that it knows.
	Repo string `json:"repo"`
	// Key makes the request idempotent: a repo has at most one job with a given key.
	Key string `json:"key,omitempty"`
	// Profile defaults to the coordinator's, and may not exceed it. Only role jobs need more than observer.
	Profile Profile `json:"execution_profile,omitempty"`
	// Ref is the revision to pin. It defaults to HEAD; for an index job, to the working tree.
	Ref string `json:"ref,omitempty"`
	// NeedsTree runs the job on the repo's working tree, and so on the host that has it.
	NeedsTree bool `json:"needs_tree,omitempty"`
	// Branch receives the job's commits. It starts with BranchPrefix and defaults to mars/<job>.
	Branch string `json:"branch,omitempty"`
	// Continues is the id of a finished job of the same repo. The new job starts from the state that it saved.
	Continues string `json:"continues,omitempty"`
	// PullRequest has a role job's work pushed and proposed on the repo's forge when it has finished.
	PullRequest bool `json:"pull_request,omitempty"`
	// Scratch marks a throwaway repo, whose jobs stay out of the fleet's metrics.
	Scratch bool `json:"scratch,omitempty"`

	Spec
}

// Repo names the repo that a job works on.
type Repo struct {
	ID   string `json:"id"`
	Root string `json:"root"` // meaningful only on Host
	Host string `json:"host"`
	Git  bool   `json:"git"` // whether it has commits that can travel to another host
}

// Job is an accepted Request.
type Job struct {
	ID string `json:"id"`
	// Run counts from 1 and grows each time a user retries the finished job.
	Run       int       `json:"run"`
	Kind      Kind      `json:"kind"`
	Repo      Repo      `json:"repo"`
	Key       string    `json:"key,omitempty"`
	Profile   Profile   `json:"execution_profile"`
	Ref       string    `json:"ref,omitempty"` // as it was asked for
	Commit    string    `json:"commit,omitempty"`
	NeedsTree bool      `json:"needs_tree,omitempty"`
	Branch    string    `json:"branch,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	// SubmittedBy names the principal who asked for the job.
	SubmittedBy string `json:"submitted_by,omitempty"`
	// Continues is the id of the job from whose saved state this one starts.
	Continues string `json:"continues,omitempty"`
	// Trust is the role's stored trust, read as the job is handed to a worker. It is empty if none is stored.
	Trust Trust `json:"trust,omitempty"`
	// BranchPoint is where a role job's commit left the default branch, or the revision that it is to be compared with.
	BranchPoint string `json:"branch_point,omitempty"`
	// BranchStory says what the job that made that commit was asked to do, and what tests and reviews have said of it.
	BranchStory string `json:"branch_story,omitempty"`
	// TakenTickets are the ids of the tickets that other jobs have in hand, which a role job with no task passes over.
	TakenTickets []string `json:"taken_tickets,omitempty"`
	// NeedsPrice says that the fleet has a daily budget, which a model with no known price would escape.
	// It too is set as the job is handed out.
	NeedsPrice bool `json:"needs_price,omitempty"`

	Spec
}

// IsToken reports whether s may stand in a subject, a file name and a branch name.
func IsToken(s string) bool {
	return s != "" && len(s) <= 128 && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

// Validate checks a job that was read from a stream.
func (j Job) Validate() error {
	if !IsToken(j.ID) || !IsToken(j.Repo.ID) || !IsToken(j.Repo.Host) {
		return errors.New("the job has no valid id, repo and host")
	}
	if _, err := ParseProfile(string(j.Profile)); err != nil {
		return err
	}
	return j.Spec.Validate(j.Kind)
}

// NewID returns a job id. Ids sort by time, and are valid in subjects and in branch names.
func NewID(now time.Time) string {
	return strconv.FormatInt(now.UnixMilli(), 36) + strings.ToLower(rand.Text()[:8])
}

// OwnBranch is the branch that belongs to this run of the job alone.
func (j Job) OwnBranch() string {
	if j.Run > 1 {
		return fmt.Sprintf("%s%s-%d", BranchPrefix, j.ID, j.Run)
	}
	return BranchPrefix + j.ID
}

// EditsInPlace reports whether the job may change the user's checkout, so that running it twice is unsafe.
func (j Job) EditsInPlace() bool { return j.NeedsTree && j.Profile != ProfileObserver }

// RoleName is the role of a role job, and empty for other kinds.
func (j Job) RoleName() string {
	if j.Role == nil {
		return ""
	}
	return j.Role.Name
}

// Title returns the first line of what the job was asked to do, cut to a length that suits a list.
func (j Job) Title() string {
	const mostRunes = 120
	var text string
	if j.Role != nil {
		text = j.Role.Task
	} else if j.Script != nil {
		text = j.Script.Command
	}
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if short := fmt.Sprintf("%.*s", mostRunes, line); len(short) < len(line) {
		return short + "…"
	}
	return strings.TrimSpace(line)
}

// JobInfo is a job as users see it.
type JobInfo struct {
	ID         string          `json:"id"`
	Kind       Kind            `json:"kind"`
	Repo       string          `json:"repo"`
	RepoID     string          `json:"repo_id"`
	Role       string          `json:"role,omitempty"`
	Key        string          `json:"key,omitempty"`
	State      State           `json:"state"`
	Run        int             `json:"run"`
	Attempts   int             `json:"attempts"`
	Worker     string          `json:"worker"`
	CreatedAt  time.Time       `json:"created_at"`
	StartedAt  *time.Time      `json:"started_at"`
	FinishedAt *time.Time      `json:"finished_at"`
	Error      string          `json:"error"`
	Result     json.RawMessage `json:"result"`
	Counters   Counters        `json:"counters,omitempty"`
	// Title is the start of the job's task or command.
	Title string `json:"title,omitempty"`
	// Outcome is set for a finished job that was to change or judge code. OutcomeReason says why, in a sentence.
	Outcome       Outcome `json:"outcome,omitempty"`
	OutcomeReason string  `json:"outcome_reason,omitempty"`
	SubmittedBy   string  `json:"submitted_by,omitempty"`
	CancelledBy   string  `json:"cancelled_by,omitempty"`
	Continues     string  `json:"continues,omitempty"`
	// Model is the model that the job called. CostUSD covers all attempts, and is null if no call was made or a price is unknown.
	Model   string   `json:"model,omitempty"`
	CostUSD *float64 `json:"cost_usd"`
	// PullRequest is the URL of the pull request that holds the job's branch.
	PullRequest string `json:"pull_request,omitempty"`
	// Commit is where the job started. Branch and Head are set if it returned commits.
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	Head   string `json:"head,omitempty"`
	// OtherBranches hold what the job committed or stashed apart from Branch.
	OtherBranches []string `json:"other_branches,omitempty"`
	// Waiting says why a queued job cannot start, and Progress how far a running one is.
	Waiting  string    `json:"waiting,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
}

// Finish records how a job has ended.
func (j *JobInfo) Finish(state State, reason string, result Result, at time.Time) {
	j.State, j.Error, j.FinishedAt, j.Progress = state, reason, &at, nil
	j.Result, j.Model, j.Outcome, j.OutcomeReason = result.Body, result.Model, result.Outcome, result.Reason
	j.SetCounters(result.Counters)
	if state == StateCancelled {
		j.Outcome, j.OutcomeReason = "", ""
	} else if state == StateFailed && j.Outcome == "" && j.Kind.Descriptor().RunsCode {
		j.Outcome, j.OutcomeReason = OutcomeFailed, reason
	}
}

// SetCounters sets a job's counters, and the cost that follows from them.
func (j *JobInfo) SetCounters(counters Counters) {
	j.Counters, j.CostUSD = counters, counters.CostUSD()
}

// Progress is a running job's own account of where it is.
type Progress struct {
	Stage string `json:"stage"`
	Done  int    `json:"done"`
	Total int    `json:"total"` // 0 when unknown
}
