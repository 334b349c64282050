// Package truth says which places call each function of a checkout, as a compiler or a run of the program sees it.
//
// A Truth is kept as JSON, the same for every language:
//
//	{"commit": "…", "checked_files": ["a.java", "b.java"], "calls": [
//	  {"path": "a.java", "name": "run", "line": 12, "sites": [["b.java", 30, 30]], "allowed": [["b.java", 41, 41]]}
//	]}
//
// Each language has one file here, which registers a maker. A maker asks the language's own tools, never mars, and
// reports plain facts: this function is declared here, that place calls it. Those are then joined into a Truth.
package truth

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Truth lists the functions that something calls.
type Truth struct {
	Commit string `json:"commit"`
	// CheckedFiles are those whose every call is known. An edge from another file counts neither way.
	CheckedFiles []string   `json:"checked_files"`
	Calls        []Function `json:"calls"`
}

// Function is one function and its callers.
type Function struct {
	Path  string `json:"path"`
	Name  string `json:"name"`
	Line  int    `json:"line"` // of its name
	Sites []Site `json:"sites"`
	// Allowed are the places that may or may not reach it, such as a call of a method that it overrides.
	Allowed []Site `json:"allowed,omitempty"`
	// Wrong is set, if only to an empty list, when the truth comes from a run, which cannot tell what a line might
	// have called. Then only these places, which ran and called a namesake, count against an edge.
	Wrong []Site `json:"wrong,omitzero"`
}

// Site is a range of lines that includes both ends. In JSON it is [path, first, last].
type Site struct {
	Path        string
	First, Last int
}

// Holds reports whether a line is part of the site.
func (s Site) Holds(path string, line int) bool {
	return s.First <= line && line <= s.Last && s.Path == path
}

// MarshalJSON implements json.Marshaler.
func (s Site) MarshalJSON() ([]byte, error) { return json.Marshal([]any{s.Path, s.First, s.Last}) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Site) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&s.Path, &s.First, &s.Last})
}

// Judge says whether a line calls a function. Both results are false where the truth cannot tell.
func (t *Truth) Judge(f Function, path string, line int) (right, wrong bool) {
	holds := func(s Site) bool { return s.Holds(path, line) }
	switch {
	case slices.ContainsFunc(f.Sites, holds):
		return true, false
	case f.Wrong != nil:
		return false, slices.ContainsFunc(f.Wrong, holds)
	}
	return false, !slices.ContainsFunc(f.Allowed, holds) && slices.Contains(t.CheckedFiles, path)
}

// Parse reads a truth file.
func Parse(data []byte) (*Truth, error) {
	var t Truth
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &t); err != nil {
		return nil, fmt.Errorf("not a truth file: %w", err)
	}
	if len(t.Calls) == 0 {
		return nil, errors.New(`the truth lists no function under "calls"`)
	}
	for _, f := range t.Calls {
		if f.Wrong == nil && len(t.CheckedFiles) == 0 {
			return nil, fmt.Errorf(`no edge to %s could be wrong: the truth needs "checked_files", or "wrong" for each function`, f.Name)
		}
	}
	return &t, nil
}

// Format returns the truth file, with one function on each line.
func (t *Truth) Format() []byte {
	encode := func(v any) []byte {
		data, _ := json.Marshal(v) // strings and numbers always encode
		return data
	}
	functions := make([][]byte, len(t.Calls))
	for i, f := range t.Calls {
		functions[i] = encode(f)
	}
	return fmt.Appendf(nil, "{\"commit\": %s,\n\"checked_files\": %s,\n\"calls\": [\n%s\n]}\n",
		encode(t.Commit), encode(t.CheckedFiles), bytes.Join(functions, []byte(",\n")))
}
