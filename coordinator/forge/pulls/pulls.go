// Package pulls holds the workflows that take issues and pull requests through mars.
//
// The Watcher looks at the forges for the label "mars", and starts a workflow for each time that a writer has set it:
// a Work for an issue, and a Review for a pull request. `--pr` starts a Work too.
//
// Only people who may write to a repo can start or steer anything. What anyone else writes never reaches a model,
// except for the text of an issue, or the code of a pull request, that a writer has labelled.
package pulls

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"mars/coordinator/forge"
	"mars/coordinator/forge/publish"
	"mars/coordinator/workflow"
	"mars/coordinator/workflow/lifecycle"
	"mars/internal/failure"
	"mars/protocol"
)

// Label is the label that starts work.
const Label = "mars"

// The kinds of workflow that a label starts. A Work that --pr starts has the kind protocol.PullRequestKind.
const (
	KindIssue  = "issue"
	KindReview = "review"
)

// Coordinator is what the workflows need of the coordinator, beside what the engine gives them.
type Coordinator interface {
	Job(ctx context.Context, id string) (protocol.JobInfo, error)
	Workflow(ctx context.Context, id string) (protocol.Workflow, error)
	Workflows(ctx context.Context, filter protocol.WorkflowFilter) ([]protocol.Workflow, error)
	protocol.RepoService
}

// Env is the surroundings of the workflows and the watcher.
type Env struct {
	Coordinator Coordinator
	Targets     publish.Targets
	// Defaults are the settings of a lifecycle that a forge starts.
	Defaults lifecycle.Settings
	// NotePull records on a finished job the URL of its pull request.
	NotePull func(ctx context.Context, jobID, url string) error
	// Private is set in a command that runs its own jobs, and so will not be there to follow a pull request.
	Private bool
	Log     zerolog.Logger
}

// AddKinds makes this package's kinds of workflow known to an engine.
func (e *Env) AddKinds(kinds workflow.Kinds) {
	kinds[KindIssue] = func() workflow.Machine { return &Work{env: e} }
	kinds[protocol.PullRequestKind] = kinds[KindIssue]
	kinds[KindReview] = func() workflow.Machine { return &Review{env: e} }
}

func (e *Env) target(ctx context.Context, run *workflow.Run) (publish.Target, error) {
	repo, err := run.Repo(ctx, run.Repos[0])
	if err != nil {
		return publish.Target{}, err
	}
	return e.Targets.Of(ctx, repo)
}

// isWriter takes someone whose rights the forge hides for no writer, so that a stranger's comment cannot hold work up.
func (e *Env) isWriter(ctx context.Context, repo forge.Repo, user forge.User) (bool, error) {
	can, err := repo.CanWrite(ctx, repo.Path, user)
	if errors.Is(err, forge.ErrRightsHidden) {
		e.Log.Warn().Msg(failure.Line(err))
		return false, nil
	}
	return can, err
}

// keepTrying has the engine repeat a refused step, where it would pause the workflow. Nobody is at a terminal to
// resume one, and the usual cause, such as an expired token, is mended on the server.
func keepTrying(err error) error {
	if class, remedy := failure.Describe(err); class == failure.Refused || forge.IsNotFound(err) {
		return failure.New(failure.Busy, "%w", err).Try("%s", remedy)
	}
	return err
}

// readIssue reads an issue, and takes one that was deleted for closed.
func readIssue(ctx context.Context, repo forge.Repo, ref forge.Ref) (forge.Issue, error) {
	issue, err := repo.Issue(ctx, ref)
	if forge.IsNotFound(err) {
		return forge.Issue{Ref: ref, State: forge.Closed}, nil
	}
	return issue, err
}

func cancel(run *workflow.Run, closed forge.Ref) {
	run.Finish(protocol.WorkflowCancelled, string(forge.Closed), closed.String()+" was closed")
}
