// Command bench times the mars binary on folders of source, as whole processes, and
// prints a table for each. If codegraph is on PATH, it is timed in the same run.
//
//	bench [-mars PATH] [-runs N] [-selection] [-edit FILE] FOLDER...
//	bench [-mars PATH] [-runs N] -fleet REPOS
//
// It works on copies and in a mars home of its own. With no folder it takes Go's source.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
)

func main() {
	mars := flag.String("mars", "./mars", "the binary to measure")
	runs := flag.Int("runs", 5, "how often to repeat each short measurement; the median is printed")
	selection := flag.Bool("selection", false, "after one cold index, time only the choice of tests")
	edit := flag.String("edit", "net/http/server.go", "in the folders that have this `file`, also time an edit inside one of its functions")
	repos := flag.Int("fleet", 0, "in place of folders, time the questions across this many made-up `repos`")
	parse := flag.Bool(parseOnlyFlag, false, "only parse the folder, which is the floor for indexing it")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *parse {
		err = parseOnly(ctx, flag.Arg(0))
	} else {
		b := &bench{runs: max(*runs, 1), onlySelection: *selection, alsoEdited: *edit, fleetSize: *repos}
		err = b.measureAll(ctx, os.Stdout, *mars, flag.Args())
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// bench is one run of the benchmark.
type bench struct {
	mars, peer string // peer is empty when it is not installed
	runs       int
	scratch    string

	onlySelection bool
	alsoEdited    string
	fleetSize     int
}

func (b *bench) measureAll(ctx context.Context, out io.Writer, mars string, folders []string) (err error) {
	if b.mars, err = filepath.Abs(mars); err != nil {
		return err
	}
	b.peer, _ = exec.LookPath("codegraph")
	if len(folders) == 0 {
		root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
		if err != nil {
			return fmt.Errorf("find Go's source: %w", err)
		}
		folders = []string{filepath.Join(strings.TrimSpace(string(root)), "src")}
	}
	if b.scratch, err = os.MkdirTemp("", "mars-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	fmt.Fprintf(out, "%s/%s, %d cores. Times are wall clock, with CPU time in brackets.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if b.fleetSize > 0 {
		return b.measureFleet(ctx, out, b.fleetSize)
	}
	for _, folder := range folders {
		c, err := b.newCorpus(ctx, folder)
		if err == nil {
			err = errors.Join(c.measure(ctx), os.RemoveAll(c.scratch))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
		fmt.Fprintf(out, "\n### %s: %s of source in %d files\n\n", filepath.Base(folder), megabytes(c.bytes), len(c.files))
		c.table.print(out, b.peer != "")
	}
	return nil
}
