package protocol

// ScriptSpec holds the arguments of a script job, which changes a repo with a shell command and verifies the change.
type ScriptSpec struct {
	// Command is run by sh in the root of a private clone.
	Command string `json:"command"`
	// Message is the commit message for what the command leaves uncommitted.
	Message string `json:"message,omitempty"`
}

// ScriptResult is the result of a script job whose command ran.
type ScriptResult struct {
	ExitCode     int           `json:"exit_code"`
	Verification *Verification `json:"verification,omitempty"`
	LeftOut      []LeftOut     `json:"left_out,omitempty"`
}

// EventScript is the type of the trace event that holds the end of a script's output.
const EventScript = "script"
