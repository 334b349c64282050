package protocol

import (
	"context"
	"time"
)

// AttentionService says what waits for a person.
type AttentionService interface {
	// Attention returns the jobs that nobody has acted on, and the day's spending.
	Attention(ctx context.Context) (Attention, error)
	// OpenPulls returns the pull requests that mars opened and that are still open, newest first. It may ask the forges.
	OpenPulls(ctx context.Context) (OpenPulls, error)
}

// AttentionDays is how long a job counts as waiting for a person.
const AttentionDays = 7

// MaxAttention is the most items in each list of Attention and OpenPulls.
const MaxAttention = 100

// Attention lists jobs of the last AttentionDays, newest first. A job leaves its list when it is retried or continued,
// or when its workflow goes on or is cancelled.
type Attention struct {
	// NeedsInput holds the jobs that ask a question or request changes.
	NeedsInput []JobInfo `json:"needs_input"`
	// FailedVerification holds the jobs whose claim to be done was false.
	FailedVerification []JobInfo `json:"failed_verification"`
	// Budget is null for a principal that is limited to some repos, since it covers the whole fleet.
	Budget *DailyBudget `json:"budget"`
}

// DailyBudget is what the fleet has spent in this UTC day on models with a known price. LimitUSD is 0 if there is no limit.
type DailyBudget struct {
	SpentUSD float64 `json:"spent_usd"`
	LimitUSD float64 `json:"limit_usd"`
}

// OpenPulls lists pull requests. Unchecked counts the older ones that were not looked at.
type OpenPulls struct {
	Pulls     []OpenPull `json:"pulls"`
	Unchecked int        `json:"unchecked"`
}

// OpenPull is a pull request that a workflow opened.
type OpenPull struct {
	URL      string `json:"url"`
	Title    string `json:"title"`
	Repo     string `json:"repo"` // its name
	RepoID   string `json:"repo_id"`
	Workflow string `json:"workflow"`
	// StartedAt is when its workflow began.
	StartedAt time.Time `json:"started_at"`
	// Problem says why the forge could not be asked. The pull request may then be closed already.
	Problem string `json:"problem,omitempty"`
}
