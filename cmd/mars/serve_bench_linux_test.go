package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"mars/internal/testenv"
	"mars/protocol"
)

// BenchmarkIdleServe watches a server with 1,000 registered repos of ten files each, once all are indexed.
func BenchmarkIdleServe(b *testing.B) {
	const repos, watchFor, ticksPerSecond = 1000, time.Minute, 100
	s, root := newSite(b), testenv.Dir(b)
	var args []string
	for i := range repos {
		dir, files := filepath.Join(root, fmt.Sprint("r", i)), map[string]string{}
		for j := range 10 {
			files[fmt.Sprintf("p%d/f%d.go", j%3, j)] = fmt.Sprintf("package p\n\nfunc F%d_%d() {}\n", i, j)
		}
		testenv.Write(b, dir, files)
		args = append(args, "--repo", dir)
	}
	proc := fmt.Sprint("/proc/", s.serve(args...).Process.Pid)
	for done := int64(0); done < repos; done = ask[protocol.Metrics](s, "metrics").Jobs.Succeeded {
		s.untilIdle()
	}
	field := func(file string, at int) float64 {
		data, err := os.ReadFile(filepath.Join(proc, file))
		testenv.Must(b, err)
		value, err := strconv.ParseFloat(strings.Fields(string(data))[at], 64)
		testenv.Must(b, err)
		return value
	}
	// User and system time, of the process and of its children.
	ticks := func() float64 { return field("stat", 13) + field("stat", 14) + field("stat", 15) + field("stat", 16) }
	before := ticks()
	for b.Loop() {
		time.Sleep(watchFor)
	}
	open, err := os.ReadDir(filepath.Join(proc, "fd"))
	testenv.Must(b, err)
	b.ReportMetric(100*(ticks()-before)/ticksPerSecond/b.Elapsed().Seconds(), "%-of-a-core")
	b.ReportMetric(field("statm", 1)*float64(os.Getpagesize())/1e6, "resident-MB")
	b.ReportMetric(float64(len(open)), "open-files")
}
