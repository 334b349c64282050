package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/tests"
	"mars/indexer/tests/record"
	"mars/internal/home"
	"mars/protocol"
	"mars/tools/sandbox"
)

// recordingTimeFactor is how many times agent.test_timeout a command may take while it is recorded.
const recordingTimeFactor = 3

// RecordTests runs every test under the session's profile, and returns what each executed.
func (s *Session) RecordTests(ctx context.Context) (*record.Recording, tests.Report, error) {
	everything, err := s.SelectTests(ctx, impact.Request{All: true})
	if err != nil {
		return nil, tests.Report{}, err
	}
	scratch, err := home.NewScratch(s.Home.Work(), "record-"+protocol.NewID(time.Now()))
	if err != nil {
		return nil, tests.Report{}, err
	}
	defer func() { _ = scratch.Remove() }() // what stays is swept later
	index, err := s.Graph()
	if err != nil {
		return nil, tests.Report{}, err
	}
	var recorder *record.Recorder
	err = index.Read(ctx, func(r graph.Reader) (err error) {
		recorder, err = record.Start(ctx, r, scratch.Dir)
		return err
	})
	if err != nil {
		return nil, tests.Report{}, err
	}
	request := tests.Request{Selection: everything, Reports: scratch.Dir, Wrap: recorder.Wrap}
	run, err := s.runRequest(ctx, request, recordingTimeFactor*s.Config.Agent.TestTimeout)
	if err != nil {
		return nil, run.Report, err
	}
	recording, err := recorder.Finish(ctx, run.Report)
	return recording, run.Report, err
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
