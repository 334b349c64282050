package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/protocol"
)

func init() { addFleetCommand(newStatus) }

func newStatus(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the server, its workers and its queue", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := a.service(cmd.Context())
			if err != nil {
				return err
			}
			status, err := service.Status(cmd.Context())
			if err != nil {
				return err
			}
			return a.print(status, func(w io.Writer) { writeStatus(w, status) })
		},
	}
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
	const none = "No worker has joined. Start one with `mars worker`."
	table(w, status.Workers, none, "WORKER\tPROFILE\tKINDS\tBUSY", func(info protocol.WorkerInfo) []any {
		busy := fmt.Sprintf("%d/%d", len(info.Jobs), info.Slots)
		if info.Draining {
			busy += " draining"
		}
		return []any{info.ID, info.Profile, info.Kinds, busy}
	})
}
