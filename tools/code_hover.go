package tools

import (
	"context"

	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name:        "code_hover",
		Description: "Ask the language server for a symbol's type and documentation. Give symbol, or path, line and column.",
		Access:      ReadOnly,
		Timeout:     lsp.CallLimit,
	}, codeHover)
}

func codeHover(ctx context.Context, s *Session, a positionArgs) (serverResult[lsp.Hover], error) {
	view := listView[lsp.Hover]{"types and documents", "The server has nothing to say about what stands there.", func(h lsp.Hover) string {
		return placeText(h.Place) + "\n" + h.Contents
	}}
	return askAboutPosition(ctx, s, a, 1, view, (*lsp.Pool).Hover)
}
