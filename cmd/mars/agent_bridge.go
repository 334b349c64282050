package main

import (
	"github.com/spf13/cobra"

	"mars/worker/acp"
)

func init() { addCommand(newAgentBridge) }

func newAgentBridge(*app) *cobra.Command {
	return &cobra.Command{
		Use: acp.BridgeCommand, Short: "Connect an agent in a sandbox to its worker", Hidden: true, DisableFlagParsing: true,
		Annotations: map[string]string{noConfig: ""},
		RunE: func(cmd *cobra.Command, args []string) error {
			code, err := acp.Bridge(cmd.Context(), args)
			if err == nil && code != 0 {
				return exitCode(code)
			}
			return err
		},
	}
}
