package docs

import (
	"path"
	"strconv"
	"strings"

	"mars/indexer/graph"
)

// Role is the part that a doc plays in a repo.
type Role int

// The roles.
const (
	Plain   Role = iota
	Feature      // docs/features/F-NNN-slug.md, or any Gherkin file
	Ticket       // docs/tickets/STATE/T-NNN-slug.md
)

// RoleOf tells a doc's role from its path.
func RoleOf(file string) Role {
	id := FileID(file)
	switch {
	case Format(file) == Gherkin, strings.HasPrefix(id, "F") && strings.Contains("/"+file, "/docs/features/"):
		return Feature
	case strings.HasPrefix(id, "T") && strings.Contains("/"+file, "/docs/tickets/"):
		return Ticket
	}
	return Plain
}

// Done reports whether a ticket is closed.
func Done(ticket string) bool { return path.Base(path.Dir(ticket)) == "done" }

// FileID returns the feature or ticket id that starts a file's name, or "".
func FileID(file string) string {
	name := path.Base(file)
	return name[:idLength(name)]
}

// ScenarioID returns the id of the scenario that a heading starts, or "". A Gherkin scenario with no
// id in its title or tags goes by path:line, which is how Cucumber selects it.
func ScenarioID(s graph.Symbol) string {
	if s.Kind != graph.KindHeading || s.Language == Gherkin && !isGherkinScenario(s) {
		return ""
	}
	for _, id := range IDs(s.Signature) {
		if strings.Contains(id, "-S") {
			return id
		}
	}
	if s.Language == Gherkin {
		return s.Path + ":" + strconv.Itoa(s.NameLine)
	}
	return ""
}

// IDs returns the feature, scenario and ticket ids in a text: F-001, F-001-S002, T-017.
func IDs(text string) []string {
	var ids []string
	for at := 1; at < len(text); at++ {
		dash := strings.IndexByte(text[at:], '-')
		if dash < 0 {
			break
		}
		at += dash
		if n := idLength(text[at-1:]); n > 0 && (at == 1 || !isWordByte(text[at-2])) {
			ids = append(ids, text[at-1:at-1+n])
		}
	}
	return ids
}

// idLength returns the length of the id that starts text, or 0.
func idLength(text string) int {
	if !strings.HasPrefix(text, "F-") && !strings.HasPrefix(text, "T-") {
		return 0
	}
	digitsEnd := func(from int) int { return len(text) - len(strings.TrimLeft(text[from:], "0123456789")) }
	end := digitsEnd(2)
	if end == 2 {
		return 0
	}
	if text[0] == 'F' && strings.HasPrefix(text[end:], "-S") && digitsEnd(end+2) > end+2 {
		return digitsEnd(end + 2)
	}
	return end
}
