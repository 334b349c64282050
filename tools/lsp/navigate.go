package lsp

import (
	"context"
	"slices"
	"strings"
)

// Definition finds where the target is declared.
func (p *Pool) Definition(ctx context.Context, t Target) (Answer[Location], error) {
	return askAt(ctx, p, t, func(ctx context.Context, q *inquiry, at positionParams) ([]Location, error) {
		found, err := q.locations(ctx, "textDocument/definition", at)
		if q.server.sameFileOnly && !q.semantic {
			q.trust.Note("Only definitions in the same file are given.")
			found = slices.DeleteFunc(found, func(l Location) bool { return l.Path != t.Path })
		}
		return found, err
	})
}

// Hover is a symbol's type and documentation, as Markdown.
type Hover struct {
	Place
	Contents string `json:"contents"`
}

// Hover describes the target. The list has one entry, or none.
func (p *Pool) Hover(ctx context.Context, t Target) (Answer[Hover], error) {
	return askAt(ctx, p, t, func(ctx context.Context, q *inquiry, at positionParams) ([]Hover, error) {
		var hover struct {
			Contents oneOrMany[markup] `json:"contents"`
		}
		err := q.call(ctx, "textDocument/hover", at, &hover)
		var text string
		for _, part := range hover.Contents {
			text = strings.TrimSpace(text + "\n\n" + part.Value)
		}
		if text == "" {
			return nil, err
		}
		return []Hover{{q.place(q.document.path, at.Position), text}}, err
	})
}
