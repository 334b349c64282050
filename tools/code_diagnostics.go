package tools

import (
	"context"
	"fmt"

	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name:        "code_diagnostics",
		Description: "Ask the language server for the errors and warnings in a file, as it is on disk now.",
		Access:      ReadOnly,
		Timeout:     lsp.CallLimit,
	}, codeDiagnostics)
}

func codeDiagnostics(ctx context.Context, s *Session, a sourceFileArgs) (serverResult[lsp.Diagnostic], error) {
	view := listView[lsp.Diagnostic]{"diagnostics", "The server finds no fault in this file.", func(d lsp.Diagnostic) string {
		return fmt.Sprintf("%s %s: %s", placeText(d.Place), d.Severity, d.Message)
	}}
	return askAboutFile(ctx, s, a, view, (*lsp.Pool).Diagnostics)
}
