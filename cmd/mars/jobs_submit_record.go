package main

import (
	"context"

	"github.com/spf13/cobra"

	"mars/protocol"
)

func init() {
	requestBuilders[protocol.KindRecord] = func(*app, *cobra.Command) func(context.Context, *protocol.Request) error {
		return func(_ context.Context, req *protocol.Request) error {
			req.Record = &protocol.RecordSpec{}
			return nil
		}
	}
}
