package indexer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/gofrs/flock"

	"mars/indexer/scan"
	"mars/indexer/store"
)

// A view is the graph of one tree. Each leaves a card in the cache folder, with a
// sample of its files, so that a new tree can start from a copy of the most similar
// graph on the host. Similarity needs no git, so it holds for clones, worktrees and copies alike.
//
// A temporary view whose tree has gone is an orphan. The next tree like it takes the file over, which spares the copy.

// sampleSize is the number of files on a card.
const sampleSize = 48

// A job leaves two orphans, and the next job of its repo takes both.
const (
	maxOrphans     = 4
	orphanLifetime = time.Hour
)

type viewCard struct {
	Root      string   `json:"root"`
	Graph     string   `json:"graph"`
	Temporary bool     `json:"temporary"`
	Signature string   `json:"signature"`
	Files     int      `json:"files"`
	Sample    []uint64 `json:"sample"` // the lowest fingerprints

	path    string
	written time.Time
	gain    int // the files that it would spare some tree from indexing
}

func (c viewCard) isOrphan() bool { return c.Temporary && !exists(c.Root) }

func fingerprint(path string, size int64) uint64 {
	return xxhash.Sum64String(path) + uint64(size)*0x9e3779b97f4a7c15
}

func viewsDir(cacheDir string) string { return filepath.Join(cacheDir, "views") }

func viewFile(cacheDir, name, extension string) string {
	hash := store.HashOf([]byte(name))
	return filepath.Join(viewsDir(cacheDir), fmt.Sprintf("%x%s", hash[:8], extension))
}

// ViewPath returns the file of the temporary view of the tree at a real path.
func ViewPath(cacheDir, root string) string { return viewFile(cacheDir, root, ".db") }

// advertise writes this view's card, if it has none or a tenth of its files changed.
// A card only saves time, so failures are dropped.
func (ix *Index) advertise(m *store.Manifest, changed int) {
	path := viewFile(ix.options.CacheDir, ix.options.GraphPath, ".json")
	now := time.Now()
	if 10*changed < len(m.Entries) && os.Chtimes(path, now, now) == nil {
		return
	}
	card := viewCard{Root: ix.options.Root, Graph: ix.options.GraphPath, Temporary: ix.temporary, Signature: ix.signature,
		Files: len(m.Entries)}
	for i := range m.Entries {
		card.Sample = append(card.Sample, fingerprint(m.Entries[i].Path, m.Entries[i].Stamp.Size))
	}
	slices.Sort(card.Sample)
	card.Sample = card.Sample[:min(len(card.Sample), sampleSize)]
	if text, err := json.Marshal(card); err == nil && makeParent(path) == nil {
		_ = os.WriteFile(path, text, 0o600)
	}
}

// readCards returns the host's cards, the most recently refreshed first.
func readCards(cacheDir string) []viewCard {
	entries, _ := os.ReadDir(viewsDir(cacheDir))
	var cards []viewCard
	for _, entry := range entries {
		card := viewCard{path: filepath.Join(viewsDir(cacheDir), entry.Name())}
		if !strings.HasSuffix(card.path, ".json") {
			continue
		}
		text, _ := os.ReadFile(card.path)
		if info, err := entry.Info(); err == nil && json.Unmarshal(text, &card) == nil {
			card.written = info.ModTime()
			cards = append(cards, card)
		}
	}
	slices.SortFunc(cards, func(a, b viewCard) int { return b.written.Compare(a.written) })
	return cards
}

// nearest returns the cards of the graphs that would save work as a start for these files, the best first.
func (ix *Index) nearest(cards []viewCard, files []scan.File) (useful []viewCard) {
	have := make(map[uint64]bool, len(files))
	for _, f := range files {
		have[fingerprint(f.Path, f.Stamp.Size)] = true
	}
	for _, card := range cards {
		if card.Signature != ix.signature || card.Graph == ix.options.GraphPath || len(card.Sample) == 0 {
			continue
		}
		matches := 0
		for _, print := range card.Sample {
			if have[print] {
				matches++
			}
		}
		shared := min(card.Files*matches/len(card.Sample), len(files))
		// Copying a file that then has to be removed is not free either.
		if card.gain = shared - (card.Files-shared)/2; card.gain > len(files)/4 {
			if card.isOrphan() {
				card.gain += 1 + card.gain/100 // a copy takes about as long as indexing that share of the files
			}
			useful = append(useful, card)
		}
	}
	slices.SortStableFunc(useful, func(a, b viewCard) int { return b.gain - a.gain })
	return useful
}

// seed starts an absent graph from the nearest view, and returns the plan that then applies.
func (ix *Index) seed(ctx context.Context, p *plan) (*plan, error) {
	// A checkout adds nothing to the cache, and in a large fleet a small one is indexed sooner than the cards are read.
	const cardsPerFile, fewCards = 10, 100
	if cards, _ := os.ReadDir(viewsDir(ix.options.CacheDir)); !ix.temporary && len(cards) > fewCards+cardsPerFile*len(p.listing.Files) {
		return p, nil
	}
	sources := ix.nearest(readCards(ix.options.CacheDir), p.listing.Files)
	defer Evict(ix.options.CacheDir, ix.options.Limits.CacheBytes) // not before the source has been used
	if len(sources) == 0 || makeParent(ix.options.GraphPath) != nil {
		return p, nil
	}
	lock := ix.lockFile()
	if locked, _ := lock.TryLock(); !locked {
		return p, nil // another process is building it
	}
	defer func() { _ = lock.Unlock() }()
	if m, err := ix.manifest(ctx); err != nil || m.Version != 0 {
		return p, err
	}
	ix.dropSummary()
	err := ix.startFrom(ctx, sources)
	var base *store.Manifest
	if err == nil {
		base, err = ix.manifest(ctx)
	}
	if err != nil {
		return p, cmp.Or(ctx.Err(), ix.db.Reset()) // build it from the source instead
	}
	ix.advertise(base, len(base.Entries))
	return ix.compare(ctx, base, p.listing)
}

// startFrom tries the sources in order until one has been moved or copied here. Another tree may just have taken one.
func (ix *Index) startFrom(ctx context.Context, sources []viewCard) (err error) {
	for _, source := range sources {
		if source.isOrphan() {
			err = ix.takeOver(ctx, source.Graph)
		} else {
			err = ix.db.CopyFrom(ctx, source.Graph)
		}
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}

// takeOver holds an orphan's lock, so that no other tree copies the file while it is moved.
func (ix *Index) takeOver(ctx context.Context, orphan string) error {
	lock := flock.New(orphan + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return cmp.Or(err, errors.New("another tree is taking it"))
	}
	defer func() { _, _ = os.Remove(lock.Path()), lock.Unlock() }()
	if ix.db.MoveFrom(orphan) == nil {
		return nil
	}
	return ix.db.CopyFrom(ctx, orphan)
}

// Evict deletes the orphans but the latest few, and then the least recently refreshed temporary views, orphans first, until
// the rest fit in maxBytes. It runs whenever a graph is begun.
func Evict(cacheDir string, maxBytes int64) {
	var live, orphans []viewCard
	for _, card := range readCards(cacheDir) {
		switch {
		case !exists(card.Graph):
			evict(card)
		case !card.Temporary:
		case exists(card.Root):
			live = append(live, card)
		case len(orphans) < maxOrphans && time.Since(card.written) < orphanLifetime:
			orphans = append(orphans, card)
		default:
			evict(card)
		}
	}
	var used int64
	for i, card := range append(live, orphans...) {
		if info, err := os.Stat(card.Graph); err == nil && (used+info.Size() <= maxBytes || i == 0 && len(live) > 0) {
			used += info.Size()
		} else {
			evict(card)
		}
	}
}

func evict(card viewCard) {
	if card.Temporary {
		lock := flock.New(card.Graph + ".lock")
		if locked, _ := lock.TryLock(); !locked {
			return
		}
		defer func() { _ = lock.Unlock() }()
		_ = os.RemoveAll(SideDir(card.Graph))
		if _ = store.Remove(card.Graph); !exists(card.Root) {
			_ = os.Remove(lock.Path()) // with its tree gone, nobody can be waiting for it
		}
	}
	_ = os.Remove(card.path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
