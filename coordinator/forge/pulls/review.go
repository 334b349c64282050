package pulls

import (
	"context"
	"fmt"
	"time"

	"mars/coordinator/forge"
	"mars/coordinator/forge/publish"
	"mars/coordinator/workflow"
	"mars/protocol"
)

// Review has the reviewer read a pull request, and posts what it finds.
//
// The code may be a stranger's. So the job runs under the observer profile, where none of it is executed,
// and takes its manifest and its prompt from Base.
type Review struct {
	env *Env

	Pull forge.Ref `json:"pull"`
	Task string    `json:"task"`
	// Head is the commit under review, and Base is where it branched off.
	Base string `json:"base,omitempty"`
	Head string `json:"head,omitempty"`
}

// Advance implements workflow.Machine.
func (r *Review) Advance(ctx context.Context, run *workflow.Run) error {
	return keepTrying(r.advance(ctx, run))
}

func (r *Review) advance(ctx context.Context, run *workflow.Run) error {
	target, err := r.env.target(ctx, run)
	if err != nil {
		return err
	}
	run.WakeAt(time.Now().Add(target.Repo.Settings.Interval()))
	pull, err := readIssue(ctx, target.Repo, r.Pull)
	if err != nil {
		return err
	} else if pull.State != forge.Open {
		cancel(run, r.Pull)
		return nil
	}
	if r.Head == "" {
		if err := r.fetch(ctx, target, pull); err != nil {
			return err
		}
		if err := run.Save(ctx); err != nil {
			return err
		}
	}
	spec := r.env.Defaults.Limits
	spec.Name, spec.Task, spec.Base = "reviewer", r.Task, r.Base
	job, err := run.Job(ctx, "review", protocol.Request{
		Kind: protocol.KindRole, Repo: run.Repos[0], Profile: protocol.ProfileObserver, Ref: r.Head, Spec: protocol.Spec{Role: &spec},
	})
	switch {
	case err != nil:
	case !job.State.Final():
		run.Report("running", "the reviewer is at work")
	case job.State == protocol.StateSucceeded:
		if err = target.Review(ctx, r.Pull, run.Key, r.Base, job); err == nil {
			run.Finish(protocol.WorkflowSucceeded, string(job.Outcome), job.OutcomeReason)
		} else if forge.IsRejected(err) { // as when the commit was force-pushed away
			err = r.fail(ctx, run, target, job, err.Error())
		}
	default:
		err = r.fail(ctx, run, target, job, job.Error)
	}
	return err
}

func (r *Review) fetch(ctx context.Context, target publish.Target, pull forge.Issue) error {
	remote, err := target.Remote(ctx)
	if err != nil {
		return err
	}
	defer remote.Close()
	head, err := remote.FetchPull(ctx, pull.Number)
	if err != nil {
		return err
	}
	if r.Base, err = target.ForkPoint(ctx, remote, pull.Base, head); err == nil {
		r.Head = head
	}
	return err
}

func (r *Review) fail(ctx context.Context, run *workflow.Run, target publish.Target, job protocol.JobInfo, reason string) error {
	text := fmt.Sprintf("mars could not review this. `mars workflows show %s` says why. Setting the label again tries again.", run.ID)
	err := target.Repo.CommentOnce(ctx, r.Pull, run.Key, text)
	if err == nil {
		run.Finish(protocol.WorkflowFailed, string(protocol.OutcomeFailed), fmt.Sprintf("job %s: %s", job.ID, reason))
	}
	return err
}
