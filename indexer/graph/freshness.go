package graph

// Status says whether the graph matches the tree.
type Status string

// The statuses. A query is Fresh, Stale or Missing; a refresh is Fresh or Partial.
const (
	Fresh   Status = "fresh"
	Stale   Status = "stale"
	Missing Status = "missing"
	Partial Status = "partial"
)

// Skipped is a file or folder that was left out of the graph.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Freshness says how far an answer can be trusted.
type Freshness struct {
	Status  Status `json:"status"`
	Partial bool   `json:"partial,omitempty"` // some files were skipped
	Message string `json:"message,omitempty"` // the next step, when there is one

	StaleFiles   int `json:"-"` // files that differ from the graph
	FilesIndexed int `json:"-"` // files that were indexed to give this answer
}

// Report is the outcome of a refresh.
type Report struct {
	Status       Status    `json:"status"`
	FilesSeen    int       `json:"files_seen"`
	FilesIndexed int       `json:"files_indexed"` // in this pass
	FilesRemoved int       `json:"files_removed"`
	Symbols      int       `json:"symbols"` // in the whole graph
	Edges        int       `json:"edges"`
	Skipped      []Skipped `json:"skipped"`
	DurationMS   int64     `json:"duration_ms"`
	Message      string    `json:"message,omitempty"`

	FilesLinked int `json:"-"` // files whose references were bound in this pass
}

// Totals describes a whole graph.
type Totals struct {
	Files, Symbols, Edges int
	Terms                 int            // the sum of File.Terms, which is also the sum over symbols
	Languages             map[string]int // files per language, Config files aside
}
