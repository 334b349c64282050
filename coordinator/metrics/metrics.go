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
	"mars/internal/home"
	"mars/internal/sqlite"
	"mars/protocol"
)

// Summary is the answer of `mars metrics`.
type Summary struct {
	Source     string `json:"source"` // redis or sqlite
	WindowDays int    `json:"window_days"`
	Totals
	Repos []RepoTotals `json:"repos"`
	// Warning says why Redis was not the source although it is configured, and which repos could not be read.
	Warning string `json:"warning,omitempty"`
}

// Totals are finished jobs by state, and the sums of their counters.
type Totals struct {
	Jobs struct {
		Succeeded int64 `json:"succeeded"`
		Failed    int64 `json:"failed"`
		Cancelled int64 `json:"cancelled"`
	} `json:"jobs"`
	Counters protocol.Counters `json:"counters"`
}

// RepoTotals are one repo's Totals.
type RepoTotals struct {
	ID   string `json:"id"`
	Path string `json:"path"`
	Totals
}

func (t *Totals) add(total store.Total) {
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
	home      home.Home
	ledger    *store.Ledger
	redis     *redis.Client // nil without redis.url
	prefix    string
	retention time.Duration
	wake      chan struct{}
}

// Open makes no connection yet.
func Open(h home.Home, cfg *configs.Config, ledger *store.Ledger) (*Metrics, error) {
	m := &Metrics{home: h, ledger: ledger, retention: cfg.Retention.Jobs, wake: make(chan struct{}, 1)}
	if cfg.Redis.URL == "" {
		return m, nil
	}
	host, err := h.HostID()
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

// Read returns the totals of the last days UTC days, today included. It catches Redis up and reads
// from there; if Redis is not configured or does not answer, it reads the databases.
func (m *Metrics) Read(ctx context.Context, days int) (Summary, error) {
	repos, err := m.ledger.Repos(ctx)
	if err != nil {
		return Summary{}, err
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
		totals[i], err = store.With(ctx, m.home.DB(r.ID), func(db *store.Store) ([]store.Total, error) {
			return db.Totals(ctx, firstDay(days))
		})
		if sqlite.IsDamaged(err) {
			warnings = append(warnings, fmt.Sprintf("The sums lack %s: %s.", r.Root, failure.Line(err)))
		} else if err != nil {
			return Summary{}, err
		}
	}
	summary := summarize("sqlite", days, repos, totals)
	summary.Warning = strings.Join(warnings, " ")
	return summary, nil
}

func firstDay(days int) string { return store.Day(time.Now().UTC().AddDate(0, 0, 1-days)) }

func summarize(source string, days int, repos []store.Repo, totals [][]store.Total) Summary {
	summary := Summary{Source: source, WindowDays: days, Totals: Totals{Counters: protocol.Counters{}}, Repos: []RepoTotals{}}
	from := firstDay(days)
	for i, r := range repos {
		own := RepoTotals{r.ID, r.Root, Totals{Counters: protocol.Counters{}}}
		for _, total := range totals[i] {
			if total.Day >= from {
				own.add(total)
				summary.add(total)
			}
		}
		summary.Repos = append(summary.Repos, own)
	}
	return summary
}
