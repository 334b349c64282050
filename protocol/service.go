package protocol

// JobFilter selects jobs. A zero field selects all.
type JobFilter struct {
	ID     string
	RepoID string
	Key    string
	Kind   Kind
	State  State
	Before string // a job id: only older jobs
	Limit  int
	// Brief leaves out results and counters, so that no repo's database need be opened.
	Brief bool
}

// Validate refuses a kind or a state that does not exist, which would otherwise just match nothing.
func (f JobFilter) Validate() (err error) {
	if f.Kind != "" {
		_, err = ParseKind(string(f.Kind))
	}
	if f.State != "" && err == nil {
		_, err = ParseState(string(f.State))
	}
	return err
}
