package role

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"mars/internal/plain"
	"mars/protocol"
	"mars/tools/sandbox"
	"mars/worker/setup"
)

// setUp installs a private clone's dependencies, for a role that can run something there.
func (j *job) setUp(ctx context.Context) error {
	settings := j.Config.Repos.For(j.Repo.ID)
	runsCommands := slices.ContainsFunc(j.offered(), func(name string) bool { return name == "shell_exec" || name == "mars_cli" })
	if settings.Setup == "" || j.NeedsTree || !runsCommands {
		return nil
	}
	j.reporter.Progress(protocol.Progress{Stage: "setting up"})
	ctx, cancel := context.WithTimeout(ctx, j.Config.Agent.SetupTimeout)
	defer cancel()
	box, output := *j.session.Sandbox, &plain.Tail{Limit: 16 << 10}
	box.Network = true
	step := setup.Step{
		Settings: settings, Dir: j.root, Commit: j.userCommit(), Runner: box, Output: output,
		Cache: filepath.Join(j.Home.Cache("setup"), j.Repo.ID),
	}
	if j.Profile == protocol.ProfileHost {
		step.Runner = sandbox.Host{Root: j.root}
	}
	cached, err := step.Run(ctx)
	// The command itself stays out of the trace: an operator may have put a token in it.
	title := "set-up ran"
	if err != nil {
		title, err = "set-up failed", fmt.Errorf("the repo's set-up command: %w", err)
	} else if cached {
		title = "set-up restored from the cache"
	}
	j.trace(protocol.Event{Type: protocol.EventSetup, Title: title, Text: output.String()})
	return err
}
