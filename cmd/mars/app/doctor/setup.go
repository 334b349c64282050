package doctor

import (
	"context"
	"strings"

	"mars/internal/failure"
	"mars/protocol"
	"mars/worker/setup"
)

// setUp proposes a set-up command for a repo that declares dependencies and has none.
func (p Patient) setUp(context.Context) []Check {
	command, files := setup.Propose(p.Repo.Root)
	if command == "" || p.Config.Repos.For(protocol.Repo{ID: p.Repo.ID, Root: p.Repo.Root}).Setup != "" {
		return nil
	}
	return fault("set-up", Info, failure.New(failure.Refused, "a private clone gets nothing that %s lists, so its tests may not run",
		strings.Join(files, " or ")).Try("add to %s: repos: [{path: %q, setup: %q}]", p.Home.Config(), p.Repo.Root, command))
}
