package git

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"mars/internal/home"
	"mars/internal/lazy"
)

// mars reads and writes Git LFS's pointers and its store itself. A worker then needs no git-lfs, and nothing is ever
// fetched from a server that a repo's .lfsconfig names.

// MaxPointerBytes is the bound that the specification of Git LFS sets on a pointer.
const MaxPointerBytes = 1024

var pointerText = lazy.Regexp(`\Aversion https://\S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize \d+\s*\z`)

// ParsePointer returns the id of the LFS object that text points to, or "" if text is no pointer.
func ParsePointer(text []byte) string {
	if match := pointerText().FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

// Pointers maps those of the objects that are LFS pointers to the ids of their LFS objects.
func (r Repo) Pointers(ctx context.Context, ids []string) (map[string]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	small, err := r.SmallBlobs(ctx, ids, MaxPointerBytes)
	if err != nil {
		return nil, err
	}
	pointers := map[string]string{}
	return pointers, r.EachBlob(ctx, small, func(id string, content io.Reader) error {
		text, err := io.ReadAll(content)
		if oid := ParsePointer(text); oid != "" {
			pointers[id] = oid
		}
		return err
	})
}

// LFSStore is a folder of LFS objects, laid out as git-lfs does it.
type LFSStore string

// LFSStore returns the repo's store, which need not exist.
func (r Repo) LFSStore(ctx context.Context) (LFSStore, error) {
	common, err := r.Text(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	storage := r.Settings(ctx, `^lfs\.storage$`)["lfs.storage"]
	if storage == "" {
		storage = "lfs"
	}
	return LFSStore(filepath.Join(home.PathFrom(common, storage), "objects")), err
}

// Path is the file of one object.
func (s LFSStore) Path(oid string) string { return filepath.Join(string(s), oid[:2], oid[2:4], oid) }

// Has reports whether the store holds an object.
func (s LFSStore) Has(oid string) bool {
	info, err := os.Lstat(s.Path(oid))
	return err == nil && info.Mode().IsRegular()
}

// Add stores content under its own hash, and returns the pointer to it.
func (s LFSStore) Add(content io.Reader) (pointer string, err error) {
	if err := os.MkdirAll(string(s), 0o777); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(filepath.Dir(string(s)), "mars-*")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, sum), content)
	if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return "", err
	}
	oid := hex.EncodeToString(sum.Sum(nil))
	if err := os.MkdirAll(filepath.Dir(s.Path(oid)), 0o777); err != nil {
		return "", err
	}
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, size), os.Rename(file.Name(), s.Path(oid))
}

// AddFile is Add for the content of a file.
func (s LFSStore) AddFile(path string) (pointer string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return s.Add(file)
}

// ExtractLFS adds each file of a commit to a store. That is how LFS objects travel in a bundle.
func (r Repo) ExtractLFS(ctx context.Context, commit string, to LFSStore) error {
	entries, err := r.Entries(ctx, commit)
	if err != nil {
		return err
	}
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.ID)
	}
	return r.EachBlob(ctx, ids, func(_ string, content io.Reader) error {
		_, err := to.Add(content)
		return err
	})
}
