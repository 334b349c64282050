package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"mars/internal/bus"
	"mars/protocol"
)

func init() {
	addFleetCommand(func(a *app) *cobra.Command {
		return group("workflows", "List, show and cancel lifecycles and other workflows", newWorkflowsList(a), newWorkflowsShow(a),
			byID(a, "cancel ID", "End a workflow and its unfinished jobs; its branches stay", protocol.Service.CancelWorkflow,
				func(w protocol.Workflow) error { return a.printWorkflow(w, nil) }))
	})
}

func newWorkflowsList(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List workflows, newest first", Args: cobra.NoArgs}
	var filter protocol.WorkflowFilter
	name, limit, flags := repoFilterFlag(cmd), limitFlag(cmd), cmd.Flags()
	flags.StringVar((*string)(&filter.State), "state", "", "only those in this `state`: running, paused, succeeded, failed or cancelled")
	flags.StringVar(&filter.Kind, "kind", "", "only those of this `kind`, such as lifecycle")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, root, err := a.serviceFor(cmd.Context(), *name)
		if err != nil {
			return err
		}
		filter.RepoID, filter.Limit = root, *limit
		workflows, err := service.Workflows(cmd.Context(), filter)
		if err != nil {
			return err
		}
		if len(workflows) == filter.Limit && !flags.Changed("limit") {
			defer a.notef("These are the newest %d; --limit shows more.", filter.Limit)
		}
		return a.print(workflows, func(w io.Writer) {
			table(w, workflows, "No workflows.", "ID\tKIND\tSTATE\tCREATED\tBY\tREPO\tTITLE\tNOTE", workflowCells)
		})
	}
	return cmd
}

func workflowCells(w protocol.Workflow) []any {
	repos := strings.Join(w.Repos, "")
	if len(w.Repos) != 1 {
		repos = fmt.Sprint(len(w.Repos), " repos")
	}
	note := shorten(cmp.Or(w.Error, w.Reason), 80)
	return []any{w.ID, w.Kind, w.State, localTime(w.CreatedAt), w.SubmittedBy, repos, shorten(w.Title, 50), note}
}

func newWorkflowsShow(a *app) *cobra.Command {
	var jobs []protocol.JobInfo
	read := func(service protocol.Service, ctx context.Context, id string) (protocol.Workflow, error) {
		w, err := service.Workflow(ctx, id)
		for i := 0; i < len(w.Jobs) && !a.json; i++ {
			job, jobErr := service.Job(ctx, w.Jobs[i])
			if jobErr != nil { // it may have been pruned, which must not hide the rest
				job = protocol.JobInfo{ID: w.Jobs[i], Error: jobErr.Error()}
			}
			jobs = append(jobs, job)
		}
		return w, err
	}
	return byID(a, "show ID", "Show a workflow with its jobs", read, func(w protocol.Workflow) error { return a.printWorkflow(w, jobs) })
}

func (c *console) printWorkflow(flow protocol.Workflow, jobs []protocol.JobInfo) error {
	return c.print(flow, func(w io.Writer) {
		writeFields(w, [][2]string{
			{"id", flow.ID}, {"kind", flow.Kind}, {"title", flow.Title}, {"repos", strings.Join(flow.Repos, " ")},
			{"state", string(flow.State)}, {"status", flow.Status}, {"reason", flow.Reason}, {"error", flow.Error}, {"url", flow.URL},
			{"by", flow.SubmittedBy}, {"created", localTime(flow.CreatedAt)}, {"updated", localTime(flow.UpdatedAt)},
		})
		if len(jobs) > 0 {
			fmt.Fprintln(w)
			writeJobs(w, jobs)
		}
	})
}

// followWorkflow shows a workflow's jobs at work, one after another, and returns it when it has ended
// or paused. With stopAtError, it also returns as soon as a step fails that would be tried again.
func (c *console) followWorkflow(
	ctx context.Context, service protocol.Service, w protocol.Workflow, stopAtError bool,
) (protocol.Workflow, error) {
	earlier, shown, said := len(w.Jobs), 0, ""
	for {
		for ; shown < len(w.Jobs); shown++ {
			job, err := service.Job(ctx, w.Jobs[shown])
			if shown < earlier && (err != nil || job.State.Final()) {
				continue
			}
			if err == nil {
				_, err = c.watchRole(ctx, service, job)
			}
			if err != nil {
				return w, err
			}
		}
		if w.State != protocol.WorkflowRunning || stopAtError && w.Error != "" {
			return w, nil
		}
		if w.Error != said && w.Error != "" {
			c.notef("The server will try again: %s", w.Error)
		}
		said = w.Error
		if !bus.Pause(ctx, followEvery/3) {
			return w, ctx.Err()
		}
		next, err := service.Workflow(ctx, w.ID)
		if err != nil {
			return w, err
		}
		w = next
	}
}
