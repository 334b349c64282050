package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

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
	// Unread counts the source files that mars has no reader for, by language.
	Unread     map[string]int `json:"unread"`
	DurationMS int64          `json:"duration_ms"`
	Message    string         `json:"message,omitempty"`

	FilesLinked int `json:"-"` // files whose references were bound in this pass
}

// Totals describes a whole graph.
type Totals struct {
	Files, Symbols, Edges int
	Terms                 int            // the sum of File.Terms, which is also the sum over symbols
	Languages             map[string]int // files per language, Config files aside
	Unread                map[string]int // source files per language that mars has no reader for
}

// CountsText lists counts, the largest first, as "ruby 12, php 3".
func CountsText(counts map[string]int) string {
	const most = 12
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	var parts []string
	for _, name := range names[:min(len(names), most)] {
		parts = append(parts, fmt.Sprintf("%s %d", name, counts[name]))
	}
	if len(names) > most {
		parts = append(parts, fmt.Sprintf("+%d more", len(names)-most))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// MuchUnread reports whether unread languages are a real part of a repo: a file for every ten that are read.
// Fewer, such as one packaging script, are listed but do not make every answer partial.
func (t Totals) MuchUnread() bool {
	unread := 0
	for _, n := range t.Unread {
		unread += n
	}
	return unread > 0 && 10*unread >= t.Files
}

// UnreadText says which source files the graph lacks, or is empty.
func (t Totals) UnreadText() string {
	if len(t.Unread) == 0 {
		return ""
	}
	return "Source files that mars does not read: " + CountsText(t.Unread) + ". A change to one selects its project's whole suite."
}
