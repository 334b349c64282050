package lifecycle

import (
	"encoding/json"
	"strings"
	"testing"

	"mars/configs/roles"
	"mars/internal/testenv"
	"mars/protocol"
)

// play runs a lifecycle whose jobs answer in turn, each with "status" or "status>suggested role".
func play(t *testing.T, engineerThen []string, answers string) (ran string, status Status) {
	manifest, err := roles.Builtin()
	testenv.Must(t, err)
	engineer := manifest.Roles[roles.Engineer]
	engineer.Then = engineerThen
	manifest.Roles[roles.Engineer] = engineer
	l := &Lifecycle{Status: Running, Queue: []string{roles.Planner}}
	for i, script := 0, strings.Fields(answers); l.Status == Running; i++ {
		answer, suggested, _ := strings.Cut(script[min(i, len(script)-1)], ">")
		job := protocol.JobInfo{State: protocol.StateSucceeded}
		if answer == "failed" || answer == "cancelled" {
			job.State = protocol.State(answer)
		}
		result := protocol.RoleResult{
			EndReason:   protocol.EndDisposition,
			Disposition: &protocol.Disposition{Status: protocol.DispositionStatus(answer), SuggestedRole: suggested},
		}
		if l.Queue[0] == roles.Engineer && answer == "completed" {
			result.Verification = &protocol.Verification{Status: protocol.VerificationPassed}
		}
		job.Result, err = json.Marshal(result)
		testenv.Must(t, err)
		ran += " " + l.Queue[0]
		l.route(l.record(job, false), manifest, 1)
	}
	return strings.TrimSpace(ran), l.Status
}

func TestRouting(t *testing.T) {
	for _, test := range []struct {
		then, answers, ran string
		status             Status
	}{
		{"qa", "completed in_review approved", "planner engineer qa", Completed},
		{"qa", "completed completed>reviewer approved", "planner engineer reviewer qa", Completed},
		{"qa reviewer", "completed completed no_work approved", "planner engineer qa reviewer", Completed},
		{"qa", "completed completed changes_requested no_work changes_requested", "planner engineer qa engineer qa", ReworkLimit},
		{"qa", "completed no_work", "planner engineer", NoWork},
		{"qa", "completed completed changes_requested completed approved", "planner engineer qa engineer qa", Completed},
		{"qa", "completed completed changes_requested completed changes_requested", "planner engineer qa engineer qa", ReworkLimit},
		{"qa reviewer", "completed completed approved changes_requested completed approved", "planner engineer qa reviewer engineer qa reviewer", Completed},
		{"qa", "completed completed>reviewer changes_requested completed approved", "planner engineer reviewer engineer qa reviewer", Completed},
		{"planner", "completed", "planner engineer planner engineer", ReworkLimit},
		{"qa", "no_work>engineer", "planner", NoWork},
		{"qa", "ambiguous", "planner", Ambiguous},
		{"qa", "completed blocked", "planner engineer", Blocked},
		{"qa", "completed failed", "planner engineer", Failed},
		{"qa", "cancelled", "planner", Cancelled},
	} {
		if ran, status := play(t, strings.Fields(test.then), test.answers); ran != test.ran || status != test.status {
			t.Errorf("%s: ran %s and ended %s, want %s and %s", test.answers, ran, status, test.ran, test.status)
		}
	}
}

// A role that asks for changes is not verified. If its edits did not pass to the next role, an engineer could edit, ask for
// changes, record no_work on its next run, and so end the lifecycle with no test and no review.
func TestEditsThatNoTestJudgedPassToTheNextRole(t *testing.T) {
	step := func(commit string, status protocol.DispositionStatus) Step {
		return Step{Commit: commit, Disposition: &protocol.Disposition{Status: status}}
	}
	for want, steps := range map[string][]Step{
		"":  {step("a", protocol.DispositionChangesRequested), step("b", protocol.DispositionCompleted)},
		"b": {step("a", protocol.DispositionCompleted), step("b", protocol.DispositionChangesRequested)},
		"a": {step("a", protocol.DispositionChangesRequested), {Commit: "b", Interrupted: true}},
	} {
		l := &Lifecycle{Steps: steps, Queue: []string{roles.Engineer}}
		if _, request := l.Next(); request.Role.Since != want {
			t.Errorf("the next role's work counts from %q, want %q", request.Role.Since, want)
		}
	}
}
