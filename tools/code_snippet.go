package tools

import (
	"context"

	"mars/indexer/cross"
	"mars/indexer/graph"
	"mars/indexer/snippet"
)

func init() {
	register(Tool{
		Name:        "code_snippet",
		Description: "Read the source of one symbol, with its doc comment. Cheaper than reading its file.",
		Access:      ReadOnly,
		Timeout:     queryTimeout,
	}, codeSnippet)
	registerAcross("code_snippet", codeSnippetAcross)
}

type codeSnippetArgs struct {
	Symbol   string `json:"symbol" help:"A name, a qualified name (Type.Method) or path:line." required:"true"`
	MaxLines int    `json:"max_lines" help:"Most lines." default:"200" min:"1" max:"100000"`
}

func codeSnippet(ctx context.Context, s *Session, a codeSnippetArgs) (snippet.Result, error) {
	a.Symbol = s.served.Own(a.Symbol)
	return askGraph(ctx, s, func(r graph.Reader) (snippet.Result, error) {
		return snippet.Read(ctx, r, snippet.Request(a))
	})
}

func codeSnippetAcross(ctx context.Context, s *Served, a codeSnippetArgs) (cross.Snippet, error) {
	return s.graphs().Snippet(ctx, snippet.Request(a))
}
