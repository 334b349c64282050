package protocol

import "math"

// MicroUSD gives a limit in dollars in the unit of CostMicroUSD. A limit above 0 stays above 0.
func MicroUSD(dollars float64) int64 {
	if dollars <= 0 {
		return 0
	}
	return max(int64(math.Round(min(dollars, 1e12)*1e6)), 1)
}

// CostLeft returns what the counted calls leave of a limit in dollars. Work that several jobs share
// passes it to the next one as RoleSpec.MaxCostUSD, and stops when it is 0.
func (c Counters) CostLeft(limit float64) float64 {
	return float64(max(MicroUSD(limit)-c[CostMicroUSD], 0)) / 1e6
}

// Unknown stands for the model or the submitter of a job that has none on record.
const Unknown = "unknown"

// SpendingCounters lists the counters from which a Spending is made.
var SpendingCounters = []string{ModelCalls, UnpricedCalls, PromptTokens, CachedTokens, CompletionTokens, CostMicroUSD}

// Spending is what one repo, role, model or submitter has spent on models.
type Spending struct {
	Name  string `json:"name"`
	Calls int64  `json:"calls"`
	// PromptTokens includes CachedTokens.
	PromptTokens     int64 `json:"prompt_tokens"`
	CachedTokens     int64 `json:"cached_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	// CostUSD is null if any call had no price. KnownUSD is then the cost of the others.
	CostUSD       *float64 `json:"cost_usd"`
	KnownUSD      float64  `json:"known_usd"`
	UnpricedCalls int64    `json:"unpriced_calls"`
}

// Spending returns what the counted calls came to.
func (c Counters) Spending(name string) Spending {
	return Spending{
		Name: name, Calls: c[ModelCalls], PromptTokens: c[PromptTokens], CachedTokens: c[CachedTokens], CompletionTokens: c[CompletionTokens],
		CostUSD: c.CostUSD(), KnownUSD: float64(c[CostMicroUSD]) / 1e6, UnpricedCalls: c[UnpricedCalls],
	}
}

// Costs is the fleet's spending, as a whole and in four groupings. Each list has the dearest first.
type Costs struct {
	Total      Spending   `json:"total"`
	Repos      []Spending `json:"by_repo"`
	Roles      []Spending `json:"by_role"`
	Models     []Spending `json:"by_model"`
	Submitters []Spending `json:"by_submitter"`
}
