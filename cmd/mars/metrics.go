package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mars/protocol"
)

func init() { addFleetCommand(newMetrics) }

func newMetrics(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "metrics", Short: "Sum the fleet's finished jobs, their counters and their cost", Args: cobra.NoArgs}
	days := windowFlag(cmd, "the number of UTC `days` to sum, today included")
	rebuild := cmd.Flags().Bool("rebuild", false, "first write Redis and the job index again from the per-repo databases")
	settingFlag(cmd.Flags(), "redis-url", "redis.url", "the `URL` of Redis; default: the running server's")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		service, err := a.metricsService(ctx)
		if err == nil && *rebuild {
			err = service.RebuildMetrics(ctx)
		}
		if err != nil {
			return err
		}
		summary, err := service.Metrics(ctx, *days)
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

// metricsService is the running server with its Redis, unless this command was given a Redis of its own.
func (c *connector) metricsService(ctx context.Context) (protocol.Service, error) {
	if c.host.setForThisCommand("redis.url") && !c.remote() {
		return c.ownService(ctx)
	}
	return c.service(ctx)
}

func writeMetrics(w io.Writer, s protocol.Metrics) {
	fmt.Fprintf(w, "Last %d days, from %s: %d succeeded, %d failed, %d cancelled.\n",
		s.WindowDays, s.Source, s.Jobs.Succeeded, s.Jobs.Failed, s.Jobs.Cancelled)
	var outcomes []string
	for _, outcome := range protocol.Outcomes {
		if n := s.Outcomes[outcome]; n > 0 {
			outcomes = append(outcomes, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	if len(outcomes) > 0 {
		fmt.Fprintf(w, "Outcomes: %s.\n", strings.Join(outcomes, ", "))
	}
	fmt.Fprintln(w)
	table(w, slices.Sorted(maps.Keys(s.Counters)), "No counters yet.", "COUNTER\tTOTAL", func(name string) []any {
		return []any{name, s.Counters[name]}
	})
	fmt.Fprintln(w)
	table(w, s.Repos, "No repo has had a job.", "REPO\tSUCCEEDED\tFAILED\tCANCELLED", func(r protocol.RepoTotals) []any {
		return []any{r.Path, r.Jobs.Succeeded, r.Jobs.Failed, r.Jobs.Cancelled}
	})
	if s.Cost.Total.Calls > 0 {
		fmt.Fprintln(w)
		writeCosts(w, s.Cost)
	}
}

func writeCosts(w io.Writer, costs protocol.Costs) {
	var rows [][]any
	add := func(group string, members ...protocol.Spending) {
		for _, s := range members {
			rows = append(rows, []any{group, s.Name, s.Calls, s.PromptTokens, s.CachedTokens, s.CompletionTokens, describeCost(s)})
		}
	}
	add("fleet", costs.Total)
	add("repo", costs.Repos...)
	add("role", costs.Roles...)
	add("model", costs.Models...)
	add("submitter", costs.Submitters...)
	table(w, rows, "", "SPENT BY\tNAME\tCALLS\tTOKENS IN\tOF THOSE CACHED\tTOKENS OUT\tCOST", func(row []any) []any { return row })
}

func describeCost(s protocol.Spending) string {
	known := fmt.Sprintf("$%.2f", s.KnownUSD)
	if s.KnownUSD > 0 && s.KnownUSD < 1 {
		known = fmt.Sprintf("$%.4f", s.KnownUSD)
	}
	switch {
	case s.CostUSD != nil:
		return known
	case s.KnownUSD > 0:
		return fmt.Sprintf("%s + unknown (%d of %d calls)", known, s.UnpricedCalls, s.Calls)
	}
	return "unknown"
}
