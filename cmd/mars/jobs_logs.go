package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/internal/bus"
	"mars/internal/plain"
	"mars/protocol"
)

const followEvery = 150 * time.Millisecond

func init() { addSubcommand("jobs", newJobsLogs) }

func newJobsLogs(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "logs ID", Short: "Show a job's trace", Args: cobra.ExactArgs(1)}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the job has finished")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		service, err := a.service(ctx)
		if err != nil {
			return err
		}
		events := []protocol.Event{}
		job, err := readTrace(ctx, service, args[0], *follow, func(event protocol.Event) {
			if a.json {
				events = append(events, event)
			} else {
				writeEvent(a.stdout, event)
			}
		})
		if err != nil {
			return err
		}
		return a.print(events, func(w io.Writer) {
			fmt.Fprintln(w, strings.TrimSuffix(fmt.Sprintf("%s job %s is %s: %s", job.Kind, job.ID, job.State, job.Error), ": "))
		})
	}
	return cmd
}

// readTrace shows a job's events so far, or with follow until it has finished, and returns the job.
func readTrace(
	ctx context.Context, reader protocol.JobService, id string, follow bool, show func(protocol.Event),
) (protocol.JobInfo, error) {
	for after := int64(0); ; {
		// The state is read first: a job that had finished by then has its whole trace stored.
		job, err := reader.Job(ctx, id)
		if err != nil {
			return job, err
		}
		events, err := reader.Trace(ctx, id, after)
		if err != nil {
			return job, err
		}
		for _, event := range events {
			show(event)
			after = event.Seq
		}
		if len(events) == protocol.TracePage {
			continue
		}
		if !follow || job.State.Final() {
			return job, nil
		}
		if !bus.Pause(ctx, followEvery) {
			return job, ctx.Err()
		}
	}
}

func writeEvent(w io.Writer, event protocol.Event) {
	where := ""
	if event.Run > 1 {
		where = fmt.Sprintf(" run %d", event.Run)
	}
	if event.Attempt > 1 {
		where += fmt.Sprintf(" attempt %d", event.Attempt)
	}
	if event.Turn > 0 {
		where += fmt.Sprintf(" turn %d", event.Turn)
	}
	fmt.Fprintf(w, "%s%s %s\n", event.Time.Local().Format(time.TimeOnly), where, plain.Line(event.Type+": "+event.Title))
	for line := range strings.Lines(plain.Text(event.Text)) {
		fmt.Fprintln(w, "    "+strings.TrimSuffix(line, "\n"))
	}
}
