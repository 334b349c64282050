package protocol

import "time"

// Benchmark is the report of a batch of cases.
type Benchmark struct {
	Cases   []BenchmarkCase  `json:"cases"`
	Summary BenchmarkSummary `json:"summary"`
	// Repos has a summary for each repo, if there are several.
	Repos []RepoSummary `json:"repos,omitempty"`
}

// RepoSummary sums up one repo's cases.
type RepoSummary struct {
	RepoPath string           `json:"repo_path"`
	Summary  BenchmarkSummary `json:"summary"`
}

// BenchmarkCase is the report of one change. With an Error, it has no trials.
type BenchmarkCase struct {
	GeneratedAt  time.Time        `json:"generated_at"`
	RepoPath     string           `json:"repo_path"`
	DBPath       string           `json:"db_path"`
	Case         string           `json:"case"`
	Trials       int              `json:"trials"`
	Error        string           `json:"error,omitempty"`
	ChangedPaths []string         `json:"changed_paths"`
	Expected     ByKind[[]string] `json:"expected"`
	// MissingExpected are the expected paths that do not exist. They count as misses.
	MissingExpected []string         `json:"missing_expected"`
	Notes           []string         `json:"notes"`
	Control         []ScoredArm      `json:"control"`
	Treatment       []ScoredArm      `json:"treatment"`
	Summary         BenchmarkSummary `json:"summary"`
}

// ScoredArm is one arm of one trial, set against what was expected.
type ScoredArm struct {
	JobID  string `json:"job_id"`
	Worker string `json:"worker"`
	// IndexMS is the treatment's: the time to bring the graph up to date before the trial.
	IndexMS int64 `json:"index_ms,omitempty"`
	Arm
	ByKind[Hits]
}

// Hits sorts the expected paths of one kind.
type Hits struct {
	// Given are changed paths, which the arm was told of.
	Given      []string `json:"given"`
	Discovered []string `json:"discovered"`
	Missed     []string `json:"missed"`
	Rates
}

// Rates are shares from 0 to 1. Nil means that there was nothing to take a share of.
type Rates struct {
	// HitRate is of the expected paths; DiscoveredHitRate leaves the given ones out.
	HitRate           *float64 `json:"hit_rate"`
	DiscoveredHitRate *float64 `json:"discovered_hit_rate"`
	// Precision is the share of the list that was expected, and FirstHitRate that of its first entry.
	Precision    *float64 `json:"precision"`
	FirstHitRate *float64 `json:"first_hit_rate"`
	ListSize     float64  `json:"list_size"`
}

// BenchmarkSummary sums up the trials of a case, or the cases of a batch. Each case weighs the same.
type BenchmarkSummary struct {
	Cases  int `json:"cases"`
	Failed int `json:"failed"`

	ControlAvgDurationMS     float64 `json:"control_avg_duration_ms"`
	TreatmentAvgDurationMS   float64 `json:"treatment_avg_duration_ms"`
	ControlAvgContextBytes   float64 `json:"control_avg_context_bytes"`
	TreatmentAvgContextBytes float64 `json:"treatment_avg_context_bytes"`
	// These three are the treatment's.
	ExpectedFilesHitRate *float64 `json:"expected_files_hit_rate"`
	ExpectedTestsHitRate *float64 `json:"expected_tests_hit_rate"`
	ExpectedDocsHitRate  *float64 `json:"expected_docs_hit_rate"`

	Control   ArmSummary `json:"control"`
	Treatment ArmSummary `json:"treatment"`
	IndexMS   Spread     `json:"index_ms"`
	// Verdict is a few words, and Findings the comparisons that it rests on.
	Verdict  string   `json:"verdict"`
	Findings []string `json:"findings"`
}

// ArmSummary sums up one arm.
type ArmSummary struct {
	DurationMS   Spread `json:"duration_ms"`
	ContextBytes Spread `json:"context_bytes"`
	ByKind[Rates]
}

// Spread describes a set of measurements. Q1 and Q3 bound its middle half.
type Spread struct {
	Mean   float64 `json:"mean"`
	Min    float64 `json:"min"`
	Q1     float64 `json:"q1"`
	Median float64 `json:"median"`
	Q3     float64 `json:"q3"`
	Max    float64 `json:"max"`
}
