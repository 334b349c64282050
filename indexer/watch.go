package indexer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"

	"mars/indexer/store"
	"mars/internal/home"
)

const (
	// barrierTimeout is how long a query waits for its barrier before it scans instead.
	barrierTimeout = time.Second
	// maxTrust is how long silence stands in for a scan. Writes through a memory
	// map, or through a hard link outside the tree, raise no event.
	maxTrust = 30 * time.Second
)

// watcher lets a query skip the scan when nothing has happened since the last one.
// It never says what changed: any event, or any doubt, means a scan. A nil watcher always does.
type watcher struct {
	notify   *fsnotify.Watcher
	barriers *home.Scratch // a private folder, watched through the same queue as the tree
	passed   chan string   // the barriers that have come through
	stopped  chan struct{} // closed when the event loop has ended
	events   atomic.Uint64
	blind    atomic.Bool // some folder could not be watched
	folders  sync.Map    // the paths of those that were
	moved    atomic.Bool // one of them may have another path now

	mu       sync.Mutex
	sequence int
	quiet    watchMark // when the tree was last found to match verified
	verified store.Version
}

// watchMark is a moment in the stream of events.
type watchMark struct {
	events uint64
	at     time.Time
}

// Watch makes later reads skip their scan while the tree is quiet. If it fails, or
// where events cannot be trusted to be complete and in order, reads keep scanning.
func (ix *Index) Watch() error {
	if !reliableEvents(ix.options.Root) {
		return nil
	}
	w, err := newWatcher(filepath.Join(ix.options.CacheDir, "barriers"))
	if err != nil {
		return fmt.Errorf("watch %s: %w", ix.options.Root, err)
	}
	if !ix.watcher.CompareAndSwap(nil, w) {
		w.close()
	}
	return nil
}

func newWatcher(parent string) (*watcher, error) {
	_, _ = home.Sweep(parent) // what killed processes left is only clutter
	barriers, err := home.NewScratch(parent, rand.Text())
	if err != nil {
		return nil, err
	}
	notify, err := fsnotify.NewBufferedWatcher(256)
	if err != nil {
		return nil, errors.Join(err, barriers.Remove())
	}
	w := &watcher{notify: notify, barriers: barriers, passed: make(chan string, 16), stopped: make(chan struct{})}
	go w.run()
	if err := notify.Add(barriers.Dir); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *watcher) run() {
	defer close(w.stopped)
	for {
		select {
		case event, open := <-w.notify.Events:
			if !open {
				return
			}
			if filepath.Dir(event.Name) != w.barriers.Dir {
				if _, isFolder := w.folders.Load(event.Name); isFolder && event.Has(fsnotify.Rename) {
					w.moved.Store(true)
				}
				w.events.Add(1)
			} else if event.Has(fsnotify.Create) && len(w.passed) < cap(w.passed) {
				w.passed <- event.Name
			}
		case _, open := <-w.notify.Errors:
			if !open {
				return
			}
			w.moved.Store(true) // the queue overflowed
			w.events.Add(1)
		}
	}
}

func (w *watcher) close() {
	_ = w.notify.Close()
	<-w.stopped
	_ = w.barriers.Remove()
}

// visitor returns what a scan must call for each folder before it reads it.
func (w *watcher) visitor() func(dir string) {
	if w == nil || w.blind.Load() {
		return nil
	}
	return func(dir string) {
		w.folders.Store(dir, true)
		err := w.notify.Add(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) || err == nil && !reliableEvents(dir) {
			w.blind.Store(true)
		}
	}
}

// sync waits until every change made before the call has been counted. It returns
// that moment, and the version that is known to match the tree, or zero.
func (w *watcher) sync(ctx context.Context) (watchMark, store.Version) {
	if w == nil || w.blind.Load() {
		return watchMark{}, 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.passBarrier(ctx) {
		return watchMark{}, 0
	}
	if w.moved.Swap(false) {
		w.unwatchTree()
	}
	now := watchMark{events: w.events.Load(), at: time.Now()}
	if now.events != w.quiet.events || now.at.Sub(w.quiet.at) > maxTrust {
		return now, 0
	}
	return now, w.verified
}

// unwatchTree leaves the next scan to watch every folder afresh. fsnotify goes on knowing the folders
// below a moved one by their old paths, and drops their events once such a path is watched again.
func (w *watcher) unwatchTree() {
	for _, dir := range w.notify.WatchList() {
		if dir != w.barriers.Dir {
			_ = w.notify.Remove(dir) // it may have gone by itself
		}
	}
	w.events.Add(1)
}

// passBarrier raises an event and waits for it. The kernel keeps one queue for
// all of a watcher's folders, so every earlier event arrives first.
func (w *watcher) passBarrier(ctx context.Context) bool {
	w.sequence++
	barrier := filepath.Join(w.barriers.Dir, strconv.Itoa(w.sequence))
	if os.WriteFile(barrier, nil, 0o600) != nil {
		return false
	}
	defer func() { _ = os.Remove(barrier) }()
	ctx, cancel := context.WithTimeout(ctx, barrierTimeout)
	defer cancel()
	for {
		select {
		case name := <-w.passed:
			if name == barrier {
				return true
			}
		case <-ctx.Done():
			return false
		}
	}
}

// verify records that a scan begun after mark found the tree to match a version.
func (w *watcher) verify(mark watchMark, version store.Version) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.quiet, w.verified = mark, version
	}
}
