package protocol

// TrialSpec holds the arguments of a benchmark trial. What the arms are expected
// to find is no part of it: the client keeps that, and scores the result.
type TrialSpec struct {
	// ChangedPaths name the change. With none, it is the tree's uncommitted changes.
	ChangedPaths []string `json:"changed_paths,omitempty"`
	// Patch is applied to the job's commit first, and is then the uncommitted change.
	Patch []byte `json:"patch,omitempty"`
	// TreatmentFirst turns the order of the arms round.
	TreatmentFirst bool `json:"treatment_first,omitempty"`
}

// ByKind holds a value for each kind of path that a change can affect.
type ByKind[T any] struct {
	Files T `json:"files"`
	Tests T `json:"tests"`
	Docs  T `json:"docs"`
}

// PathKinds names the values of a ByKind, in the order of Each.
var PathKinds = [3]string{"files", "tests", "docs"}

// Each lists the values, for code that treats the kinds alike.
func (b *ByKind[T]) Each() [3]*T { return [3]*T{&b.Files, &b.Tests, &b.Docs} }

// TrialResult is the result of a trial job.
type TrialResult struct {
	// Changed are the changed paths that exist in the tree, and Absent the others.
	Changed []string `json:"changed"`
	Absent  []string `json:"absent"`
	// IndexMS is the time to bring the graph up to date, which is in neither arm's.
	IndexMS int64 `json:"index_ms"`
	// Note says what the graph lacks, if anything.
	Note      string `json:"note,omitempty"`
	Control   Arm    `json:"control"`
	Treatment Arm    `json:"treatment"`
}

// Arm is what one way of looking found, and at what cost.
type Arm struct {
	DurationMS   float64 `json:"duration_ms"`
	ContextBytes int     `json:"context_bytes"`
	// Listed holds the paths that it discovered, best first: they exist, and are not changed paths.
	Listed ByKind[[]string] `json:"listed"`
}
