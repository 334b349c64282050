// Package scan lists the source files of a tree, as git would, with a stamp for each.
//
// It reads .gitignore files itself, so a folder need not be a git repo, and asks git
// only which of the ignored files are tracked. It follows no symbolic link.
package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"mars/indexer/graph"
)

// ErrTooManyFiles reports a tree that is past the Scanner's limit.
var ErrTooManyFiles = errors.New("too many files")

// entriesPerFile bounds the walk through files that are not source, as a multiple of MaxFiles.
const entriesPerFile = 10

// File is a source file.
type File struct {
	Path  string // from the root, with forward slashes
	Stamp Stamp
}

// Listing is the outcome of a scan. Its lists are in path order.
type Listing struct {
	Files   []File
	Skipped []graph.Skipped
	Unread  []string // the files that are Noted
}

// Scanner lists one tree. It is safe for concurrent use.
type Scanner struct {
	Root   string // a real, absolute path
	Wanted func(path string) bool
	// Noted, if set, picks files that are not wanted, but whose paths are.
	Noted        func(path string) bool
	MaxFiles     int
	MaxFileBytes int64

	tracked trackedCache
}

// Scan lists the tree. If visit is set, it is called, concurrently, with every
// folder whose content decides the listing, before that folder is read.
func (s *Scanner) Scan(ctx context.Context, visit func(dir string)) (*Listing, error) {
	if visit == nil {
		visit = func(string) {}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &walk{Scanner: s, visit: visit, stop: stop, helpers: make(chan struct{}, runtime.GOMAXPROCS(0))}
	root := &folder{}
	w.folder(ctx, root, w.enterRepo(ctx, ""))
	w.running.Wait()
	w.Files = root.appendFiles(make([]File, 0, w.files.Load()))
	w.addTracked(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	slices.Sort(w.Unread)
	SortSkipped(w.Skipped)
	w.Skipped = slices.Compact(w.Skipped)
	return &w.Listing, nil
}

func compareFiles(a, b File) int { return strings.Compare(a.Path, b.Path) }

// SortSkipped puts skipped files in path order.
func SortSkipped(all []graph.Skipped) {
	slices.SortFunc(all, func(a, b graph.Skipped) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Reason, b.Reason))
	})
}

type walk struct {
	*Scanner
	visit   func(dir string)
	stop    context.CancelCauseFunc
	helpers chan struct{}
	running sync.WaitGroup
	entries atomic.Int64
	files   atomic.Int64

	mu sync.Mutex
	Listing
	repos []*repo
}

func (w *walk) absolute(rel string) string { return filepath.Join(w.Root, rel) }

// folder is what a walk finds in one folder. Each sorts its own content, so that no core is left to sort the whole tree.
type folder struct {
	path  string // empty, or ending in a slash
	files []File
	below []*folder
}

// appendFiles appends all the files in and below a folder, in path order.
func (f *folder) appendFiles(all []File) []File {
	files := f.files
	for _, sub := range f.below {
		before, _ := slices.BinarySearchFunc(files, File{Path: sub.path}, compareFiles)
		all, files = sub.appendFiles(append(all, files[:before]...)), files[before:]
	}
	return append(all, files...)
}

// folder fills in a folder and all below it.
func (w *walk) folder(ctx context.Context, f *folder, rules *ignoreRules) {
	if ctx.Err() != nil {
		return
	}
	absolute := w.absolute(f.path)
	w.visit(absolute)
	rules, err := w.read(ctx, f, absolute, rules)
	switch {
	case err == nil:
	case f.path == "":
		w.stop(fmt.Errorf("read %s: %w", w.Root, err))
	case !errors.Is(err, fs.ErrNotExist):
		w.skip(strings.TrimSuffix(f.path, "/"), Unreadable(err))
	}
	for _, sub := range f.below {
		select {
		case w.helpers <- struct{}{}:
			w.running.Go(func() {
				w.folder(ctx, sub, rules)
				<-w.helpers
			})
		default:
			w.folder(ctx, sub, rules)
		}
	}
}

// read lists the files and subfolders of one folder, and returns the rules for those.
func (w *walk) read(ctx context.Context, f *folder, absolute string, rules *ignoreRules) (*ignoreRules, error) {
	fd, err := unix.Open(absolute, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	opened := os.NewFile(uintptr(fd), absolute)
	defer opened.Close()
	entries, err := opened.ReadDir(-1)
	if err != nil {
		return nil, err
	}
	if w.entries.Add(int64(len(entries))) > entriesPerFile*int64(max(w.MaxFiles, 10000)) {
		w.stop(ErrTooManyFiles)
	}
	if rules = w.rulesIn(ctx, f.path, entries, rules); rules == nil {
		return nil, nil
	}
	f.files = make([]File, 0, len(entries))
	for _, entry := range entries {
		name := entry.Name()
		rel := f.path + name
		if entry.IsDir() {
			if name != ".git" && !rules.ignores(rel, name, true) {
				f.below = append(f.below, &folder{path: rel + "/"})
			}
		} else if w.Wanted(rel) && !rules.ignores(rel, name, false) {
			if file, ok := w.file(fd, name, rel); ok {
				f.files = append(f.files, file)
			}
		} else if w.Noted != nil && w.Noted(rel) && !rules.ignores(rel, name, false) {
			w.note(rel)
		}
	}
	w.count(len(f.files))
	slices.SortFunc(f.files, compareFiles)
	slices.SortFunc(f.below, func(a, b *folder) int { return strings.Compare(a.path, b.path) })
	return rules, nil
}

// rulesIn returns the rules inside a folder, or nil if it is no part of the tree.
func (w *walk) rulesIn(ctx context.Context, dir string, entries []fs.DirEntry, rules *ignoreRules) *ignoreRules {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if dir != "" && has(".git") {
		if own, common := gitDirs(w.absolute(dir)); own != common {
			return nil // a linked worktree has a graph of its own
		}
		rules = w.enterRepo(ctx, dir)
	} else if dir != "" && has("pyvenv.cfg") {
		rules.repo.ignoredAny.Store(true)
		return nil
	}
	if has(".gitignore") {
		return rules.with(dir, readSmallFile(w.absolute(dir+".gitignore")))
	}
	return rules
}

// file stamps a wanted file, which name locates from the folder fd.
func (w *walk) file(fd int, name, rel string) (File, bool) {
	var stat unix.Stat_t
	err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	switch kind := stat.Mode & unix.S_IFMT; {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		w.skip(rel, Unreadable(err))
	case kind == unix.S_IFLNK:
		// A link that stays inside the tree is covered by its target.
		if target, err := filepath.EvalSymlinks(w.absolute(rel)); err == nil && !strings.HasPrefix(target, w.Root+"/") {
			w.skip(rel, "a symbolic link that leads out of the repo")
		}
	case kind != unix.S_IFREG:
	case !utf8.ValidString(rel):
		w.skip(rel, "its name is not UTF-8")
	case stat.Size > w.MaxFileBytes:
		w.skip(rel, TooLarge(w.MaxFileBytes))
	default:
		return File{Path: rel, Stamp: stampOf(&stat)}, true
	}
	return File{}, false
}

func (w *walk) count(files int) {
	if w.files.Add(int64(files)) > int64(w.MaxFiles) {
		w.stop(ErrTooManyFiles)
	}
}

func (w *walk) note(rel string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Unread = append(w.Unread, rel)
}

func (w *walk) skip(rel, reason string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Skipped = append(w.Skipped, graph.Skipped{Path: strings.ToValidUTF8(path.Clean(rel), "\uFFFD"), Reason: reason})
}

// Unreadable words a failed read as a reason for skipping.
func Unreadable(err error) string {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return "cannot be read: " + err.Error()
}

// TooLarge words the size limit as a reason for skipping.
func TooLarge(limit int64) string {
	return fmt.Sprintf("larger than %d bytes (code_intel.max_file_bytes)", limit)
}
