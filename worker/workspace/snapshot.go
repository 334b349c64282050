package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mars/internal/git"
	"mars/internal/source"
	"mars/protocol"
)

// Snapshot returns the job's work so far, and leaves HEAD, the index and the files as they are. The uncommitted edits
// become a last commit, so the snapshot can be delivered like the result of Work. It is nil if the job has done nothing.
//
// last is the previous snapshot or nil. If nothing has changed since, Snapshot returns last and false.
func (w *Workspace) Snapshot(ctx context.Context, last *protocol.Work) (work *protocol.Work, changed bool, err error) {
	var at protocol.Position
	var tree string
	var both errgroup.Group
	both.Go(func() (err error) {
		at, err = w.position(ctx)
		return err
	})
	both.Go(func() (err error) {
		tree, err = w.treeOfFiles(ctx)
		return err
	})
	if err := both.Wait(); err != nil {
		return nil, false, err
	}
	at.Tree = tree
	if last != nil && last.Position != nil && reflect.DeepEqual(at, *last.Position) {
		return last, false, nil
	}
	head := at.Commit
	if at.Tree != w.resolve(ctx, "HEAD^{tree}") {
		args := []string{"commit-tree", at.Tree}
		if at.Commit != "" {
			args = append(args, "-p", at.Commit)
		}
		if head, err = w.repo.Feed(ctx, "Keep the uncommitted work of an interrupted job\n", args...); err != nil {
			return nil, false, err
		}
	}
	if work, err = w.newCommits(ctx, at, head); err != nil {
		return nil, false, err
	}
	if work != nil {
		work.Position = &at
	}
	return work, work != nil || last != nil, nil
}

// treeOfFiles returns the tree that CommitAll would commit. It stages into a copy of the index.
func (w *Workspace) treeOfFiles(ctx context.Context) (string, error) {
	p, err := w.plan(ctx, skipSubmoduleFiles)
	if err != nil {
		return "", err
	}
	// A link keeps the index's time, by which git tells what to read again. Git replaces an index, and never writes into one.
	index := w.gitPath("snapshot-index")
	if err := errors.Join(os.RemoveAll(index), os.RemoveAll(index+".lock"), source.Link(w.gitPath("index"), index)); err != nil {
		return "", err
	}
	defer os.Remove(index)
	return w.stage(ctx, w.repo.WithEnv("GIT_INDEX_FILE="+index), p)
}

// Restore brings a fresh clone of the same base to where a Snapshot was taken. The edits that were uncommitted
// are uncommitted again. bundle is the file that WriteBundle wrote for work.
func (w *Workspace) Restore(ctx context.Context, bundle string, work *protocol.Work) error {
	at := work.Position
	if at == nil || !git.IsID(at.Tree) {
		return errors.New("the work is not a snapshot")
	}
	if err := w.repo.ReadBundle(ctx, bundle); err != nil {
		return err
	}
	if work.LFS != "" {
		if err := w.repo.ExtractLFS(ctx, work.LFS, w.lfs()); err != nil {
			return err
		}
	}
	written, err := w.restoreFiles(ctx, at.Tree)
	if err != nil {
		return fmt.Errorf("restore the files: %w", err)
	}
	if err := w.restoreRefs(ctx, *at); err != nil || at.Commit == "" {
		return err
	}
	if err := w.repo.Run(ctx, "read-tree", "--reset", at.Commit); err != nil {
		return err
	}
	// An ignored file is in the snapshot only because the job staged it by force.
	ignored, _ := w.repo.Records(ctx, written, "check-ignore", "-z", "--stdin") // fails when none is ignored
	_, err = w.repo.Records(ctx, ignored, "update-index", "--add", "-z", "--stdin")
	return err
}

// restoreFiles makes the index and the files those of a tree, and returns the paths that it wrote.
func (w *Workspace) restoreFiles(ctx context.Context, tree string) ([]string, error) {
	records, err := w.repo.Records(ctx, nil, "diff-tree", "-r", "-z", "--no-renames", "--diff-filter=d", w.Base, tree)
	if err != nil {
		return nil, err
	}
	var written []git.Entry
	for ; len(records) >= 2; records = records[2:] {
		fields := strings.Fields(records[0]) // :old-mode new-mode old-id new-id status
		written = append(written, git.Entry{Mode: fields[1], ID: fields[3], Path: records[1]})
	}
	overwritten := slices.DeleteFunc(paths(written), func(name string) bool { return !w.absent[name] })
	if _, err := w.repo.Records(ctx, overwritten, "update-index", "--no-skip-worktree", "-z", "--stdin"); err != nil {
		return nil, err
	}
	if err := w.repo.Run(ctx, "read-tree", "--reset", "-u", tree); err != nil {
		return nil, err
	}
	attributes, err := w.repo.Attributes(ctx, paths(written))
	if err != nil {
		return nil, err
	}
	inLFS := slices.DeleteFunc(slices.Clone(written), func(e git.Entry) bool { return !e.IsFile() || attributes[e.Path]["filter"] != "lfs" })
	if _, err := w.fillLFS(ctx, inLFS); err != nil {
		return nil, err
	}
	_, err = w.recordAsUnchanged(written)
	return paths(written), err
}

func (w *Workspace) restoreRefs(ctx context.Context, at protocol.Position) error {
	var updates []string
	for name, id := range at.Branches {
		updates = append(updates, "update "+name, id, "")
	}
	if _, err := w.repo.Records(ctx, updates, "update-ref", "-z", "--stdin"); err != nil {
		return err
	}
	for _, stash := range slices.Backward(at.Stashes) {
		if err := w.repo.Run(ctx, "stash", "store", "--quiet", "--", stash); err != nil {
			return err
		}
	}
	if at.Ref != "" {
		return w.repo.Run(ctx, "symbolic-ref", "--", "HEAD", at.Ref)
	}
	return w.repo.Run(ctx, "update-ref", "--no-deref", "--", "HEAD", at.Commit)
}
