package tests

import (
	"bytes"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path"
	"slices"
)

// maxFileBytes bounds a project file or a test's source. A larger one reads as empty.
const maxFileBytes = 16 << 20

// tree is a repo as the runners see it. It remembers what it read, and is for one goroutine.
type tree struct {
	files fs.FS
	// settings holds tests.yaml and the packages' scripts. It is files, unless the caller names another tree.
	settings fs.FS
	// installed reports whether a program is on the PATH.
	installed func(program string) bool

	regular   map[string]bool
	texts     map[string][]byte
	manifests map[string]*manifest
}

func openTree(root string, settings fs.FS) *tree { return newTree(os.DirFS(root), settings) }

func newTree(files, settings fs.FS) *tree {
	if settings == nil {
		settings = files
	}
	onPath := func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}
	return &tree{files, settings, onPath, map[string]bool{}, map[string][]byte{}, map[string]*manifest{}}
}

// has reports whether dir holds one of the files.
func (t *tree) has(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		file := path.Join(dir, name)
		found, known := t.regular[file]
		if !known {
			info, err := fs.Stat(t.files, file)
			found = err == nil && info.Mode().IsRegular()
			t.regular[file] = found
		}
		return found
	})
}

func (t *tree) hasFolder(dir, name string) bool {
	info, err := fs.Stat(t.files, path.Join(dir, name))
	return err == nil && info.IsDir()
}

// matching lists the names in dir that match a pattern.
func (t *tree) matching(dir, pattern string) (names []string) {
	entries, _ := fs.ReadDir(t.files, dir)
	for _, entry := range entries {
		if ok, _ := path.Match(pattern, entry.Name()); ok && !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// read returns a file less any byte-order mark, or nothing if it cannot be read.
func (t *tree) read(file string) []byte {
	text, known := t.texts[file]
	if !known {
		text = contents(t.files, file)
		t.texts[file] = text
	}
	return text
}

func (t *tree) contains(file, text string) bool { return bytes.Contains(t.read(file), []byte(text)) }

// contents reads only regular files, since a pipe or a link to a device has no end.
func contents(files fs.FS, name string) []byte {
	if info, err := fs.Stat(files, name); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil
	}
	data, _ := fs.ReadFile(files, name)
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

// nearest returns the closest folder, from dir upwards, that holds one of the files.
func (t *tree) nearest(dir string, names ...string) (string, bool) {
	for dir := range upwards(dir) {
		if t.has(dir, names...) {
			return dir, true
		}
	}
	return ".", false
}

// upwards yields dir and each folder above it, ending with the root.
func upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != path.Dir(dir) {
			dir = path.Dir(dir)
		}
	}
}

// outermost returns the folder closest to the root, from dir upwards, that holds one of the files.
func (t *tree) outermost(dir string, names ...string) (found string, ok bool) {
	for dir := range upwards(dir) {
		if t.has(dir, names...) {
			found, ok = dir, true
		}
	}
	return found, ok
}
