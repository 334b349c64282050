package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"mars/internal/failure"
)

// app is what every command starts from. Each of its parts has one duty, and its own file.
type app struct {
	*console   // the terminal
	*host      // the mars home and the settings
	*connector // the way to the coordinator

	started bool // whether cobra accepted the command line
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	h := &host{}
	return &app{console: &console{stdin: stdin, stdout: stdout, stderr: stderr}, host: h, connector: &connector{host: h}}
}

// noConfig, as a key of a command's Annotations, lets it run even if the configuration is broken.
const noConfig = "mars-no-config"

// start runs before every command.
func (a *app) start(cmd *cobra.Command) error {
	// Cobra checks these only after this hook, where their errors would no longer count as wrong usage.
	if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	a.started = true
	if cmd.Flags().Changed("server") && a.serverURL == "" {
		// A script's unset variable must not turn a command on this host's own home.
		return failure.New(failure.Usage, "--server is empty")
	}
	if _, skip := cmd.Annotations[noConfig]; skip {
		return nil
	}
	return a.load(settingOverrides(cmd.Flags()))
}
