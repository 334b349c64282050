package protocol

import (
	"fmt"
	"strings"
)

// VerificationStatus says how the tests of a change came out.
type VerificationStatus string

// The statuses of a verification.
const (
	VerificationPassed      VerificationStatus = "passed"      // tests ran, with no new failure
	VerificationFailed      VerificationStatus = "failed"      // a test fails that did not on the base
	VerificationUnavailable VerificationStatus = "unavailable" // no test covers the change, or the tests could not run
)

// Verification is what mars found when it ran the tests that a change can break. The lists hold test names.
type Verification struct {
	Status VerificationStatus `json:"status"`
	// Base and Commit are the two commits that were compared. They are empty for a job in the user's checkout.
	Base     string   `json:"base,omitempty"`
	Commit   string   `json:"commit,omitempty"`
	Commands []string `json:"commands"`
	// Passed counts the tests that pass with the change, and Added those of them that the base lacks.
	Passed int `json:"passed"`
	Added  int `json:"added"`

	NewFailures    []string `json:"new_failures"`
	Fixed          []string `json:"fixed"`
	AlreadyFailing []string `json:"already_failing"`
	Flaky          []string `json:"flaky"`
	// RemovedTests are the base's tests that the change removed, skipped or rewrote, and that do not pass as the base has them.
	RemovedTests []string `json:"removed_tests"`
	// NotRun names the affected tests that could not be run, each with the cause.
	NotRun []string `json:"not_run"`
}

// Lines gives the verification for a person or a model to read, with at most so many names in each list.
func (v Verification) Lines(most int) []string {
	lines := []string{fmt.Sprintf("Verification: %s (tests that pass: %d, of them new: %d)", v.Status, v.Passed, v.Added)}
	for _, list := range []struct {
		label string
		items []string
	}{
		{"ran", v.Commands}, {"new failures", v.NewFailures}, {"removed or rewritten", v.RemovedTests}, {"fixed", v.Fixed},
		{"already failing", v.AlreadyFailing}, {"flaky", v.Flaky}, {"not run", v.NotRun},
	} {
		if len(list.items) > 0 {
			lines = append(lines, "  "+list.label+": "+FirstOf(list.items, most))
		}
	}
	return lines
}

// FirstOf joins the first few names, each cut to a readable length, and counts the rest.
func FirstOf(names []string, most int) string {
	shown := make([]string, min(len(names), most))
	for i := range shown {
		if shown[i] = fmt.Sprintf("%.200s", names[i]); shown[i] != names[i] {
			shown[i] += "…"
		}
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}
