package tools

import (
	"context"

	"mars/tools/lsp"
)

func init() {
	register(Tool{
		Name:        "code_server_reset",
		Description: "Stop the running language servers, for when one is stuck or dependencies were installed. The next call starts a new one.",
		Access:      Mutating,
	}, codeServerReset)
}

type codeServerResetArgs struct {
	Path string `json:"path" help:"Stop only the servers of this file or folder."`
}

type stoppedServer struct {
	Server string `json:"server"`
	Path   string `json:"path"`
}

type codeServerResetResult struct {
	lsp.Trust
	Results []stoppedServer `json:"results"`
}

func (r codeServerResetResult) Text() string { return r.Message }

func codeServerReset(_ context.Context, s *Session, a codeServerResetArgs) (codeServerResetResult, error) {
	r := codeServerResetResult{lsp.Unasked(), []stoppedServer{}}
	name, err := s.locate(a.Path)
	if err != nil {
		return r, err
	}
	pool, err := s.servers()
	if err != nil {
		return r, err
	}
	for _, stopped := range pool.Reset(name) {
		r.Results = append(r.Results, stoppedServer{stopped.Server, stopped.Root})
	}
	r.Note("Stopped " + count(len(r.Results), "language server", "language servers") + ".")
	return r, nil
}
