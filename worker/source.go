package worker

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"mars/internal/bus"
	"mars/protocol"
	"mars/worker/workspace"
)

// Checkout makes a private clone at the job's commit, with its history. It is removed when the job ends.
func (t *Task) Checkout(ctx context.Context) (*workspace.Workspace, error) {
	source, commit := t.Job.Repo.Root, t.Job.Commit
	if !t.HasTree() {
		mirror, fetched, err := t.Mirror(ctx)
		if err != nil {
			return nil, err
		}
		source, commit = mirror.Dir, fetched
	}
	dir, err := t.Scratch()
	if err != nil {
		return nil, err
	}
	return workspace.Clone(ctx, source, filepath.Join(dir, workspace.Name(t.Job.Repo)), commit, t.Job.OwnBranch())
}

// Mirror brings the job's commit into this host's mirror of the repo, which then stays until the job ends.
func (t *Task) Mirror(ctx context.Context) (mirror *workspace.Mirror, commit string, err error) {
	if mirror, err = t.worker.mirrors.Open(ctx, t.Job.Repo); err != nil {
		return nil, "", err
	}
	t.onEnd(mirror.Close)
	commit, err = mirror.Fetch(ctx, t.Job.Commit, func(have []string, add workspace.AddBundle) (string, error) {
		source, err := bus.Insist[protocol.Source](ctx, t.worker.Conn, protocol.SourceSubject, protocol.SourceRequest{Lease: t.lease, Have: have})
		if err != nil {
			return "", Transient(fmt.Errorf("get the source: %w", err))
		}
		if source.Bundle == "" {
			return source.Commit, nil
		}
		return source.Commit, t.download(ctx, source.Bundle, func(path string) error { return add(path, source) })
	})
	return mirror, commit, err
}

// ReturnWork commits what is uncommitted in a clone, under message, and sends the clone's new
// commits to the coordinator. Put what it returns in the Result; it is nil if nothing changed.
func (t *Task) ReturnWork(clone *workspace.Workspace, message string) (*protocol.Work, error) {
	work, err := clone.Work(t.leased, message)
	if err != nil || work == nil {
		return nil, err
	}
	if work.Bundle, err = t.upload("work", func(w io.Writer) error { return clone.WriteBundle(t.leased, w, work) }); err != nil {
		return nil, err
	}
	return work, nil
}
