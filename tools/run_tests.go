package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/tests"
	"mars/internal/home"
	"mars/internal/plain"
	"mars/protocol"
	"mars/tools/sandbox"
)

func init() {
	register(Tool{
		Name: "run_tests",
		Description: "Run the tests that the change so far can break, and return only the failures. " +
			"It finds the tests and their commands itself, and records the run as a check.",
		Access:  Mutating,
		Timeout: longestCommand,
	}, runTests)
}

// TestsCheck is the name under which run_tests records its runs.
const TestsCheck = "run_tests"

type runTestsArgs struct {
	Paths []string `json:"paths" help:"Run the tests in, or of, these files or folders instead."`
	All   bool     `json:"all" help:"Run every test."`
}

type runTestsResult struct {
	Commands []string       `json:"commands"`
	Passed   int            `json:"passed"`
	Skipped  int            `json:"skipped"`
	Failures []tests.Result `json:"failures"`
	NotRun   []tests.Reason `json:"not_run"`
}

func (r runTestsResult) ExitCode() int { return min(len(r.Failures)+len(r.NotRun), 1) }

func (r runTestsResult) Text() string {
	if len(r.Commands)+len(r.NotRun) == 0 {
		return "No test ran: nothing has changed, or no test reaches the change. Give paths, or all."
	}
	text := fmt.Sprintf("%d passed, %d failed, %d skipped", r.Passed, len(r.Failures), r.Skipped)
	if len(r.Commands) > 0 {
		text += ", with: " + protocol.FirstOf(r.Commands, 3)
	}
	for _, missed := range r.NotRun[:min(len(r.NotRun), 5)] {
		text += "\nNot run: " + missed.Path + ": " + missed.Why
	}
	if more := len(r.NotRun) - 5; more > 0 {
		text += fmt.Sprintf("\nNot run: %d more", more)
	}
	return text + DescribeFailures(r.Failures)
}

// DescribeFailures gives the output of the first few failures, and the names of some more. Each starts on a new line.
func DescribeFailures(failures []tests.Result) string {
	const quoted, named = 5, 20
	var text strings.Builder
	var outputs, others []string
	for _, failure := range failures {
		// A build error is the output of every test that it stops.
		if len(outputs) == quoted || failure.Output != "" && slices.Contains(outputs, failure.Output) {
			others = append(others, failure.ID())
			continue
		}
		outputs = append(outputs, failure.Output)
		fmt.Fprintf(&text, "\n\nFAILED %s\n", failure.ID())
		tidied := plain.NewTidier(&text)
		_, _ = io.WriteString(tidied, failure.Output)
		tidied.Flush()
	}
	if len(others) > 0 {
		text.WriteString("\n\nAlso failed: " + protocol.FirstOf(others, named))
	}
	return text.String()
}

func runTests(ctx context.Context, s *Session, a runTestsArgs) (runTestsResult, error) {
	r, started := runTestsResult{Failures: []tests.Result{}}, time.Now()
	request := impact.Request{Paths: a.Paths, All: a.All || s.WholeSuite && len(a.Paths) == 0}
	if len(a.Paths) == 0 && !request.All {
		request.BaseRef = s.Base
	}
	selection, err := s.SelectTests(ctx, request)
	if err != nil {
		return r, err
	}
	run, err := s.RunTests(ctx, selection, nil)
	if err != nil {
		return r, err
	}
	r.Commands, r.NotRun, r.Passed, r.Skipped = run.Commands, run.NotRun, run.Count(tests.Passed), run.Count(tests.Skipped)
	for _, result := range run.Results {
		if result.Status == tests.Failed {
			r.Failures = append(r.Failures, result)
		}
	}
	if s.RecordCheck == nil || len(r.Commands) == 0 {
		return r, nil
	}
	return r, s.RecordCheck(ctx, protocol.Check{
		Name: TestsCheck, Role: cmp.Or(s.Role, "engineer"), Command: []string{"sh", "-c", "(" + strings.Join(r.Commands, ") && (") + ")"},
		ExitCode: r.ExitCode(), Passed: r.ExitCode() == 0, Time: started.UTC(), DurationMS: time.Since(started).Milliseconds(),
	})
}

// SelectTests chooses the tests that a change can break. It refreshes the whole graph first, whatever the settings
// of code intelligence, since a stale graph would lose tests.
func (s *Session) SelectTests(ctx context.Context, request impact.Request) (selection tests.Selection, err error) {
	index, err := s.Graph()
	if err != nil {
		return selection, err
	}
	if _, err := index.Refresh(ctx, indexer.RefreshOptions{}); err != nil {
		return selection, err
	}
	request.Recording = s.recording()
	err = index.Read(ctx, func(r graph.Reader) (err error) {
		selection, _, err = impact.Select(ctx, r, request)
		return err
	})
	return selection, err
}

// TestRun is a report of tests, and how their commands ended.
type TestRun struct {
	tests.Report
	// CommandFailed says that a command exited with another code than 0, and TimedOut that one ran past agent.test_timeout.
	CommandFailed, TimedOut bool
}

// RunTests runs a selection under the session's profile. settings is as in tests.Request.
func (s *Session) RunTests(ctx context.Context, selection tests.Selection, settings fs.FS) (run TestRun, err error) {
	reports, err := home.NewScratch(s.Home.Work(), "tests-"+protocol.NewID(time.Now()))
	if err != nil {
		return run, err
	}
	defer func() { _ = reports.Remove() }() // what stays is swept later
	return s.runRequest(ctx, tests.Request{Selection: selection, Settings: settings, Reports: reports.Dir}, s.Config.Agent.TestTimeout)
}

// runRequest runs tests under the session's profile, with a time limit for each command.
func (s *Session) runRequest(ctx context.Context, request tests.Request, timeout time.Duration) (run TestRun, err error) {
	runner := s.runner()
	if box, confined := runner.(sandbox.Sandbox); confined {
		box.Writable = append(slices.Clone(box.Writable), request.Reports)
		runner = box
	}
	execute := func(ctx context.Context, argv []string, output io.Writer) (int, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		outcome, err := runner.Run(ctx, sandbox.Command{Argv: InProject(s.Root, argv), Output: output})
		if outcome.Stopped {
			fmt.Fprintf(output, "\nmars stopped the tests after %s (agent.test_timeout).\n", timeout)
		}
		for _, note := range outcome.Notes {
			fmt.Fprintf(output, "[%s]\n", note)
		}
		run.CommandFailed, run.TimedOut = run.CommandFailed || outcome.ExitCode != 0, run.TimedOut || outcome.Stopped
		if errors.Is(err, sandbox.ErrGitDiscarded) {
			err = nil // what a test did to .git was undone, and its result stands
		}
		return outcome.ExitCode, err
	}
	request.Root, request.Exec = s.Root, execute
	run.Report, err = tests.Run(ctx, request)
	return run, err
}

// Passes runs a command under the session's profile, and reports whether it exited 0.
func (s *Session) Passes(ctx context.Context, argv []string) (bool, error) {
	r, err := s.execute(ctx, s.runner(), s.Config.Agent.TestTimeout, sandbox.Command{Argv: InProject(s.Root, argv)})
	return r.Code == 0, err
}
