package queue

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"mars/protocol"
)

// The heaps are compared with a plain search of all waiting jobs, over random submissions, cancels, starts and ends.
func TestTheNextJobIsOfTheRepoWhoseTurnItIs(t *testing.T) {
	random, turns := rand.New(rand.NewPCG(1, 2)), newTurns()
	var waiting, running []*entry
	lastStart := map[string]int{}
	take := func(list *[]*entry, at int) *entry {
		e := (*list)[at]
		*list = slices.Delete(*list, at, at+1)
		return e
	}
	runningIn := func(job protocol.Job) (all, sameKind int) {
		for _, e := range running {
			if e.Job.Repo.ID == job.Repo.ID {
				all++
				if e.Job.Kind == job.Kind {
					sameKind++
				}
			}
		}
		return all, sameKind
	}
	byTurn := func(a, b *entry) int {
		inA, _ := runningIn(a.Job)
		inB, _ := runningIn(b.Job)
		return cmp.Or(cmp.Compare(inA, inB), cmp.Compare(lastStart[a.Job.Repo.ID], lastStart[b.Job.Repo.ID]))
	}
	kinds, hosts := []protocol.Kind{protocol.KindIndex, protocol.KindTrial}, []string{"a", "b"}
	for step := 1; step <= 4000; step++ {
		switch action := random.IntN(10); {
		case action < 4:
			n := random.IntN(12)
			job := protocol.Job{Kind: kinds[random.IntN(2)], Repo: protocol.Repo{ID: fmt.Sprint(n), Host: hosts[n%2]}}
			job.CreatedAt = time.Unix(int64(step), 0)
			waiting = append(waiting, newEntry(record{Job: job}))
			turns.add(waiting[len(waiting)-1])
		case action == 4 && len(waiting) > 0:
			turns.remove(take(&waiting, random.IntN(len(waiting))))
		case action < 7 && len(running) > 0:
			turns.stop(take(&running, random.IntN(len(running))))
		default:
			closedHost := []string{"a", "b", ""}[random.IntN(3)]
			placeable := func(job protocol.Job) bool { return job.Repo.Host != closedHost }
			able := slices.DeleteFunc(slices.Clone(waiting), func(e *entry) bool {
				_, sameKind := runningIn(e.Job)
				return !placeable(e.Job) || e.Job.Kind == protocol.KindIndex && sameKind > 0
			})
			got := turns.next(placeable)
			if got == nil && len(able) == 0 {
				continue
			}
			if !slices.Contains(able, got) || byTurn(got, slices.MinFunc(able, byTurn)) != 0 {
				t.Fatalf("step %d: got %+v, which is not first among %d jobs that could start", step, got, len(able))
			}
			at := slices.IndexFunc(waiting, func(e *entry) bool { return e.Job.Repo == got.Job.Repo && e.Job.Kind == got.Job.Kind })
			if waiting[at] != got {
				t.Fatalf("step %d: a job went ahead of an earlier one of its repo and kind", step)
			}
			turns.start(got)
			running, lastStart[got.Job.Repo.ID] = append(running, take(&waiting, at)), step
		}
	}
	if len(lastStart) != 12 {
		t.Fatalf("jobs started in %d repos, want 12", len(lastStart))
	}
}
