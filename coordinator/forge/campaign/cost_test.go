package campaign

import (
	"context"
	"testing"

	"mars/protocol"
)

func TestWhatCancelledJobsSpentCountsTowardsTheLimit(t *testing.T) {
	c := &Campaign{env: &Env{Job: func(context.Context, string) (protocol.JobInfo, error) {
		return protocol.JobInfo{State: protocol.StateCancelled, Counters: protocol.Counters{protocol.CostMicroUSD: 3e6}}, nil
	}}}
	c.Change.Limits.MaxCostUSD = 4
	m := &Member{Allowance: 4}
	m.State, m.Job, c.Members = protocol.CampaignRepoRunning, "job", []*Member{m}
	for range 2 {
		c.NoteStop(protocol.WorkflowCancelled)
		c.countStopped(t.Context())
	}
	m.State = protocol.CampaignRepoRunning // as a retry does
	if c.shareCostLimit(); m.Allowance != 1 {
		t.Errorf("after $3 of $4 were spent, the retry may spend $%g", m.Allowance)
	}
}
