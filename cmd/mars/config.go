package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/configs"
)

func init() { addCommand(newConfig) }

func newConfig(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "config", Short: "Print every setting with its default, as a configuration file", Args: cobra.NoArgs,
		Annotations: map[string]string{noConfig: ""},
		RunE: func(*cobra.Command, []string) error {
			file := struct {
				Defaults string `json:"defaults"`
			}{string(configs.DefaultFile())}
			return a.print(file, func(w io.Writer) { fmt.Fprint(w, file.Defaults) })
		},
	}
}
