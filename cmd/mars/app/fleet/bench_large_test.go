package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"mars/internal/testenv"
	"mars/protocol"
)

// BenchmarkLargeFleet queues ten no-op jobs for each of many registered repos, restarts with 200 slots for 10,000 repos, and works
// the queue off. It then watches the idle server. Run it with -benchtime 1x.
func BenchmarkLargeFleet(b *testing.B) {
	for _, repos := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(repos, " repos"), func(b *testing.B) { largeFleet(b, repos, 10*repos, repos/50) })
	}
}

func largeFleet(b *testing.B, repoCount, jobs, slotCount int) {
	const idleFor = 20 * time.Second
	r := newRig(b, automatic, slots("0"), func(r *rig) {
		r.config.Queue.MaxDepth = 2 * jobs
		r.config.CodeIntel.Enabled = false // until the queue is worked off, so that registering queues nothing
	})
	root, repos := testenv.Dir(b), make([]string, repoCount)
	for i := range repos {
		dir := filepath.Join(root, fmt.Sprint("r", i))
		testenv.Write(b, dir, map[string]string{"a.go": "package a\n"})
		repo, err := r.Register(b.Context(), protocol.Registration{Repo: dir})
		testenv.Must(b, err)
		repos[i] = repo.ID
	}
	var next atomic.Int64
	b.ReportMetric(rate(b, jobs, func() error {
		req := r.noOp()
		req.Repo = repos[int(next.Add(1))%repoCount]
		_, err := r.Submit(b.Context(), req)
		return err
	}, func() {}), "submits/s")
	b.ReportMetric(liveHeapMB(), "queued-heap-MB")

	testenv.Must(b, r.Close())
	r.config.Worker.Concurrency, r.config.CodeIntel.Enabled = fmt.Sprint(slotCount), true
	began := time.Now()
	r.start()
	b.ReportMetric(time.Since(began).Seconds(), "restart-s")

	// Twice a second, a repo that has had no job asks for one.
	var toStart, toResult []time.Duration
	for began = time.Now(); r.unfinished() > repoCount; time.Sleep(500 * time.Millisecond) {
		req, asked := r.noOp(), time.Now()
		req.Repo = testenv.Dir(b)
		job, err := r.Wait(b.Context(), r.submit(req).ID)
		testenv.Must(b, err)
		toStart, toResult = append(toStart, job.StartedAt.Sub(job.CreatedAt)), append(toResult, time.Since(asked))
	}
	r.awaitEmptyQueue()
	b.ReportMetric(float64(jobs)/time.Since(began).Seconds(), "jobs/s")
	b.ReportMetric(medianMillis(toStart), "quiet-start-ms")
	b.ReportMetric(medianMillis(toResult), "quiet-result-ms")
	b.ReportMetric(slices.Max(toStart).Seconds(), "longest-quiet-start-s")

	// The first look at each repo queues its refresh.
	r.Go(r.Coordinator.WatchRepos)
	for len(r.indexJobs(slices.Max(repos))) == 0 {
		time.Sleep(100 * time.Millisecond)
	}
	r.awaitEmptyQueue()
	r.leavesNothing()
	before := cpuTime(b, syscall.RUSAGE_SELF)
	time.Sleep(idleFor)
	b.ReportMetric(100*float64(cpuTime(b, syscall.RUSAGE_SELF)-before)/float64(idleFor), "idle-%-of-a-core")
	b.ReportMetric(liveHeapMB(), "idle-heap-MB")
	var usage syscall.Rusage
	testenv.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	b.ReportMetric(float64(usage.Maxrss)/1000, "peak-resident-MB")
	open, err := os.ReadDir("/proc/self/fd")
	testenv.Must(b, err)
	b.ReportMetric(float64(len(open)), "open-files")
}

func (r *rig) unfinished() int {
	status, err := r.Status(r.t.Context())
	testenv.Must(r.t, err)
	return status.Queued + status.Running
}

// awaitEmptyQueue has no limit of patience, and asks seldom enough not to disturb what is measured.
func (r *rig) awaitEmptyQueue() {
	for r.unfinished() > 0 {
		time.Sleep(100 * time.Millisecond)
	}
}

func (r *rig) indexJobs(repoID string) []protocol.JobInfo {
	jobs, err := r.Jobs(r.t.Context(), protocol.JobFilter{RepoID: repoID, Kind: protocol.KindIndex, Limit: 1})
	testenv.Must(r.t, err)
	return jobs
}

func liveHeapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

func cpuTime(b *testing.B, whose ...int) (total time.Duration) {
	for _, who := range whose {
		var usage syscall.Rusage
		testenv.Must(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
