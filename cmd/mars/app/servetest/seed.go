package servetest

import (
	"fmt"
	"math/rand/v2"
	"time"

	"mars/internal/testenv"
	"mars/protocol"
)

// Seed fills the ledger with repos, and with finished jobs spread evenly over the last week. The
// repos have no folder and no database.
func (s *Server) Seed(repos, jobs int) {
	s.t.Helper()
	const week = 7 * 24 * time.Hour
	named := func(n int) protocol.RepoInfo {
		return protocol.RepoInfo{ID: fmt.Sprintf("service-%04d", n), Root: fmt.Sprintf("/srv/repos/service-%04d", n), Registered: true}
	}
	for n := range repos {
		testenv.Must(s.t, s.Ledger.SaveRepo(s.t.Context(), named(n)))
	}
	random, start := rand.New(rand.NewPCG(1, 1)), time.Now().UTC().Add(-week)
	infos := make([]protocol.JobInfo, jobs)
	for i := range infos {
		repo, created := named(random.IntN(repos)), start.Add((week-time.Minute)/time.Duration(jobs)*time.Duration(i))
		started := created.Add(time.Duration(random.IntN(20_000)) * time.Millisecond)
		infos[i] = protocol.JobInfo{
			ID: protocol.NewID(created), Run: 1, Attempts: 1, Kind: protocol.KindIndex, State: protocol.StateSucceeded,
			Repo: repo.Root, RepoID: repo.ID,
			CreatedAt: created, StartedAt: &started, FinishedAt: new(started.Add(time.Duration(random.IntN(30_000)) * time.Millisecond)),
		}
		if random.IntN(5) == 0 {
			infos[i].Kind, infos[i].Role = protocol.KindRole, "engineer"
		}
		if random.IntN(25) == 0 {
			infos[i].State, infos[i].Error = protocol.StateFailed, "it was seeded as failed"
		}
	}
	testenv.Must(s.t, s.Ledger.IndexJobs(s.t.Context(), "", infos, nil))
}
