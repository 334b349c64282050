package smoke

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mars/protocol"
)

// Evidence says what a report can show.
type Evidence string

// The kinds of evidence.
const (
	FixtureOnly      Evidence = "fixture-only"
	CleanupOnly      Evidence = "cleanup-only"
	ConfiguredModel  Evidence = "configured-model"
	EndpointOverride Evidence = "endpoint-override"
)

// Status is how a run came out.
type Status string

// The statuses.
const (
	Passed Status = "passed"
	Failed Status = "failed"
)

// Class says whose fault a failure is.
type Class string

// The failure classes.
const (
	Fixture     Class = "fixture"
	Environment Class = "environment_or_model"
	Behaviour   Class = "role_behaviour"
	ToolPolicy  Class = "tool_policy"
	Timeout     Class = "timeout"
)

// Arm is one side of a comparison.
type Arm string

// The arms.
const (
	WithGraph    Arm = "with-graph"
	WithoutGraph Arm = "without-graph"
)

// Result is one run of one case.
type Result struct {
	Case         string        `json:"case"`
	Role         string        `json:"role"`
	ProjectType  string        `json:"project_type"`
	Arm          Arm           `json:"arm,omitempty"`
	Status       Status        `json:"status"`
	FailureClass Class         `json:"failure_class"`
	Detail       string        `json:"detail"`
	JobID        string        `json:"job_id"`
	Duration     time.Duration `json:"duration"` // nanoseconds
	RunPath      string        `json:"run_path"` // empty once the run is removed

	Model     string             `json:"model"`
	GraphMode protocol.GraphMode `json:"graph_mode"`
	EndReason protocol.EndReason `json:"end_reason"`
	Outcome   protocol.Outcome   `json:"outcome"`
	// CostUSD is null if the model's price is unknown.
	CostUSD    *float64 `json:"cost_usd"`
	Turns      int64    `json:"turns"`
	ToolCalls  int64    `json:"tool_calls"`
	Tokens     int64    `json:"tokens"`
	BroadCalls int64    `json:"broad_searches"`
	GraphCalls int64    `json:"graph_calls"`
}

func (r *Result) record(job protocol.JobInfo, outcome protocol.RoleResult) {
	c := job.Counters
	r.JobID, r.Model, r.GraphMode, r.EndReason = job.ID, outcome.Model, outcome.CodeIntel.Mode, outcome.EndReason
	r.Turns, r.ToolCalls, r.Tokens = c[protocol.ModelCalls], c[protocol.ToolCalls], c[protocol.PromptTokens]+c[protocol.CompletionTokens]
	r.Outcome, r.CostUSD = job.Outcome, job.CostUSD
	r.BroadCalls, r.GraphCalls = c[protocol.BroadToolCalls], c[protocol.GraphToolCalls]
}

// Name is the case, with its arm if it has one.
func (r Result) Name() string { return strings.TrimSpace(r.Case + " " + string(r.Arm)) }

// Figures are a pass rate and means per run, with their intervals. The interval of a mean is null for one run, and the
// cost is null unless every run's is known.
type Figures struct {
	PassRate         float64   `json:"pass_rate"`
	PassRateInterval Interval  `json:"pass_rate_interval"`
	Tokens           float64   `json:"tokens"`
	TokensInterval   *Interval `json:"tokens_interval"`
	CostUSD          *float64  `json:"cost_usd"`
	CostInterval     *Interval `json:"cost_usd_interval"`
}

// setMeans takes a value for each run, or in costs for each run whose cost is known.
func (f *Figures) setMeans(tokens, costs []float64) {
	if f.Tokens, f.TokensInterval = meanOf(tokens); len(costs) == len(tokens) {
		f.CostUSD = new(float64)
		*f.CostUSD, f.CostInterval = meanOf(costs)
	}
}

// Side sums up one arm.
type Side struct {
	Arm    Arm `json:"arm"`
	Runs   int `json:"runs"`
	Passed int `json:"passed"`
	Figures
	BroadCalls float64 `json:"broad_searches"`
	GraphCalls float64 `json:"graph_calls"`
}

// Report is what one command found.
type Report struct {
	Suite    string   `json:"suite"`
	Evidence Evidence `json:"evidence"`
	Model    string   `json:"model"`
	// Selected counts runs, so with a comparison it counts each case twice.
	Selected   int      `json:"selected"`
	Passed     int      `json:"passed"`
	Failed     int      `json:"failed"`
	Cleaned    int      `json:"cleaned"`
	Results    []Result `json:"results"`
	Comparison []Side   `json:"comparison,omitempty"`
	// Difference is the arm with the graph less the one without. Tokens and cost are compared case by case.
	Difference *Figures `json:"difference,omitempty"`
	Notes      []string `json:"notes"`
}

// NewReport sums results up.
func NewReport(suite string, kind Evidence, results []Result) Report {
	r := Report{Suite: suite, Evidence: kind, Selected: len(results), Results: append([]Result{}, results...), Notes: []string{
		"A scripted endpoint is no evidence of role quality: it tests only the plumbing.",
		"Smoke is not product acceptance: the cases are small, and each ran once.",
	}}
	var models []string
	for _, result := range results {
		if result.Status == Passed {
			r.Passed++
		}
		if result.RunPath == "" {
			r.Cleaned++
		}
		if result.Model != "" && !slices.Contains(models, result.Model) {
			models = append(models, result.Model)
		}
		if result.Arm == WithGraph && result.GraphMode == protocol.GraphUnavailable {
			r.Notes = append(r.Notes, "The graph was unavailable to "+result.Name()+".")
		}
	}
	r.Failed, r.Model = r.Selected-r.Passed, strings.Join(models, ", ")
	if len(results) > 0 && results[0].Arm != "" {
		r.Comparison = []Side{sumUp(WithGraph, results), sumUp(WithoutGraph, results)}
		r.Difference = difference(r.Comparison[0], r.Comparison[1], results)
		r.Notes = append(r.Notes, "Brackets hold 95% intervals. A difference whose interval holds 0 shows nothing.")
	}
	if suite == HistorySuite {
		r.Notes[1] = "Each case ran once. A model may have seen a public repo's commits, " +
			"and a message may leave out names that its tests need."
	}
	if kind == FixtureOnly {
		r.Notes = append(r.Notes, "No model ran. A pass means that the case fails untouched, and passes with its known good solution.")
	}
	return r
}

func sumUp(arm Arm, results []Result) Side {
	s := Side{Arm: arm}
	var tokens, costs []float64
	for _, r := range results {
		if r.Arm != arm {
			continue
		}
		s.Runs++
		if r.Status == Passed {
			s.Passed++
		}
		if tokens = append(tokens, float64(r.Tokens)); r.CostUSD != nil {
			costs = append(costs, *r.CostUSD)
		}
		s.BroadCalls, s.GraphCalls = s.BroadCalls+float64(r.BroadCalls), s.GraphCalls+float64(r.GraphCalls)
	}
	runs := float64(max(s.Runs, 1))
	s.PassRate, s.PassRateInterval = float64(s.Passed)/runs, rateInterval(s.Passed, s.Runs)
	s.BroadCalls, s.GraphCalls = s.BroadCalls/runs, s.GraphCalls/runs
	s.setMeans(tokens, costs)
	for _, interval := range []*Interval{s.TokensInterval, s.CostInterval} {
		if interval != nil {
			interval.Low = max(interval.Low, 0)
		}
	}
	return s
}

// difference takes results in which each case's run with the graph comes just before its run without.
func difference(with, without Side, results []Result) *Figures {
	f := &Figures{PassRate: with.PassRate - without.PassRate, PassRateInterval: rateGap(with, without)}
	var tokens, costs []float64
	for pair := range slices.Chunk(results, 2) {
		if tokens = append(tokens, float64(pair[0].Tokens-pair[1].Tokens)); pair[0].CostUSD != nil && pair[1].CostUSD != nil {
			costs = append(costs, *pair[0].CostUSD-*pair[1].CostUSD)
		}
	}
	f.setMeans(tokens, costs)
	return f
}

// Title is the report in one line.
func (r Report) Title() string {
	if r.Evidence == CleanupOnly {
		return fmt.Sprintf("Runs removed: %d (evidence: %s)", r.Cleaned, r.Evidence)
	}
	evidence := strings.TrimSuffix(string(r.Evidence)+", "+r.Model, ", ")
	return fmt.Sprintf("Suite %s: %d of %d passed (evidence: %s)", r.Suite, r.Passed, r.Selected, evidence)
}
