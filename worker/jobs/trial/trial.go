// Package trial runs one benchmark trial: given a change, what does a text
// search find, and what does the code graph?
//
// Both arms run in one job, one after the other, on the same tree, and are held
// to the same list length. Neither knows what it is expected to find.
package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mars/configs"
	"mars/indexer"
	"mars/indexer/briefing"
	"mars/indexer/graph"
	"mars/indexer/graphs"
	"mars/indexer/impact"
	"mars/indexer/query"
	"mars/internal/git"
	"mars/internal/home"
	"mars/protocol"
	"mars/worker"
)

// listLimit is the length of each list of either arm: code_impact's default.
const listLimit = 50

// Executor runs trial jobs.
type Executor struct {
	Home     home.Home
	Settings configs.CodeIntel
}

// Execute implements worker.Executor.
func (e Executor) Execute(ctx context.Context, task *worker.Task) (protocol.Result, error) {
	spec, root := *task.Job.Trial, task.Job.Repo.Root
	if task.Job.Commit != "" {
		clone, err := task.Checkout(ctx)
		if err != nil {
			return protocol.Result{}, err
		}
		if root = clone.Dir; len(spec.Patch) > 0 {
			if err := git.Stream(ctx, root, bytes.NewReader(spec.Patch), nil, "apply", "--index", "--whitespace=nowarn"); err != nil {
				return protocol.Result{}, err
			}
		}
	}
	result, err := e.run(ctx, root, spec)
	if err != nil {
		return protocol.Result{}, err
	}
	body, err := json.Marshal(result)
	return protocol.Result{Body: body}, err
}

// found is an arm's raw answer.
type found struct {
	protocol.ByKind[[]string]
	bytes int
}

func (e Executor) run(ctx context.Context, root string, spec protocol.TrialSpec) (r protocol.TrialResult, err error) {
	changes, err := changesIn(ctx, root, spec.ChangedPaths)
	if err != nil {
		return r, err
	}
	r.Changed, r.Absent = []string{}, []string{}
	for _, c := range changes {
		if Exists(root, c.Path) {
			r.Changed = append(r.Changed, c.Path)
		} else {
			r.Absent = append(r.Absent, c.Path)
		}
	}
	index, err := graphs.Open(e.Home, e.Settings, root)
	if err != nil {
		return r, err
	}
	defer index.Close()
	report, err := index.Refresh(ctx, indexer.RefreshOptions{})
	if err != nil {
		return r, err
	}
	r.IndexMS, r.Note = report.DurationMS, report.Message

	arms := []struct {
		into *protocol.Arm
		look func() (found, error)
	}{
		{&r.Control, func() (found, error) { return control(ctx, root, spec.ChangedPaths) }},
		{&r.Treatment, func() (found, error) { return treatment(ctx, index, spec.ChangedPaths, len(r.Changed)) }},
	}
	if spec.TreatmentFirst {
		slices.Reverse(arms)
	}
	for _, arm := range arms {
		start := time.Now()
		answer, err := arm.look()
		if err != nil {
			return r, err
		}
		arm.into.DurationMS, arm.into.ContextBytes = float64(time.Since(start).Microseconds())/1000, answer.bytes
		for kind, paths := range answer.Each() {
			*arm.into.Listed.Each()[kind] = discovered(root, *paths, r.Changed)
		}
	}
	return r, nil
}

// discovered keeps what an arm found by itself.
func discovered(root string, paths, changed []string) []string {
	kept := []string{}
	for _, path := range paths {
		if _, given := slices.BinarySearch(changed, path); !given && len(kept) < listLimit && Exists(root, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// treatment is what an agent gets from the graph: the context block, and code_impact's answer.
func treatment(ctx context.Context, index *indexer.Index, paths []string, changed int) (answer found, err error) {
	// Its lists start with the changed paths, which the control's do not spend their length on.
	request := impact.Request{Paths: paths, Limit: min(listLimit+changed, query.MaxLimit)}
	err = index.Read(ctx, func(r graph.Reader) error {
		block, err := briefing.Build(ctx, r, briefing.Request{Change: request})
		if err != nil {
			return fmt.Errorf("ask the graph: %w", err)
		}
		impact := block.Impact
		answer.Files, answer.Tests, answer.Docs = impact.Files, impact.Tests, slices.Concat(impact.Docs, impact.Features, impact.Tickets)
		answer.bytes = len(block.Text) + len(impact.Text())
		return nil
	})
	return answer, err
}

// Exists reports whether a tree has a file at path.
func Exists(root, path string) bool {
	info, err := os.Lstat(filepath.Join(root, path))
	return err == nil && !info.IsDir()
}
