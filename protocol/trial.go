package protocol

// TrialSpec holds the arguments of a benchmark trial.
type TrialSpec struct {
	ChangedPaths []string `json:"changed_paths,omitempty"`
}
