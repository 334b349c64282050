package query

import (
	"context"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

const (
	defaultSnippetLines = 200
	maxSnippetLines     = 100_000
	maxSnippetLine      = 1000     // bytes; a longer line is data or minified
	maxReread           = 64 << 20 // bytes of a changed file
)

// SnippetRequest asks for a symbol's source.
type SnippetRequest struct {
	Symbol   string
	MaxLines int
}

// SnippetResult holds the lines of a symbol, from its start line on.
type SnippetResult struct {
	Found
	Source string `json:"source"`
	Doc    string `json:"doc,omitempty"` // the comment above the symbol
}

// Snippet returns a symbol's source. If its file is no longer the one in the graph, the file is
// parsed again, so the lines are never those of an older version.
func Snippet(ctx context.Context, r graph.Reader, req SnippetRequest) (SnippetResult, error) {
	most, err := bounded("max_lines", req.MaxLines, defaultSnippetLines, maxSnippetLines)
	if err != nil {
		return SnippetResult{}, err
	}
	found, err := Find(r, req.Symbol)
	res := SnippetResult{Found: found}
	if file, line := splitLine(strings.TrimSpace(req.Symbol)); line > 0 && res.Symbol == nil && res.Status == graph.Stale {
		res.pastTheOldEnd(r, file)
	}
	if err != nil || res.Symbol == nil {
		return res, err
	}
	source, err := r.Source(res.Symbol.ID.File)
	if err != nil {
		if source = res.relocate(ctx, r, req.Symbol); res.Symbol == nil {
			return res, ctx.Err()
		}
	}
	s := res.Symbol
	last := min(s.EndLine, s.StartLine+most-1)
	res.omit("lines", s.EndLine-last)
	res.Source = res.printable(lineRange(source, s.StartLine, last))
	if s.DocStart > 0 && s.DocEnd < s.StartLine {
		res.Doc = res.printable(lineRange(source, s.DocStart, min(s.DocEnd, s.DocStart+most-1)))
	}
	return res, nil
}

// pastTheOldEnd takes the file for the symbol if it has changed, and so may have grown to the line asked for.
func (res *SnippetResult) pastTheOldEnd(r graph.Reader, file string) {
	if files := filesNamed(r, file); len(files) == 1 {
		if _, err := r.Source(files[0].ID); err != nil {
			res.Answer, res.Symbol, res.Near = newAnswer(r), &r.Symbols(files[0].ID)[0], res.Near[:0]
		}
	}
}

// relocate finds the symbol in its file as that is now, and returns the file.
func (res *SnippetResult) relocate(ctx context.Context, r graph.Reader, spec string) []byte {
	old := *res.Symbol
	res.Status, res.Symbol = graph.Stale, nil
	source, err := readNow(r, old.Path, maxReread)
	var symbols []graph.Symbol
	if err == nil {
		symbols, err = r.Outline(ctx, old.Path, source)
	}
	if err != nil {
		res.note("%s changed since it was indexed and cannot be read now. Run code_index.", old.Path)
		return nil
	}
	if _, line := splitLine(strings.TrimSpace(spec)); line > 0 {
		if s, ok := symbolAt(symbols, line); ok {
			res.Symbol = &s
		}
	} else if i := slices.Index(lang.Keys(symbols), lang.Keys(r.Symbols(old.ID.File))[old.ID.Index]); i >= 0 {
		res.Symbol = &symbols[i]
	}
	if res.Symbol == nil {
		res.note("%s changed since it was indexed and no longer holds %s. Run code_index.", old.Path, old.QualifiedName)
	} else {
		res.note("%s changed since it was indexed; this source is from the file as it is now.", old.Path)
	}
	return source
}

// printable returns lines as valid UTF-8 with plain line ends and no end to the last.
func (res *SnippetResult) printable(source []byte) string {
	var lines []string
	for line := range strings.Lines(string(source)) {
		line = strings.TrimRight(line, "\r\n")
		res.omit("bytes", len(line)-maxSnippetLine)
		lines = append(lines, shorten(strings.ToValidUTF8(line, "\ufffd"), maxSnippetLine))
	}
	return strings.Join(lines, "\n")
}

// Text is the result as a model reads it.
func (res SnippetResult) Text() string {
	s := res.Symbol
	if s == nil {
		return res.text()
	}
	p := res.open("%s:%d-%d %s %s", s.Path, s.StartLine, s.EndLine, s.Kind, s.QualifiedName)
	if res.Doc != "" {
		p.WriteString(res.Doc + "\n")
	}
	p.WriteString(res.Source + "\n")
	if n := res.Omitted["lines"]; n > 0 {
		p.line("(+%d more lines: raise max_lines, or file_read from line %d)", n, s.EndLine-n+1)
	}
	p.more(res.Omitted["bytes"], "bytes in long lines")
	return p.String()
}
