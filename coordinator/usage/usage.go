// Package usage sums up how a repo's role jobs used the code graph, and sets the jobs that had
// it beside those that did not. The two groups ran different tasks, so a gap between them is a
// lead and no proof.
package usage

import (
	"context"
	"encoding/json"
	"time"

	"mars/coordinator/store"
	"mars/protocol"
)

// Figures are what jobs spent: totals as int64, or means as float64.
type Figures[N int64 | float64] struct {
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

func figures[N int64 | float64](c protocol.Counters, jobs int) Figures[N] {
	per := func(name string) N { return N(c[name]) / N(max(jobs, 1)) }
	return Figures[N]{
		GraphCalls: per(protocol.GraphToolCalls), GraphBytes: per(protocol.GraphOutputBytes),
		ContextBytes: per(protocol.ContextBytes), Refreshes: per(protocol.ContextRefreshed),
		BroadCalls: per(protocol.BroadToolCalls), BroadBytes: per(protocol.BroadOutputBytes),
		BulkReads: per(protocol.BulkFileReadCalls), ShellSearchCalls: per(protocol.BroadShellSearchCalls),
		ModelCalls: per(protocol.ModelCalls), ToolCalls: per(protocol.ToolCalls), WallMS: per(protocol.AgentMillis),
		Tokens: per(protocol.PromptTokens) + per(protocol.CompletionTokens),
	}
}

// Group is the jobs with the graph or those without it. Its figures are means per job.
type Group struct {
	Jobs      int `json:"jobs"`
	Succeeded int `json:"succeeded"`
	Figures[float64]

	sum protocol.Counters
}

// Summary covers the role jobs of a window. The four counts after Jobs add up to it.
type Summary struct {
	WindowDays  int `json:"window_days"`
	Jobs        int `json:"jobs"`
	Enabled     int `json:"graph_enabled_jobs"`
	Disabled    int `json:"graph_disabled_jobs"`
	Unavailable int `json:"graph_unavailable_jobs"`
	// NotStarted jobs ended before they had a prompt, and are in neither group.
	NotStarted int `json:"not_started_jobs"`
	// Unused jobs had the block, and called no code_* tool.
	Unused int `json:"unused_graph_jobs"`
	Figures[int64]
	// With holds the enabled jobs, and Without the disabled and the unavailable ones.
	With    Group `json:"with_graph"`
	Without Group `json:"without_graph"`
}

// Read sums up the role jobs of the days before now.
func Read(ctx context.Context, db *store.Store, days int, now time.Time) (Summary, error) {
	runs, err := db.Jobs(ctx, protocol.KindRole, now.AddDate(0, 0, -days))
	s := Summarize(runs)
	s.WindowDays = days
	return s, err
}

// Summarize sums up role jobs.
func Summarize(runs []store.Finished) Summary {
	s := Summary{Jobs: len(runs), With: Group{sum: protocol.Counters{}}, Without: Group{sum: protocol.Counters{}}}
	total := protocol.Counters{}
	for _, run := range runs {
		total.Add(run.Info.Counters)
		var result protocol.RoleResult
		_ = json.Unmarshal(run.Info.Result, &result) // a job that never started has no result
		switch result.CodeIntel.Mode {
		case protocol.GraphEnabled:
			s.Enabled++
			s.With.add(run.Info)
			if run.Info.Counters[protocol.GraphToolCalls] == 0 {
				s.Unused++
			}
		case protocol.GraphDisabled:
			s.Disabled++
			s.Without.add(run.Info)
		case protocol.GraphUnavailable:
			s.Unavailable++
			s.Without.add(run.Info)
		default:
			s.NotStarted++
		}
	}
	s.Figures = figures[int64](total, 1)
	return s
}

func (g *Group) add(job protocol.JobInfo) {
	g.Jobs++
	if job.State == protocol.StateSucceeded {
		g.Succeeded++
	}
	g.sum.Add(job.Counters)
	g.Figures = figures[float64](g.sum, g.Jobs)
}
