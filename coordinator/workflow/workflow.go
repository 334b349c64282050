// Package workflow runs stored state machines that submit jobs and react to their results.
//
// A kind of workflow is a Machine: a struct that is stored as JSON, with one method, Advance. The
// Engine loads the struct, calls Advance, and stores it again. It does so when the workflow starts,
// when one of its jobs finishes, at a time that it asked for, after an Update from outside, and when
// the coordinator starts. Nothing is kept in memory between two calls, so a workflow survives kill -9.
//
// The price is that a call may be repeated from the last stored state, so Advance must be safe to
// repeat. Run.Job makes that easy: it names each job by a step, and asking for the same step again
// returns the job that was submitted before. A whole kind can be as small as this:
//
//	func (m *reindex) Advance(ctx context.Context, run *workflow.Run) error {
//		job, err := run.Job(ctx, "index", protocol.Request{Kind: protocol.KindIndex, Repo: m.RepoID})
//		if err == nil && job.State.Final() {
//			run.Finish(protocol.WorkflowSucceeded, "indexed", "")
//		}
//		return err
//	}
package workflow

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"mars/coordinator/store"
	"mars/protocol"
)

// Machine is the state of one workflow. It must be a pointer to a struct that can be stored as JSON.
type Machine interface {
	// Advance does what can be done now, and returns when it would have to wait. It may be called
	// when nothing has happened. Calls for one workflow never overlap.
	//
	// The state is stored even if it returns an error. An error that says the request is wrong or
	// refused, or that a database is damaged, pauses the workflow. Any other is tried again later.
	Advance(ctx context.Context, run *Run) error
}

// Kinds holds, for the name of each kind, a function that returns an empty Machine. That function
// may set unexported fields, which are not stored, to whatever the machine needs of its surroundings.
type Kinds map[string]func() Machine

// Fleet is what workflows need of the coordinator.
type Fleet interface {
	// SubmitOnce returns the job that has the request's key, and submits it first if there is none.
	SubmitOnce(ctx context.Context, req protocol.Request, by string) (protocol.JobInfo, error)
	// CancelKeyed cancels the unfinished jobs whose key starts with prefix.
	CancelKeyed(ctx context.Context, prefix, by string) error
	// Repo returns the repo with this id, as it is now.
	Repo(ctx context.Context, id string) (protocol.RepoInfo, error)
}

// Run is a workflow while it is being advanced or updated. Its machine may set Title, URL and Repos.
type Run struct {
	*protocol.Workflow

	engine  *Engine
	machine Machine
	record  *store.Workflow
	stored  store.Workflow // as it was last read or saved
	wakeAt  time.Time
}

// keyPrefix starts the idempotency key of each job of a workflow. It is also how a finished job finds its workflow.
func keyPrefix(kind, id string) string { return kind + "/" + id + "/" }

// JobKey is the idempotency key of a workflow's step.
func JobKey(w protocol.Workflow, step string) string { return keyPrefix(w.Kind, w.ID) + step }

// OfKey returns the id of the workflow whose step would have a key. It is false if the key has another form than JobKey's.
func OfKey(key string) (id string, ok bool) {
	_, rest, _ := strings.Cut(key, "/")
	id, _, ok = strings.Cut(rest, "/")
	return id, ok
}

// Job returns the job of a step in the request's repo, and submits it if this is the first time.
// If the job has not finished, Advance is called again when it has.
func (r *Run) Job(ctx context.Context, step string, req protocol.Request) (protocol.JobInfo, error) {
	req.Key = JobKey(*r.Workflow, step)
	job, err := r.engine.Fleet.SubmitOnce(ctx, req, r.SubmittedBy)
	if err == nil && !slices.Contains(r.Jobs, job.ID) {
		r.Jobs = append(r.Jobs, job.ID)
	}
	return job, err
}

// Repo returns the repo with this id. A machine stores the id and not the path, since a repo can move.
func (r *Run) Repo(ctx context.Context, id string) (protocol.RepoInfo, error) {
	return r.engine.Fleet.Repo(ctx, id)
}

// WakeAt has Advance called again no later than t. The request lasts until the next call, and is not stored.
func (r *Run) WakeAt(t time.Time) {
	if r.wakeAt.IsZero() || t.Before(r.wakeAt) {
		r.wakeAt = t
	}
}

// Await has Advance called again when a job or a workflow that is not this one's own has ended. Call it before looking
// whether that has happened already. The request is not stored. Only the last workflow to await an id is woken at once;
// any other notices within a minute.
func (r *Run) Await(id string) { r.engine.awaited.Store(id, r.ID) }

// Report says where a workflow stands that is still going on.
func (r *Run) Report(status, reason string) { r.Status, r.Reason = status, reason }

// Pause stops calling Advance until an Update resumes the workflow. Its jobs go on.
func (r *Run) Pause(reason string) { r.State, r.Reason, r.Error = protocol.WorkflowPaused, reason, "" }

// Resume has this process run a workflow that is paused or has ended.
func (r *Run) Resume() {
	r.State, r.Reason, r.CancelledBy, r.record.Owner = protocol.WorkflowRunning, "", "", r.engine.Owner
}

// Finish ends the workflow in a final state. Those of its jobs that are unfinished are then cancelled.
func (r *Run) Finish(state protocol.WorkflowState, status, reason string) {
	r.State, r.Status, r.Reason, r.Error = state, status, reason, ""
}

// Save stores the workflow now. A machine needs it only before an action that it must not repeat.
func (r *Run) Save(ctx context.Context) (err error) {
	if r.Detail, err = json.Marshal(r.machine); err != nil {
		return err
	}
	if reflect.DeepEqual(*r.record, r.stored) {
		return nil
	}
	r.record.Changed = r.record.Changed || r.State != r.stored.State || r.Status != r.stored.Status
	r.UpdatedAt = time.Now().UTC()
	// What a step has done is stored even if the coordinator is stopping.
	if err := r.engine.Ledger.SaveWorkflow(context.WithoutCancel(ctx), r.record); err != nil {
		return err
	}
	r.markStored()
	return nil
}

func (r *Run) markStored() {
	r.stored = *r.record
	r.stored.Repos, r.stored.Jobs = slices.Clone(r.Repos), slices.Clone(r.Jobs)
}
