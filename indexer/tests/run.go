package tests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// Exec runs a program in the repo's root, with both its outputs going to output. A program that fails is no error.
type Exec func(ctx context.Context, argv []string, output io.Writer) (exitCode int, err error)

// Request says what to run, and how.
type Request struct {
	// Root is the repo. It must have the same path for Exec.
	Root string
	Selection
	// Settings, if set, is another tree from which tests.yaml and the scripts in package.json are read. Give the base of
	// a change, so that the change cannot choose how it is tested.
	Settings fs.FS
	// Exec runs the commands. If nil, they run on this host with this process's environment.
	Exec Exec
	// Reports is a folder outside the repo that Exec may write, under the same path. It is the system's temporary folder by
	// default. Run removes what it puts there.
	Reports string
	// Output receives each command and what it prints. It may be nil.
	Output io.Writer
	// Wrap may change each invocation just before it runs, when the options for its report are in.
	Wrap func(*Invocation)
}

// Run runs a selection. Files that the tree lacks are left out. Failing tests, and tests that could not be run, are in
// the report and are no error.
func Run(ctx context.Context, req Request) (Report, error) {
	r := &run{Request: req, position: map[string]int{}}
	r.report = Report{Commands: []string{}, Results: []Result{}, NotRun: []Reason{}, Notes: []string{}}
	if r.Exec == nil {
		r.Exec = onHost(req.Root)
	}
	if r.Output == nil {
		r.Output = io.Discard
	}
	var err error
	if r.Root, err = filepath.EvalSymlinks(req.Root); err != nil { // runners report real paths
		return r.report, err
	}
	r.tree = openTree(r.Root, req.Settings)
	p, err := r.tree.plan(req.Selection)
	if err != nil {
		return r.report, err
	}
	for _, file := range p.elsewhere {
		r.report.Results = append(r.report.Results, Result{File: file, Status: Skipped, Output: "it is not built on this platform"})
	}
	const remedy = "; set command in " + ConfigFile
	r.notRun(Files(p.unclaimed...), "mars knows no runner for it"+remedy+", or list it under ignore")
	for _, dir := range p.untested {
		if dir == "." {
			r.notRun(Files(dir), "mars found no tests in the repo, and no way to run them"+remedy)
		} else {
			r.report.Notes = append(r.report.Notes, "mars found no tests in "+dir+", and no way to run them.")
		}
	}
	err = r.all(ctx, p.invocations)
	return r.report, err
}

type run struct {
	Request
	tree     *tree
	report   Report
	position map[string]int // in report.Results, by ID
}

func (r *run) all(ctx context.Context, invocations []Invocation) error {
	for _, inv := range invocations {
		x, err := r.execute(ctx, inv)
		if err != nil {
			return err
		}
		missing, why, mayRetry := x.findMissing()
		r.keep(x)
		var retries []Invocation
		if x.readErr != nil && inv.instead != nil {
			retries = inv.instead(x.tail.String())
		} else if len(missing) > 0 && mayRetry && inv.next != nil {
			retries = inv.next(missing)
		}
		if len(retries) == 0 {
			r.notRun(missing, why)
		} else if err := r.all(ctx, retries); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) notRun(tests []Test, why string) {
	for _, t := range tests {
		r.report.NotRun = append(r.report.NotRun, Reason{t.Path, why})
	}
}

// keep adds an execution's results. Of two with one name, as from two runs of a package, a failure outweighs a pass,
// and a pass a skip.
func (r *run) keep(x *execution) {
	weight := func(s Status) int { return slices.Index([]Status{Skipped, Passed, Failed}, s) }
	for _, result := range x.results {
		if i, seen := r.position[result.ID()]; !seen {
			r.position[result.ID()] = len(r.report.Results)
			r.report.Results = append(r.report.Results, result)
		} else if weight(result.Status) > weight(r.report.Results[i].Status) {
			r.report.Results[i] = result
		}
	}
	r.report.Notes = append(r.report.Notes, x.notes...)
}

func (r *run) execute(ctx context.Context, inv Invocation) (*execution, error) {
	folder, err := os.MkdirTemp(cmp.Or(r.Reports, os.TempDir()), "mars-test-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for test reports: %w", err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	line := inv.String()
	r.report.Commands = append(r.report.Commands, line)
	fmt.Fprintf(r.Output, "$ %s\n", line)

	x := newExecution(inv, r.tree, r.Root, folder)
	x.console = io.MultiWriter(&x.tail, r.Output)
	x.output = x.console
	if err := inv.runner.prepare(x); err != nil {
		return nil, fmt.Errorf("prepare %s: %w", inv.Runner, err)
	}
	wrapped := x.Invocation
	if r.Wrap != nil {
		r.Wrap(&wrapped)
	}
	x.exitCode, err = r.Exec(ctx, wrapped.argv(), x.output)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, fmt.Errorf("run %s: %w", inv.Runner, err)
	}
	x.readErr = inv.runner.read(x)
	return x, nil
}

func onHost(root string) Exec {
	return func(ctx context.Context, argv []string, output io.Writer) (int, error) {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = root, output, output
		cmd.WaitDelay = time.Second // a server that a test left behind may hold the pipe
		if err := cmd.Run(); cmd.ProcessState == nil {
			return 0, err
		}
		return cmd.ProcessState.ExitCode(), nil
	}
}
