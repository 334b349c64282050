package role

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"mars/internal/git"
	"mars/protocol"
	"mars/tools"
	"mars/worker/jobs/verify"
)

// changeSource commits what a job has done so far. It returns the whole change under way, which may hold the work of
// earlier jobs, and the commit after which the work counts as this job's own.
type changeSource func(ctx context.Context) (change verify.Change, since string, err error)

// watchChanges notes the state in which the job finds its tree.
func (a *attempt) watchChanges(ctx context.Context) {
	switch {
	case !slices.ContainsFunc(a.session.Admitted(), func(t *tools.Tool) bool { return t.Access != tools.ReadOnly }):
	case a.clone != nil:
		a.saved.Since = cmp.Or(a.saved.Since, a.spec.Since, a.clone.Base)
		a.changes = a.changesInClone
	default:
		a.changes = a.changesInCheckout(ctx)
	}
}

func (a *attempt) changesInClone(ctx context.Context) (verify.Change, string, error) {
	change := verify.Change{Source: a.clone, Base: a.userCommit(), Head: a.clone.Base}
	a.filesSaved.Store(false)
	work, err := a.clone.Work(ctx, a.commitMessage())
	if work != nil {
		change.Head = work.Head
	}
	return change, a.saved.Since, err
}

func (j *job) commitMessage() string {
	return fmt.Sprintf("Keep the uncommitted work of %s, job %s", j.role.Name, j.ID)
}

// changesInCheckout compares a person's checkout with how it is now, so that their own uncommitted edits are not blamed
// on the role. If the job continues one whose edits there still await a verdict, it compares with that job's commit.
func (a *attempt) changesInCheckout(ctx context.Context) changeSource {
	var snapshots *verify.Snapshots
	dir, startErr := a.task.Scratch()
	if startErr == nil {
		snapshots, startErr = verify.NewSnapshots(ctx, dir, a.session, a.saved.Since)
	}
	if a.saved.Since == "" {
		a.saved.Since, _ = git.Commit(ctx, a.root, "HEAD") // a folder may have no commit
	}
	return func(ctx context.Context) (verify.Change, string, error) {
		if startErr != nil {
			return verify.Change{}, "", startErr
		}
		change, err := snapshots.Change(ctx)
		return change, change.Base, err
	}
}

// verify sets a.tested. It fails only if ctx has ended.
func (a *attempt) verify(ctx context.Context) error {
	result := verify.Result{Outcome: protocol.OutcomeNoChange}
	if a.changes == nil {
		a.tested = &result
		return nil
	}
	change, since, err := a.changes(ctx)
	var own []string
	if err == nil {
		own, err = change.FilesSince(ctx, since)
	}
	switch {
	case err != nil:
		result = verify.Unavailable(err)
	case a.failedAlready(ctx, change):
		return nil
	case len(own) > 0:
		a.reporter.Progress(protocol.Progress{Stage: "verifying"})
		change.Checks = a.result.Checks
		if result, err = (verify.Verifier{Site: a.site(), Trace: a.trace}).Verify(ctx, change); err != nil {
			return err
		}
	}
	a.tested, a.testedHead = &result, change.Head
	return ctx.Err()
}

// failedAlready reports whether the last verification failed, and the role has changed nothing since.
func (a *attempt) failedAlready(ctx context.Context, change verify.Change) bool {
	if a.tested == nil || a.tested.Outcome != protocol.OutcomeTestsFailed {
		return false
	}
	changed, err := change.FilesSince(ctx, a.testedHead)
	return err == nil && len(changed) == 0
}

// dropStaleVerdict forgets a failed verification once the role has changed the files again without claiming to be done.
func (a *attempt) dropStaleVerdict(ctx context.Context) {
	if a.tested == nil {
		return
	}
	if change, _, err := a.changes(ctx); err != nil || !a.failedAlready(ctx, change) {
		a.tested = nil
	}
}
