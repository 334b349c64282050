// Package indexer keeps the code graph of a tree in step with its files.
//
// A refresh scans the tree, extracts the files whose content changed, links those
// and the files that depended on what changed, and commits all of it at once. Any
// number of goroutines and processes may use one graph: writers take turns under a
// file lock, and readers see snapshots. Nothing is written inside the tree.
package indexer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"mars/indexer/framework"
	"mars/indexer/lang"
	"mars/indexer/project"
	"mars/indexer/scan"
	"mars/indexer/store"
)

// Limits bound the work of a refresh. A zero field takes its default.
type Limits struct {
	MaxFiles     int           // source files in a tree
	MaxFileBytes int64         // the size of one file
	ParseTime    time.Duration // to extract one file; linking a folder gets ten times as long
	CacheBytes   int64         // the fact cache, and apart from it the temporary views
}

// DefaultLimits are well above what real repos need.
var DefaultLimits = Limits{MaxFiles: 200_000, MaxFileBytes: 10 << 20, ParseTime: 30 * time.Second, CacheBytes: 2 << 30}

// Progress says how far a refresh is through one of its stages.
type Progress struct {
	Stage       string // "extract" or "link"
	Done, Total int    // files
}

// Options say which tree to index, and where to keep the result.
type Options struct {
	Root string
	// GraphPath is the graph's file. If it is empty the graph is a temporary view,
	// kept in CacheDir until soon after its tree goes, or until the cache is full.
	GraphPath string
	// CacheDir is shared by all the trees of a host, so that they share their work.
	CacheDir  string
	Languages []lang.Language
	Limits    Limits
	// AutoRefreshFiles is the most files that Read will index to bring a graph up to date. Unless it is
	// zero, Read builds the first graph whatever its size.
	AutoRefreshFiles int
	// Progress, if set, is called during a refresh, by one goroutine at a time.
	Progress func(Progress)
}

// Index is the graph of one tree. It is safe for concurrent use.
type Index struct {
	options   Options
	temporary bool
	signature string
	scanner   *scan.Scanner
	db        *store.DB
	watcher   atomic.Pointer[watcher]
}

// Open prepares an index. It reads and writes nothing until the index is used.
func Open(options Options) (*Index, error) {
	root, err := filepath.Abs(options.Root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, fmt.Errorf("open the tree to index: %w", err)
	}
	if options.CacheDir == "" {
		return nil, errors.New("open the code graph: no cache folder was given")
	}
	options.Root = root
	options.Limits = options.Limits.orDefaults()
	ix := &Index{options: options, temporary: options.GraphPath == "", signature: signatureOf(options.Languages)}
	if ix.temporary {
		ix.options.GraphPath = ViewPath(options.CacheDir, root)
	}
	ix.db = store.New(ix.options.GraphPath, ix.signature)
	ix.scanner = &scan.Scanner{
		Root: root, MaxFiles: options.Limits.MaxFiles, MaxFileBytes: options.Limits.MaxFileBytes,
		Wanted: func(path string) bool {
			language, _ := ix.languageOf(path)
			return language != nil
		},
		Noted: func(path string) bool { return project.UnreadLanguage(path) != "" },
	}
	return ix, nil
}

func (l Limits) orDefaults() Limits {
	return Limits{
		MaxFiles:     cmp.Or(l.MaxFiles, DefaultLimits.MaxFiles),
		MaxFileBytes: cmp.Or(l.MaxFileBytes, DefaultLimits.MaxFileBytes),
		ParseTime:    cmp.Or(l.ParseTime, DefaultLimits.ParseTime),
		CacheBytes:   cmp.Or(l.CacheBytes, DefaultLimits.CacheBytes),
	}
}

func signatureOf(languages []lang.Language) string {
	var signature strings.Builder
	for _, l := range languages {
		fmt.Fprintf(&signature, "%s %d; ", l.Name(), l.Version())
	}
	fmt.Fprintf(&signature, "frameworks %d", framework.Version)
	return signature.String()
}

// Root returns the real path of the tree.
func (ix *Index) Root() string { return ix.options.Root }

// Close stops watching and releases the graph's file.
func (ix *Index) Close() error {
	if w := ix.watcher.Swap(nil); w != nil {
		w.folders.Close()
	}
	return ix.db.Close()
}

// languageOf returns the language that reads a path, or nil, and the label it gives it.
func (ix *Index) languageOf(path string) (lang.Language, string) {
	for _, l := range ix.options.Languages {
		if label := l.Match(path); label != "" {
			return l, label
		}
	}
	return nil, ""
}

// readFile returns a file's bytes, less any byte-order mark, with their hash and stamp.
func (ix *Index) readFile(path string) ([]byte, store.Hash, scan.Stamp, error) {
	content, stamp, err := scan.Read(filepath.Join(ix.options.Root, path), ix.options.Limits.MaxFileBytes)
	return scan.TrimBOM(content), store.HashOf(content), stamp, err
}

// readIndexed returns the bytes that an entry describes, if the file still has them.
func (ix *Index) readIndexed(e *store.Entry) ([]byte, bool) {
	src, hash, _, err := ix.readFile(e.Path)
	return src, err == nil && hash == e.Hash
}

func makeParent(path string) error { return os.MkdirAll(filepath.Dir(path), 0o700) }
