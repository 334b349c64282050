// Package usage sums up how a repo's role jobs used the code graph, and sets the jobs that had
// it beside those that did not. The two groups ran different tasks, so a gap between them is a
// lead and no proof.
package usage

import (
	"encoding/json"

	"mars/coordinator/store"
	"mars/protocol"
)

func figures[N int64 | float64](c protocol.Counters, jobs int) protocol.UsageFigures[N] {
	per := func(name string) N { return N(c[name]) / N(max(jobs, 1)) }
	return protocol.UsageFigures[N]{
		GraphCalls: per(protocol.GraphToolCalls), GraphBytes: per(protocol.GraphOutputBytes),
		ContextBytes: per(protocol.ContextBytes), Refreshes: per(protocol.ContextRefreshed),
		BroadCalls: per(protocol.BroadToolCalls), BroadBytes: per(protocol.BroadOutputBytes),
		BulkReads: per(protocol.BulkFileReadCalls), ShellSearchCalls: per(protocol.BroadShellSearchCalls),
		ModelCalls: per(protocol.ModelCalls), ToolCalls: per(protocol.ToolCalls), WallMS: per(protocol.AgentMillis),
		Tokens: per(protocol.PromptTokens) + per(protocol.CompletionTokens),
	}
}

// Summarize sums up role jobs.
func Summarize(runs []store.Finished) protocol.GraphUsage {
	s := protocol.GraphUsage{Jobs: len(runs)}
	total, with, without := protocol.Counters{}, protocol.Counters{}, protocol.Counters{}
	for _, run := range runs {
		total.Add(run.Info.Counters)
		var result protocol.RoleResult
		_ = json.Unmarshal(run.Info.Result, &result) // a job that never started has no result
		switch result.CodeIntel.Mode {
		case protocol.GraphEnabled:
			s.Enabled++
			addJob(&s.With, with, run.Info)
			if run.Info.Counters[protocol.GraphToolCalls] == 0 {
				s.Unused++
			}
		case protocol.GraphDisabled:
			s.Disabled++
			addJob(&s.Without, without, run.Info)
		case protocol.GraphUnavailable:
			s.Unavailable++
			addJob(&s.Without, without, run.Info)
		default:
			s.NotStarted++
		}
	}
	s.UsageFigures = figures[int64](total, 1)
	return s
}

// addJob counts a job in a group, whose jobs so far have these sums.
func addJob(g *protocol.UsageGroup, sum protocol.Counters, job protocol.JobInfo) {
	g.Jobs++
	if job.State == protocol.StateSucceeded {
		g.Succeeded++
	}
	sum.Add(job.Counters)
	g.UsageFigures = figures[float64](sum, g.Jobs)
}
