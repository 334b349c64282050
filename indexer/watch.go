package indexer

import (
	"sync"
	"time"

	"mars/indexer/store"
	"mars/internal/watch"
)

// maxTrust is how long silence stands in for a scan, since a few kinds of write raise no event.
const maxTrust = 30 * time.Second

// watcher lets a query skip the scan when nothing has happened since the last one.
// Any event, or any doubt, means a scan. A nil watcher always does.
type watcher struct {
	folders *watch.Folders

	mu       sync.Mutex
	quiet    watchMark // when the tree was last found to match verified
	verified store.Version
}

// watchMark is a moment in the stream of events.
type watchMark struct {
	events uint64
	at     time.Time
}

// Watch makes later reads skip their scan while the tree is quiet. Where it cannot be watched, reads keep scanning.
func (ix *Index) Watch() {
	if w := (&watcher{folders: watch.New()}); !ix.watcher.CompareAndSwap(nil, w) {
		w.folders.Close()
	}
}

// visitor returns what a scan must call for each folder before it reads it.
func (w *watcher) visitor() func(dir string) {
	if w == nil {
		return nil
	}
	return func(dir string) { _ = w.folders.Add(dir) } // the scan cannot read a missing or closed folder either
}

// now returns this moment, and the version that is known to match the tree, or zero.
func (w *watcher) now() (watchMark, store.Version) {
	if w == nil {
		return watchMark{}, 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	events, err := w.folders.Events()
	now := watchMark{events: events, at: time.Now()}
	if err != nil || now.events != w.quiet.events || now.at.Sub(w.quiet.at) > maxTrust {
		return now, 0
	}
	return now, w.verified
}

// verify records that a scan begun after mark found the tree to match a version.
func (w *watcher) verify(mark watchMark, version store.Version) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.quiet, w.verified = mark, version
	}
}
