package protocol

import (
	"context"
	"encoding/json"
	"time"
)

// RecordService reads and writes what is recorded beside jobs: trust, checks, tool calls and reports.
type RecordService interface {
	// Trust returns each role's latest change of trust, or with history every change, oldest first.
	// With no repo named, it covers all.
	Trust(ctx context.Context, repo string, history bool) ([]TrustChange, error)
	SetTrust(ctx context.Context, req TrustRequest) (TrustChange, error)
	// Scores returns each role's outcomes in the last 30 days. With no repo named, it covers all.
	Scores(ctx context.Context, repo string) ([]Score, error)
	// Checks returns a repo's latest checks, newest first.
	Checks(ctx context.Context, repo string, limit int) ([]Check, error)
	// AddCheck records a check that ran outside a job.
	AddCheck(ctx context.Context, repo string, check Check) error
	// ToolCalls returns a repo's latest mutating calls outside jobs, newest first.
	ToolCalls(ctx context.Context, repo string, limit int) ([]LoggedCall, error)
	AddToolCall(ctx context.Context, repo string, call LoggedCall) error
	// GraphUsage sums up how a repo's role jobs of the last days used the code graph.
	GraphUsage(ctx context.Context, repo string, days int) (GraphUsage, error)
	// AddReport stores a benchmark or smoke report for the dashboard.
	AddReport(ctx context.Context, report EvalReport) error
}

// TrustRequest sets a role's trust in a repo.
type TrustRequest struct {
	Repo   string `json:"repo"`
	Role   string `json:"role"`
	Level  Trust  `json:"level"`
	Reason string `json:"reason"`
	// Scratch marks a repo that is new to the coordinator as a throwaway one.
	Scratch bool `json:"scratch,omitempty"`
}

// TrustChange is one entry of a repo's audit log.
type TrustChange struct {
	Repo   string    `json:"repo"` // its path
	Role   string    `json:"role"`
	Level  Trust     `json:"level"`
	Reason string    `json:"reason"`
	Actor  string    `json:"actor"`
	Time   time.Time `json:"time"`
}

// Score is a role's good outcomes over all its outcomes, from its jobs and its checks.
type Score struct {
	Repo  string  `json:"repo"` // its path
	Role  string  `json:"role"`
	Good  int     `json:"good"`
	Bad   int     `json:"bad"`
	Score float64 `json:"score"`
}

// LoggedCall is a mutating tool call made outside a job. Its arguments are not kept, as they may hold secrets.
type LoggedCall struct {
	Tool    string    `json:"tool"`
	Role    string    `json:"role"`
	Profile Profile   `json:"execution_profile"`
	Trust   Trust     `json:"trust"`
	OK      bool      `json:"ok"`
	Time    time.Time `json:"time"`
}

// The kinds of EvalReport.
const (
	ReportBenchmark = "benchmark"
	ReportSmoke     = "smoke"
)

// EvalReport is the outcome of a benchmark batch or a smoke suite.
type EvalReport struct {
	ID        int64           `json:"id,omitempty"`
	Kind      string          `json:"kind"`
	Title     string          `json:"title"`
	CreatedAt time.Time       `json:"created_at"`
	Body      json.RawMessage `json:"body,omitempty"` // what the command prints under --json
	// Verdict sums the body up. Only a list of reports has it.
	Verdict string `json:"verdict,omitempty"`
}

// UsageFigures are what jobs spent: totals as int64, or means as float64.
type UsageFigures[N int64 | float64] struct {
	GraphCalls       N `json:"codeintel_tool_calls"`
	GraphBytes       N `json:"codeintel_output_bytes"`
	ContextBytes     N `json:"codeintel_context_bytes"`
	Refreshes        N `json:"codeintel_refreshes"`
	BroadCalls       N `json:"broad_exploration_calls"`
	BroadBytes       N `json:"broad_exploration_bytes"`
	BulkReads        N `json:"bulk_file_read_calls"`
	ShellSearchCalls N `json:"broad_shell_search_calls"`
	ModelCalls       N `json:"llm_calls"`
	ToolCalls        N `json:"tool_invocations"`
	WallMS           N `json:"wall_ms"`
	Tokens           N `json:"token_estimate"`
}

// UsageGroup is the jobs with the graph or those without it. Its figures are means per job.
type UsageGroup struct {
	Jobs      int `json:"jobs"`
	Succeeded int `json:"succeeded"`
	UsageFigures[float64]
}

// GraphUsage covers one repo's role jobs of a window. The four counts after Jobs add up to it.
type GraphUsage struct {
	RepoPath    string `json:"repo_path"`
	DBPath      string `json:"db_path"`
	WindowDays  int    `json:"window_days"`
	Jobs        int    `json:"jobs"`
	Enabled     int    `json:"graph_enabled_jobs"`
	Disabled    int    `json:"graph_disabled_jobs"`
	Unavailable int    `json:"graph_unavailable_jobs"`
	// NotStarted jobs ended before they had a prompt, and are in neither group.
	NotStarted int `json:"not_started_jobs"`
	// Unused jobs had the block, and called no code_* tool.
	Unused int `json:"unused_graph_jobs"`
	UsageFigures[int64]
	// With holds the enabled jobs, and Without the disabled and the unavailable ones.
	With    UsageGroup `json:"with_graph"`
	Without UsageGroup `json:"without_graph"`
}
