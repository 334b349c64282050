package protocol

// IndexSpec holds the arguments of an index job. Its result is that of the code_index tool.
type IndexSpec struct {
	Full bool `json:"full,omitempty"`
}
