package query

import (
	"fmt"
	"strings"
	"unicode"

	"mars/indexer/graph"
)

const (
	// bytesPerToken is a cautious figure for code and paths under common tokenisers.
	bytesPerToken = 3.5
	maxSignature  = 140
)

// page builds the text form of an answer.
type page struct{ strings.Builder }

// line adds one line. Names and paths come from the repo, so control characters in them are replaced:
// they must not start a line of their own or steer a terminal.
func (p *page) line(format string, args ...any) {
	p.WriteString(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...)))
	p.WriteByte('\n')
}

// open starts a page with its title, the graph's state and the answer's message.
func (a Answer) open(format string, args ...any) *page {
	p := &page{}
	p.line("%s [graph %s]", fmt.Sprintf(format, args...), a.state())
	if a.Message != "" {
		p.line("%s", a.Message)
	}
	return p
}

func (a Answer) state() string {
	if a.Partial {
		return string(a.Status) + ", partial"
	}
	return string(a.Status)
}

// more says how many entries of a list are not shown.
func (p *page) more(n int, what string) {
	if n > 0 {
		p.line("(+%d more %s)", n, what)
	}
}

func (p *page) symbols(list []graph.Symbol) {
	for _, s := range list {
		p.line("%s", describe(s))
	}
}

// describe gives a symbol on one line, starting with a path:line that any tool accepts.
func describe(s graph.Symbol) string {
	switch {
	case s.Kind == graph.KindFile:
		return fmt.Sprintf("%s:1 file, %s", s.Path, plural(s.EndLine, "line"))
	case s.Kind == graph.KindHeading:
		return fmt.Sprintf("%s heading %s", place(s), s.Name)
	case s.Signature == "" || s.Signature == s.Name:
		return fmt.Sprintf("%s %s %s", place(s), s.Kind, s.QualifiedName)
	}
	return fmt.Sprintf("%s %s %s: %s", place(s), s.Kind, s.QualifiedName, shorten(s.Signature, maxSignature))
}

func place(s graph.Symbol) string { return fmt.Sprintf("%s:%d", s.Path, max(s.NameLine, s.StartLine)) }

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
