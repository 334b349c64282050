// Package index runs index jobs, which bring a repo's code graph up to date.
//
// On the repo's host it reads the working tree. For a pinned commit, or on another host, it reads the one checkout that the
// host keeps of the repo.
package index

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"syscall"

	"mars/configs"
	"mars/indexer"
	"mars/indexer/cross"
	"mars/indexer/graph"
	"mars/indexer/graphs"
	"mars/internal/home"
	"mars/protocol"
	"mars/worker"
)

// Executor refreshes the graph of a working tree or, for a pinned job or a repo on another host,
// of this host's mirror.
type Executor struct {
	Home     home.Home
	Settings configs.CodeIntel
}

// Result is the result of an index job.
type Result struct {
	graph.Report
	// Commit is set when a commit was indexed, not the working tree.
	Commit string `json:"commit,omitempty"`
}

// Execute implements worker.Executor.
func (e Executor) Execute(ctx context.Context, task *worker.Task) (protocol.Result, error) {
	result, err := e.index(ctx, task)
	if err != nil {
		return protocol.Result{}, err
	}
	body, err := json.Marshal(result)
	return protocol.Result{Body: body, Counters: protocol.Counters{
		protocol.IndexRefreshes:    1,
		protocol.IndexFilesIndexed: int64(result.FilesIndexed),
		protocol.IndexFilesRemoved: int64(result.FilesRemoved),
		protocol.IndexFilesSkipped: int64(len(result.Skipped)),
		protocol.IndexMillis:       result.DurationMS,
	}}, err
}

func (e Executor) index(ctx context.Context, task *worker.Task) (result Result, err error) {
	if task.HasTree() && task.Job.Commit == "" {
		result.Report, err = e.refresh(ctx, task, task.Job.Repo.Root)
		if err == nil && result.FilesIndexed+result.FilesRemoved > 0 {
			repos := cross.Repos{{Root: task.Job.Repo.Root}}
			err = cross.Fleet{Home: e.Home, Settings: e.Settings, Repos: repos}.Summarize(ctx)
		}
		return result, err
	}
	err = task.WithTree(ctx, func(dir, commit string) (err error) {
		result.Commit = commit
		result.Report, err = e.refresh(ctx, task, dir)
		return err
	})
	return result, err
}

func (e Executor) refresh(ctx context.Context, task *worker.Task, root string) (graph.Report, error) {
	options := graphs.Options(e.Home, e.Settings, root)
	options.Progress = func(p indexer.Progress) { task.Progress(protocol.Progress(p)) }
	index, err := indexer.Open(options)
	if err != nil {
		return graph.Report{}, err
	}
	defer index.Close()
	report, err := index.Refresh(ctx, indexer.RefreshOptions{Full: task.Job.Index.Full})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOSPC) {
		return report, err
	}
	// The repo's content never fails a refresh, so anything else is the host's trouble.
	return report, worker.Transient(err)
}
