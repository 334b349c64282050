package lsp

import (
	"context"
	"fmt"
	"iter"
	"maps"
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

// References finds the uses of the target.
func (p *Pool) References(ctx context.Context, t Target, withDeclaration bool) (Answer[Location], error) {
	return askAt(ctx, p, t, func(ctx context.Context, q *inquiry, at positionParams) ([]Location, error) {
		if q.dir != "." {
			q.trust.Note(fmt.Sprintf("The server works on the project in %s/; uses elsewhere in the repo may be missing.", q.dir))
		}
		name := q.document.wordAt(at.Position)
		if q.server.searchesOpenFiles {
			if err := q.openMentions(ctx, name); err != nil {
				return nil, err
			}
		}
		params := struct {
			positionParams
			Context struct {
				IncludeDeclaration bool `json:"includeDeclaration"`
			} `json:"context"`
		}{positionParams: at}
		params.Context.IncludeDeclaration = withDeclaration
		found, err := q.locations(ctx, "textDocument/references", params)
		if q.semantic && q.server.leavesOut != nil {
			q.noteLeftOut(ctx, name, found)
		}
		return found, err
	})
}

// mentions yields the project's files, of those that pass a filter, that hold a name.
func (q *inquiry) mentions(ctx context.Context, name string, filter func(file string) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, file := range slices.Sorted(maps.Keys(q.disk)) {
			if ctx.Err() != nil || !under(q.dir, file) || !q.server.handles(file) || !filter(file) {
				continue
			}
			if src, err := readSource(q.options.Root, file); err == nil && len(Columns(src.text, name)) > 0 && !yield(file) {
				return
			}
		}
	}
}

// openMentions opens the files that hold a name. Build settings often leave out tests
// and scripts, whose uses the server would otherwise pass over in silence.
func (q *inquiry) openMentions(ctx context.Context, name string) error {
	const maxMentions = 300
	opened := 0
	for file := range q.mentions(ctx, name, func(string) bool { return true }) {
		if opened++; opened > maxMentions {
			q.trust.Note(fmt.Sprintf("Over %d files hold this name, so uses in files that the build settings leave out may be missing.", maxMentions))
			break
		}
		if _, err := q.open(file); err != nil {
			return err
		}
	}
	return q.absorb(ctx)
}

// noteLeftOut names the files that hold a name, but that the server cannot have searched.
func (q *inquiry) noteLeftOut(ctx context.Context, name string, found []Location) {
	const few = 5
	searched := map[string]bool{}
	for _, l := range found {
		searched[l.Path] = true
	}
	files := slices.Collect(q.mentions(ctx, name, func(file string) bool { return !searched[file] && q.server.leavesOut(q, file) }))
	if len(files) > few {
		files = append(files[:few], fmt.Sprintf("and %d more", len(files)-few))
	}
	if len(files) > 0 {
		q.trust.Note(fmt.Sprintf("The name is also in files that this build leaves out, which were not searched: %s.", strings.Join(files, ", ")))
	}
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
