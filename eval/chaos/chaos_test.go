//go:build chaos && linux

package chaos

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"mars/internal/testenv"
	"mars/internal/testenv/natstest"
	"mars/protocol"
)

var (
	firstSeed = flag.Int("seed", 1, "the first seed")
	seeds     = flag.Int("seeds", 1, "the number of seeds")
	jobCount  = flag.Int("jobs", 2000, "jobs for each seed")
	repoCount = flag.Int("repos", 50, "repos for each seed")
)

// nodeVariable makes this binary a NATS node.
const nodeVariable = "MARS_CHAOS_NODE"

func TestMain(m *testing.M) {
	if spec := os.Getenv(nodeVariable); spec != "" {
		var node natstest.Node
		if err := json.Unmarshal([]byte(spec), &node); err != nil {
			panic(err)
		}
		server, err := node.Start()
		if err != nil {
			panic(err)
		}
		server.WaitForShutdown()
		return
	}
	m.Run()
}

func build(t *testing.T, tags string) string {
	binary := filepath.Join(t.TempDir(), "mars")
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-tags="+tags, "-o", binary, "mars/cmd/mars").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

func TestNothingIsLostOrCountedTwice(t *testing.T) {
	binary := build(t, "")
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := newWorld(t, binary, uint64(seed), *repoCount)
			for _, violation := range w.run(*jobCount, allFaults) {
				t.Error(violation)
			}
		})
	}
}

func TestTheCheckerFailsWithoutFencing(t *testing.T) {
	w := newWorld(t, build(t, "nofence"), 1, 2)
	violations := strings.Join(w.run(4, []fault{freezeWorker}), "\n")
	t.Log("the checker says: ", violations)
	if !strings.Contains(violations, "which did not hold its lease") {
		t.Error("the checker did not notice that a worker reported under a lost lease")
	}
}

// run submits jobs and a lifecycle in one wave for each fault, waits for all of them, and returns what the checker finds.
func (w *world) run(jobs int, faults []fault) []string {
	started := time.Now()
	order := w.random.Perm(len(faults))
	for wave, at := range order {
		var submitting sync.WaitGroup
		requests := make(chan request, jobs)
		for i := wave * jobs / len(faults); i < (wave+1)*jobs/len(faults); i++ {
			requests <- w.newRequest(i)
		}
		close(requests)
		size := len(requests)
		w.startLifecycle(w.repos[w.random.IntN(len(w.repos))], fmt.Sprint("Goal ", wave))
		for range 4 {
			submitting.Go(func() {
				for req := range requests {
					w.submit(req)
				}
			})
		}
		// The fault strikes at a seeded point of the wave, while jobs are being submitted and run.
		left := w.random.IntN(size)
		testenv.Until(w.t, "the wave is under way", func() bool { return len(requests) <= left })
		w.t.Logf("%5.0fs %s", time.Since(started).Seconds(), faults[at].name)
		faults[at].strike(w)
		submitting.Wait()
		w.awaitQueue(size)
	}
	testenv.Until(w.t, "the lifecycles have ended", func() bool {
		unfinished, err := w.client.Workflows(w.t.Context(), protocol.WorkflowFilter{Unfinished: true})
		return err == nil && len(unfinished) == 0
	})
	w.awaitQueue(0)
	violations := w.check()
	w.t.Logf("%5.0fs %d jobs and %d lifecycles acknowledged, %d jobs run more than once, %d violations",
		time.Since(started).Seconds(), len(w.acknowledged), len(w.lifecycles), w.rerun, len(violations))
	return violations
}

// awaitQueue waits until at most so many jobs are unfinished. It gives up only when none has finished for long.
func (w *world) awaitQueue(most int) {
	for last := int(^uint(0) >> 1); last > most; {
		testenv.Until(w.t, fmt.Sprintf("fewer than %d jobs are unfinished", last), func() bool {
			status, err := w.client.Status(w.t.Context())
			left := status.Queued + status.Running
			progress := err == nil && left < last
			if progress {
				last = left
			}
			return progress
		})
	}
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }
