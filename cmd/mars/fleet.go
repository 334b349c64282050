package main

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"mars/cmd/mars/app/fleet"
	"mars/coordinator/api"
	"mars/internal/failure"
	"mars/protocol"
	"mars/tools/sandbox"
	"mars/worker"
	"mars/worker/jobs"
)

// executors returns the executor of each job kind. A worker that cannot sandbox must not offer the isolated profile.
func (a *app) executors() (map[protocol.Kind]worker.Executor, error) {
	if a.cfg.Execution.Profile == protocol.ProfileIsolated && a.cfg.Worker.Slots() > 0 {
		if err := sandbox.Available(); err != nil {
			return nil, err
		}
	}
	program, err := os.Executable()
	return jobs.Executors(jobs.Host{Home: a.home, Config: a.cfg, Program: program}), err
}

// fleetOptions describes a fleet or a worker in this process, from the settings. With console, it logs to stderr too.
func (a *app) fleetOptions(console bool) (opts fleet.Options, err error) {
	opts.Home, opts.Config = a.home, a.cfg
	if opts.Profile, err = a.profile(); err != nil {
		return opts, err
	}
	if opts.Log, err = a.logger(console); err != nil {
		return opts, err
	}
	opts.Executors, err = a.executors()
	return opts, err
}

// fleet returns where a command's jobs go: with served, to the running server; otherwise to a
// private fleet, which follows a.cfg and cancels what is unfinished when the command ends.
func (a *app) fleet(ctx context.Context, served bool) (protocol.Fleet, error) {
	if served {
		client, err := api.Connect(ctx, a.home)
		if client == nil && err == nil {
			err = errNotServing()
		}
		return client, err
	}
	opts, err := a.fleetOptions(false)
	if err != nil {
		return nil, err
	}
	opts.Private = true
	private, err := fleet.Start(ctx, opts)
	if err != nil {
		return nil, err
	}
	a.onExit(private)
	return private, nil
}

func errNotServing() *failure.Error {
	return failure.New(failure.Refused, "no server is running on this mars home").Try("start `mars serve`")
}

// awaitJobs waits for jobs to finish, and returns them as they ended. Meanwhile it shows progress
// on a terminal, and says once why a job is waiting.
func (a *app) awaitJobs(ctx context.Context, f protocol.Fleet, jobs []protocol.JobInfo) ([]protocol.JobInfo, error) {
	var current atomic.Int64
	finished, done := make([]protocol.JobInfo, len(jobs)), make(chan error, 1)
	go func() {
		for i, job := range jobs {
			current.Store(int64(i))
			var err error
			if finished[i], err = f.Wait(ctx, job.ID); err != nil {
				done <- err
				return
			}
		}
		done <- nil
	}()
	show, finish := a.progress()
	defer finish()
	for said := ""; ; {
		select {
		case err := <-done:
			return finished, err
		case <-time.After(4 * redrawEvery):
		}
		at := int(current.Load())
		job, err := f.Job(ctx, jobs[at].ID)
		switch {
		case err != nil: // the wait reports it
		case job.Waiting != "" && job.Waiting != said:
			said = job.Waiting
			a.notef("job %s is waiting: %s", job.ID, said)
		case len(jobs) > 1:
			show(protocol.Progress{Stage: "jobs", Done: at, Total: len(jobs)})
		case job.Progress != nil:
			show(*job.Progress)
		default:
			show(protocol.Progress{Stage: fmt.Sprint(job.State)})
		}
	}
}
