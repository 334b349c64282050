package protocol

import (
	"context"
	"time"
)

// Service is a coordinator as one principal sees it. The coordinator implements it, and so does the
// HTTP client, so a caller need not know which process or host holds the state.
//
// Wherever a call names a repo, it may give the repo's id, its name, its remote URL or an absolute
// path on the coordinator's host. What belongs to a repo that the principal may not see is answered
// as if it did not exist.
type Service interface {
	JobService
	RepoService
	WorkflowService
	RecordService
	FleetService
	TokenService
	AttentionService
}

// JobService submits, reads and steers jobs.
type JobService interface {
	// Submit returns once the job is durable.
	Submit(ctx context.Context, req Request) (JobInfo, error)
	// Jobs lists jobs, newest first.
	Jobs(ctx context.Context, filter JobFilter) ([]JobInfo, error)
	// Job returns the latest run of a job.
	Job(ctx context.Context, id string) (JobInfo, error)
	// JobSpec returns the arguments of a job, such as its task. They are empty while another process runs the job.
	JobSpec(ctx context.Context, id string) (Spec, error)
	// Wait returns when the job has finished, in whatever state.
	Wait(ctx context.Context, id string) (JobInfo, error)
	// Cancel ends a job for good.
	Cancel(ctx context.Context, id string) (JobInfo, error)
	// Retry runs a failed or cancelled job again, under the same id.
	Retry(ctx context.Context, id string) (JobInfo, error)
	// Trace returns up to TracePage of the job's events with Seq above after.
	Trace(ctx context.Context, id string, after int64) ([]Event, error)
}

// TracePage is the most events that one call of Trace returns.
const TracePage = 200

// The default and the greatest length of a list.
const (
	DefaultListLength = 50
	MaxListLength     = 100000
)

// JobFilter selects jobs. A zero field selects all.
type JobFilter struct {
	ID string
	// RepoID is an id to the store. A Service takes any name of a repo here.
	RepoID      string
	Key         string
	Kind        Kind
	State       State
	Outcome     Outcome
	SubmittedBy string
	Before      string // a job id: only older jobs
	Limit       int
	// Brief leaves out results and counters, so that no repo's database need be opened.
	Brief bool
	// Within is the scope of whoever asks. The coordinator sets it.
	Within Scope
}

// Validate refuses a kind, a state or an outcome that does not exist, which would otherwise just match nothing.
func (f JobFilter) Validate() (err error) {
	if f.Kind != "" {
		_, err = ParseKind(string(f.Kind))
	}
	if f.State != "" && err == nil {
		_, err = ParseState(string(f.State))
	}
	if f.Outcome != "" && err == nil {
		_, err = parse("outcome", string(f.Outcome), Outcomes)
	}
	return err
}

// FleetService describes the fleet as a whole.
type FleetService interface {
	Status(ctx context.Context) (Status, error)
	// Metrics sums the finished jobs of the last days UTC days, today included.
	Metrics(ctx context.Context, days int) (Metrics, error)
	// RebuildMetrics writes the job index and Redis again from the repos' databases.
	RebuildMetrics(ctx context.Context) error
}

// Status is the fleet at one moment.
type Status struct {
	Serving bool         `json:"serving"`
	Workers []WorkerInfo `json:"workers"`
	Queued  int          `json:"queued"`
	Running int          `json:"running"`
	// Rejected counts the messages that were set aside as unreadable.
	Rejected uint64 `json:"rejected"`
	// Profile is the most authority that a job may ask for.
	Profile Profile `json:"execution_profile,omitempty"`
}

// WorkerInfo is a worker as users see it.
type WorkerInfo struct {
	Worker
	Jobs     []string  `json:"jobs"`
	LastSeen time.Time `json:"last_seen"`
}

// The default and the greatest window of the metrics, in days.
const (
	DefaultWindowDays = 30
	MaxWindowDays     = 36500
)

// Metrics are the sums of finished jobs, for the fleet and by repo.
type Metrics struct {
	Source     string `json:"source"` // redis or sqlite
	WindowDays int    `json:"window_days"`
	Totals
	Repos []RepoTotals `json:"repos"`
	Cost  Costs        `json:"cost"`
	// Warning says why Redis was not the source although it is configured, and which repos could not be read.
	Warning string `json:"warning,omitempty"`
}

// Totals are finished jobs by state, and the sums of their counters.
type Totals struct {
	Jobs struct {
		Succeeded int64 `json:"succeeded"`
		Failed    int64 `json:"failed"`
		Cancelled int64 `json:"cancelled"`
	} `json:"jobs"`
	// Outcomes counts the jobs that have an outcome.
	Outcomes map[Outcome]int64 `json:"outcomes"`
	Counters Counters          `json:"counters"`
}

// RepoTotals are one repo's Totals.
type RepoTotals struct {
	ID   string `json:"id"`
	Path string `json:"path"`
	Totals
}
