package main

import (
	"cmp"
	"context"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"mars/internal/failure"
	"mars/protocol"
	"mars/tools/sandbox"
)

func init() {
	addCommand(func(a *app) *cobra.Command {
		return group("checks", "Run a command and keep its outcome as evidence", newChecksRun(a), a.serverFlags(newChecksList(a)))
	})
}

func newChecksRun(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run --name NAME -- COMMAND...", Short: "Run a command, record its outcome, and exit as it did", Args: cobra.MinimumNArgs(1),
		Long: "Run a command, record its outcome, and exit as it did.\n\n" +
			"The command is your own, so it runs with no sandbox: in the repo's root if --repo is given, and else here.",
	}
	path := repoFlag(cmd)
	var check protocol.Check
	cmd.Flags().StringVar(&check.Name, "name", "", "what is checked, such as tests (required)")
	cmd.Flags().StringVar(&check.Role, "role", "engineer", "the role whose score it counts towards")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if strings.TrimSpace(check.Name) == "" || strings.TrimSpace(check.Role) == "" {
			return failure.New(failure.Usage, "a check needs a --name, and its --role may not be empty")
		}
		r, err := a.repo(ctx, *path)
		if err != nil {
			return err
		}
		dir := ""
		if cmd.Flags().Changed("repo") {
			dir = r.Root
		}
		check.Command, check.Time = args, time.Now().UTC()
		check.ExitCode = a.runAttached(ctx, dir, args)
		check.Passed, check.DurationMS = check.ExitCode == 0, time.Since(check.Time).Milliseconds()
		if ctx.Err() != nil {
			return ctx.Err() // an interrupted check says nothing of the role
		}
		service, err := a.service(ctx)
		if err != nil {
			return err
		}
		if err := service.AddCheck(ctx, r.Root, check); err != nil {
			return err
		}
		if err := a.print(check, func(io.Writer) {}); err != nil || check.Passed {
			return err
		}
		return exitCode(check.ExitCode)
	}
	return cmd
}

// runAttached runs a command on mars's own streams, and gives its exit code as a shell would.
func (c *console) runAttached(ctx context.Context, dir string, argv []string) int {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, c.stdin, c.stdout, c.stderr
	if c.json {
		cmd.Stdout = c.stderr
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Run(); cmd.ProcessState == nil {
		c.notef("mars: %v", err)
		return sandbox.ExitNotFound
	}
	return sandbox.ExitCode(cmd.ProcessState)
}

func newChecksList(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List a repo's recorded checks", Args: cobra.NoArgs}
	name, limit := repoFlag(cmd), limitFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		service, root, err := a.serviceFor(cmd.Context(), cmp.Or(*name, "."))
		if err != nil {
			return err
		}
		checks, err := service.Checks(cmd.Context(), root, *limit)
		if err != nil {
			return err
		}
		return a.print(checks, func(w io.Writer) {
			table(w, checks, "No check is recorded.", "TIME\tNAME\tROLE\tOUTCOME\tEXIT\tTOOK\tCOMMAND", func(c protocol.Check) []any {
				outcome := "failed"
				if c.Passed {
					outcome = "passed"
				}
				took := time.Duration(c.DurationMS) * time.Millisecond
				return []any{localTime(c.Time), c.Name, c.Role, outcome, c.ExitCode, took, strings.Join(c.Command, " ")}
			})
		})
	}
	return cmd
}
