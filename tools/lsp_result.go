package tools

import (
	"fmt"
	"strings"

	"mars/indexer/graph"
	"mars/tools/lsp"
)

// serverResult is a language server's answer as a tool gives it.
type serverResult[T any] struct {
	lsp.Answer[T]
	Omitted map[string]int `json:"omitted,omitempty"`
	// Candidates are the symbols that an ambiguous name fits. No server was asked then.
	Candidates []graph.Symbol `json:"candidates"`

	view listView[T]
}

// listView says how a model reads one kind of list.
type listView[T any] struct {
	noun string // in the plural
	none string // what an empty list means, if it can be believed
	line func(T) string
}

func (v listView[T]) result(answer lsp.Answer[T], limit int) serverResult[T] {
	r := serverResult[T]{Answer: answer, Candidates: []graph.Symbol{}, view: v}
	if extra := len(r.Results) - limit; extra > 0 {
		r.Results, r.Omitted = r.Results[:limit], map[string]int{"results": extra}
	}
	return r
}

func (r serverResult[T]) Text() string {
	lines := []string{trustLine(r.Trust)}
	for _, c := range r.Candidates {
		lines = append(lines, fmt.Sprintf("%s:%d %s %s", c.Path, c.NameLine, c.Kind, c.QualifiedName))
	}
	for _, item := range r.Results {
		lines = append(lines, r.view.line(item))
	}
	switch {
	case r.Omitted != nil:
		lines = append(lines, fmt.Sprintf("[%d more %s: raise limit]", r.Omitted["results"], r.view.noun))
	case len(r.Results) > 0 || r.Confidence == lsp.None:
	case r.Complete():
		lines = append(lines, r.view.none)
	default:
		lines = append(lines, "Could not tell which "+r.view.noun+" there are.")
	}
	return strings.Join(lines, "\n")
}

func trustLine(t lsp.Trust) string {
	if t.Confidence == lsp.None {
		return t.Message
	}
	return strings.TrimSpace(fmt.Sprintf("[%s; indexReady: %t, semantic: %t, buildSettingsSource: %s, confidence: %s]\n%s",
		t.Server, t.IndexReady, t.Semantic, t.BuildSettingsSource, t.Confidence, t.Message))
}

func placeText(p lsp.Place) string {
	text := fmt.Sprintf("%s:%d:%d", p.Path, p.Line, p.Column)
	if p.External {
		text += " (outside the repo)"
	}
	return text
}

func locationText(l lsp.Location) string { return strings.TrimSpace(placeText(l.Place) + " " + l.Text) }

func symbolText(s lsp.Symbol) string {
	text := fmt.Sprintf("%s %s %s", placeText(s.Place), s.Kind, s.Name)
	if s.Container != "" {
		text += " in " + s.Container
	}
	return text
}

// someOf lists the first few items for a message.
func someOf(items []string) string {
	const few = 10
	if len(items) > few {
		return fmt.Sprintf("%s; and %d more", strings.Join(items[:few], "; "), len(items)-few)
	}
	return strings.Join(items, "; ")
}
