// Package query holds what the questions about the code graph share: the frame of an answer, its text
// form, and helpers for files and symbols. Each question has a package of its own: search, snippet,
// trace, impact, outline and briefing.
//
// Each answer is a struct for programs with a Text method for models. Both say how far to trust it:
// the graph's freshness, what was cut, and what could not be looked at. "Not found" and "ambiguous"
// are answers; an error means that the question itself was wrong.
package query

import (
	"fmt"
	"strings"

	"mars/indexer/graph"
)

// MaxLimit is the longest that any list of an answer can be.
const MaxLimit = 2000

// Answer is what every result holds.
type Answer struct {
	graph.Freshness
	// Omitted counts, for each list that was cut, the entries left out.
	Omitted map[string]int `json:"omitted,omitempty"`
}

func NewAnswer(r graph.Reader) Answer { return Answer{Freshness: r.Freshness()} }

// Note adds a sentence to the message.
func (a *Answer) Note(format string, args ...any) {
	if a.Message != "" && !strings.HasSuffix(a.Message, ".") && !strings.HasSuffix(a.Message, "?") {
		a.Message += "."
	}
	a.Message = strings.TrimSpace(a.Message + " " + fmt.Sprintf(format, args...))
}

func (a *Answer) Omit(list string, n int) {
	if n <= 0 {
		return
	}
	if a.Omitted == nil {
		a.Omitted = map[string]int{}
	}
	a.Omitted[list] += n
}

// Cut returns the first limit items, never nil, and counts the rest as omitted.
func Cut[T any](a *Answer, list string, items []T, limit int) []T {
	a.Omit(list, len(items)-limit)
	return append([]T{}, items[:min(len(items), limit)]...)
}

// Bounded returns value, or fallback for zero, and refuses what lies outside 1..most.
func Bounded(name string, value, fallback, most int) (int, error) {
	if value < 0 || value > most {
		return 0, fmt.Errorf("%s must be from 1 to %d, not %d", name, most, value)
	}
	if value == 0 {
		return fallback, nil
	}
	return value, nil
}
