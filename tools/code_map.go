package tools

import (
	"context"

	"mars/indexer/cross"
	"mars/indexer/graph"
	"mars/indexer/outline"
)

func init() {
	register(Tool{
		Name:        "code_map",
		Description: "Outline the repo: its most central files and symbols, or those most relevant to a focus.",
		Access:      ReadOnly,
		Timeout:     queryTimeout,
	}, codeMap)
	registerAcross("code_map", codeMapAcross)
}

type codeMapArgs struct {
	Focus        string `json:"focus" help:"A folder, a file, a name or plain words."`
	BudgetTokens int    `json:"budget_tokens" help:"Size of the outline." default:"1500" min:"1" max:"100000"`
}

func codeMap(ctx context.Context, s *Session, a codeMapArgs) (outline.Result, error) {
	return askGraph(ctx, s, func(r graph.Reader) (outline.Result, error) {
		return outline.Map(r, outline.Request(a))
	})
}

func codeMapAcross(ctx context.Context, s *Served, a codeMapArgs) (cross.Map, error) {
	return s.graphs().Map(ctx, outline.Request(a))
}
