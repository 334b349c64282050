package record

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mars/indexer/change"
	"mars/internal/git"
)

// A tree identifies the content of every file in a checkout that git does not ignore.
type tree struct {
	commit      string
	ids         map[string]string
	uncommitted map[string]bool
}

// readTree takes the ids of committed files from git, and reads only the others.
func readTree(ctx context.Context, root string) (tree, error) {
	t := tree{ids: map[string]string{}, uncommitted: map[string]bool{}}
	changes, err := change.Since(ctx, root, "")
	if err != nil {
		return t, err
	}
	if t.commit, err = git.Commit(ctx, root, "HEAD"); err == nil {
		listing, err := git.Output(ctx, root, "ls-tree", "-r", "-z", t.commit)
		if err != nil {
			return t, err
		}
		for entry := range strings.SplitSeq(string(listing), "\x00") {
			if about, path, ok := strings.Cut(entry, "\t"); ok {
				t.ids[path] = about[strings.LastIndexByte(about, ' ')+1:]
			}
		}
	} else if !errors.Is(err, git.ErrNoCommit) {
		return t, err
	}
	for _, c := range changes {
		t.uncommitted[c.Path] = true
		// A file that cannot be read gets the empty id, which equals no other.
		if t.ids[c.Path], err = blobID(filepath.Join(root, c.Path), len(t.commit) == 2*sha256.Size); errors.Is(err, fs.ErrNotExist) {
			delete(t.ids, c.Path)
		}
	}
	return t, nil
}

// blobID hashes a file as git would, so that committing it later does not make it look different.
func blobID(file string, useSHA256 bool) (string, error) {
	info, err := os.Lstat(file)
	if err != nil || !info.Mode().IsRegular() {
		return "", err
	}
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	hash := sha1.New()
	if useSHA256 {
		hash = sha256.New()
	}
	if _, err := io.Copy(hash, io.MultiReader(strings.NewReader(fmt.Sprintf("blob %d\x00", info.Size())), f)); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
