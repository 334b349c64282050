package indexer

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/store"
)

// The questions across repos keep caches of their own in a folder beside each graph. One of them, the summary, exists only
// while it describes the graph, so that it can be trusted without opening the graph.

// SideDir returns the folder beside a graph's file.
func SideDir(graphPath string) string { return graphPath + ".cross" }

// SummaryPath returns the file of a graph's summary.
func SummaryPath(graphPath string) string { return filepath.Join(SideDir(graphPath), "summary.json") }

// Signature changes whenever some languages would give a tree another graph.
func Signature(languages []lang.Language) string { return signatureOf(languages) }

// GraphPath returns the graph's file.
func (ix *Index) GraphPath() string { return ix.options.GraphPath }

// dropSummary must be called, under the lock, before the graph is changed.
func (ix *Index) dropSummary() { _ = os.Remove(SummaryPath(ix.options.GraphPath)) } // mostly there is none

// ReadVersion is Read for a caller that has just compared the tree with one version of the graph. While the graph is still that
// version, the tree is not scanned again.
func (ix *Index) ReadVersion(ctx context.Context, version store.Version, freshness graph.Freshness, use func(graph.Reader) error) error {
	snapshot, err := ix.db.Read(ctx)
	if err == nil && snapshot.Manifest.Version != version {
		snapshot.Close()
		return ErrOtherVersion
	}
	if err == nil {
		err = ix.answer(snapshot, freshness, use)
	}
	if errors.Is(err, store.ErrDamaged) {
		return ErrOtherVersion
	}
	return err
}

// ErrOtherVersion says that ReadVersion found another graph or a damaged one. Read copes with both.
var ErrOtherVersion = errors.New("the graph has changed")

// Stored is a snapshot as the store holds it, without the edges and names that frameworks add when it is read.
type Stored struct {
	*store.Snapshot
	index *Index
}

// StoredOf returns what lies behind a Reader that an Index gave. It lasts as long as the Reader.
func StoredOf(r graph.Reader) Stored {
	own, _ := framework.Wire(r).Reader.(*reader)
	return Stored{own.Snapshot, own.index}
}

// WhileCurrent calls write, and keeps the graph from changing meanwhile. It does nothing if a refresh has overtaken the
// snapshot or is under way.
func (s Stored) WhileCurrent(ctx context.Context, write func() error) error {
	lock := s.index.lockFile()
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if current, err := s.index.manifest(ctx); err != nil || current.Version != s.Manifest.Version {
		return err
	}
	return write()
}
