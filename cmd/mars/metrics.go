package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"mars/coordinator/api"
	"mars/coordinator/metrics"
	"mars/coordinator/store"
	"mars/internal/failure"
)

func init() { addCommand(newMetrics) }

func newMetrics(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "metrics", Short: "Sum the fleet's finished jobs and their counters", Args: cobra.NoArgs}
	days := cmd.Flags().Int("window-days", api.DefaultWindowDays, "the number of UTC `days` to sum, today included")
	rebuild := cmd.Flags().Bool("rebuild", false, "first write Redis and the job index again from the per-repo databases")
	settingFlag(cmd.Flags(), "redis-url", "redis.url", "the `URL` of Redis; default: the running server's")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *days < 1 || *days > api.MaxWindowDays {
			return failure.New(failure.Usage, "--window-days must be from 1 to %d", api.MaxWindowDays)
		}
		ctx := cmd.Context()
		history, source, err := a.openMetrics(ctx)
		if err != nil {
			return err
		}
		if *rebuild {
			if err := history.Reindex(ctx); err != nil {
				return err
			}
			if err := source.Rebuild(ctx); err != nil {
				return failure.New(failure.Busy, "rebuild Redis: %w", err).Try("check redis.url, and that Redis is up")
			}
		}
		summary, err := source.Read(ctx, *days)
		if err != nil {
			return err
		}
		if summary.Warning != "" {
			a.notef("%s", summary.Warning)
		}
		return a.print(summary, func(w io.Writer) { writeMetrics(w, summary) })
	}
	return cmd
}

// openMetrics uses redis.url, or without one the Redis that the running server was given.
func (a *app) openMetrics(ctx context.Context) (*store.Databases, *metrics.Metrics, error) {
	history, err := a.history(ctx)
	if err != nil {
		return history, nil, err
	}
	if a.cfg.Redis.URL == "" {
		server, err := api.Find(ctx, a.home)
		if err != nil {
			return history, nil, err
		}
		if server != nil {
			a.cfg.Redis.URL = server.RedisURL
		}
	}
	source, err := metrics.Open(a.home, a.cfg, history.Ledger)
	if err == nil {
		a.onExit(source)
	}
	return history, source, err
}

func writeMetrics(w io.Writer, s metrics.Summary) {
	fmt.Fprintf(w, "Last %d days, from %s: %d succeeded, %d failed, %d cancelled.\n\n", s.WindowDays, s.Source, s.Jobs.Succeeded, s.Jobs.Failed, s.Jobs.Cancelled)
	table(w, slices.Sorted(maps.Keys(s.Counters)), "No counters yet.", "COUNTER\tTOTAL", func(name string) []any { return []any{name, s.Counters[name]} })
	fmt.Fprintln(w)
	table(w, s.Repos, "No repo has had a job.", "REPO\tSUCCEEDED\tFAILED\tCANCELLED", func(r metrics.RepoTotals) []any {
		return []any{r.Path, r.Jobs.Succeeded, r.Jobs.Failed, r.Jobs.Cancelled}
	})
}
