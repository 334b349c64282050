// Package snippet returns the source of one symbol, as it is in the tree now.
//
// Package search finds the symbol, and the graph gives its lines. If the file has changed since it was indexed, it is parsed again and
// the symbol is found anew, so the text is never cut at old line numbers. Long symbols and long lines are shortened, and the answer
// says by how much.
package snippet

import (
	"context"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/query"
	"mars/indexer/search"
)

const (
	defaultSnippetLines = 200
	maxSnippetLines     = 100_000
	maxSnippetLine      = 1000     // bytes; a longer line is data or minified
	maxReread           = 64 << 20 // bytes of a changed file
)

// Request asks for a symbol's source.
type Request struct {
	Symbol   string
	MaxLines int
}

// Result holds the lines of a symbol, from its start line on.
type Result struct {
	search.Found
	Source string `json:"source"`
	Doc    string `json:"doc,omitempty"` // the comment above the symbol
}

// Read returns a symbol's source. If its file is no longer the one in the graph, the file is
// parsed again, so the lines are never those of an older version.
func Read(ctx context.Context, r graph.Reader, req Request) (Result, error) {
	most, err := query.Bounded("max_lines", req.MaxLines, defaultSnippetLines, maxSnippetLines)
	if err != nil {
		return Result{}, err
	}
	found, err := search.Find(r, req.Symbol)
	res := Result{Found: found}
	if file, line := search.SplitLine(strings.TrimSpace(req.Symbol)); line > 0 && res.Symbol == nil && res.Status == graph.Stale {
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
	res.Omit("lines", s.EndLine-last)
	res.Source = res.printable(query.LineRange(source, s.StartLine, last))
	if s.DocStart > 0 && s.DocEnd < s.StartLine {
		res.Doc = res.printable(query.LineRange(source, s.DocStart, min(s.DocEnd, s.DocStart+most-1)))
	}
	return res, nil
}

// pastTheOldEnd takes the file for the symbol if it has changed, and so may have grown to the line asked for.
func (res *Result) pastTheOldEnd(r graph.Reader, file string) {
	if files := search.FilesNamed(r, file); len(files) == 1 {
		if _, err := r.Source(files[0].ID); err != nil {
			res.Answer, res.Symbol, res.Near = query.NewAnswer(r), &r.Symbols(files[0].ID)[0], res.Near[:0]
		}
	}
}

// relocate finds the symbol in its file as that is now, and returns the file.
func (res *Result) relocate(ctx context.Context, r graph.Reader, spec string) []byte {
	old := *res.Symbol
	res.Status, res.Symbol = graph.Stale, nil
	source, err := query.ReadNow(r, old.Path, maxReread)
	var symbols []graph.Symbol
	if err == nil {
		symbols, err = r.Outline(ctx, old.Path, source)
	}
	if err != nil {
		res.Note("%s changed since it was indexed and cannot be read now. Run code_index.", old.Path)
		return nil
	}
	if _, line := search.SplitLine(strings.TrimSpace(spec)); line > 0 {
		if s, ok := search.SymbolAt(symbols, line); ok {
			res.Symbol = &s
		}
	} else if i := slices.Index(lang.Keys(symbols), lang.Keys(r.Symbols(old.ID.File))[old.ID.Index]); i >= 0 {
		res.Symbol = &symbols[i]
	}
	if res.Symbol == nil {
		res.Note("%s changed since it was indexed and no longer holds %s. Run code_index.", old.Path, old.QualifiedName)
	} else {
		res.Note("%s changed since it was indexed; this source is from the file as it is now.", old.Path)
	}
	return source
}

// printable returns lines as valid UTF-8 with plain line ends and no end to the last.
func (res *Result) printable(source []byte) string {
	var lines []string
	for line := range strings.Lines(string(source)) {
		line = strings.TrimRight(line, "\r\n")
		res.Omit("bytes", len(line)-maxSnippetLine)
		lines = append(lines, query.Shorten(strings.ToValidUTF8(line, "\ufffd"), maxSnippetLine))
	}
	return strings.Join(lines, "\n")
}

// Text is the result as a model reads it.
func (res Result) Text() string {
	s := res.Symbol
	if s == nil {
		return res.NoSymbolText()
	}
	p := res.Open("%s:%d-%d %s %s", query.InRepo(s.Repo, s.Path), s.StartLine, s.EndLine, s.Kind, s.QualifiedName)
	if res.Doc != "" {
		p.WriteString(res.Doc + "\n")
	}
	p.WriteString(res.Source + "\n")
	if n := res.Omitted["lines"]; n > 0 {
		p.Line("(+%d more lines: raise max_lines, or file_read from line %d)", n, s.EndLine-n+1)
	}
	p.More(res.Omitted["bytes"], "bytes in long lines")
	return p.String()
}
