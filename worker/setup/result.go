package setup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mars/internal/home"
)

const (
	// keptResults is how many results a repo keeps: enough for a few branches with other lock files.
	keptResults = 3
	// relocatedBytes bounds the files in which the clone's path is replaced.
	relocatedBytes = 1 << 20
)

// result is the folder that keeps one run. Its record is written last, so a result that has one is whole.
type result struct{ dir string }

// record says what a run made, and in which clone.
type record struct {
	Dir   string   `json:"dir"`
	Paths []string `json:"paths"`
}

func (r result) recordFile() string { return filepath.Join(r.dir, "record.json") }
func (r result) files() string      { return filepath.Join(r.dir, "files") }

func (r result) read() (rec record, err error) {
	data, err := os.ReadFile(r.recordFile())
	if err != nil {
		return rec, err
	}
	return rec, json.Unmarshal(data, &rec)
}

func (r result) save(ctx context.Context, rec record) error {
	if err := errors.Join(home.RemoveAll(r.dir), home.MkdirAll(r.files())); err != nil {
		return err
	}
	if err := copyPaths(ctx, rec.Dir, r.files(), rec.Paths, strings.NewReplacer()); err != nil {
		return err
	}
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return home.WriteFile(r.recordFile(), data)
}

// restore copies the result into a clone. Virtual environments and editable installs hold the
// path of the clone that made them, which is gone, so scripts and links are pointed at the new one.
func (r result) restore(ctx context.Context, rec record, dir string) error {
	_ = os.Chtimes(r.dir, time.Now(), time.Now()) // only orders the pruning
	return copyPaths(ctx, r.files(), dir, rec.Paths, strings.NewReplacer(rec.Dir, dir))
}

// prune removes all but the results used last. What it cannot remove is tried again next time.
func prune(cache string) {
	entries, _ := os.ReadDir(cache)
	used := func(entry fs.DirEntry) (at time.Time) {
		if info, err := entry.Info(); err == nil {
			at = info.ModTime()
		}
		return at
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return used(b).Compare(used(a)) })
	for _, entry := range entries[min(keptResults, len(entries)):] {
		_ = home.RemoveAll(filepath.Join(cache, entry.Name()))
	}
}

// copier copies between two trees that other people's programs have filled, so no link can lead it out of either.
type copier struct {
	from, to *os.Root
	relocate *strings.Replacer
}

// copyPaths copies files, links and folders. What is there already stays, since a commit put it there.
func copyPaths(ctx context.Context, from, to string, paths []string, relocate *strings.Replacer) (err error) {
	c := copier{relocate: relocate}
	if c.from, err = os.OpenRoot(from); err != nil {
		return err
	}
	defer c.from.Close()
	if c.to, err = os.OpenRoot(to); err != nil {
		return err
	}
	defer c.to.Close()
	for _, name := range paths {
		name = path.Clean(name)
		if !c.makeParents(path.Dir(name)) {
			continue
		}
		if err := c.copy(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// makeParents reports false if a commit has put a file or a link where a folder must go.
func (c copier) makeParents(dir string) bool {
	return dir == "." || c.makeParents(path.Dir(dir)) && c.makeFolder(dir)
}

func (c copier) makeFolder(name string) bool {
	_ = c.to.Mkdir(name, 0o755) // it may exist
	info, err := c.to.Lstat(name)
	return err == nil && info.IsDir()
}

func (c copier) copy(ctx context.Context, name string) error {
	info, err := c.from.Lstat(name)
	switch err = errors.Join(err, ctx.Err()); {
	case err != nil:
	case info.Mode().IsRegular():
		err = c.copyFile(name, info)
	case info.Mode()&fs.ModeSymlink != 0:
		var target string
		if target, err = c.from.Readlink(name); err == nil {
			err = c.to.Symlink(c.relocate.Replace(target), name)
		}
	case info.IsDir() && c.makeFolder(name):
		var entries []fs.DirEntry
		entries, err = fs.ReadDir(c.from.FS(), name)
		for i := 0; i < len(entries) && err == nil; i++ {
			err = c.copy(ctx, path.Join(name, entries[i].Name()))
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (c copier) copyFile(name string, info fs.FileInfo) error {
	in, err := c.from.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	var content io.Reader = in
	if info.Size() <= relocatedBytes {
		data, err := io.ReadAll(in)
		if err != nil {
			return err
		}
		content = bytes.NewReader(data)
		if !bytes.Contains(data, []byte{0}) {
			content = strings.NewReader(c.relocate.Replace(string(data)))
		}
	}
	out, err := c.to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close(), c.to.Chtimes(name, info.ModTime(), info.ModTime()))
}
