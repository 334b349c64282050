package tools

import (
	"context"
	"fmt"
	"strings"

	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name:        "code_index_status",
		Description: "Say which language servers are installed, how to install the rest, and how far the running ones have got. Starts none.",
		Access:      ReadOnly,
	}, codeIndexStatus)
}

type codeIndexStatusResult struct{ lsp.Status }

func (r codeIndexStatusResult) Text() string {
	var lines []string
	for _, installation := range r.Results {
		lines = append(lines, installation.String())
	}
	for _, i := range r.Running {
		lines = append(lines, fmt.Sprintf("%s in %s: %s (buildSettingsSource: %s)", i.Server, i.Root, i.State, i.BuildSettingsSource))
	}
	if len(r.Running) == 0 {
		lines = append(lines, "No server is running. One starts when a language-server tool needs it.")
	}
	return strings.Join(lines, "\n")
}

func codeIndexStatus(ctx context.Context, s *Session, _ struct{}) (codeIndexStatusResult, error) {
	pool, err := s.servers()
	if err != nil {
		return codeIndexStatusResult{}, err
	}
	return codeIndexStatusResult{pool.Status(ctx)}, nil
}
