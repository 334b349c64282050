package indexer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/scan"
	"mars/indexer/store"
	"mars/internal/garbage"
)

// Read builds or refreshes the graph, unless it is behind in more than AutoRefreshFiles files, and
// calls use with a snapshot. If the graph proves damaged it is built again and use
// is called once more, so use must not keep anything from an earlier call.
func (ix *Index) Read(ctx context.Context, use func(graph.Reader) error) error {
	return ix.read(ctx, use, false)
}

// ReadEagerly is Read for a use that is quick and only computes. It calls use while the tree is still being
// scanned, and if the graph then proves to be out of date it calls use again.
func (ix *Index) ReadEagerly(ctx context.Context, use func(graph.Reader) error) error {
	return ix.read(ctx, use, ix.watcher.Load() == nil) // with a watcher, a scan mostly means a change
}

func (ix *Index) read(ctx context.Context, use func(graph.Reader) error, eager bool) error {
	err := ix.readFresh(ctx, use, eager)
	if errors.Is(err, store.ErrDamaged) {
		if err = ix.discardDamaged(ctx); err == nil {
			err = ix.readFresh(ctx, use, false)
		}
	}
	return err
}

func (ix *Index) readFresh(ctx context.Context, use func(graph.Reader) error, eager bool) error {
	watcher := ix.watcher.Load()
	mark, verified := watcher.now()
	if verified != 0 {
		snapshot, err := ix.db.Read(ctx)
		if err != nil {
			return err
		}
		if snapshot.Manifest.Version == verified {
			return ix.answer(snapshot, graph.Freshness{Status: graph.Fresh}, use)
		}
		snapshot.Close()
	}
	var done outcome
	var err error
	refresh := func() { done, err = ix.refresh(ctx, request{giveUpAt: ix.options.AutoRefreshFiles}) }
	if !eager {
		refresh()
	} else if version, failure := ix.answerDuring(ctx, refresh, use); err == nil && done.confirms(version) {
		return failure
	}
	freshness := staleness(done.stale)
	freshness.FilesIndexed = done.indexed
	if errors.Is(err, scan.ErrTooManyFiles) {
		freshness = graph.Freshness{Status: graph.Stale, Partial: true, Message: ix.tooManyFiles()}
	} else if err != nil {
		return fmt.Errorf("refresh the graph of %s: %w", ix.options.Root, err)
	} else if done.stale == 0 {
		watcher.verify(mark, done.manifest.Version)
	}
	snapshot, err := ix.db.Read(ctx)
	if err != nil {
		return err
	}
	return ix.answer(snapshot, freshness, use)
}

// answerDuring calls use with the graph as it is, as if that were fresh, while refresh runs. It returns the version
// that it used, or zero if there is no graph to use, and the error of the answer.
func (ix *Index) answerDuring(ctx context.Context, refresh func(), use func(graph.Reader) error) (store.Version, error) {
	snapshot, err := ix.db.Read(ctx)
	var refreshing sync.WaitGroup
	if err == nil {
		defer garbage.Allow(heapToScan(len(snapshot.Manifest.Entries)))()
	}
	refreshing.Go(refresh)
	defer refreshing.Wait()
	if err != nil {
		return 0, err
	}
	if snapshot.Manifest.Version == 0 {
		snapshot.Close()
		return 0, nil
	}
	return snapshot.Manifest.Version, ix.answer(snapshot, graph.Freshness{Status: graph.Fresh}, use)
}

// heapToScan lets a scan of so many files and one answer end without a collection.
func heapToScan(files int) int64 { return min(16<<20+int64(files)<<12, 128<<20) }

// ReadAsIs calls use with a snapshot, and never writes. It still compares the graph
// with the tree, to say how fresh it is; a graph that cannot be opened is missing.
func (ix *Index) ReadAsIs(ctx context.Context, use func(graph.Reader) error) error {
	freshness := graph.Freshness{Status: graph.Stale, Partial: true, Message: ix.tooManyFiles()}
	p, err := ix.survey(ctx)
	switch {
	case err == nil:
		freshness = staleness(len(p.changed) + len(p.removed))
	case errors.Is(err, store.ErrDamaged):
		return ix.answer(store.Empty(), graph.Freshness{}, use)
	case !errors.Is(err, scan.ErrTooManyFiles):
		return fmt.Errorf("check the graph of %s: %w", ix.options.Root, err)
	}
	snapshot, err := ix.db.Read(ctx)
	if err != nil {
		return err
	}
	return ix.answer(snapshot, freshness, use)
}

func staleness(files int) graph.Freshness {
	if files == 0 {
		return graph.Freshness{Status: graph.Fresh}
	}
	return graph.Freshness{
		Status: graph.Stale, StaleFiles: files,
		Message: fmt.Sprintf("The graph is out of date in %s: run code_index.", countFiles(files)),
	}
}

// answer runs use on a snapshot, which it closes.
func (ix *Index) answer(snapshot *store.Snapshot, freshness graph.Freshness, use func(graph.Reader) error) error {
	defer snapshot.Close()
	if snapshot.Manifest.Version == 0 {
		if freshness.Status = graph.Missing; !freshness.Partial {
			freshness.Message = "This repo has no graph yet: run code_index."
		}
	} else if n := len(snapshot.Skipped()); n > 0 {
		freshness.Partial = true
		freshness.Message = strings.TrimSpace(fmt.Sprintf("%s The graph leaves out %s: code_index says why.", freshness.Message, countFiles(n)))
	}
	if totals := snapshot.Totals(); totals.MuchUnread() {
		freshness.Partial, freshness.Message = true, strings.TrimSpace(freshness.Message+" "+totals.UnreadText())
	}
	err := use(framework.Wire(&reader{Snapshot: snapshot, index: ix, freshness: freshness}))
	if failure := snapshot.Err(); failure != nil {
		return fmt.Errorf("read the graph of %s: %w", ix.options.Root, failure)
	}
	return err
}

// reader completes a snapshot with what needs the tree and the languages.
type reader struct {
	*store.Snapshot
	index     *Index
	freshness graph.Freshness
}

func (r *reader) Root() string { return r.index.options.Root }

func (r *reader) Freshness() graph.Freshness { return r.freshness }

func (r *reader) Source(id graph.FileID) ([]byte, error) {
	src, same := r.index.readIndexed(r.Entry(id))
	if !same {
		return nil, fmt.Errorf("%s: %w", r.Entry(id).Path, graph.ErrChanged)
	}
	return src, nil
}

func (r *reader) Outline(ctx context.Context, path string, src []byte) ([]graph.Symbol, error) {
	if language, _ := r.index.languageOf(path); language == nil {
		return nil, nil
	}
	if limit := r.index.options.Limits.MaxFileBytes; int64(len(src)) > limit {
		return nil, fmt.Errorf("%s: %s", path, scan.TooLarge(limit))
	}
	facts, err := r.index.extract(ctx, path, scan.TrimBOM(src))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return facts.Symbols, nil
}
