package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mars/coordinator/api"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/plain"
	"mars/protocol"
)

func init() {
	addCommand(func(a *app) *cobra.Command {
		return group("jobs", "Submit, list and steer jobs", newJobsList(a), newJobsShow(a), newJobsWait(a), newJobsCancel(a), newJobsRetry(a))
	})
}

// jobReader is the server if one is up, and otherwise the databases.
type jobReader interface {
	traceReader
	Jobs(ctx context.Context, filter protocol.JobFilter) ([]protocol.JobInfo, error)
}

func (a *app) history(ctx context.Context) (*store.Databases, error) {
	ledger, err := a.ledger(ctx)
	history := &store.Databases{Home: a.home, Ledger: ledger}
	if err == nil {
		err = history.CloseAbandoned(ctx)
	}
	return history, err
}

func (a *app) jobReader(ctx context.Context) (jobReader, error) {
	history, err := a.history(ctx)
	if err != nil {
		return nil, err
	}
	if client, err := api.Connect(ctx, a.home); client != nil || err != nil {
		return client, err
	}
	return history, nil
}

// knownRepo resolves a --repo value that may also be the id or the remote URL of a known repo.
func (a *app) knownRepo(ctx context.Context, name string) (store.Repo, error) {
	name = plain.WithoutPasswords(name)
	r, err := a.repo(ctx, name)
	if class, _ := failure.Describe(err); class != failure.NotFound {
		return store.Repo{ID: r.ID, Root: r.Root}, err
	}
	ledger, openErr := a.ledger(ctx)
	if openErr != nil {
		return store.Repo{}, openErr
	}
	repos, listErr := ledger.Repos(ctx)
	for _, known := range repos {
		if known.ID == name || known.Root == name || known.Remote == name {
			return known, nil
		}
	}
	if strings.Contains(name, "://") {
		err = failure.New(failure.NotFound, "%s is not registered", name).Try("run `mars register --remote` with that URL")
	}
	return store.Repo{}, cmp.Or(listErr, err)
}

func newJobsList(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List jobs, newest first", Args: cobra.NoArgs}
	var filter protocol.JobFilter
	name := cmd.Flags().String("repo", "", "only the jobs of the repo with this `folder` or id")
	cmd.Flags().StringVar((*string)(&filter.State), "state", "", "only jobs in this `state`: queued, running, succeeded, failed or cancelled")
	cmd.Flags().StringVar((*string)(&filter.Kind), "kind", "", "only jobs of this `kind`: index, role or trial")
	cmd.Flags().IntVar(&filter.Limit, "limit", api.DefaultJobs, "list at most this `many`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if filter.Limit < 1 {
			return failure.New(failure.Usage, "--limit must be at least 1")
		}
		if filter.Limit > api.MaxJobs {
			return failure.New(failure.Usage, "--limit must be at most %d", api.MaxJobs)
		}
		if err := filter.Validate(); err != nil {
			return failure.New(failure.Usage, "%w", err)
		}
		if *name != "" {
			r, err := a.knownRepo(ctx, *name)
			if err != nil {
				return err
			}
			filter.RepoID = r.ID
		}
		reader, err := a.jobReader(ctx)
		if err != nil {
			return err
		}
		jobs, err := reader.Jobs(ctx, filter)
		if err != nil {
			return err
		}
		if len(jobs) == filter.Limit && !cmd.Flags().Changed("limit") {
			defer a.notef("These are the newest %d; --limit shows more.", filter.Limit)
		}
		return a.printJobs(jobs)
	}
	return cmd
}

func newJobsShow(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Show one job with its result", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			reader, err := a.jobReader(cmd.Context())
			if err != nil {
				return err
			}
			job, err := reader.Job(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printJob(job)
		},
	}
}

func (a *app) printJobs(jobs []protocol.JobInfo) error {
	return a.print(jobs, func(w io.Writer) {
		table(w, jobs, "No jobs.", "ID\tKIND\tSTATE\tCREATED\tREPO\tNOTE", func(job protocol.JobInfo) []any {
			note, cut := plain.Cut(cmp.Or(job.Waiting, job.Error, job.Branch), 160)
			if cut {
				note += "..."
			}
			return []any{job.ID, strings.TrimSpace(string(job.Kind) + " " + job.Role), job.State, localTime(job.CreatedAt), job.Repo, note}
		})
	})
}

func (a *app) printJob(job protocol.JobInfo) error {
	return a.print(job, func(w io.Writer) {
		took := ""
		if job.StartedAt != nil && job.FinishedAt != nil {
			took = job.FinishedAt.Sub(*job.StartedAt).String()
		}
		for _, field := range [][2]string{
			{"id", job.ID}, {"kind", string(job.Kind)}, {"role", job.Role}, {"repo", job.Repo}, {"state", string(job.State)},
			{"waiting", job.Waiting}, {"attempts", fmt.Sprint(job.Attempts)}, {"worker", job.Worker}, {"created", localTime(job.CreatedAt)},
			{"took", took}, {"commit", job.Commit}, {"branch", job.Branch}, {"also", strings.Join(job.OtherBranches, " ")},
			{"error", job.Error}, {"result", indentJSON(job.Result)},
		} {
			if field[1] != "" {
				fmt.Fprintf(w, "%-9s %s\n", field[0], field[1])
			}
		}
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

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
