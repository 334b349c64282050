package store_test

import (
	"cmp"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"mars/coordinator/store"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestAJobAwaitsAPersonUntilSomebodyActs(t *testing.T) {
	ctx, now := t.Context(), time.Now()
	ledger, err := store.OpenLedger(ctx, filepath.Join(t.TempDir(), "fleet.db"))
	testenv.Must(t, err)
	defer ledger.Close()
	testenv.Must(t, ledger.SaveRepo(ctx, protocol.RepoInfo{ID: "smoke", Root: "/smoke", Scratch: true}))
	for id, state := range map[string]protocol.WorkflowState{"on": protocol.WorkflowRunning, "off": protocol.WorkflowCancelled} {
		_, err := ledger.AddWorkflow(ctx, store.Workflow{Workflow: protocol.Workflow{ID: id, Kind: "lifecycle", State: state}})
		testenv.Must(t, err)
	}
	const asks, rejects = protocol.OutcomeNeedsInput, protocol.OutcomeChangesRequested
	jobs := []protocol.JobInfo{
		{ID: "a-waits", Outcome: asks},
		{ID: "b-answered", Outcome: asks},
		{ID: "c", Continues: "b-answered"},
		{ID: "d-earlier-step", Outcome: rejects, Key: "lifecycle/on/0"},
		{ID: "e-last-step", Outcome: asks, Key: "lifecycle/on/1"},
		{ID: "f-cancelled", Outcome: asks, Key: "lifecycle/off/0"},
		{ID: "g-own-key", Outcome: asks, Key: "ci/main/1"},
		{ID: "h", Key: "ci/main/2"},
		{ID: "i-review", Outcome: rejects, Commit: "abc"},
		{ID: "j", Continues: "its-author", Commit: "abc"},
		{ID: "k-throwaway", Outcome: asks, RepoID: "smoke"},
		{ID: "l-old", Outcome: asks, FinishedAt: new(now.Add(-2 * time.Hour))},
	}
	for i := range jobs {
		job := &jobs[i]
		job.Run, job.Kind, job.State = 1, protocol.KindRole, protocol.StateSucceeded
		job.RepoID, job.FinishedAt = cmp.Or(job.RepoID, "shop"), cmp.Or(job.FinishedAt, &now)
	}
	testenv.Must(t, ledger.IndexJobs(ctx, "", jobs, nil))
	found, err := ledger.AwaitingPerson(ctx, nil, now.Add(-time.Hour), asks, rejects)
	testenv.Must(t, err)
	var ids []string
	for _, job := range found {
		ids = append(ids, job.ID)
	}
	if want := []string{"g-own-key", "e-last-step", "a-waits"}; !slices.Equal(ids, want) {
		t.Errorf("got %v, want %v", ids, want)
	}
	if found, err := ledger.AwaitingPerson(ctx, protocol.Scope{"other"}, now.Add(-time.Hour), asks); err != nil || len(found) > 0 {
		t.Errorf("another repo's scope got %v, %v", found, err)
	}
}
