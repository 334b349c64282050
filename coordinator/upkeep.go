package coordinator

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
)

const (
	pruneEvery = time.Hour
	// pruneRest spreads the opening of many databases over time.
	pruneRest = 100 * time.Millisecond
)

// pruner applies the retention settings.
type pruner struct {
	databases *store.Databases
	retention configs.Retention
	log       zerolog.Logger
	// busy holds, as keys, the ids of the repos in which a job has finished in this process.
	busy sync.Map
}

// runForServer prunes every repo now and then, until ctx ends.
func (p *pruner) runForServer(ctx context.Context) {
	for going := true; going; going = bus.Pause(ctx, min(pruneEvery, p.retention.Traces, p.retention.Jobs)) {
		repos, err := p.databases.Ledger.Repos(ctx, nil)
		p.report(err)
		var repoIDs []string
		for _, r := range repos {
			if r.Finished > 0 {
				repoIDs = append(repoIDs, r.ID)
			}
		}
		p.prune(ctx, repoIDs, pruneRest)
	}
}

// runForCommand prunes only the repos that a private fleet worked on, as it ends, so that retention
// also holds where no server ever runs.
func (p *pruner) runForCommand(ctx context.Context) {
	<-ctx.Done()
	var repoIDs []string
	for id := range p.busy.Range {
		repoIDs = append(repoIDs, id.(string))
	}
	p.prune(context.WithoutCancel(ctx), repoIDs, 0)
}

func (p *pruner) prune(ctx context.Context, repoIDs []string, rest time.Duration) {
	_, err := home.Sweep(p.databases.Home.Work())
	p.report(errors.Join(err, p.databases.Ledger.PruneJobs(ctx, time.Now().Add(-p.retention.Jobs))))
	// A job's checkpoint is deleted when it ends, unless the process is killed at that moment.
	folders, _ := filepath.Glob(p.databases.Home.Checkpoint("*"))
	for _, dir := range folders {
		if info, err := os.Stat(dir); err == nil && time.Since(info.ModTime()) > p.retention.Jobs {
			if job, err := p.databases.Job(ctx, info.Name()); failure.Is(err, failure.NotFound) || err == nil && job.State.Final() {
				p.report(os.RemoveAll(dir))
			}
		}
	}
	for _, repoID := range repoIDs {
		_, err := store.Read(ctx, p.databases, repoID, func(db *store.Store) (struct{}, error) {
			return struct{}{}, db.PruneTraces(ctx, time.Now().Add(-p.retention.Traces))
		})
		if p.report(err); !bus.Pause(ctx, rest) {
			return
		}
	}
}

func (p *pruner) report(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		p.log.Warn().Err(err).Msg("could not prune old data")
	}
}
