package role

import (
	"context"

	"mars/internal/plain"
	"mars/protocol"
	"mars/worker/setup"
)

func (j *job) site() setup.Site {
	return setup.Site{Home: j.Home, Config: j.Config, Repo: j.Repo, Profile: j.Profile}
}

// setUp installs a private clone's dependencies, for a role that can run something there.
func (j *job) setUp(ctx context.Context) error {
	if j.site().Settings().Setup == "" || j.NeedsTree || !j.offers("shell_exec") && !j.offers("mars_cli") && !j.offers("run_tests") {
		return nil
	}
	j.reporter.Progress(protocol.Progress{Stage: "setting up"})
	output := &plain.Tail{Limit: 16 << 10}
	cached, err := j.site().Install(ctx, j.root, j.userCommit(), output)
	// The command itself stays out of the trace: an operator may have put a token in it.
	title := "set-up ran"
	if err != nil {
		title = "set-up failed"
	} else if cached {
		title = "set-up restored from the cache"
	}
	j.trace(protocol.Event{Type: protocol.EventSetup, Title: title, Text: output.String()})
	return err
}
