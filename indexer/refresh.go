package indexer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mars/indexer/graph"
	"mars/indexer/scan"
	"mars/indexer/store"
	"mars/internal/garbage"
)

// RefreshOptions shape one refresh.
type RefreshOptions struct {
	// Full builds the graph from the source alone, trusting neither it nor any cache.
	Full bool
	// MaxFiles, if above zero, is the most files to index in this pass.
	MaxFiles int
}

// request is a refresh, explicit or on behalf of a query.
type request struct {
	RefreshOptions
	// giveUpAt is the number of changed files above which the graph is left alone. A graph that does not
	// exist yet is built whatever its size, unless this is zero.
	giveUpAt int
}

// outcome is what a refresh did.
type outcome struct {
	manifest                       *store.Manifest
	seen, indexed, removed, linked int
	stale                          int             // files in which the tree still differs from the graph
	deferred                       []graph.Skipped // those of them that were left for a later pass
}

// confirms reports whether the refresh found that a version of the graph matches the tree.
func (o outcome) confirms(version store.Version) bool {
	return version != 0 && o.stale == 0 && o.manifest.Version == version
}

// Refresh brings the graph up to date. If ctx ends first, the graph stays as it was.
func (ix *Index) Refresh(ctx context.Context, options RefreshOptions) (graph.Report, error) {
	start := time.Now()
	done, err := ix.refresh(ctx, request{RefreshOptions: options, giveUpAt: math.MaxInt})
	if errors.Is(err, scan.ErrTooManyFiles) {
		return graph.Report{
			Status: graph.Partial, Message: ix.tooManyFiles(), Unread: map[string]int{}, DurationMS: time.Since(start).Milliseconds(),
			Skipped: []graph.Skipped{{Path: ".", Reason: fmt.Sprintf("more than %d files (code_intel.max_files)", ix.options.Limits.MaxFiles)}},
		}, nil
	} else if err != nil {
		return graph.Report{}, fmt.Errorf("index %s: %w", ix.options.Root, err)
	}
	totals := done.manifest.Totals()
	report := graph.Report{
		Status: graph.Fresh, FilesSeen: done.seen, FilesIndexed: done.indexed, FilesRemoved: done.removed,
		FilesLinked: done.linked, Symbols: totals.Symbols, Edges: totals.Edges, Unread: totals.Unread,
		Skipped: append(done.manifest.AllSkipped(), done.deferred...),
	}
	scan.SortSkipped(report.Skipped)
	if len(report.Skipped) > 0 {
		report.Status, report.Message = graph.Partial, "Some files were skipped; the graph knows nothing of them."
	}
	if done.stale > 0 {
		report.Status, report.Message = graph.Partial, fmt.Sprintf("%s still to index: run code_index again.", countFiles(done.stale))
	}
	if report.Message = strings.TrimSpace(report.Message + " " + totals.UnreadText()); totals.MuchUnread() {
		report.Status = graph.Partial
	}
	report.DurationMS = time.Since(start).Milliseconds()
	return report, nil
}

func countFiles(n int) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprintf("%d files", n)
}

func (ix *Index) tooManyFiles() string {
	return fmt.Sprintf("Nothing was indexed: %s is past the limit of %d files. Name one project with --repo, "+
		"list other folders in .gitignore, or raise code_intel.max_files.", ix.options.Root, ix.options.Limits.MaxFiles)
}

// refresh rebuilds a graph that proves damaged, and goes round again while files change under it.
func (ix *Index) refresh(ctx context.Context, r request) (outcome, error) {
	done, err := ix.pass(ctx, r)
	if errors.Is(err, store.ErrDamaged) {
		if err = ix.discardDamaged(ctx); err == nil {
			done, err = ix.pass(ctx, r)
		}
	}
	r.Full = false
	for again := 0; err == nil && done.indexed > 0 && done.stale > len(done.deferred) && again < 2 && r.MaxFiles <= 0; again++ {
		first := done
		done, err = ix.pass(ctx, r)
		done.indexed, done.removed, done.linked = max(done.indexed, first.indexed), done.removed+first.removed, done.linked+first.linked
	}
	return done, err
}

func (ix *Index) discardDamaged(ctx context.Context) error {
	unlock, err := ix.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return ix.db.Reset()
}

// pass surveys the tree, and takes the lock only if there is something to write.
func (ix *Index) pass(ctx context.Context, r request) (outcome, error) {
	p, err := ix.survey(ctx)
	if err == nil && p.base.Version == 0 && !r.Full {
		p, err = ix.seed(ctx, p)
	}
	if err != nil {
		return outcome{}, err
	}
	if done, noWrite := p.needsNoWrite(r); noWrite {
		return done, nil
	}
	unlock, err := ix.lock(ctx)
	if err != nil {
		return outcome{}, err
	}
	defer unlock()
	if current, err := ix.manifest(ctx); err != nil {
		return outcome{}, err
	} else if current.Version != p.base.Version {
		if p, err = ix.survey(ctx); err != nil {
			return outcome{}, err
		}
		if done, noWrite := p.needsNoWrite(r); noWrite {
			return done, nil
		}
	}
	if r.Full {
		p = &plan{base: &store.Manifest{}, listing: p.listing, changed: p.listing.Files}
	}
	return ix.apply(ctx, p, r)
}

func (p *plan) needsNoWrite(r request) (outcome, bool) {
	done := outcome{manifest: p.base, seen: len(p.listing.Files) + len(p.listing.Skipped)}
	if isFirst := p.base.Version == 0 && r.giveUpAt > 0; len(p.changed) > r.giveUpAt && !isFirst {
		done.stale = len(p.changed) + len(p.removed)
		return done, true
	}
	return done, !r.Full && !p.differs() && len(p.touched) == p.unsettled
}

// apply carries out a plan, under the lock.
func (ix *Index) apply(ctx context.Context, p *plan, r request) (outcome, error) {
	done := outcome{seen: len(p.listing.Files) + len(p.listing.Skipped), removed: len(p.removed)}
	changed := slices.Clone(p.changed)
	if r.MaxFiles > 0 && len(changed) > r.MaxFiles {
		slices.SortFunc(changed, func(a, b scan.File) int { return strings.Compare(a.Path, b.Path) })
		for _, file := range changed[r.MaxFiles:] {
			done.deferred = append(done.deferred, graph.Skipped{Path: file.Path, Reason: "past max_files for this pass"})
		}
		changed = changed[:r.MaxFiles]
	}
	defer garbage.Allow(heapFor(changed, p.listing.Files))()
	w, err := ix.db.Write(ctx, p.base.Version)
	if err != nil {
		return done, err
	}
	defer w.Close()
	for _, file := range p.touched {
		w.Restamp(file.Path, file.Stamp)
	}
	for _, path := range p.removed {
		w.Remove(path)
	}
	if done.indexed, err = ix.extractAll(ctx, w, changed, r.Full); err != nil {
		return done, err
	}
	links := &linkStage{Index: ix, writer: w, first: p.base.Version == 0}
	if err := links.run(ctx); err != nil {
		return done, err
	}
	done.linked, done.stale = links.linked, len(done.deferred)+int(links.moving.Load())
	ix.dropSummary()
	if done.manifest, err = w.Commit(p.listing.Skipped, p.listing.Unread); err != nil {
		return done, err
	}
	ix.advertise(done.manifest, len(changed)+len(p.removed))
	return done, nil
}

// heapFor is the heap that a refresh may fill before it is collected. Linking even one file reads a share of the tree.
func heapFor(changed, tree []scan.File) int64 {
	size := func(files []scan.File) (bytes int64) {
		for _, file := range files {
			bytes += file.Stamp.Size
		}
		return bytes
	}
	return min(16<<20+4*size(changed)+size(tree)/2, 340<<20)
}

func (ix *Index) lockFile() *flock.Flock { return flock.New(ix.options.GraphPath + ".lock") }

// lock waits for this graph's turn to be written.
func (ix *Index) lock(ctx context.Context) (unlock func(), err error) {
	if err := makeParent(ix.options.GraphPath); err != nil {
		return nil, err
	}
	file := ix.lockFile()
	if _, err := file.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for another refresh: %w", err)
	}
	return func() { _ = file.Unlock() }, nil
}
