package lsp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/failure"
	"mars/internal/plain"
)

// Place is a spot in a file. Lines and columns start at 1, and columns count characters.
type Place struct {
	// Path is relative to the repo's root, unless the place is External.
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
	External bool   `json:"external,omitempty"`
}

func comparePlaces(a, b Place) int {
	if a.External != b.External {
		if a.External {
			return 1
		}
		return -1
	}
	return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line, a.Column-b.Column)
}

// Location is a Place with its line's text. Text from outside the repo is never shown.
type Location struct {
	Place
	Text string `json:"text,omitempty"`
}

// Target is what a question is about: a column of a line or, with no column, a name on that line.
type Target struct {
	Path         string
	Line, Column int
	Name         string
}

// source gives a file's text, or none if it is not source code that can be read.
func (q *inquiry) source(path string) source {
	src, known := q.sources[path]
	if !known && q.server.handles(path) {
		if name, inside := q.options.relative(path); inside {
			src, _ = readSource(q.options.Root, name)
		} else {
			src, _ = readSource(filepath.Split(path))
		}
		src = src.forServer(q.server.onlyLFEndsLines)
		q.sources[path] = src
	}
	return src
}

func (q *inquiry) place(path string, at position) Place {
	name, inside := q.options.relative(path)
	if !inside {
		name = path
	}
	src := q.source(path)
	if at.Line == 0 && src.hadBOM && q.documents[name] == nil && !q.server.skipsBOM {
		at.Character--
	}
	return Place{name, src.own(at).Line + 1, src.column(at), !inside}
}

// gone reports whether a place is in a deleted file, which an index kept on disk may still hold.
func (q *inquiry) gone(p Place) bool {
	if _, scanned := q.disk[p.Path]; scanned || p.External {
		return false
	}
	_, err := os.Stat(filepath.Join(q.options.Root, p.Path))
	return err != nil
}

// locations asks a question whose answer is a list of locations, and sorts them.
func (q *inquiry) locations(ctx context.Context, method string, params any) ([]Location, error) {
	const maxText = 200
	var found oneOrMany[location]
	if err := q.call(ctx, method, params, &found); err != nil {
		return nil, err
	}
	list := make([]Location, len(found))
	for i, l := range found {
		path := uriPath(l.URI)
		if list[i].Place = q.place(path, l.Range.Start); !list[i].External {
			list[i].Text, _ = plain.Cut(strings.TrimSpace(q.source(path).line(list[i].Line-1)), maxText)
		}
	}
	list = slices.DeleteFunc(list, func(l Location) bool { return q.gone(l.Place) })
	slices.SortFunc(list, func(a, b Location) int { return comparePlaces(a.Place, b.Place) })
	return slices.Compact(list), nil
}

// check refuses a target that is not in its file, before any server is started for it.
func (p *Pool) check(t Target) error {
	src, err := readSource(p.options.Root, t.Path)
	if err != nil {
		return err
	}
	if _, err := src.position(t.Line, max(t.Column, 1)); err != nil {
		return failure.New(failure.NotFound, "%s: %w", t.Path, err)
	}
	if t.Column == 0 && len(Columns(src.line(t.Line-1), t.Name)) == 0 {
		return failure.New(failure.NotFound, "%s:%d does not hold the name %q", t.Path, t.Line, t.Name).Try("give path, line and column")
	}
	return nil
}

// askAt puts a question about a target.
func askAt[T any](
	ctx context.Context, p *Pool, t Target, q func(context.Context, *inquiry, positionParams) ([]T, error),
) (Answer[T], error) {
	if err := p.check(t); err != nil {
		return Answer[T]{}, err
	}
	return ask(ctx, p, t.Path, func(ctx context.Context, in *inquiry) ([]T, error) {
		column := t.Column
		if column == 0 {
			column = in.columnOf(ctx, t)
		}
		at, err := in.document.position(t.Line, column)
		if err != nil {
			return nil, err
		}
		found, err := q(ctx, in, in.document.at(at))
		if len(found) == 0 && in.document.wordAt(at) == "" {
			advice := fmt.Sprintf("No name stands at %s:%d:%d: check the column.", t.Path, t.Line, column)
			if in.trust.Note(advice); refused(err) {
				err = fmt.Errorf("%w. %s", err, advice)
			}
		}
		return found, err
	})
}

// columnOf finds a name on its line. Where it stands twice, as in `func (s *Server) Server()`,
// the one that is declared there is meant.
func (q *inquiry) columnOf(ctx context.Context, t Target) int {
	columns := Columns(q.document.line(t.Line-1), t.Name)
	if len(columns) == 0 {
		return 0 // the file has just changed
	}
	if len(columns) > 1 {
		symbols, _ := q.documentSymbols(ctx) // without them, the first will do
		for _, s := range symbols {
			if s.Line == t.Line && slices.Contains(columns, s.Column) {
				return s.Column
			}
		}
	}
	return columns[0]
}
