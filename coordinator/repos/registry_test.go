package repos

import (
	"sync"
	"testing"

	"mars/coordinator/store"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/internal/testenv"
)

func TestCallsThatMeetANewRepoAtOnceGiveItOneID(t *testing.T) {
	h := home.Home{Dir: testenv.Dir(t)}
	databases, err := store.OpenDatabases(t.Context(), h, h.Path("fleet.db"))
	testenv.Must(t, err)
	defer databases.Close()
	registry := &Registry{Databases: databases}
	for range 30 {
		dir := testenv.Dir(t)
		var calls sync.WaitGroup
		for range 16 {
			calls.Go(func() {
				if info, err := registry.Add(t.Context(), dir, false); err != nil || info.ID != repo.ID(dir) {
					t.Errorf("the repo has the id %q, want %q; %v", info.ID, repo.ID(dir), err)
				}
			})
		}
		calls.Wait()
	}
}
