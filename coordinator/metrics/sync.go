package metrics

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"mars/internal/bus"
)

const (
	// syncPause lets the jobs of a busy second share one copy.
	syncPause = 500 * time.Millisecond
	// checkEvery is how soon a flushed or returning Redis is noticed when no job finishes.
	checkEvery = 5 * time.Second
)

// Wake tells Run that a job has finished. It never blocks.
func (m *Metrics) Wake() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// Run keeps Redis in step until ctx ends.
func (m *Metrics) Run(ctx context.Context, log zerolog.Logger) {
	for healthy := true; m.redis != nil; {
		err := m.Sync(ctx)
		if !bus.Pause(ctx, syncPause) {
			return
		}
		if healthy && err != nil {
			log.Warn().Err(err).Msg("Redis is behind; jobs go on, and it will be caught up")
		} else if !healthy && err == nil {
			log.Info().Msg("Redis is caught up")
		}
		healthy = err == nil
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
		case <-time.After(checkEvery):
		}
	}
}

// Sync copies to Redis what it lacks, if there is a Redis.
func (m *Metrics) Sync(ctx context.Context) error {
	if m.redis == nil {
		return nil
	}
	repos, err := m.databases.Ledger.Repos(ctx, nil)
	if err != nil {
		return err
	}
	return m.catchUp(ctx, repos)
}

// Rebuild deletes this fleet's keys from Redis, and writes them again from the databases.
func (m *Metrics) Rebuild(ctx context.Context) error {
	if m.redis == nil {
		return nil
	}
	keys := m.redis.Scan(ctx, 0, m.prefix+"*", page).Iterator()
	for key := range keys.Vals(ctx) {
		if err := m.redis.Unlink(ctx, key).Err(); err != nil {
			return err
		}
	}
	if err := keys.Err(); err != nil {
		return err
	}
	return m.Sync(ctx)
}
