package tools

import (
	"context"

	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name:        "code_document_symbols",
		Description: "Ask the language server what a file declares.",
		Access:      ReadOnly,
		Timeout:     lsp.CallLimit,
	}, codeDocumentSymbols)
}

func codeDocumentSymbols(ctx context.Context, s *Session, a sourceFileArgs) (serverResult[lsp.Symbol], error) {
	return askAboutFile(ctx, s, a, listView[lsp.Symbol]{"symbols", "The file declares nothing.", symbolText}, (*lsp.Pool).DocumentSymbols)
}
