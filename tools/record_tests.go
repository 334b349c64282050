package tools

import (
	"context"
	"time"

	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/tests"
	"mars/indexer/tests/record"
	"mars/internal/home"
	"mars/protocol"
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
