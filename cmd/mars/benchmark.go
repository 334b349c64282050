package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/eval/benchmark"
	"mars/internal/failure"
	"mars/internal/repo"
	"mars/protocol"
)

func init() { addSubcommand("code-intel", newBenchmark) }

type benchmarkCommand struct {
	*app
	one               benchmark.Case
	repos             []string
	casesFile, report string
	history           int
	served            bool
}

func newBenchmark(a *app) *cobra.Command {
	b := &benchmarkCommand{app: a}
	cmd := &cobra.Command{
		Use: "benchmark", Short: "Compare the code graph with a text search, on your own changes", Args: cobra.NoArgs,
		Example: "  mars code-intel benchmark --history 50\n  mars code-intel benchmark --changed-paths tree.go --expected-tests tree_test.go",
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&b.repos, "repo", []string{"."}, "a `repo`: a folder inside it, its name or its id; repeat it for a batch")
	flags.StringVar(&b.one.Name, "case", "current", "the case's `name`")
	flags.IntVar(&b.one.Trials, "trials", 2, "trials of each case; the arms take turns to go first")
	flags.StringSliceVar(&b.one.Changed, "changed-paths", nil, "the changed `paths` (default: the uncommitted changes)")
	for kind, list := range b.one.Expected.Each() {
		flags.StringSliceVar(list, "expected-"+protocol.PathKinds[kind], nil,
			"the `paths` of the "+protocol.PathKinds[kind]+" that should be found")
	}
	flags.StringVar(&b.casesFile, "cases", "", "a YAML `file` with a list of cases, keyed like these flags")
	flags.IntVar(&b.history, "history", 0, "make the cases from each repo's last `N` suitable commits")
	flags.BoolVar(&b.served, "fleet", false, "run the trials on the running server's workers")
	flags.StringVar(&b.report, "report", "", "also write the report to this `file`: Markdown for .md, else JSON")
	a.dbFlag(cmd)
	for _, name := range []string{"case", "changed-paths", "expected-files", "expected-tests", "expected-docs"} {
		cmd.MarkFlagsMutuallyExclusive(name, "cases", "history")
	}
	cmd.MarkFlagsMutuallyExclusive("db", "fleet")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if b.one.Trials < 1 || b.one.Trials > benchmark.MaxTrials {
			return failure.New(failure.Usage, "--trials must be from 1 to %d", benchmark.MaxTrials)
		}
		if flags.Changed("history") && b.history < 1 {
			return failure.New(failure.Usage, "--history must be at least 1")
		}
		return b.run(cmd.Context())
	}
	return cmd
}

func (b *benchmarkCommand) run(ctx context.Context) error {
	cases, err := b.cases(ctx)
	if err == nil {
		err = b.checkOutputs(cases)
	}
	if err != nil {
		return err
	}
	fleet, err := b.fleet(ctx, b.served)
	if err != nil {
		return err
	}
	show, finish := b.progress()
	runner := benchmark.Runner{Fleet: fleet, Home: b.home, Progress: show, Waiting: func(why string) { b.notef("waiting: %s", why) }}
	report, err := runner.Run(ctx, cases)
	finish()
	if err != nil {
		return err
	}
	var shown any = report
	if b.casesFile == "" && b.history == 0 && len(b.repos) == 1 {
		if shown = report.Cases[0]; report.Cases[0].Error != "" {
			return errors.New(report.Cases[0].Error)
		}
	}
	// What took long to measure is printed even if it cannot be kept.
	keepErr := b.keep(ctx, report, shown)
	if err := b.print(shown, func(w io.Writer) { benchmark.WriteText(w, report) }); err != nil {
		return err
	}
	if keepErr != nil {
		b.notef("mars: %v", keepErr)
	}
	if keepErr != nil || report.Summary.Failed > 0 {
		return exitCode(1)
	}
	return nil
}

// cases gives each entry to each of its repos. Among several, one that cannot be read fails alone.
func (b *benchmarkCommand) cases(ctx context.Context) (cases []benchmark.Case, err error) {
	entries := []benchmark.Entry{{Case: b.one}}
	if b.casesFile != "" {
		if entries, err = benchmark.ReadFile(b.casesFile, b.one.Trials); err != nil {
			return nil, err
		}
	}
	for _, entry := range entries {
		if len(entry.Repos) == 0 {
			entry.Repos = b.repos
		}
		for _, path := range entry.Repos {
			made, err := b.casesOf(ctx, entry.Case, path)
			if err != nil && b.casesFile == "" && len(b.repos) == 1 {
				return nil, err
			}
			cases = append(cases, made...)
		}
	}
	return cases, nil
}

// casesOf returns, with an error too, a case that reports it.
func (b *benchmarkCommand) casesOf(ctx context.Context, c benchmark.Case, path string) (cases []benchmark.Case, err error) {
	if c.Repo, err = b.repo(ctx, path); c.Repo.Root == "" { // checkOutputs makes the other refusals
		c.Repo.Root = path
	} else if err = nil; b.history > 0 {
		c.Name = "history"
		if cases, err = benchmark.FromHistory(ctx, c.Repo, b.history, c.Trials); err == nil {
			return cases, nil
		}
	} else if b.served {
		c.Commit = benchmark.CleanHead(ctx, c.Repo.Root)
	}
	c.Err = errors.Join(c.Err, err)
	return []benchmark.Case{c}, err
}

// checkOutputs refuses, before any trial, files that could not be written or must not be.
func (b *benchmarkCommand) checkOutputs(cases []benchmark.Case) error {
	var repos []repo.Repo
	for _, c := range cases {
		if c.Repo.ID != "" && !slices.Contains(repos, c.Repo) {
			repos = append(repos, c.Repo)
		}
	}
	if b.dbFile != "" && len(repos) > 1 {
		return failure.New(failure.Usage, "--db names one repo's database, and the cases are in %d repos", len(repos))
	}
	for _, r := range repos {
		for _, own := range [][2]string{{"--report", b.report}, {"--db", b.dbFile}, {"--log-file", b.cfg.Log.File}} {
			if own[1] != "" {
				if err := r.Outside(own[0], own[1]); err != nil {
					return err
				}
			}
		}
	}
	if info, err := os.Stat(b.report); err == nil && info.IsDir() {
		return failure.New(failure.Usage, "--report %s is a folder", b.report)
	}
	return nil
}

// keep writes --report, and stores the report for the dashboard.
func (b *benchmarkCommand) keep(ctx context.Context, report protocol.Benchmark, shown any) error {
	if b.report != "" {
		var text bytes.Buffer
		if strings.EqualFold(filepath.Ext(b.report), ".md") {
			benchmark.WriteText(&text, report)
		} else if err := (&console{stdout: &text}).printJSON(shown); err != nil {
			return err
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(b.report), 0o755), os.WriteFile(b.report, text.Bytes(), 0o644)); err != nil {
			return fmt.Errorf("write --report: %w", err)
		}
	}
	if b.dbFile != "" {
		return nil // results that go to another database are no part of this home's fleet
	}
	body, err := json.Marshal(report)
	if err != nil {
		return err
	}
	service, err := b.service(ctx)
	if err != nil {
		return err
	}
	return service.AddReport(ctx, protocol.EvalReport{
		Kind: protocol.ReportBenchmark, Title: benchmark.Title(report), CreatedAt: time.Now(), Body: body,
	})
}
