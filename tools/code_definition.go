package tools

import (
	"context"

	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name:        "code_definition",
		Description: "Ask the language server where a symbol is declared. Give symbol, or path, line and column.",
		Access:      ReadOnly,
		Timeout:     lsp.CallLimit,
	}, codeDefinition)
}

func codeDefinition(ctx context.Context, s *Session, a positionArgs) (serverResult[lsp.Location], error) {
	const limit = 200
	view := listView[lsp.Location]{"definitions", "The server knows no definition for what stands there.", locationText}
	return askAboutPosition(ctx, s, a, limit, view, (*lsp.Pool).Definition)
}
