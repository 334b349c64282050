// Package metrics sums finished jobs and their counters over the fleet, by UTC day.
//
// The per-repo databases are the truth. Redis is a copy that is written with absolute values, never
// increments, so a write may be lost or repeated without harm, and no job ever waits for one.
package metrics

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"mars/configs"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/sqlite"
	"mars/protocol"
)

func noTotals() protocol.Totals {
	return protocol.Totals{Outcomes: map[protocol.Outcome]int64{}, Counters: protocol.Counters{}}
}

func add(t *protocol.Totals, total store.Total) {
	if outcome, ok := strings.CutPrefix(total.Name, store.OutcomeTotal); ok {
		t.Outcomes[protocol.Outcome(outcome)] += total.Value
		return
	}
	switch total.Name {
	case store.StateTotal(protocol.StateSucceeded):
		t.Jobs.Succeeded += total.Value
	case store.StateTotal(protocol.StateFailed):
		t.Jobs.Failed += total.Value
	case store.StateTotal(protocol.StateCancelled):
		t.Jobs.Cancelled += total.Value
	default:
		t.Counters[total.Name] += total.Value
	}
}

// Metrics reads the fleet's totals, and keeps Redis in step.
type Metrics struct {
	databases *store.Databases
	redis     *redis.Client // nil without redis.url
	prefix    string
	retention time.Duration
	wake      chan struct{}
}

// Open makes no connection yet.
func Open(databases *store.Databases, cfg *configs.Config) (*Metrics, error) {
	m := &Metrics{databases: databases, retention: cfg.Retention.Jobs, wake: make(chan struct{}, 1)}
	if cfg.Redis.URL == "" {
		return m, nil
	}
	host, err := databases.Home.HostID()
	if err != nil {
		return nil, err
	}
	m.prefix = "mars:" + host + ":"
	m.redis, err = connect(cfg.Redis.URL)
	return m, err
}

// Close closes the connection to Redis.
func (m *Metrics) Close() error {
	if m.redis == nil {
		return nil
	}
	return m.redis.Close()
}

// Read returns a scope's totals of the last days UTC days, today included. It catches Redis up and
// reads from there; if Redis is not configured or does not answer, it reads the databases.
func (m *Metrics) Read(ctx context.Context, scope protocol.Scope, days int) (protocol.Metrics, error) {
	repos, err := m.databases.Ledger.Repos(ctx, scope)
	if err != nil {
		return protocol.Metrics{}, err
	}
	var warnings []string
	if m.redis != nil {
		totals, err := m.fromRedis(ctx, repos)
		if err == nil {
			return summarize("redis", days, repos, totals), nil
		}
		warnings = append(warnings, fmt.Sprintf("Redis is not usable (%v); it will be caught up when it is.", err))
	}
	totals := make([][]store.Total, len(repos))
	for i, r := range repos {
		if r.Finished == 0 {
			continue
		}
		totals[i], err = store.Read(ctx, m.databases, r.ID, func(db *store.Store) ([]store.Total, error) {
			return db.Totals(ctx, firstDay(days))
		})
		if sqlite.IsDamaged(err) {
			warnings = append(warnings, fmt.Sprintf("The sums lack %s: %s.", r.Root, failure.Line(err)))
		} else if err != nil {
			return protocol.Metrics{}, err
		}
	}
	summary := summarize("sqlite", days, repos, totals)
	summary.Warning = strings.Join(warnings, " ")
	return summary, nil
}

func firstDay(days int) string { return store.Day(time.Now().UTC().AddDate(0, 0, 1-days)) }

func summarize(source string, days int, repos []protocol.RepoInfo, totals [][]store.Total) protocol.Metrics {
	summary := protocol.Metrics{Source: source, WindowDays: days, Repos: []protocol.RepoTotals{}}
	summary.Totals = noTotals()
	from := firstDay(days)
	summary.Cost = sumCosts(repos, totals, from)
	for i, r := range repos {
		own := protocol.RepoTotals{ID: r.ID, Path: r.Root, Totals: noTotals()}
		for _, total := range totals[i] {
			if group, _, _ := total.Spending(); total.Day >= from && group == "" {
				add(&own.Totals, total)
				add(&summary.Totals, total)
			}
		}
		summary.Repos = append(summary.Repos, own)
	}
	return summary
}
