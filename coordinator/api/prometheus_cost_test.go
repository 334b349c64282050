package api

import (
	"fmt"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"mars/internal/testenv"
	"mars/protocol"
)

func TestPrometheusCountsCostAndKeepsTheUnknownApart(t *testing.T) {
	p, registry := NewPrometheus(), prometheus.NewRegistry()
	registry.MustRegister(p.cost, p.unpriced, p.tokens)
	job := protocol.JobInfo{Kind: protocol.KindRole, Repo: "/a", Role: "qa", Model: "big", SubmittedBy: "ci"}
	job.Counters = protocol.Counters{protocol.CostMicroUSD: 1_500_000, protocol.PromptTokens: 10, protocol.CachedTokens: 7}
	p.Observe(job)
	p.Observe(job)
	job.Model, job.Counters = "free", protocol.Counters{protocol.UnpricedCalls: 4}
	p.Observe(job)
	families, err := registry.Gather()
	testenv.Must(t, err)
	var got []string
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			line := family.GetName()
			for _, label := range metric.GetLabel() {
				line += " " + label.GetValue()
			}
			got = append(got, fmt.Sprint(line, " ", metric.GetCounter().GetValue()))
		}
	}
	want := []string{
		"mars_model_cost_usd_total big /a qa ci 3", "mars_model_tokens_total big qa cached_input 14",
		"mars_model_tokens_total big qa input 6", "mars_model_unpriced_calls_total free /a qa ci 4",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
