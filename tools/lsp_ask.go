package tools

import (
	"context"
	"strconv"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/search"
	"mars/internal/lazy"
	"mars/tools/lsp"
)

type limitArg struct {
	Limit int `json:"limit" default:"200" min:"1" max:"2000" help:"The most results to give."`
}

type sourceFileArgs struct {
	Path string `json:"path" required:"true" help:"The file, relative to the repo's root."`
	limitArg
}

// positionArgs name a spot in the source, in one of two ways.
type positionArgs struct {
	Symbol string `json:"symbol" help:"A name, Type.Method, path:line or path:line:column. With path and line: the name on that line."`
	Path   string `json:"path" help:"The file, relative to the repo's root."`
	Line   int    `json:"line" min:"0" help:"The line, from 1."`
	Column int    `json:"column" min:"0" help:"The column, from 1, in characters."`
}

// sourceFile gives the real name of a file that the caller may read.
func (s *Session) sourceFile(ctx context.Context, path string) (string, error) {
	file, name, err := s.openText(ctx, path)
	if err != nil {
		return "", err
	}
	return name, file.Close()
}

// askAboutFile puts a question about a whole file to its server.
func askAboutFile[T any](ctx context.Context, s *Session, a sourceFileArgs, v listView[T],
	ask func(*lsp.Pool, context.Context, string) (lsp.Answer[T], error),
) (serverResult[T], error) {
	name, err := s.sourceFile(ctx, a.Path)
	if err != nil {
		return serverResult[T]{}, err
	}
	pool, err := s.servers()
	if err != nil {
		return serverResult[T]{}, err
	}
	answer, err := ask(pool, ctx, name)
	return v.result(answer, a.Limit), err
}

// askAboutPosition puts a question about a spot to its server, unless the graph finds no one symbol of that name.
func askAboutPosition[T any](ctx context.Context, s *Session, a positionArgs, limit int, v listView[T],
	ask func(*lsp.Pool, context.Context, lsp.Target) (lsp.Answer[T], error),
) (serverResult[T], error) {
	target, found, err := s.target(ctx, a)
	if err != nil {
		return serverResult[T]{}, err
	}
	if target.Path == "" {
		r := v.result(lsp.Answer[T]{Trust: lsp.Unasked(), Results: []T{}}, limit)
		r.Message, r.Candidates = found.Message, found.Candidates
		return r, nil
	}
	if target.Path, err = s.sourceFile(ctx, target.Path); err != nil {
		return serverResult[T]{}, err
	}
	pool, err := s.servers()
	if err != nil {
		return serverResult[T]{}, err
	}
	answer, err := ask(pool, ctx, target)
	if found.Symbol != nil && found.Symbol.Name != lastName(a.Symbol) {
		answer.Note("The answer is about " + found.Symbol.QualifiedName + ".")
	}
	if found.Symbol != nil && found.Status != graph.Fresh {
		answer.Note(found.Message)
	}
	return v.result(answer, limit), err
}

// placeForm is path:line:column, as these tools print a place.
var placeForm = lazy.Regexp(`^(.+):(\d{1,9}):(\d{1,9})$`)

// target reads the arguments. If they leave the choice to the graph and it has no one
// symbol for them, the target is empty and found says why.
func (s *Session) target(ctx context.Context, a positionArgs) (target lsp.Target, found search.Found, err error) {
	if parts := placeForm().FindStringSubmatch(strings.TrimSpace(a.Symbol)); parts != nil && a.Path == "" {
		line, _ := strconv.Atoi(parts[2])
		column, _ := strconv.Atoi(parts[3])
		a = positionArgs{Path: parts[1], Line: line, Column: column}
	}
	spec := a.Symbol
	switch {
	case a.Path != "" && a.Line > 0 && (a.Column > 0 || a.Symbol != ""):
		return lsp.Target{Path: a.Path, Line: a.Line, Column: a.Column, Name: lastName(a.Symbol)}, found, nil
	case a.Path != "" && a.Line > 0:
		return target, found, badArgument("column", "is required with path and line, unless symbol gives the name on that line")
	case a.Symbol == "" || a.Line > 0 || a.Column > 0:
		return target, found, badArgument("symbol", "is required, or else all of path, line and column")
	case a.Path != "":
		spec = a.Path + ":" + a.Symbol
	}
	err = s.ReadGraph(ctx, func(r graph.Reader) (err error) {
		found, err = search.Find(r, spec)
		return err
	})
	if err != nil || found.Symbol == nil {
		return target, found, err
	}
	if found.Symbol.Kind == graph.KindFile {
		return target, found, badArgument("symbol", "names the file %s and no declaration in it: give path, line and column", found.Symbol.Path)
	}
	return lsp.Target{Path: found.Symbol.Path, Line: found.Symbol.NameLine, Name: found.Symbol.Name}, found, nil
}

// lastName gives the identifier with which a qualified name ends.
func lastName(qualified string) string {
	qualified = strings.TrimSuffix(strings.TrimSpace(qualified), "()")
	return qualified[strings.LastIndexAny(qualified, ".:/#")+1:]
}
