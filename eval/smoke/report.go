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

	Model      string             `json:"model"`
	GraphMode  protocol.GraphMode `json:"graph_mode"`
	EndReason  protocol.EndReason `json:"end_reason"`
	Turns      int64              `json:"turns"`
	ToolCalls  int64              `json:"tool_calls"`
	Tokens     int64              `json:"tokens"`
	BroadCalls int64              `json:"broad_searches"`
	GraphCalls int64              `json:"graph_calls"`
}

func (r *Result) record(job protocol.JobInfo, outcome protocol.RoleResult) {
	c := job.Counters
	r.JobID, r.Model, r.GraphMode, r.EndReason = job.ID, outcome.Model, outcome.CodeIntel.Mode, outcome.EndReason
	r.Turns, r.ToolCalls, r.Tokens = c[protocol.ModelCalls], c[protocol.ToolCalls], c[protocol.PromptTokens]+c[protocol.CompletionTokens]
	r.BroadCalls, r.GraphCalls = c[protocol.BroadToolCalls], c[protocol.GraphToolCalls]
}

// Name is the case, with its arm if it has one.
func (r Result) Name() string { return strings.TrimSpace(r.Case + " " + string(r.Arm)) }

// Side sums up one arm. Its figures are means per run.
type Side struct {
	Arm        Arm     `json:"arm"`
	Runs       int     `json:"runs"`
	Passed     int     `json:"passed"`
	PassRate   float64 `json:"pass_rate"`
	Tokens     float64 `json:"tokens"`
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
	}
	if kind == FixtureOnly {
		r.Notes = append(r.Notes, "No model ran. A pass means that the case fails untouched, and passes with its known good solution.")
	}
	return r
}

func sumUp(arm Arm, results []Result) Side {
	s := Side{Arm: arm}
	for _, r := range results {
		if r.Arm != arm {
			continue
		}
		s.Runs++
		if r.Status == Passed {
			s.Passed++
		}
		s.Tokens, s.BroadCalls, s.GraphCalls = s.Tokens+float64(r.Tokens), s.BroadCalls+float64(r.BroadCalls), s.GraphCalls+float64(r.GraphCalls)
	}
	runs := float64(max(s.Runs, 1))
	s.PassRate, s.Tokens, s.BroadCalls, s.GraphCalls = float64(s.Passed)/runs, s.Tokens/runs, s.BroadCalls/runs, s.GraphCalls/runs
	return s
}

// Title is the report in one line.
func (r Report) Title() string {
	if r.Evidence == CleanupOnly {
		return fmt.Sprintf("Runs removed: %d (evidence: %s)", r.Cleaned, r.Evidence)
	}
	return fmt.Sprintf("Suite %s: %d of %d passed (evidence: %s)", r.Suite, r.Passed, r.Selected, strings.TrimSuffix(string(r.Evidence)+", "+r.Model, ", "))
}
