package protocol

// Counters holds named totals. A job's counters are added to its repo's and its fleet's once.
type Counters map[string]int64

// Add adds other's totals to c.
func (c Counters) Add(other Counters) {
	for name, n := range other {
		c[name] += n
	}
}

// Plus returns the sum of c and other, and changes neither. The sum of nothing is nil.
func (c Counters) Plus(other Counters) Counters {
	if len(c)+len(other) == 0 {
		return nil
	}
	sum := Counters{}
	sum.Add(c)
	sum.Add(other)
	return sum
}

// Counters of money.
const (
	CostMicroUSD  = "agent:cost_microusd"  // millionths of a dollar
	UnpricedCalls = "agent:unpriced_calls" // model calls whose price is unknown, and so missing from the cost
)

// CostUSD is the cost of the model calls counted in c. It is nil if there were none, or if one had no price.
func (c Counters) CostUSD() *float64 {
	if _, priced := c[CostMicroUSD]; !priced || c[UnpricedCalls] > 0 {
		return nil
	}
	return new(float64(c[CostMicroUSD]) / 1e6)
}

// Counters of the context block that a role job starts from.
const (
	ContextInjected     = "codeintel:context_injected"
	ContextUnavailable  = "codeintel:context_unavailable"
	ContextBytes        = "codeintel:context_bytes"
	ContextRefreshed    = "codeintel:context_refreshed"
	ContextFilesIndexed = "codeintel:context_files_indexed"
	ContextStaleFiles   = "codeintel:context_stale_files"
)

// Counters of the code_* calls that a model made, never of the runtime's own.
const (
	GraphToolCalls   = "codeintel:tool_calls"
	GraphToolSuccess = "codeintel:tool_success"
	GraphOutputBytes = "codeintel:output_bytes"
)

// Counters of exploration without the graph.
const (
	BroadToolCalls        = "repo_exploration:broad_tool_calls"
	BroadOutputBytes      = "repo_exploration:broad_output_bytes"
	BulkFileReadCalls     = "repo_exploration:bulk_file_read_calls"
	BulkFileReadBytes     = "repo_exploration:bulk_file_read_output_bytes"
	BroadShellSearchCalls = "repo_exploration:broad_shell_search_calls"
)

// Counters of index jobs.
const (
	IndexRefreshes    = "index:refreshes"
	IndexFilesIndexed = "index:files_indexed"
	IndexFilesRemoved = "index:files_removed"
	IndexFilesSkipped = "index:files_skipped"
	IndexMillis       = "index:duration_ms"
)
