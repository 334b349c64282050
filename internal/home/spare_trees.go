package home

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// SpareTreesDir holds the files of finished clones, from which later ones are made.
func (h Home) SpareTreesDir() string { return h.Cache("spare-trees") }

// SpareTrees lists the folders in SpareTreesDir that belong to a repo, or with "*" to any.
func (h Home) SpareTrees(repoID string) (dirs []string) {
	names, _ := fs.Glob(os.DirFS(h.SpareTreesDir()), repoID+".*") // an id has no special characters
	for _, name := range names {
		dirs = append(dirs, filepath.Join(h.SpareTreesDir(), name))
	}
	return dirs
}

// RemoveSpareTree deletes one of SpareTrees. It moves it away first, so that no job takes a tree that is being deleted.
func (h Home) RemoveSpareTree(dir string) error {
	scratch, err := NewScratch(h.Work(), "old-tree-"+rand.Text())
	if err != nil {
		return err
	}
	if err = os.Rename(dir, filepath.Join(scratch.Dir, "tree")); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, scratch.Remove())
}
