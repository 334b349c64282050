package servetest

import (
	"encoding/json"
	"time"

	"mars/eval/smoke"
	"mars/internal/testenv"
	"mars/protocol"
)

// AddReports stores a smoke report with the id 1 and a benchmark report with the id 2, in the
// commands' own types. Each has a case that went well and one that failed, and is full of text.
func (s *Server) AddReports(text string) {
	s.t.Helper()
	addReport(s, protocol.ReportSmoke, text, smoke.NewReport("fast", smoke.EndpointOverride, []smoke.Result{
		{Case: text, Arm: smoke.WithGraph, Status: smoke.Passed, Tokens: 1200, Duration: 3 * time.Second},
		{Case: text, Arm: smoke.WithoutGraph, Status: smoke.Failed, Tokens: 3400, FailureClass: smoke.ToolPolicy, Detail: text},
	}))
	summary := protocol.BenchmarkSummary{Cases: 1, Verdict: text, Findings: []string{text}}
	summary.Control.Tests.HitRate, summary.Treatment.Tests.HitRate = new(0.5), new(0.0)
	good := protocol.BenchmarkCase{
		Case: text, Summary: summary, MissingExpected: []string{}, Notes: []string{text}, Treatment: []protocol.ScoredArm{{}},
	}
	bad := protocol.BenchmarkCase{
		Case: "bad", Error: text, Summary: protocol.BenchmarkSummary{Cases: 1, Failed: 1}, Treatment: []protocol.ScoredArm{},
	}
	addReport(s, protocol.ReportBenchmark, text, protocol.Benchmark{Cases: []protocol.BenchmarkCase{good, bad}, Summary: summary})
}

func addReport[T any](s *Server, kind, title string, report T) {
	body, err := json.Marshal(report)
	testenv.Must(s.t, err)
	testenv.Must(s.t, s.Ledger.AddReport(s.t.Context(), protocol.EvalReport{Kind: kind, Title: title, CreatedAt: time.Now(), Body: body}))
}
