package tools

import (
	"context"

	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name: "code_references",
		Description: "Ask the language server where this very symbol is used. Give symbol, or path, line and column. " +
			"A short list proves nothing unless indexReady and semantic are both true.",
		Access:  ReadOnly,
		Timeout: lsp.CallLimit,
	}, codeReferences)
}

type codeReferencesArgs struct {
	positionArgs
	IncludeDeclaration bool `json:"include_declaration" help:"List the declaration too."`
	limitArg
}

func codeReferences(ctx context.Context, s *Session, a codeReferencesArgs) (serverResult[lsp.Location], error) {
	view := listView[lsp.Location]{
		"references", "References: none known. Reflection, another build configuration or code outside the project may still use it.",
		locationText,
	}
	return askAboutPosition(ctx, s, a.positionArgs, a.Limit, view,
		func(pool *lsp.Pool, ctx context.Context, t lsp.Target) (lsp.Answer[lsp.Location], error) {
			return pool.References(ctx, t, a.IncludeDeclaration)
		})
}
