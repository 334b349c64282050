package api

import (
	"context"
	"encoding/json"
	"net/http"

	"mars/indexer/cross"
	"mars/protocol"
	"mars/tools"
	"mars/tools/mcp"
)

// remoteTools show a repo's graph and its commits. The other read-only tools stay with those who are on this host: the file
// tools read a checkout's ignored files too, the language servers start programs, and code_index is a refresh, which needs
// the right submit.
var remoteTools = []string{"code_search", "code_snippet", "code_trace", "code_impact", "code_map", "git_log", "git_show", "git_blame"}

// serveMCP offers the remote tools in the repos of the request's token.
func (s *Server) serveMCP(w http.ResponseWriter, raw *http.Request, req request) {
	repos, err := visibleRepos(req)
	if err != nil {
		writeError(w, err)
		return
	}
	fleet, err := s.openFleet()
	if err != nil {
		writeError(w, err)
		return
	}
	defer fleet.Close()
	mcp.ServeHTTP(w, raw, takingTurns{fleet.Serving(repos), s}, s.Version)
}

func (s *Server) openFleet() (*tools.Fleet, error) {
	return tools.OpenFleet(tools.Options{
		Gates: tools.Gates{Profile: protocol.ProfileObserver, Trust: protocol.TrustObserver, Allowlist: remoteTools},
		Home:  s.Coordinator.Home, Config: s.Coordinator.Config,
	}, nil)
}

// visibleRepos returns the repos that a token is limited to, or if it has no limit the registered ones.
func visibleRepos(req request) ([]cross.Repo, error) {
	found, err := protocol.AllRepos(req.ctx, req.service, protocol.RepoFilter{Registered: req.caller.Repos.WholeFleet(), Brief: true})
	repos := make([]cross.Repo, len(found))
	for i, r := range found {
		repos[i] = cross.RepoOf(r.RepoInfo)
	}
	return repos, err
}

// takingTurns makes each call wait for its turn among the server's readers of graphs.
type takingTurns struct {
	tools.Caller
	server *Server
}

func (t takingTurns) Call(ctx context.Context, name string, args json.RawMessage) (tools.Call, error) {
	done, err := t.server.awaitGraphTurn(ctx)
	if err != nil {
		return tools.Call{Tool: name, ExitCode: 1, Output: "error: " + err.Error()}, err
	}
	defer done()
	return t.Caller.Call(ctx, name, args)
}

// awaitGraphTurn returns once the caller may read graphs. It is to call done when it has finished.
func (s *Server) awaitGraphTurn(ctx context.Context) (done func(), err error) {
	select {
	case s.graphReaders <- struct{}{}:
		return func() { <-s.graphReaders }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
