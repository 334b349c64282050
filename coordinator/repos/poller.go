package repos

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/indexer/graphs"
	"mars/internal/bus"
	"mars/protocol"
)

const (
	// restFactor keeps looking at about 1% of a core: a look keeps some two cores busy while it lasts.
	restFactor = 199
	// maxRest keeps one slow look, as on a cold disk, from stalling the rest for minutes.
	maxRest = 30 * time.Second
	// minRest batches the rests of cheap looks, since waking up has its own cost.
	minRest    = 500 * time.Millisecond
	fetchEvery = time.Minute
)

// Poller queues an index job whenever a registered repo has changed.
//
// It polls, since watching every folder of a large fleet would exhaust the kernel's watches. After
// each look it rests in proportion to what the look cost, so the delay grows with the fleet and the
// load does not.
type Poller struct {
	Registry *Registry
	// Refresh queues an index job.
	Refresh  func(ctx context.Context, repoID string) error
	Settings configs.CodeIntel
	// Every is the least time between two looks at one repo.
	Every time.Duration
	Log   zerolog.Logger

	mu   sync.Mutex
	seen map[string]treeState
}

// treeState is what a look found: a number that changes when the tree does, or why there is none.
type treeState struct {
	fingerprint uint64
	problem     string
}

// Run polls until ctx ends. Its first pass refreshes every repo, without rests.
func (p *Poller) Run(ctx context.Context) {
	var fetching sync.WaitGroup
	defer fetching.Wait()
	fetching.Go(func() { p.fetchLoop(ctx) })
	for factor := time.Duration(0); ; factor = restFactor {
		started := time.Now()
		p.pass(ctx, factor)
		if !bus.Pause(ctx, p.Every-time.Since(started)) {
			return
		}
	}
}

func (p *Poller) pass(ctx context.Context, factor time.Duration) {
	var owed time.Duration
	for _, repo := range p.registered(ctx) {
		started := time.Now()
		queued, err := p.look(ctx, repo)
		if err != nil && ctx.Err() == nil {
			p.Log.Warn().Err(err).Str("repo", repo.Root).Msg("could not refresh a registered repo")
		}
		if !queued { // queueing waits for the disk, not the processor
			owed += min(factor*time.Since(started), maxRest)
		}
		if owed >= minRest {
			bus.Pause(ctx, owed)
			owed = 0
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// Look queues a refresh of a repo now, unless one was queued for the tree as it stands.
func (p *Poller) Look(ctx context.Context, repo protocol.RepoInfo) error {
	_, err := p.look(ctx, repo)
	return err
}

// Forget makes the next look at a repo queue a refresh, as it must once the repo's graph has been removed.
func (p *Poller) Forget(repoID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.seen, repoID)
}

// look returns a problem with the tree only when it is new, so that it is logged once.
func (p *Poller) look(ctx context.Context, repo protocol.RepoInfo) (queued bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var now treeState
	if now.fingerprint, err = graphs.Fingerprint(ctx, p.Settings, repo.Root); err != nil {
		now.problem = err.Error()
	}
	if last, known := p.seen[repo.ID]; known && last == now {
		return false, nil
	}
	if err == nil {
		if err := p.Refresh(ctx, repo.ID); err != nil {
			return false, err
		}
	}
	if p.seen == nil {
		p.seen = map[string]treeState{}
	}
	p.seen[repo.ID] = now
	return err == nil, err
}

// fetchLoop updates the mirrors of remote repos. The next look then finds what changed.
func (p *Poller) fetchLoop(ctx context.Context) {
	for bus.Pause(ctx, fetchEvery) {
		for _, repo := range p.registered(ctx) {
			if repo.Remote == "" {
				continue
			}
			if err := p.Registry.Fetch(ctx, repo.Root); err != nil && ctx.Err() == nil {
				p.Log.Warn().Err(err).Str("remote", repo.Remote).Msg("could not update a mirror")
			}
		}
	}
}

func (p *Poller) registered(ctx context.Context) []protocol.RepoInfo {
	repos, err := p.Registry.Ledger.Registered(ctx)
	if err != nil && ctx.Err() == nil {
		p.Log.Warn().Err(err).Msg("could not list the registered repos")
	}
	return repos
}
