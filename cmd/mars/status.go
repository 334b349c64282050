package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/coordinator/api"
	"mars/protocol"
)

func init() { addCommand(newStatus) }

func newStatus(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the server, its workers and its queue", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := a.status(cmd.Context())
			if err != nil {
				return err
			}
			return a.print(status, func(w io.Writer) { writeStatus(w, status) })
		},
	}
}

// status asks the server. With none up, the jobs that it left unfinished count as queued.
func (a *app) status(ctx context.Context) (protocol.Status, error) {
	status := protocol.Status{Workers: []protocol.WorkerInfo{}}
	client, err := api.Connect(ctx, a.home)
	if err != nil {
		return status, err
	}
	if client != nil {
		return client.Status(ctx)
	}
	ledger, err := a.ledger(ctx)
	if err != nil {
		return status, err
	}
	unfinished, err := ledger.Unfinished(ctx)
	status.Queued = len(unfinished[""])
	return status, err
}

func writeStatus(w io.Writer, status protocol.Status) {
	if !status.Serving {
		fmt.Fprintf(w, "Not serving. %d jobs wait for `mars serve`.\n", status.Queued)
		return
	}
	fmt.Fprintf(w, "Serving: %d queued, %d running.\n", status.Queued, status.Running)
	if status.Rejected > 0 {
		fmt.Fprintf(w, "%d unreadable messages were set aside in the stream %s.\n", status.Rejected, protocol.RejectedStream)
	}
	table(w, status.Workers, "No worker has joined. Start one with `mars worker`.", "WORKER\tPROFILE\tKINDS\tBUSY", func(info protocol.WorkerInfo) []any {
		busy := fmt.Sprintf("%d/%d", len(info.Jobs), info.Slots)
		if info.Draining {
			busy += " draining"
		}
		return []any{info.ID, info.Profile, info.Kinds, busy}
	})
}
