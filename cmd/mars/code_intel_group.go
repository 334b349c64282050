package main

import "github.com/spf13/cobra"

func init() {
	addCommand(func(*app) *cobra.Command { return group("code-intel", "Measure whether the code graph helps") })
}
