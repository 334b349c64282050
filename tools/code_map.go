package tools

import (
	"context"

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
