package protocol

import (
	"encoding/json"
	"time"
)

// MaxEventBytes bounds the text of one trace event. The worker cuts a longer text and says so.
const MaxEventBytes = 64 << 10

// Event is one step of a job's trace.
type Event struct {
	// Seq orders a job's events across its runs and their attempts. The coordinator sets all three.
	Seq     int64     `json:"seq"`
	Run     int       `json:"run,omitempty"`
	Attempt int       `json:"attempt"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Turn    int       `json:"turn,omitempty"`
	// Title is one line, such as a tool's name with its arguments; Text is the body below it.
	Title string `json:"title,omitempty"`
	Text  string `json:"text,omitempty"`
	// Data holds the event's figures, in a shape that Type decides.
	Data json.RawMessage `json:"data,omitempty"`
}
