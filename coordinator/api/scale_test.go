package api_test

import (
	"encoding/json"
	"syscall"
	"testing"
	"time"

	"mars/cmd/mars/app/servetest"
	"mars/internal/testenv"
)

// BenchmarkAtScale makes the dashboard's calls with 1,000 repos and 100,000 jobs. It also reports
// CPU time, of server and client together, which other load on the machine does not blur.
func BenchmarkAtScale(b *testing.B) {
	s := servetest.Start(b)
	s.Seed(1000, 100_000)
	cpuTime := func() time.Duration {
		var usage syscall.Rusage
		testenv.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for _, c := range []struct{ name, path string }{
		{"charts-hour", "/metrics/timeline"},
		{"charts-week", "/metrics/timeline?step=10800&steps=56"},
		{"jobs", "/jobs?results=omit"},
		{"jobs-no-match", "/jobs?results=omit&state=cancelled&kind=index"},
		{"repos-searched", "/repos?search=service&offset=975&limit=25"},
		{"repos-all", "/repos?limit=1000"},
	} {
		b.Run(c.name, func(b *testing.B) {
			before := cpuTime()
			for b.Loop() {
				get[json.RawMessage](b, s, c.path)
			}
			b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
