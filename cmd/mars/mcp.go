package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"mars/tools/mcp"
)

func init() {
	addCommand(func(a *app) *cobra.Command {
		return group("mcp", "Offer the tools to an MCP client", newMCPServe(a))
	})
}

func newMCPServe(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Serve the tools that the gates admit, over stdio", Args: cobra.NoArgs}
	flags := addSessionFlags(cmd, "mcp-client")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a.json = false // stdout is the transport's, even for an error
		ctx, stop := untilClientGoes(cmd.Context())
		defer stop()
		caller, err := a.caller(ctx, flags, true)
		if err != nil {
			return err
		}
		return mcp.Serve(ctx, caller, buildVersion(), a.stdin, a.stdout)
	}
	return cmd
}

// untilClientGoes ends when the process that started this one has died. The end
// of stdin does not always tell: another of its children may hold the pipe open.
func untilClientGoes(ctx context.Context) (context.Context, context.CancelFunc) {
	// Caught, a write to a closed stdout fails instead of ending the process before its language servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	parent := os.Getppid()
	go func() {
		defer stop()
		for tick := time.Tick(time.Second); os.Getppid() == parent; {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, stop
}
