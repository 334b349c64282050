package protocol

// RecordSpec holds the arguments of a record job, which runs a commit's whole suite to learn what each test executes.
type RecordSpec struct{}

// RecordResult is the result of a record job. The recording itself stays on the host that made it.
type RecordResult struct {
	Commit string `json:"commit"`
	// Recorded counts the test files in the recording, and Partial those of them for which the graph still decides.
	Recorded int `json:"recorded"`
	Partial  int `json:"partial"`
	// Passed and Failed count tests. A suite with failures still gives a recording.
	Passed int `json:"passed"`
	Failed int `json:"failed"`
}
