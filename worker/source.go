package worker

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"mars/internal/bus"
	"mars/internal/source"
	"mars/protocol"
	"mars/worker/workspace"
)

// Checkout makes a private clone at the job's commit, with its history. It is removed when the job ends.
func (t *Task) Checkout(ctx context.Context) (*workspace.Workspace, error) {
	return t.CheckoutAt(ctx, t.Job.Commit)
}

// CheckoutAt is Checkout for any commit of a repo that is on this host. Another host sends only the job's own commit.
func (t *Task) CheckoutAt(ctx context.Context, commit string) (*workspace.Workspace, error) {
	_, src, err := t.source(ctx, commit)
	if err != nil {
		return nil, err
	}
	dir, err := t.Scratch()
	if err != nil {
		return nil, err
	}
	options := workspace.Options{
		Source: src, Dir: filepath.Join(dir, workspace.Name(t.Job.Repo)), Branch: t.Job.OwnBranch(), Author: t.worker.Config.Commits.Author,
	}
	// Outside the sandbox a process can outlive its job, and could then write into the next job's clone.
	if t.Job.Profile != protocol.ProfileHost {
		options.Spares = workspace.Spares{Home: t.worker.Home, RepoID: t.Job.Repo.ID}
	}
	clone, err := workspace.New(ctx, options)
	if err == nil {
		t.onEnd(clone.Retire)
	}
	return clone, err
}

// WithTree checks the job's commit out, for the call of read, in the one folder that this host keeps for the repo.
// That folder's graph is the one that this host keeps of the repo.
func (t *Task) WithTree(ctx context.Context, read func(dir, commit string) error) error {
	mirror, src, err := t.source(ctx, t.Job.Commit)
	if err != nil {
		return err
	}
	return mirror.WithTree(ctx, func(dir string) error {
		if err := workspace.SyncTree(ctx, src, dir); err != nil {
			return err
		}
		return read(dir, src.Commit())
	})
}

// source brings a commit into this host's mirror of the repo, which then stays until the job ends.
func (t *Task) source(ctx context.Context, commit string) (mirror *source.Mirror, src source.Source, err error) {
	if mirror, err = t.worker.mirrors.Open(ctx, t.Job.Repo.ID); err != nil {
		return nil, src, err
	}
	t.onEnd(mirror.Close)
	if t.HasTree() {
		src, err = mirror.Read(ctx, t.Job.Repo.Root, commit)
		return mirror, src, err
	}
	if commit != t.Job.Commit {
		return nil, src, fmt.Errorf("commit %s is not the job's, and the repo is on another host", commit)
	}
	src, err = mirror.Receive(ctx, func(have []string, add func(archive string) error) error {
		request := protocol.SourceRequest{Lease: t.lease, Have: have}
		packed, err := bus.AskUntilAnswered[protocol.Source](ctx, t.worker.Conn, protocol.SourceSubject, request)
		if err != nil {
			return Transient(fmt.Errorf("get the source: %w", err))
		}
		return t.download(ctx, packed.Archive, add)
	})
	return mirror, src, err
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
