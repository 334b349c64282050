package usage

import (
	"testing"

	"mars/coordinator/store"
	"mars/protocol"
)

func job(mode string, graphCalls, tokens int64) store.Finished {
	return store.Finished{Info: protocol.JobInfo{
		State: protocol.StateSucceeded, Result: []byte(`{"code_intel":{"mode":"` + mode + `"}}`),
		Counters: protocol.Counters{protocol.GraphToolCalls: graphCalls, protocol.PromptTokens: tokens, protocol.CompletionTokens: 1},
	}}
}

func TestSummarize(t *testing.T) {
	s := Summarize([]store.Finished{
		job("enabled", 3, 99), job("enabled", 0, 199), job("disabled", 0, 299), job("unavailable", 1, 499),
		{Info: protocol.JobInfo{State: protocol.StateFailed}},
	})
	if got, want := [...]int{s.Jobs, s.Enabled, s.Disabled, s.Unavailable, s.NotStarted, s.Unused}, [...]int{5, 2, 1, 1, 1, 1}; got != want {
		t.Errorf("counts = %v, want %v", got, want)
	}
	if s.Tokens != 1100 || s.GraphCalls != 4 || s.With.GraphCalls != 1.5 || s.With.Tokens != 150 || s.Without.Tokens != 400 || s.Without.Succeeded != 2 {
		t.Errorf("summary = %+v", s)
	}
}
