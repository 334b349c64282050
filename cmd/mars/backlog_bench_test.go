package main

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"mars/client"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
)

// BenchmarkBacklog times a restart of `mars serve`, and then `mars jobs list`, with an empty queue and with 18,000 jobs
// queued. Run it with -benchtime 1x.
func BenchmarkBacklog(b *testing.B) {
	const queued, rounds = 18_000, 5
	s, repo := newSite(b), testenv.Repo(b, map[string]string{"a.go": "package a\n"})
	args := []string{"--concurrency=0", "--execution-profile=isolated"}
	server := s.serve(args...)
	measure := func(name string) {
		var restarts, lists []time.Duration
		for range rounds {
			server.stop(b)
			began := time.Now()
			server = s.serve(args...)
			restarts, began = append(restarts, time.Since(began)), time.Now()
			ask[[]protocol.JobInfo](s, "jobs", "list")
			lists = append(lists, time.Since(began))
		}
		slices.Sort(restarts)
		slices.Sort(lists)
		b.ReportMetric(restarts[rounds/2].Seconds()*1000, name+"-restart-ms")
		b.ReportMetric(lists[rounds/2].Seconds()*1000, name+"-list-ms")
	}
	measure("empty")

	service, err := client.Connect(b.Context(), home.Home{Dir: s.home})
	testenv.Must(b, err)
	var submits errgroup.Group
	submits.SetLimit(16)
	for range queued {
		submits.Go(func() error {
			request := protocol.Request{Kind: protocol.KindTrial, Repo: repo, NeedsTree: true, Spec: protocol.Spec{Trial: &protocol.TrialSpec{}}}
			_, err := service.Submit(b.Context(), request)
			return err
		})
	}
	testenv.Must(b, submits.Wait())
	measure("full")
	if status := ask[protocol.Status](s, "status"); status.Queued != queued {
		b.Fatalf("%d jobs are queued, want %d", status.Queued, queued)
	}
}
