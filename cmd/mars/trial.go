package main

import (
	"context"
	"path"

	"github.com/spf13/cobra"

	"mars/eval/benchmark"
	"mars/protocol"
)

func init() {
	requestBuilders[protocol.KindTrial] = func(_ *app, cmd *cobra.Command) func(context.Context, *protocol.Request) error {
		changed := cmd.Flags().StringSlice("changed-paths", nil, "the changed `paths` (default: the uncommitted changes)")
		return func(ctx context.Context, req *protocol.Request) error {
			req.Trial = &protocol.TrialSpec{}
			for _, name := range *changed {
				req.Trial.ChangedPaths = append(req.Trial.ChangedPaths, path.Clean(name))
			}
			if req.Ref == "" {
				req.Ref = benchmark.CleanHead(ctx, req.Repo)
			}
			req.NeedsTree = req.Ref == ""
			return nil
		}
	}
}
