package roles

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"mars/internal/failure"
	"mars/internal/tree"
)

// File is one file that Init writes.
type File struct {
	Path string // from the repo's root
	Text string
}

// Scaffold returns the built-in roles as the files of the repo at root.
func Scaffold(root string) []File {
	name := "name: " + strconv.Quote(filepath.Base(root))
	files := []File{{ManifestPath, strings.Replace(builtinFile("manifest.yaml"), "name: built-in", name, 1)}}
	prompts, _ := builtin.ReadDir("builtin/roles") // embedded
	for _, entry := range prompts {
		name := "roles/" + entry.Name()
		files = append(files, File{path.Join(Dir, name), builtinFile(name)})
	}
	return files
}

// Untouched reports whether the file is in the repo just as Init writes it.
func (f File) Untouched(ctx context.Context, root string) bool {
	text, err := tree.Tree{Root: root}.Read(ctx, f.Path)
	return err == nil && text == f.Text
}

// Init writes the scaffold, and returns the paths that it wrote and those that it left as they were.
func Init(root string, force bool) (written, kept []string, err error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	for _, folder := range []string{Dir, Dir + "/roles"} {
		if info, err := dir.Lstat(folder); err == nil && !info.IsDir() {
			return nil, nil, failure.New(failure.Refused, "%s is not a plain folder", folder).Try("move it away")
		}
	}
	// The manifest that Init would write beside a misnamed one would silently take its place.
	if err := refuseMisnamed(context.Background(), tree.Tree{Root: root}); err != nil {
		return nil, nil, failure.New(failure.Refused, "%w", err)
	}
	written, kept = []string{}, []string{}
	for _, file := range Scaffold(root) {
		if _, err := dir.Lstat(file.Path); !force && !errors.Is(err, fs.ErrNotExist) {
			kept = append(kept, file.Path)
			continue
		}
		if err := replace(dir, file); err != nil {
			return written, kept, err
		}
		written = append(written, file.Path)
	}
	return written, kept, nil
}

// replace writes a file whole, and over a symlink rather than through it.
func replace(dir *os.Root, file File) error {
	if err := dir.MkdirAll(path.Dir(file.Path), 0o777); err != nil {
		return err
	}
	temp := file.Path + "." + rand.Text()
	defer func() { _ = dir.Remove(temp) }() // gone already, if all went well
	if err := dir.WriteFile(temp, []byte(file.Text), 0o666); err != nil {
		return err
	}
	return dir.Rename(temp, file.Path)
}
