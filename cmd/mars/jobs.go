package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"mars/internal/failure"
	"mars/protocol"
)

func init() {
	addFleetCommand(func(a *app) *cobra.Command {
		return group("jobs", "Submit, list and steer jobs", newJobsList(a), newJobsWait(a), newJobsRetry(a),
			byID(a, "show ID", "Show one job with its result", protocol.Service.Job, a.printJob),
			byID(a, "cancel ID", "End a queued or running job for good", protocol.Service.Cancel, a.printJob))
	})
}

func newJobsList(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List jobs, newest first", Args: cobra.NoArgs}
	var filter protocol.JobFilter
	name, limit, flags := repoFilterFlag(cmd), limitFlag(cmd), cmd.Flags()
	flags.StringVar((*string)(&filter.State), "state", "", "only jobs in this `state`: queued, running, succeeded, failed or cancelled")
	flags.StringVar((*string)(&filter.Kind), "kind", "", "only jobs of this `kind`, such as index or role")
	flags.StringVar((*string)(&filter.Outcome), "outcome", "", "only jobs with this `outcome`, such as needs_input")
	flags.StringVar(&filter.SubmittedBy, "submitted-by", "", "only the jobs that were submitted under this `name`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := filter.Validate(); err != nil {
			return failure.New(failure.Usage, "%w", err)
		}
		service, root, err := a.serviceFor(cmd.Context(), *name)
		if err != nil {
			return err
		}
		filter.RepoID, filter.Limit = root, *limit
		jobs, err := service.Jobs(cmd.Context(), filter)
		if err != nil {
			return err
		}
		if len(jobs) == filter.Limit && !flags.Changed("limit") {
			defer a.notef("These are the newest %d; --limit shows more.", filter.Limit)
		}
		return a.printJobs(jobs)
	}
	return cmd
}

func newJobsWait(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "wait ID...", Short: "Wait for jobs to finish; exit 1 if one failed, 3 if one needs you",
		Args: cobra.MinimumNArgs(1),
	}
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this `long`; the jobs go on")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		ctx, cancel := cmd.Context(), func() {}
		if *timeout > 0 {
			ctx, cancel = context.WithTimeout(ctx, *timeout)
		}
		defer cancel()
		service, err := a.service(ctx)
		if err != nil {
			return err
		}
		jobs := make([]protocol.JobInfo, len(ids))
		for i := 0; i < len(ids) && err == nil; i++ {
			jobs[i], err = service.Job(ctx, ids[i]) // a wrong id is refused before any wait
		}
		if err == nil {
			jobs, err = a.awaitJobs(ctx, service, jobs)
		}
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
		return cmp.Or(err, exitFor(jobs...))
	}
	return cmd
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
		return cmp.Or(a.printJob(jobs[0]), exitFor(jobs...))
	}
	return cmd
}

// awaitJobs waits for jobs to finish, and returns them as they ended. Meanwhile it shows progress
// on a terminal, and says once why a job is waiting.
func (c *console) awaitJobs(ctx context.Context, f protocol.JobService, jobs []protocol.JobInfo) ([]protocol.JobInfo, error) {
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
	show, finish := c.progress()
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
			c.notef("job %s is waiting: %s", job.ID, said)
		case len(jobs) > 1:
			show(protocol.Progress{Stage: "jobs", Done: at, Total: len(jobs)})
		case job.Progress != nil:
			show(*job.Progress)
		default:
			show(protocol.Progress{Stage: fmt.Sprint(job.State)})
		}
	}
}

func (c *console) printJobs(jobs []protocol.JobInfo) error {
	return c.print(jobs, func(w io.Writer) { writeJobs(w, jobs) })
}

func writeJobs(w io.Writer, jobs []protocol.JobInfo) {
	table(w, jobs, "No jobs.", "ID\tKIND\tSTATE\tOUTCOME\tCREATED\tREPO\tNOTE", func(job protocol.JobInfo) []any {
		note := shorten(cmp.Or(job.Waiting, job.PullRequest, job.OutcomeReason, job.Error, job.Branch), 160)
		kind := strings.TrimSpace(string(job.Kind) + " " + job.Role)
		return []any{job.ID, kind, job.State, cmp.Or(job.Outcome, "-"), localTime(job.CreatedAt), job.Repo, note}
	})
}

func (c *console) printJob(job protocol.JobInfo) error {
	return c.print(job, func(w io.Writer) {
		took, cost := "", ""
		if job.CostUSD != nil {
			cost = fmt.Sprintf("$%.4f", *job.CostUSD)
		}
		if job.Error == job.OutcomeReason {
			job.Error = ""
		}
		if job.StartedAt != nil && job.FinishedAt != nil {
			took = job.FinishedAt.Sub(*job.StartedAt).String()
		}
		writeFields(w, [][2]string{
			{"id", job.ID}, {"kind", string(job.Kind)}, {"role", job.Role}, {"repo", job.Repo}, {"state", string(job.State)},
			{"outcome", string(job.Outcome)}, {"reason", job.OutcomeReason}, {"continues", job.Continues}, {"cost", cost},
			{"waiting", job.Waiting}, {"attempts", fmt.Sprint(job.Attempts)}, {"worker", job.Worker}, {"created", localTime(job.CreatedAt)},
			{"by", job.SubmittedBy}, {"cancel by", job.CancelledBy},
			{"took", took}, {"commit", job.Commit}, {"branch", job.Branch}, {"also", strings.Join(job.OtherBranches, " ")},
			{"pull", job.PullRequest}, {"error", job.Error}, {"result", indentJSON(job.Result)},
		})
		writeNextSteps(w, job)
	})
}

// indentJSON lays a value out for reading. It is empty if there is no value.
func indentJSON(value json.RawMessage) string {
	var out bytes.Buffer
	if json.Indent(&out, value, "", "  ") != nil || out.String() == "null" {
		return ""
	}
	return out.String()
}
