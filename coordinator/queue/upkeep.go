package queue

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/home"
)

const (
	upkeepEvery = time.Hour
	// pruneRest spreads the opening of many databases over time.
	pruneRest = 100 * time.Millisecond
)

// Upkeep applies the retention settings now and then, until ctx ends. A private fleet prunes only
// the repos that it worked on, as it ends, so that retention also holds where no server ever runs.
func (c *Queue) Upkeep(ctx context.Context) {
	report := func(err error) {
		if err != nil && !errors.Is(err, context.Canceled) {
			c.Log.Warn().Err(err).Msg("could not prune old data")
		}
	}
	_, err := home.Sweep(c.Home.Work())
	report(err)
	if c.Owner != "" {
		<-ctx.Done()
		c.table.Lock()
		repoIDs := slices.Collect(maps.Keys(c.table.repos))
		c.table.Unlock()
		report(c.prune(c.ctx, repoIDs, 0))
		return
	}
	for every := min(upkeepEvery, c.Config.Retention.Traces, c.Config.Retention.Jobs); ; {
		repos, err := c.Databases.Ledger.Repos(ctx)
		var repoIDs []string
		for _, r := range repos {
			if r.Finished > 0 {
				repoIDs = append(repoIDs, r.ID)
			}
		}
		report(errors.Join(err, c.prune(ctx, repoIDs, pruneRest)))
		if !bus.Pause(ctx, every) {
			return
		}
	}
}

func (c *Queue) prune(ctx context.Context, repoIDs []string, rest time.Duration) error {
	err := c.Databases.Ledger.PruneJobs(ctx, time.Now().Add(-c.Config.Retention.Jobs))
	for _, repoID := range repoIDs {
		if _, missing := os.Stat(c.Home.DB(repoID)); missing != nil {
			continue // a throwaway repo, already removed
		}
		err = errors.Join(err, c.Databases.Use(ctx, repoID, func(db *store.Store) error {
			return db.PruneTraces(ctx, time.Now().Add(-c.Config.Retention.Traces))
		}))
		if !bus.Pause(ctx, rest) {
			break
		}
	}
	return err
}
