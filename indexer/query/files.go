package query

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
	"mars/indexer/project"
)

func IsTest(f graph.File) bool { return f.Flags&graph.TestFile != 0 }

// HoldsTests also counts ordinary source with tests inside.
func HoldsTests(f graph.File) bool { return f.Flags&(graph.TestFile|graph.InlineTests) != 0 }

// ServesTests reports whether a file is a test or exists for the tests' sake.
func ServesTests(f graph.File) bool { return f.Flags&(graph.TestFile|graph.TestSupport) != 0 }

func IsCode(f graph.File) bool {
	return f.Flags&graph.Config == 0 && !docs.IsDoc(f.Language) && f.Flags&graph.Template == 0
}

// FilesWithin returns the indexed files below dir.
func FilesWithin(r graph.Reader, dir string) []graph.File {
	files := r.Files()
	if dir == "." {
		return files
	}
	from := func(p string) int {
		i, _ := slices.BinarySearchFunc(files, p, func(f graph.File, p string) int { return strings.Compare(f.Path, p) })
		return i
	}
	return files[from(dir+"/"):from(dir+"0")] // '0' follows '/'
}

// FilesIn returns the indexed files that stand directly in dir.
func FilesIn(r graph.Reader, dir string) []graph.File {
	var files []graph.File
	for _, f := range FilesWithin(r, dir) {
		if DirOf(f.Path) == dir {
			files = append(files, f)
		}
	}
	return files
}

// UnderFolder reports whether any folder above file has one of the names.
func UnderFolder(file string, names ...string) bool {
	for folder := range strings.SplitSeq(file[:max(0, strings.LastIndexByte(file, '/'))], "/") {
		if slices.Contains(names, folder) {
			return true
		}
	}
	return false
}

// Stem returns a file's name up to its first dot.
func Stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return name
}

// RepoPath spells a path as the graph does. ok is false for one that leaves the tree.
func RepoPath(r graph.Reader, name string) (clean string, ok bool) {
	if filepath.IsAbs(name) {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil && !project.Holds(r.Root(), name) {
			name = filepath.Join(dir, filepath.Base(name))
		}
		if rel, err := filepath.Rel(r.Root(), name); err == nil {
			name = rel
		}
	}
	clean = path.Clean(filepath.ToSlash(name))
	return clean, filepath.IsLocal(clean)
}

// ReadNow reads the first most bytes of a file as it is in the tree, less any byte-order mark, following no link out of it.
func ReadNow(r graph.Reader, file string, most int64) ([]byte, error) {
	root, err := os.OpenRoot(r.Root())
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Lstat(file); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", file)
	}
	f, err := root.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, most))
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// LineRange returns lines first to last of source, counting from 1.
func LineRange(source []byte, first, last int) []byte {
	start, end, n := len(source), 0, 0
	for line := range bytes.Lines(source) {
		if n++; n > last {
			break
		}
		if n == first {
			start = end
		}
		end += len(line)
	}
	return source[min(start, end):end]
}

// ModuleName returns the name by which a file is known: its stem, or its folder's name for the file
// that stands for a folder.
func ModuleName(file string) string {
	switch name := Stem(file); name {
	case "index", "__init__", "mod":
		return path.Base(path.Dir(file))
	default:
		return name
	}
}

// FirstLine returns where a symbol starts, counting the comment above it.
func FirstLine(s graph.Symbol) int {
	if s.DocStart > 0 {
		return min(s.StartLine, s.DocStart)
	}
	return s.StartLine
}

func Exists(r graph.Reader, file string) bool {
	_, err := os.Lstat(filepath.Join(r.Root(), file))
	return err == nil
}

// DirOf is path.Dir for a path that is clean already.
func DirOf(file string) string {
	if slash := strings.LastIndexByte(file, '/'); slash > 0 {
		return file[:slash]
	}
	return "."
}
