package tools

import (
	"context"
	"strings"

	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name:        "code_workspace_symbols",
		Description: "Ask the language servers of the repo's projects for the declarations whose names match a query.",
		Access:      ReadOnly,
		Timeout:     lsp.CallLimit,
	}, codeWorkspaceSymbols)
}

type codeWorkspaceSymbolsArgs struct {
	Query string `json:"query" required:"true" help:"A name, or part of one."`
	Path  string `json:"path" help:"Search only this folder, and start only its servers."`
	limitArg
}

type codeWorkspaceSymbolsResult struct {
	serverResult[lsp.Symbol]
	// Partial says that some projects were not searched. Unsearched says which, and why.
	Partial    bool     `json:"partial"`
	Unsearched []string `json:"unsearched"`
}

func codeWorkspaceSymbols(ctx context.Context, s *Session, a codeWorkspaceSymbolsArgs) (r codeWorkspaceSymbolsResult, err error) {
	within, err := s.locate(a.Path)
	if err != nil {
		return r, err
	}
	pool, err := s.servers()
	if err != nil {
		return r, err
	}
	answer, unsearched, err := pool.WorkspaceSymbols(ctx, strings.TrimSpace(a.Query), within)
	if r.Partial = len(unsearched) > 0; r.Partial {
		answer.Note("Not searched: " + someOf(unsearched) + ".")
	}
	r.serverResult = listView[lsp.Symbol]{"symbols", "No symbol matches in the projects searched.", symbolText}.result(answer, a.Limit)
	r.Unsearched = append([]string{}, unsearched...)
	return r, err
}
