// Command mars runs coding agents on many repos: a durable queue, a code graph, and evidence of
// whether the graph helped. Each command is one file, which adds itself with addCommand.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"mars/internal/failure"
	"mars/internal/garbage"
	"mars/internal/plain"
)

func main() {
	time.AfterFunc(time.Second, garbage.Allow(24<<20)) // most commands then end before they need a collection
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // the first signal drains; a second one ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// exitCode ends a command that has already said all that there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := newApp(stdin, stdout, stderr)
	defer a.close()
	root := newRoot(a)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if !a.started {
		// Cobra refused the command line, perhaps before it came to --json.
		a.json = a.json || slices.Contains(args, "--json")
		err = failure.New(failure.Usage, "%w", err)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	class, remedy := failure.Describe(err)
	if class == failure.Usage && remedy == "" {
		err = failure.New(class, "%w", err).Try("see `%s --help`", cmd.CommandPath())
	}
	if a.json {
		_ = a.printJSON(failure.JSON(err)) // there is nowhere left to report a broken stdout
	} else {
		fmt.Fprintln(stderr, "mars:", plain.Line(failure.Line(err)))
	}
	if class == failure.Usage {
		return 2
	}
	return 1
}
