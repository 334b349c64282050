package scan

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"mars/internal/git"
)

// repo is the root of the tree, or a git repo nested in it, such as a submodule.
type repo struct {
	dir        string // from the root: empty, or ending in a slash
	gitDir     string // empty outside git
	ignoredAny atomic.Bool
}

// gitDirs returns the git folder of a work tree, and the one it shares with
// the repo's other work trees. Both are empty outside git.
func gitDirs(dir string) (own, common string) {
	from := func(base, text string) string {
		if text = strings.TrimSpace(text); filepath.IsAbs(text) {
			return text
		}
		return filepath.Join(base, text)
	}
	own = filepath.Join(dir, ".git")
	if info, err := os.Stat(own); err != nil {
		return "", ""
	} else if !info.IsDir() {
		own = from(dir, strings.TrimPrefix(readSmallFile(own), "gitdir:"))
	}
	return filepath.Clean(own), filepath.Clean(from(own, readSmallFile(filepath.Join(own, "commondir"))))
}

// enterRepo returns the rules that hold throughout the repo at dir.
func (w *walk) enterRepo(ctx context.Context, dir string) *ignoreRules {
	own, common := gitDirs(w.absolute(dir))
	r := &repo{dir: dir, gitDir: own}
	w.mu.Lock()
	w.repos = append(w.repos, r)
	w.mu.Unlock()
	rules := (&ignoreRules{repo: r}).with(dir, builtinIgnores)
	if own == "" {
		return rules
	}
	w.visit(own)
	w.visit(filepath.Join(common, "info"))
	return rules.with(dir, userIgnores(ctx, w.absolute(dir), common)).with(dir, readUserFile(filepath.Join(common, "info", "exclude")))
}

// addTracked adds the files that git tracks in spite of an ignore rule. Files stays sorted.
func (w *walk) addTracked(ctx context.Context) {
	var more []File
	realDirs := map[string]bool{".": true}
	for _, r := range w.repos {
		if r.gitDir == "" || !r.ignoredAny.Load() || ctx.Err() != nil {
			continue
		}
		for name := range strings.SplitSeq(w.tracked.list(ctx, w.absolute(r.dir), r.gitDir), "\x00") {
			rel := r.dir + name
			if _, listed := slices.BinarySearchFunc(w.Files, File{Path: rel}, compareFiles); listed {
				continue
			}
			if filepath.IsLocal(name) && w.Wanted(rel) && w.isRealDir(path.Dir(rel), realDirs) {
				if file, ok := w.file(unix.AT_FDCWD, w.absolute(rel), rel); ok {
					more = append(more, file)
				}
			}
		}
	}
	if len(more) > 0 {
		w.count(len(more))
		w.Files = append(w.Files, more...)
		slices.SortFunc(w.Files, compareFiles)
		w.Files = slices.CompactFunc(w.Files, func(a, b File) bool { return a.Path == b.Path })
	}
}

// isRealDir reports whether dir is a folder that no symbolic link leads to.
func (w *walk) isRealDir(dir string, known map[string]bool) bool {
	isReal, ok := known[dir]
	if !ok && w.isRealDir(path.Dir(dir), known) {
		info, err := os.Lstat(w.absolute(dir))
		if isReal = err == nil && info.IsDir(); isReal {
			w.visit(w.absolute(dir))
		}
		known[dir] = isReal
	}
	return isReal
}

// Tracked reports whether the nearest git repo around a file, within the tree, tracks it.
func (s *Scanner) Tracked(ctx context.Context, rel string) bool {
	for dir := path.Dir(rel); ; dir = path.Dir(dir) {
		absolute := filepath.Join(s.Root, dir)
		if own, _ := gitDirs(absolute); own != "" {
			name, names := strings.TrimPrefix(rel, dir+"/")+"\x00", s.tracked.list(ctx, absolute, own)
			return strings.HasPrefix(names, name) || strings.Contains(names, "\x00"+name)
		}
		if dir == "." {
			return false
		}
	}
}

// trackedCache remembers what git tracks for as long as a repo's index file is unchanged.
type trackedCache struct {
	mu    sync.Mutex
	lists map[string]trackedList
}

type trackedList struct {
	index Stamp
	names string // separated by NUL
}

// list returns the tracked paths. Where git cannot say, the ignore rules stand.
func (c *trackedCache) list(ctx context.Context, dir, gitDir string) string {
	now := time.Now()
	var stat unix.Stat_t
	if unix.Stat(filepath.Join(gitDir, "index"), &stat) != nil {
		return ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.lists[dir]; known.index == stampOf(&stat) {
		return known.names
	}
	names, err := git.Output(ctx, dir, "ls-files", "-z")
	if err != nil {
		return ""
	}
	if c.lists == nil {
		c.lists = map[string]trackedList{}
	}
	c.lists[dir] = trackedList{index: stampOf(&stat).unlessRecent(now), names: string(names)}
	return c.lists[dir].names
}
