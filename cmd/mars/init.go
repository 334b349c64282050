package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"mars/configs/roles"
)

func init() { addCommand(newInit) }

func newInit(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "init", Short: "Write the built-in roles to .harness/, to be edited", Args: cobra.NoArgs}
	path, force := repoFlag(cmd), cmd.Flags().Bool("force", false, "overwrite files that exist")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := a.repo(cmd.Context(), *path)
		if err != nil {
			return err
		}
		var out struct {
			Written []string `json:"written"`
			Kept    []string `json:"kept"`
		}
		if out.Written, out.Kept, err = roles.Init(r.Root, *force); err != nil {
			return err
		}
		return a.print(out, func(w io.Writer) {
			for _, name := range out.Written {
				fmt.Fprintln(w, "wrote", name)
			}
			for _, name := range out.Kept {
				fmt.Fprintln(w, "kept ", name, "(--force overwrites it)")
			}
			if len(out.Written) > 0 {
				fmt.Fprintln(w, "Nothing was committed. `mars start` and served jobs read these files once they are.")
			}
		})
	}
	return cmd
}
