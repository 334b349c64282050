package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"mars/indexer"
	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/graphs"
	"mars/indexer/impact"
	"mars/indexer/query"
	"mars/indexer/tests"
	"mars/indexer/tests/record"
	"mars/internal/failure"
	"mars/tools/sandbox"
)

func init() { addCommand(newTest) }

// testCommand is one run of `mars test`.
type testCommand struct {
	*app
	base, shard, junit string
	recording          string
	list, all, record  bool

	root     string
	recorder *record.Recorder // set by choose, with --record
}

func newTest(a *app) *cobra.Command {
	c := &testCommand{app: a}
	cmd := &cobra.Command{
		Use: "test", Short: "Run the tests that a change can break", Args: cobra.NoArgs,
		Long: "Run the tests that a change can break, with the project's own runners, on this host.\n" +
			"It exits 1 if a test fails, or if a selected test file did not run.",
		Example: "  mars test\n  mars test --base origin/main --shard 2/4 --junit report.xml",
	}
	repoName, flags := repoFlag(cmd), cmd.Flags()
	flags.StringVar(&c.base, "base", "", "take everything since the tree branched off this `ref` (default: the uncommitted changes)")
	flags.BoolVar(&c.list, "list", false, "print the tests and their commands, and run nothing")
	flags.BoolVar(&c.all, "all", false, "take every test")
	flags.StringVar(&c.shard, "shard", "", "take share I of N, written as `I/N`")
	flags.StringVar(&c.junit, "junit", "", "write a JUnit report to this `file`")
	flags.BoolVar(&c.record, "record", false, "run every test, and keep what each executes for later selections")
	flags.StringVar(&c.recording, "recording", "", "write the recording to this `file`, or read it from there (default: in the mars home)")
	cmd.MarkFlagsMutuallyExclusive("list", "junit")
	for _, other := range []string{"list", "base", "shard"} {
		cmd.MarkFlagsMutuallyExclusive("record", other)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if flags.Changed("base") && c.base == "" && !c.all { // else an unset variable in CI would pass with no tests
			return failure.New(failure.Usage, "--base is empty").Try("give a branch or a commit, or use --all")
		}
		ctx := cmd.Context()
		r, err := a.repo(ctx, *repoName)
		if err != nil {
			return err
		}
		c.root, c.all = r.Root, c.all || c.record
		defer func() {
			if c.recorder != nil {
				_ = c.recorder.Close() // what stays is in the system's temporary folder
			}
		}()
		selection, err := c.choose(ctx)
		if err != nil {
			return err
		}
		if c.list {
			return c.printList(selection)
		}
		return c.run(ctx, selection)
	}
	return cmd
}

func (c *testCommand) choose(ctx context.Context) (selection tests.Selection, err error) {
	req := impact.Request{All: c.all, Recording: c.storedRecording(), Outputs: c.outputs()}
	if c.shard != "" {
		if req.Shard, err = tests.ParseShard(c.shard); err != nil {
			return selection, err
		}
	}
	if !c.all {
		base, err := change.FindBase(ctx, c.root, c.base)
		if req.All = errors.Is(err, change.ErrNoHistory); req.All {
			c.notef("This folder is not a git repository, so nothing says what changed. Every test is taken.")
		} else if err != nil {
			return selection, err
		} else if req.BaseRef = c.base; base.Note != "" {
			c.notef("%s", base.Note)
		}
	}
	settings := c.cfg.CodeIntel
	settings.AutoRefreshFiles = math.MaxInt // a graph that is far behind would take every test, which costs more than a refresh
	options := graphs.Options(c.home, settings, c.root)
	options.Progress = c.indexProgress()
	index, err := indexer.Open(options)
	if err != nil {
		return selection, err
	}
	defer index.Close()
	err = index.Read(ctx, func(r graph.Reader) error {
		if c.record {
			if err := c.startRecording(ctx, r); err != nil {
				return err
			}
		}
		chosen, changed, err := impact.Select(ctx, r, req)
		switch selection = chosen; {
		case err != nil || changed || req.All:
		case c.base == "":
			c.notef("There are no uncommitted changes. To test a branch, pass --base, such as --base main.")
		default:
			c.notef("Nothing has changed since %s.", c.base)
		}
		return err
	})
	return selection, err
}

// testList is the JSON of `mars test --list`, and the first part of that of a run.
type testList struct {
	Tests    []string       `json:"tests"`
	Commands []string       `json:"commands"`
	All      bool           `json:"all"`
	Source   string         `json:"source"`
	Reasons  []tests.Reason `json:"reasons"`
}

func (c *testCommand) printList(s tests.Selection) error {
	commands, err := tests.Commands(c.root, nil, s)
	if err != nil {
		return err
	}
	return c.print(testList{s.Paths(), commands, s.All, s.Source, s.Reasons}, func(w io.Writer) {
		writeSelection(w, s)
		for _, reason := range s.Reasons[len(s.Reasons)-len(s.Tests):] {
			fmt.Fprintf(w, "  %s: %s\n", reason.Path, query.Shorten(reason.Why, impact.MaxEvidence))
		}
		if len(commands) > 0 {
			fmt.Fprintf(w, "Commands:\n  %s\n", strings.Join(commands, "\n  "))
		}
	})
}

// writeSelection says how many tests were taken, and what the changed files that need an explanation led to.
func writeSelection(w io.Writer, s tests.Selection) {
	for _, reason := range s.Reasons[:len(s.Reasons)-len(s.Tests)] {
		fmt.Fprintf(w, "%s changed: %s.\n", reason.Path, strings.TrimSuffix(reason.Why, "."))
	}
	fmt.Fprintf(w, "Selected %s", query.Plural(len(s.Tests), "test file"))
	if s.All {
		fmt.Fprint(w, ", taking a whole suite")
	} else {
		fmt.Fprintf(w, " from the %s", s.Source)
	}
	if len(s.Ignored) > 0 {
		fmt.Fprintf(w, "; %s ignores %d more", tests.ConfigFile, len(s.Ignored))
	}
	fmt.Fprintln(w, ".")
}

func (c *testCommand) run(ctx context.Context, s tests.Selection) error {
	output := c.stdout
	if c.json {
		output = c.stderr
	} else if err := c.print(nil, func(w io.Writer) { writeSelection(w, s) }); err != nil {
		return err
	}
	if err := c.writeJUnit(tests.Report{NotRun: []tests.Reason{{Path: ".", Why: "mars test did not finish"}}}); err != nil {
		return err // now rather than after the tests, and an older report is gone
	}
	req := tests.Request{Root: c.root, Selection: s, Output: output, Exec: c.exec}
	if c.record {
		req.Wrap = c.recorder.Wrap
	}
	report, err := tests.Run(ctx, req)
	if err != nil {
		return err
	}
	if err := c.writeJUnit(report); err != nil {
		return err
	}
	err = c.print(struct {
		testList
		OK      bool           `json:"ok"`
		Results []tests.Result `json:"results"`
		NotRun  []tests.Reason `json:"not_run"`
		Notes   []string       `json:"notes"`
	}{
		testList{s.Paths(), report.Commands, s.All, s.Source, s.Reasons}, report.OK(), report.Results, report.NotRun, report.Notes,
	}, report.WriteSummary)
	if err == nil && c.record {
		err = c.saveRecording(ctx, report)
	}
	if err == nil && !report.OK() {
		return exitCode(1)
	}
	return err
}

// exec keeps mars's own credentials from the tests, and ends whatever they leave running.
func (c *testCommand) exec(ctx context.Context, argv []string, output io.Writer) (int, error) {
	outcome, err := sandbox.Host{Root: c.root}.Run(ctx, sandbox.Command{Argv: argv, Output: output})
	return outcome.ExitCode, err
}

func (c *testCommand) writeJUnit(report tests.Report) error {
	if c.junit == "" {
		return nil
	}
	text, err := report.JUnit()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(c.junit), 0o755), os.WriteFile(c.junit, text, 0o644)); err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return nil
}
