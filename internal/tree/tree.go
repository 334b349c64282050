// Package tree reads a repo's small text files alike from its working tree and from a commit.
//
// The text goes into prompts, so no symlink is followed: a repo could aim one at a credential.
package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mars/internal/git"
)

// MaxBytes bounds one file.
const MaxBytes = 256 << 10

// Tree is a repo's files at Commit, or in its working tree if Commit is empty.
type Tree struct {
	Root   string // a real path
	Commit string
}

// Read returns a file's text, with Unix line ends. The error of a missing file is fs.ErrNotExist.
func (t Tree) Read(ctx context.Context, name string) (string, error) {
	read := t.readFile
	if t.Commit != "" {
		read = t.readBlob
	}
	data, err := read(ctx, name)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

// List returns the paths of what a folder holds, in order. A missing folder holds nothing.
func (t Tree) List(ctx context.Context, dir string) ([]string, error) {
	if t.Commit != "" {
		out, err := git.Output(ctx, t.Root, "--literal-pathspecs", "ls-tree", "-z", "--name-only", t.Commit, "--", dir+"/")
		return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
	}
	entries, err := os.ReadDir(filepath.Join(t.Root, dir))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = path.Join(dir, entry.Name())
	}
	return names, err
}

func (t Tree) readFile(_ context.Context, name string) ([]byte, error) {
	file := filepath.Join(t.Root, name)
	info, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	resolved, _ := filepath.EvalSymlinks(file) // a broken link is refused like any other
	if err := admit(info.Mode().IsRegular() && resolved == file, info.Size()); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

func (t Tree) readBlob(ctx context.Context, name string) ([]byte, error) {
	entry, err := git.Text(ctx, t.Root, "--literal-pathspecs", "ls-tree", "--long", t.Commit, "--", name)
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(entry) // mode, type, id, size, path
	if len(fields) < 5 {
		return nil, fs.ErrNotExist
	}
	size, _ := strconv.ParseInt(fields[3], 10, 64) // a folder has none, and is refused by its mode
	if err := admit(strings.HasPrefix(fields[0], "100"), size); err != nil {
		return nil, err
	}
	return git.Output(ctx, t.Root, "cat-file", "blob", fields[2])
}

func admit(regular bool, size int64) error {
	if !regular {
		return errors.New("not a plain file (symlinks are not followed)")
	}
	if size > MaxBytes {
		return fmt.Errorf("larger than the limit of %d KiB", MaxBytes>>10)
	}
	return nil
}
