package lsp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mars/internal/failure"
)

// Symbol is a declaration, as a server sees it. Its Place is that of its name.
type Symbol struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Place
	EndLine   int    `json:"end_line"`
	Container string `json:"container,omitempty"`
	Detail    string `json:"detail,omitempty"`
}

// DocumentSymbols lists what a file declares, in order.
func (p *Pool) DocumentSymbols(ctx context.Context, file string) (Answer[Symbol], error) {
	return ask(ctx, p, file, func(ctx context.Context, q *inquiry) ([]Symbol, error) { return q.documentSymbols(ctx) })
}

func (q *inquiry) documentSymbols(ctx context.Context) ([]Symbol, error) {
	outline, err := q.outline(ctx, q.document)
	symbols := q.flatten(outline, "")
	slices.SortStableFunc(symbols, func(a, b Symbol) int { return comparePlaces(a.Place, b.Place) })
	return symbols, err
}

func (q *inquiry) flatten(outline []wireSymbol, container string) []Symbol {
	var symbols []Symbol
	for _, w := range outline {
		s := Symbol{Name: w.Name, Kind: named(symbolKinds, w.Kind), Container: cmp.Or(w.ContainerName, container), Detail: w.Detail}
		if s.Container == "null" { // kotlin-language-server's word for none
			s.Container = ""
		}
		if w.Location == nil {
			s.Place, s.EndLine = q.place(q.document.path, w.SelectionRange.Start), q.document.own(w.Range.End).Line+1
		} else {
			file, start := uriPath(w.Location.URI), w.Location.Range.Start
			s.Place, s.EndLine = q.place(file, start), q.source(file).own(w.Location.Range.End).Line+1
			// This range may be the whole declaration's.
			columns := Columns(q.source(file).line(s.Line-1), w.Name)
			if i, _ := slices.BinarySearch(columns, s.Column); i < len(columns) {
				s.Column = columns[i]
			}
		}
		symbols = append(append(symbols, s), q.flatten(w.Children, w.Name)...)
	}
	return symbols
}

// WorkspaceSymbols finds the repo's declarations that match a query, in the projects
// under a path. It asks the largest projects, as many as the pool holds, and says what it left out.
func (p *Pool) WorkspaceSymbols(ctx context.Context, query, within string) (answer Answer[Symbol], unsearched []string, err error) {
	projects, unsearched, err := p.census(ctx, within)
	if err != nil {
		return answer, nil, err
	}
	if len(projects)+len(unsearched) == 0 {
		return answer, nil, failure.New(failure.NotFound, "there is no file in %q that a language server reads", within).
			Try("check path; code_index_status lists the languages")
	}
	for _, pr := range projects[min(len(projects), p.options.Settings.MaxServers):] {
		unsearched = append(unsearched, fmt.Sprintf("%s in %s: give it as path", pr.server.language, pr.dir))
	}
	projects = projects[:min(len(projects), p.options.Settings.MaxServers)]
	answers, failures := make([]Answer[Symbol], len(projects)), make([]error, len(projects))
	var group errgroup.Group
	for i, pr := range projects {
		group.Go(func() error {
			answers[i], failures[i] = p.symbolsOf(ctx, pr.sample, query)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return answer, nil, err
	}
	var parts []Trust
	answer.Results = []Symbol{}
	for i, one := range answers {
		if failures[i] != nil {
			unsearched = append(unsearched, failure.Line(failures[i]))
			continue
		}
		parts, answer.Results = append(parts, one.Trust), append(answer.Results, one.Results...)
	}
	if len(parts) == 0 {
		unsearched = append(unsearched, "code_index_status lists the servers")
		return answer, nil, failure.New(failure.NotFound, "no language server can search %s", within).Try("%s", strings.Join(unsearched, "; "))
	}
	answer.Trust, answer.Results = weakest(parts), rank(answer.Results, query, within)
	return answer, unsearched, nil
}

// symbolsOf searches a project through one of its files: some servers load nothing until one is open.
func (p *Pool) symbolsOf(ctx context.Context, file, query string) (Answer[Symbol], error) {
	return ask(ctx, p, file, func(ctx context.Context, q *inquiry) ([]Symbol, error) {
		var found []wireSymbol
		err := q.call(ctx, "workspace/symbol", struct {
			Query string `json:"query"`
		}{query}, &found)
		q.addRanges(ctx, found)
		return slices.DeleteFunc(q.flatten(found, ""), func(s Symbol) bool { return q.gone(s.Place) }), err
	})
}

// addRanges finds, in their files' outlines, the symbols for which a server named only the file.
func (q *inquiry) addRanges(ctx context.Context, symbols []wireSymbol) {
	unclaimed := map[string][]wireSymbol{}
	for i, s := range symbols {
		if s.Location == nil || s.Location.Range != (span{}) {
			continue
		}
		outline, known := unclaimed[s.Location.URI]
		if !known {
			outline, _ = q.outline(ctx, &document{path: uriPath(s.Location.URI)}) // without it, the file's start must do
			for j := 0; j < len(outline); j++ {
				outline = append(outline, outline[j].Children...)
			}
		}
		if j := slices.IndexFunc(outline, func(o wireSymbol) bool { return o.Name == s.Name }); j >= 0 {
			symbols[i].Location.Range = span{outline[j].SelectionRange.Start, outline[j].Range.End}
			outline = slices.Delete(outline, j, j+1)
		}
		unclaimed[s.Location.URI] = outline
	}
}

// rank keeps the symbols within a path once each: the query's very name first, then
// names that hold it, each in the server's own order.
func rank(symbols []Symbol, query, within string) []Symbol {
	seen := map[Place]bool{}
	symbols = slices.DeleteFunc(symbols, func(s Symbol) bool {
		again := seen[s.Place]
		seen[s.Place] = true
		return again || s.External || !under(within, s.Path)
	})
	distance := func(s Symbol) int {
		switch {
		case s.Name == query || strings.HasSuffix(s.Name, "."+query):
			return 0
		case strings.Contains(strings.ToLower(s.Name), strings.ToLower(query)):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(symbols, func(a, b Symbol) int { return distance(a) - distance(b) })
	return symbols
}
