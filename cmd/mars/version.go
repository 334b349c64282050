package main

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"mars/protocol"
)

func init() { addCommand(newVersion) }

// version is set by the release build.
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func newVersion(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Annotations: map[string]string{noConfig: ""},
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version string `json:"version"`
				Wire    int    `json:"wire_version"`
				Go      string `json:"go"`
			}{buildVersion(), protocol.Version, runtime.Version()}
			return a.print(v, func(w io.Writer) {
				fmt.Fprintf(w, "mars %s (wire version %d, %s)\n", v.Version, v.Wire, v.Go)
			})
		},
	}
}
