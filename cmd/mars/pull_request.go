package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"mars/internal/failure"
	"mars/protocol"
)

func pullRequestFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("pr", false, "push the branch and open a pull request, as a draft unless the work is verified")
}

// awaitPullRequest returns the URL of the pull request of a finished job or lifecycle that was given --pr, also before
// it was resumed.
// If there is none it says why, and fails unless the work ended well with nothing to publish.
func (c *console) awaitPullRequest(ctx context.Context, service protocol.Service, id string) (url string, verdict, err error) {
	openOrStuck := func(w protocol.Workflow) bool { return w.URL != "" || w.Error != "" }
	w, err := c.awaitWorkflow(ctx, service, protocol.PullRequestKind, id, openOrStuck)
	switch {
	case failure.Is(err, failure.NotFound): // no pull request was asked for
		return "", nil, nil
	case err != nil || w.URL != "":
		return w.URL, nil, err
	case w.State == protocol.WorkflowRunning:
		c.notef("There is no pull request yet for %s: %s. `mars workflows show %s` follows it.", id, w.Error, w.ID)
	default:
		c.notef("There is no pull request for %s: %s", id, cmp.Or(w.Reason, w.Status))
	}
	if w.State != protocol.WorkflowSucceeded {
		verdict = exitCode(1)
	}
	return "", verdict, nil
}
