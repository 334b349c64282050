package workspace

import (
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mars/internal/home"
)

// Writing and deleting the files is most of what a clone of a large repo costs. So a clone that is no longer needed leaves the
// files that its job did not touch as a spare tree, and a later clone of the repo starts from those. pristine.go says how
// mars knows that a file is untouched.
//
// A spare tree is a folder named <repo id>.<bytes>.<random>. It is made and taken by renaming, so it is whole or absent.
const (
	spareFiles = "files"
	spareList  = "list"

	maxSpares     = 12
	maxSpareBytes = 2 << 30 // of all together
	spareLifetime = time.Hour
)

// Spares is where the spare trees of one repo are kept. With the zero value, none is used or kept.
type Spares struct {
	Home   home.Home
	RepoID string
}

// take moves a spare tree to dir, which must not exist, and returns the list of its files. It returns nil if there is none.
func (s Spares) take(dir string) (*pristine, error) {
	if s.RepoID == "" {
		return nil, nil
	}
	if err := home.MkdirAll(filepath.Dir(dir)); err != nil {
		return nil, err
	}
	for _, spare := range s.Home.SpareTrees(s.RepoID) {
		// Another job may have been quicker, or dir may be on another file system.
		if os.Rename(filepath.Join(spare, spareFiles), dir) != nil {
			continue
		}
		list := readList(filepath.Join(spare, spareList))
		return list, errors.Join(os.RemoveAll(spare), home.RemoveAll(filepath.Join(dir, ".git")))
	}
	return nil, nil
}

// readList returns an empty list for a file that cannot be read. No file of the tree is used then.
func readList(path string) *pristine {
	var list pristine
	file, err := os.Open(path)
	if err != nil {
		return &list
	}
	defer file.Close()
	if gob.NewDecoder(file).Decode(&list) != nil {
		return &pristine{}
	}
	return &list
}

// Retire ends the use of a clone, in which no process may be left. If it was given Spares, its untouched files move there.
// The caller removes whatever stays in Dir.
func (w *Workspace) Retire() error {
	list := w.pristine
	if w.pristine = nil; list == nil || list.bytes() > maxSpareBytes || !list.isUntouchedFolder(w.Dir, ".") {
		return nil
	}
	kept, err := list.removeOthers(w.Dir, nil)
	if err != nil || len(kept) == 0 {
		return err
	}
	staged, err := os.MkdirTemp(filepath.Dir(w.Dir), "spare")
	if err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(staged, spareList))
	if err != nil {
		return err
	}
	parent := w.spares.Home.SpareTreesDir()
	err = errors.Join(gob.NewEncoder(file).Encode(list), file.Close(), os.Rename(w.Dir, filepath.Join(staged, spareFiles)), home.MkdirAll(parent))
	if err != nil {
		return err
	}
	if os.Rename(staged, filepath.Join(parent, fmt.Sprintf("%s.%d.%s", w.spares.RepoID, list.bytes(), rand.Text()))) != nil {
		return nil // the cache is on another file system
	}
	return TrimSpares(w.spares.Home)
}

// TrimSpares deletes the spare trees that have gone unused for long, and the oldest of those over the limits.
func TrimSpares(h home.Home) (err error) {
	var spares []os.FileInfo
	for _, dir := range h.SpareTrees("*") {
		if info, err := os.Stat(dir); err == nil {
			spares = append(spares, info)
		}
	}
	slices.SortFunc(spares, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, spare := range spares {
		bytes, _ := strconv.ParseInt(strings.Split(spare.Name(), ".")[1], 10, 64)
		if total += bytes; i >= maxSpares || total > maxSpareBytes || time.Since(spare.ModTime()) > spareLifetime {
			err = errors.Join(err, h.RemoveSpareTree(filepath.Join(h.SpareTreesDir(), spare.Name())))
		}
	}
	return err
}
