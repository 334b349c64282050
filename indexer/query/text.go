package query

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"mars/indexer/graph"
)

const (
	// BytesPerToken is a cautious figure for code and paths under common tokenisers.
	BytesPerToken = 3.5
	maxSignature  = 140
)

// Page builds the text form of an answer.
type Page struct{ strings.Builder }

// Line adds one line. Names and paths come from the repo, so control characters in them are replaced:
// they must not start a line of their own or steer a terminal.
func (p *Page) Line(format string, args ...any) {
	p.WriteString(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...)))
	p.WriteByte('\n')
}

// Open starts a page with its title, the graph's state and the answer's message.
func (a Answer) Open(format string, args ...any) *Page {
	p := &Page{}
	p.Line("%s [graph %s]", fmt.Sprintf(format, args...), a.State())
	if a.Message != "" {
		p.Line("%s", a.Message)
	}
	return p
}

func (a Answer) State() string {
	if a.Partial {
		return string(a.Status) + ", partial"
	}
	return string(a.Status)
}

// More says how many entries of a list are not shown.
func (p *Page) More(n int, what string) {
	if n > 0 {
		p.Line("(+%d more %s)", n, what)
	}
}

func (p *Page) Symbols(list []graph.Symbol) {
	for _, s := range list {
		p.Line("%s", Describe(s))
	}
}

// Describe gives a symbol on one line, starting with a path:line that any tool accepts.
func Describe(s graph.Symbol) string {
	switch {
	case s.Kind == graph.KindFile:
		return fmt.Sprintf("%s:1 file, %s", InRepo(s.Repo, s.Path), Plural(s.EndLine, "line"))
	case s.Kind == graph.KindHeading:
		return fmt.Sprintf("%s heading %s", Place(s), s.Name)
	case s.Signature == "" || s.Signature == s.Name:
		return fmt.Sprintf("%s %s %s", Place(s), s.Kind, s.QualifiedName)
	}
	return fmt.Sprintf("%s %s %s: %s", Place(s), s.Kind, s.QualifiedName, Shorten(s.Signature, maxSignature))
}

func Place(s graph.Symbol) string {
	return fmt.Sprintf("%s:%d", InRepo(s.Repo, s.Path), max(s.NameLine, s.StartLine))
}

// InRepo puts a repo's name, if there is one, before a path or a name.
func InRepo(repo, name string) string {
	if repo == "" {
		return name
	}
	return repo + ":" + name
}

// WithRepo returns a copy of some symbols that says which repo they are in.
func WithRepo(repo string, symbols []graph.Symbol) []graph.Symbol {
	symbols = slices.Clone(symbols)
	for i := range symbols {
		symbols[i].Repo = repo
	}
	return symbols
}

func Shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Names prints up to most names on one line.
func (p *Page) Names(title string, names []string, most, omitted int) {
	shown := names[:min(len(names), most)]
	switch omitted += len(names) - len(shown); {
	case len(shown) == 0 && omitted > 0:
		p.Line("%s: %d more", title, omitted)
	case omitted > 0:
		p.Line("%s: %s (+%d more)", title, strings.Join(shown, ", "), omitted)
	case len(shown) > 0:
		p.Line("%s: %s", title, strings.Join(shown, ", "))
	}
}

func LanguageCounts(r graph.Reader) string { return graph.CountsText(r.Totals().Languages) }

func (p *Page) Near(symbols []graph.Symbol) {
	if len(symbols) > 0 {
		p.Line("Near matches:")
		p.Symbols(symbols)
	}
}
