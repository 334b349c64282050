// Package record runs record jobs. A job clones a commit, gives the clone its dependencies, runs the whole suite there under
// the job's execution profile, and keeps the recording in this host's home, where `mars test` and later jobs find it.
package record

import (
	"context"
	"encoding/json"
	"fmt"

	"mars/configs"
	"mars/indexer/graphs"
	"mars/indexer/tests"
	"mars/indexer/tests/record"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/plain"
	"mars/protocol"
	"mars/tools"
	"mars/tools/sandbox"
	"mars/worker"
	"mars/worker/setup"
)

// Executor runs record jobs with this host's settings.
type Executor struct {
	Home   home.Home
	Config *configs.Config
}

// Execute implements worker.Executor.
func (e Executor) Execute(ctx context.Context, task *worker.Task) (none protocol.Result, err error) {
	job := task.Job
	switch job.Profile {
	case protocol.ProfileObserver:
		return none, failure.New(failure.Refused, "a record job runs the repo's tests, which the execution profile observer forbids").
			Try("pass --execution-profile isolated")
	case protocol.ProfileIsolated:
		if err := sandbox.Available(); err != nil {
			return none, err
		}
	case protocol.ProfileHost:
	}
	task.Progress(protocol.Progress{Stage: "cloning"})
	clone, err := task.Checkout(ctx)
	if err != nil {
		return none, err
	}
	defer graphs.Evict(e.Home, e.Config.CodeIntel) // the views of earlier jobs' clones
	site := setup.Site{Home: e.Home, Config: e.Config, Repo: job.Repo, Profile: job.Profile}
	if err := installDependencies(ctx, task, site, clone.Dir); err != nil {
		return none, err
	}
	session, err := tools.Open(tools.Options{
		Gates: tools.Gates{Profile: job.Profile}, Root: clone.Dir, Home: e.Home, Config: e.Config, Sandbox: site.Sandbox(clone.Dir),
	})
	if err != nil {
		return none, err
	}
	defer func() { _ = session.Close() }() // the clone is about to be removed

	task.Progress(protocol.Progress{Stage: "recording"})
	recording, report, err := session.RecordTests(ctx)
	summary := &plain.Tail{Limit: 16 << 10}
	report.WriteSummary(summary)
	task.Trace(protocol.Event{Type: protocol.EventNotice, Title: "ran the suite", Text: summary.String()})
	if err != nil {
		return none, err
	}
	if err := recording.Save(record.Path(e.Home, job.Repo.ID)); err != nil {
		return none, fmt.Errorf("save the recording: %w", err)
	}
	body, err := json.Marshal(protocol.RecordResult{
		Commit: job.Commit, Recorded: len(recording.Tests), Partial: len(recording.PartialTests()),
		Passed: report.Count(tests.Passed), Failed: report.Count(tests.Failed),
	})
	return protocol.Result{Body: body}, err
}

// installDependencies runs the repo's set-up command. Without one, it copies what is installed in the repo's checkout.
func installDependencies(ctx context.Context, task *worker.Task, site setup.Site, clone string) error {
	task.Progress(protocol.Progress{Stage: "setting up"})
	if site.Settings().Setup == "" && task.HasTree() {
		return setup.Borrow(ctx, task.Job.Repo.Root, clone)
	}
	output := &plain.Tail{Limit: 16 << 10}
	_, err := site.Install(ctx, clone, task.Job.Commit, output)
	if err != nil {
		task.Trace(protocol.Event{Type: protocol.EventSetup, Title: "set-up failed", Text: output.String()})
	}
	return err
}
