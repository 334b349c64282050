package metrics

import (
	"testing"
	"time"

	"mars/coordinator/store"
	"mars/protocol"
)

func TestCallsFromBeforeCostWasCountedAreNotFree(t *testing.T) {
	today := store.Day(time.Now())
	totals := []store.Total{
		{Day: today, Name: protocol.ModelCalls, Value: 5}, {Day: today, Name: protocol.CostMicroUSD, Value: 2e6},
		{Day: today, Name: "by:role:qa:" + protocol.ModelCalls, Value: 2},
		{Day: today, Name: "by:role:qa:" + protocol.CostMicroUSD, Value: 2e6},
		{Day: "2001-01-01", Name: "by:role:qa:" + protocol.CostMicroUSD, Value: 9e6},
	}
	got := summarize("sqlite", 1, []protocol.RepoInfo{{Root: "/a"}}, [][]store.Total{totals})
	if all := got.Cost.Total; all.CostUSD != nil || all.KnownUSD != 2 || all.UnpricedCalls != 3 || *got.Cost.Roles[0].CostUSD != 2 {
		t.Errorf("got %+v", got.Cost)
	}
	if len(got.Counters) != 2 {
		t.Errorf("the groups show among the counters: %v", got.Counters)
	}
}
