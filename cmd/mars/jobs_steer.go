package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"mars/coordinator/api"
	"mars/internal/failure"
	"mars/protocol"
)

// verdictOf turns jobs that did not succeed into exit code 1. Their errors have been printed with them.
func verdictOf(jobs ...protocol.JobInfo) error {
	for _, job := range jobs {
		if job.State != protocol.StateSucceeded {
			return exitCode(1)
		}
	}
	return nil
}

func newJobsWait(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "wait ID...", Short: "Wait for jobs to finish; exit 1 unless all succeeded", Args: cobra.MinimumNArgs(1)}
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this `long`; the jobs go on")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		ctx, cancel := cmd.Context(), func() {}
		if *timeout > 0 {
			ctx, cancel = context.WithTimeout(ctx, *timeout)
		}
		defer cancel()
		jobs, err := a.waitFor(ctx, ids)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return failure.New(failure.Busy, "not finished after %s", timeout.Round(time.Millisecond)).Try("`mars jobs show ID` says where a job is")
		}
		if err != nil {
			return err
		}
		if len(jobs) == 1 {
			err = a.printJob(jobs[0])
		} else {
			err = a.printJobs(jobs)
		}
		return cmp.Or(err, verdictOf(jobs...))
	}
	return cmd
}

// waitFor needs a server only for jobs that have not finished.
func (a *app) waitFor(ctx context.Context, ids []string) ([]protocol.JobInfo, error) {
	reader, err := a.jobReader(ctx)
	if err != nil {
		return nil, err
	}
	client, serving := reader.(*api.Client)
	jobs := make([]protocol.JobInfo, len(ids))
	for i, id := range ids {
		if jobs[i], err = reader.Job(ctx, id); err != nil {
			return nil, err
		}
		if !serving && !jobs[i].State.Final() {
			return nil, errNotServing().Try("job %s goes on in the command that started it, or when `mars serve` is up; `mars jobs logs --follow` waits for either", id)
		}
	}
	if !serving {
		return jobs, nil
	}
	return a.awaitJobs(ctx, client, jobs)
}

func newJobsCancel(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "cancel ID", Short: "End a queued or running job for good", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := a.fleet(cmd.Context(), true)
			if err != nil {
				return err
			}
			job, err := server.Cancel(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printJob(job)
		},
	}
}

func newJobsRetry(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "retry ID", Short: "Run a failed or cancelled job again, under the same id", Args: cobra.ExactArgs(1)}
	wait := waitFlag(cmd)
	profileFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		target, err := a.fleetFor(ctx, *wait)
		if err != nil {
			return err
		}
		job, err := target.Retry(ctx, args[0])
		if err != nil {
			return err
		}
		if !*wait {
			return a.printJob(job)
		}
		jobs, err := a.awaitJobs(ctx, target, []protocol.JobInfo{job})
		if err != nil {
			return err
		}
		return cmp.Or(a.printJob(jobs[0]), verdictOf(jobs...))
	}
	return cmd
}
