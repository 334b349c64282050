package tools

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/search"
	"mars/internal/failure"
	"mars/internal/lazy"
	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name:        "verify_citations",
		Description: "Check claims of the form path:line or path:line:symbol: whether the line exists, and holds that symbol.",
		Access:      ReadOnly,
		Timeout:     queryTimeout,
	}, verifyCitations)
}

const (
	maxCitations = 500
	maxCitedFile = 16 << 20
)

type verifyCitationsArgs struct {
	Citations []string `json:"citations" required:"true" help:"Each is path:line or path:line:symbol. The line may be a range, such as 10-14."`
}

// citation is one claim, and the verdict on it.
type citation struct {
	Citation string `json:"citation"`
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Symbol   string `json:"symbol,omitempty"`
	Valid    bool   `json:"valid"`
	// Verdict is ok, malformed, no_file, unreadable, no_line, no_symbol or unconfirmed.
	Verdict string `json:"verdict"`
	Reason  string `json:"reason,omitempty"`
	Text    string `json:"text,omitempty"`
	// NearestLine is the closest line that does hold the symbol's name.
	NearestLine int `json:"nearest_line,omitempty"`

	lastLine int
}

func (c *citation) fail(verdict, format string, args ...any) {
	c.Valid, c.Verdict, c.Reason = false, verdict, fmt.Sprintf(format, args...)
}

type verifyCitationsResult struct {
	Results []citation `json:"results"`
	Valid   int        `json:"valid"`
	Invalid int        `json:"invalid"`
}

func (r verifyCitationsResult) Text() string {
	lines := []string{fmt.Sprintf("%d of %s valid", r.Valid, count(len(r.Results), "citation", "citations"))}
	for _, c := range r.Results {
		if c.Valid {
			lines = append(lines, fmt.Sprintf("ok %s: %s", c.Citation, c.Text))
		} else {
			lines = append(lines, fmt.Sprintf("%s %s: %s", c.Verdict, c.Citation, c.Reason))
		}
	}
	return strings.Join(lines, "\n")
}

func verifyCitations(ctx context.Context, s *Session, a verifyCitationsArgs) (r verifyCitationsResult, err error) {
	if len(a.Citations) > maxCitations {
		return r, badArgument("citations", "has %d entries, and the limit is %d", len(a.Citations), maxCitations)
	}
	r.Results = make([]citation, len(a.Citations))
	byFile := map[string][]*citation{}
	for i, text := range a.Citations {
		if r.Results[i] = parseCitation(text); r.Results[i].Valid {
			byFile[r.Results[i].Path] = append(byFile[r.Results[i].Path], &r.Results[i])
		}
	}
	var qualified []*citation
	for path, citations := range byFile {
		name, lines, err := s.citedLines(ctx, path)
		for _, c := range citations {
			if ctx.Err() != nil {
				return r, ctx.Err()
			}
			if class, _ := failure.Describe(err); class == failure.NotFound {
				c.fail("no_file", "%v", err)
			} else if err != nil {
				c.fail("unreadable", "%v", err)
			} else if c.Path = name; !c.judgeByText(lines) {
				qualified = append(qualified, c)
			}
		}
	}
	if len(qualified) > 0 {
		err = s.ReadGraph(ctx, func(g graph.Reader) error {
			for _, c := range qualified {
				c.checkQualifier(g)
			}
			return nil
		})
	}
	for _, c := range r.Results {
		if c.Valid {
			r.Valid++
		}
	}
	r.Invalid = len(r.Results) - r.Valid
	return r, err
}

var citationForm = lazy.Regexp(`^(.+?):(\d{1,9})(?:-(\d{1,9}))?(?::\s*(\D.*))?$`)

func parseCitation(text string) citation {
	c := citation{Citation: text, Valid: true, Verdict: "ok"}
	parts := citationForm().FindStringSubmatch(strings.TrimSpace(text))
	if parts != nil {
		c.Path, c.Symbol = parts[1], strings.TrimSuffix(parts[4], "()")
		c.Line, _ = strconv.Atoi(parts[2])
		if c.lastLine = c.Line; parts[3] != "" {
			c.lastLine, _ = strconv.Atoi(parts[3])
		}
	}
	// A column, as in a.go:12:5, would otherwise be read as line 5 of "a.go:12".
	if parts == nil || c.lastLine < c.Line || citationForm().MatchString(c.Path) {
		c.fail("malformed", "write path:line or path:line:symbol")
	}
	return c
}

func (s *Session) citedLines(ctx context.Context, path string) (name string, lines []string, err error) {
	file, name, err := s.openText(ctx, path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxCitedFile+1))
	if len(data) > maxCitedFile {
		return "", nil, fmt.Errorf("%s is over %d MiB, the limit for citations", name, maxCitedFile>>20)
	}
	return name, slices.Collect(strings.Lines(strings.TrimPrefix(string(data), "\uFEFF"))), err
}

// judgeByText judges a citation by the file's text. It cannot when the name is there without its qualifier.
func (c *citation) judgeByText(lines []string) bool {
	if c.Line < 1 || c.lastLine > len(lines) {
		c.fail("no_line", "%s has %s", c.Path, count(len(lines), "line", "lines"))
		return true
	}
	c.Text = prefix(validText(strings.TrimSpace(lines[c.Line-1])), 200)
	holding := func(name string) func(string) bool {
		return func(line string) bool { return len(lsp.Columns(line, name)) > 0 }
	}
	cited, holdsName := lines[c.Line-1:c.lastLine], holding(lastName(c.Symbol))
	if c.Symbol == "" || slices.ContainsFunc(cited, holding(c.Symbol)) {
		return true
	}
	if slices.ContainsFunc(cited, holdsName) {
		return false
	}
	c.fail("no_symbol", "%s is nowhere in the file", lastName(c.Symbol))
	for distance := 1; distance < len(lines); distance++ {
		for _, n := range []int{c.Line - distance, c.lastLine + distance} {
			if n >= 1 && n <= len(lines) && holdsName(lines[n-1]) {
				c.NearestLine, c.Reason = n, fmt.Sprintf("the nearest %s is on line %d", lastName(c.Symbol), n)
				return true
			}
		}
	}
	return true
}

// checkQualifier asks the graph whether the name on the line is the very symbol that is cited.
func (c *citation) checkQualifier(g graph.Reader) {
	file, indexed := g.FileByPath(c.Path)
	cites := func(id graph.FileID, line int) bool {
		return indexed && id == file.ID && c.Line <= line && line <= c.lastLine
	}
	found, _ := search.Find(g, c.Symbol) // it fails only for a blank name
	if found.Symbol != nil {
		found.Candidates = []graph.Symbol{*found.Symbol}
	}
	for _, symbol := range found.Candidates {
		if cites(symbol.ID.File, symbol.NameLine) ||
			slices.ContainsFunc(g.Inbound(symbol.ID), func(e graph.Edge) bool { return e.Confidence == graph.Exact && cites(e.File, e.Line) }) {
			return
		}
	}
	c.fail("unconfirmed", "%s is there, but the graph does not bind it to %s", lastName(c.Symbol), c.Symbol)
	for _, id := range g.Named(lastName(c.Symbol)) {
		if other := g.Symbol(id); other.Name == lastName(c.Symbol) && cites(id.File, other.NameLine) {
			c.fail("no_symbol", "what is declared there is %s", other.QualifiedName)
		}
	}
}
