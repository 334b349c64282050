package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/client"
	"mars/internal/failure"
	"mars/protocol"
)

// A requestBuilder adds the flags of one job kind to `jobs submit KIND`. The function that it
// returns fills in that kind's part of a request, whose Kind and Repo (a root) are set.
type requestBuilder func(a *app, cmd *cobra.Command) func(ctx context.Context, req *protocol.Request) error

// requestBuilders holds the builder of each job kind. Each kind's file adds its own from init.
var requestBuilders = map[protocol.Kind]requestBuilder{
	protocol.KindIndex: func(_ *app, cmd *cobra.Command) func(context.Context, *protocol.Request) error {
		full := cmd.Flags().Bool("full", false, "rebuild the graph from nothing")
		return func(_ context.Context, req *protocol.Request) error {
			req.Index = &protocol.IndexSpec{Full: *full}
			return nil
		}
	},
}

func init() {
	addSubcommand("jobs", func(a *app) *cobra.Command {
		cmd := group("submit", "Queue an index, role, record or trial job")
		cmd.RunE = func(*cobra.Command, []string) error {
			return failure.New(failure.Usage, "name the kind of job: index, role, record or trial")
		}
		for kind, build := range requestBuilders {
			cmd.AddCommand(newJobsSubmit(a, kind, build))
		}
		return cmd
	})
}

func waitFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("wait", false, "wait for the end, and exit by the outcome; with no server up, run in this process")
}

func newJobsSubmit(a *app, kind protocol.Kind, build requestBuilder) *cobra.Command {
	cmd := &cobra.Command{Use: string(kind), Short: fmt.Sprintf("Queue a job of kind %s", kind), Args: cobra.NoArgs}
	names := cmd.Flags().StringArray("repo", []string{"."}, "the `repo`: a folder inside it, its name, its id or its remote URL (repeatable)")
	all := cmd.Flags().Bool("all", false, "one job for each registered repo")
	key := cmd.Flags().String("key", "", "an idempotency `key`: a repo has at most one job with it")
	ref := cmd.Flags().String("ref", "", "start from this `revision`")
	wait, complete := waitFlag(cmd), build(a, cmd)
	profileFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("repo", "all")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		repos, err := a.chosenRepos(ctx, *names, *all)
		if err != nil {
			return err
		}
		profile, err := a.askedProfile()
		if err != nil {
			return err
		}
		requests := make([]protocol.Request, len(repos))
		for i, r := range repos {
			requests[i] = protocol.Request{Kind: kind, Repo: r.Root, Key: *key, Ref: *ref, Profile: profile}
			if err := complete(ctx, &requests[i]); err != nil {
				return err
			}
		}
		return a.submit(ctx, requests, *wait)
	}
	return cmd
}

// submit queues every request that it can. One repo's refusal does not hold back the others.
func (a *app) submit(ctx context.Context, requests []protocol.Request, wait bool) error {
	target, err := a.fleetFor(ctx, wait)
	if err != nil {
		return err
	}
	jobs := []protocol.JobInfo{}
	var refused error
	for _, req := range requests {
		job, err := target.Submit(ctx, req)
		if err == nil {
			jobs = append(jobs, job)
			continue
		}
		if refused = cmp.Or(refused, err); ctx.Err() != nil || errors.Is(err, client.ErrUnreachable) {
			break
		}
		if len(requests) > 1 {
			a.notef("%s: %s", req.Repo, failure.Line(err))
		}
	}
	if len(jobs) == 0 && refused != nil {
		return refused
	}
	var verdict error
	if wait {
		if jobs, err = a.awaitJobs(ctx, target, jobs); err != nil {
			return err
		}
		verdict = exitFor(jobs...)
		for i := 0; i < len(jobs) && requests[0].PullRequest; i++ {
			var missing error
			if jobs[i].PullRequest, missing, err = a.awaitPullRequest(ctx, target, jobs[i].ID); err != nil {
				return err
			}
			verdict = cmp.Or(verdict, missing)
		}
	}
	if refused != nil {
		a.notef("mars: %d of %d jobs were not accepted: %s", len(requests)-len(jobs), len(requests), failure.Line(refused))
		verdict = exitCode(1)
	}
	return cmp.Or(a.print(jobs, func(w io.Writer) {
		if writeJobs(w, jobs); len(jobs) == 1 {
			writeEvidence(w, roleResult(jobs[0]))
			writeNextSteps(w, jobs[0])
		}
	}), verdict)
}
