package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"mars/internal/failure"
	"mars/protocol"
)

func init() {
	addCommand(func(a *app) *cobra.Command {
		return group("code-intel", "Measure whether the code graph helps", a.serverFlags(newCodeIntelMetrics(a)))
	})
}

func newCodeIntelMetrics(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "metrics", Short: "Set a repo's role jobs with the graph beside those without", Args: cobra.NoArgs}
	name, days := repoFlag(cmd), windowFlag(cmd, "count the jobs of this many `days`")
	a.dbFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if a.dbFile != "" && a.remote() {
			return failure.New(failure.Usage, "--db names a file on this host, and cannot go with --server")
		}
		service, root, err := a.serviceFor(cmd.Context(), cmp.Or(*name, "."))
		if err != nil {
			return err
		}
		if _, err := os.Stat(a.home.DBOverride); err != nil && a.dbFile != "" {
			a.notef("--db %s does not exist, so it holds no jobs", a.dbFile)
		}
		usage, err := service.GraphUsage(cmd.Context(), root, *days)
		if err != nil {
			return err
		}
		return a.print(usage, func(w io.Writer) { writeUsage(w, usage) })
	}
	return cmd
}

func writeUsage(w io.Writer, s protocol.GraphUsage) {
	if s.Jobs == 0 {
		fmt.Fprintf(w, "No role job finished in the last %d days. `mars run ROLE` runs one.\n", s.WindowDays)
		return
	}
	fmt.Fprintf(w, "Role jobs in %d days: %d. With the graph: %d (%d called no graph tool). ", s.WindowDays, s.Jobs, s.Enabled, s.Unused)
	fmt.Fprintf(w, "Disabled: %d. Unavailable: %d. Not started: %d.\n\n", s.Disabled, s.Unavailable, s.NotStarted)
	row := func(name string, total int64, with, without float64) []any {
		cells := []any{name, total, "-", "-"}
		if s.With.Jobs > 0 {
			cells[2] = fmt.Sprintf("%.1f", with)
		}
		if s.Without.Jobs > 0 {
			cells[3] = fmt.Sprintf("%.1f", without)
		}
		return cells
	}
	share := func(g protocol.UsageGroup) string { return fmt.Sprintf("%d of %d", g.Succeeded, g.Jobs) }
	on, off := s.With, s.Without
	table(w, [][]any{
		{"succeeded", on.Succeeded + off.Succeeded, share(on), share(off)},
		row("tokens", s.Tokens, on.Tokens, off.Tokens),
		row("model calls", s.ModelCalls, on.ModelCalls, off.ModelCalls),
		row("tool calls", s.ToolCalls, on.ToolCalls, off.ToolCalls),
		row("graph calls", s.GraphCalls, on.GraphCalls, off.GraphCalls),
		row("graph output bytes", s.GraphBytes, on.GraphBytes, off.GraphBytes),
		row("context bytes", s.ContextBytes, on.ContextBytes, off.ContextBytes),
		row("broad calls", s.BroadCalls, on.BroadCalls, off.BroadCalls),
		row("broad output bytes", s.BroadBytes, on.BroadBytes, off.BroadBytes),
		row("whole-file reads", s.BulkReads, on.BulkReads, off.BulkReads),
		row("shell searches", s.ShellSearchCalls, on.ShellSearchCalls, off.ShellSearchCalls),
		row("wall time, ms", s.WallMS, on.WallMS, off.WallMS),
	}, "", "\tTOTAL\tPER JOB, WITH\tPER JOB, WITHOUT", func(cells []any) []any { return cells })
	fmt.Fprintln(w, "\nThe two groups ran different tasks. `mars validation agent-smoke --compare` runs the same ones both ways.")
}
