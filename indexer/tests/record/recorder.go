package record

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"mars/indexer/change"
	"mars/indexer/graph"
	"mars/indexer/tests"
	"mars/internal/failure"
	"mars/internal/home"
)

//go:embed collectors/*.py collectors/*.cjs collectors/*.mjs collectors/*.sh
var collectors embed.FS

// A Recorder records one run of a whole suite. Give its Wrap to tests.Run, then call Finish.
type Recorder struct {
	root, folder string
	before       tree
	sources      sources
	goPlan       *goPlan
	invocations  []tests.Invocation // each one's traces are in the folder named by its position
	err          error
}

// Start reads what it needs from the graph, which need not stay open while the tests run. It puts the collectors
// in a new folder below scratch, which must lie outside the repo and be writable by the tests.
func Start(ctx context.Context, r graph.Reader, scratch string) (_ *Recorder, err error) {
	rec := &Recorder{sources: readSources(r)}
	if rec.root, err = filepath.EvalSymlinks(r.Root()); err != nil {
		return nil, err
	}
	if rec.before, err = readTree(ctx, rec.root); errors.Is(err, change.ErrNoHistory) {
		return nil, failure.New(failure.Refused, "only a git repository can be recorded, and %s is not one", r.Root())
	} else if err != nil {
		return nil, err
	}
	if rec.folder, err = os.MkdirTemp(scratch, "mars-record-"); err != nil {
		return nil, err
	}
	scripts, err := fs.Sub(collectors, "collectors")
	if err == nil {
		err = errors.Join(os.CopyFS(rec.folder, scripts), os.WriteFile(rec.path("python-caches"), rec.sources.caches, 0o600))
	}
	if err == nil {
		rec.goPlan, err = newGoPlan(r, rec.root, rec.path("go-plans"))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare the recording: %w", err), rec.Close())
	}
	return rec, nil
}

func (rec *Recorder) path(name string) string { return filepath.Join(rec.folder, name) }

// Close removes the collectors and their traces.
func (rec *Recorder) Close() error { return home.RemoveAll(rec.folder) }

// Wrap adds the collectors to an invocation. Those for Python and Node find the test runner from within the
// process, so they also work under a command from tests.yaml.
func (rec *Recorder) Wrap(inv *tests.Invocation) {
	traces := rec.path(strconv.Itoa(len(rec.invocations)))
	rec.invocations = append(rec.invocations, *inv)
	rec.err = errors.Join(rec.err, os.Mkdir(traces, 0o700))
	runs := func(family string) bool {
		return slices.ContainsFunc(inv.Tests, func(t tests.Test) bool {
			return rec.sources.files[t.Path] != nil && rec.sources.files[t.Path].family == family
		})
	}
	env := []tests.Var{{Name: "MARS_RECORD_ROOT", Value: rec.root}, {Name: "MARS_RECORD_TRACES", Value: traces}}
	if runs(pythonFamily) {
		env = append(env, tests.Var{Name: "PYTHONPATH", Value: rec.folder, Separator: ":"})
	}
	if runs(scriptFamily) {
		env = append(env, tests.Var{Name: "NODE_OPTIONS", Value: `--require "` + rec.path("node.cjs") + `"`, Separator: " "})
	}
	var options []string
	switch inv.Runner {
	case "go":
		options = rec.goPlan.options(rec.path("gotest.sh"))
	case "vitest":
		options = []string{"--coverage.enabled", "--coverage.provider=custom", "--coverage.customProviderModule=" + rec.path("vitest.mjs")}
	case "jest":
		options = []string{"--coverage=false"} // V8 has one set of counters, which jest's own coverage would reset
	}
	inv.Env, inv.Options = slices.Concat(inv.Env, env), slices.Concat(inv.Options, options)
}

// ErrNothingRecorded means that no test file left a trace.
var ErrNothingRecorded = failure.New(failure.Refused,
	"no test was recorded: mars records go test, pytest, Django's runner, unittest, vitest, jest and node --test")

// Finish makes the recording from the traces and from the report of the run.
func (rec *Recorder) Finish(ctx context.Context, report tests.Report) (*Recording, error) {
	if rec.err != nil {
		return nil, rec.err
	}
	after, err := readTree(ctx, rec.root)
	if err != nil {
		return nil, err
	}
	folder, err := os.OpenRoot(rec.folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	b := newBuilder(rec.sources, rec.before)
	var unrecorded []string
	for i, inv := range rec.invocations {
		t, err := rec.traceOf(folder, strconv.Itoa(i))
		if err != nil {
			return nil, fmt.Errorf("read what %s executed: %w", inv.Runner, err)
		}
		b.add(t)
		if !slices.ContainsFunc(inv.Tests, func(t tests.Test) bool { return rec.sources.files[t.Path] != nil }) {
			unrecorded = append(unrecorded, inv.Dir)
		}
	}
	recording := b.recording(after, report)
	if len(recording.Tests) == 0 {
		return nil, ErrNothingRecorded
	}
	recording.Unrecorded = unrecorded
	return recording, nil
}

func (rec *Recorder) traceOf(parent *os.Root, name string) (*trace, error) {
	folder, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	t, err := readTrace(folder)
	if err != nil {
		return nil, err
	}
	return t, rec.goPlan.addTo(t, folder)
}
