package home

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const lockSuffix = ".lock"

// Scratch is a folder that lives as long as the process that made it. A lock beside it, which the
// kernel drops when that process dies, tells Sweep whether it is still in use.
type Scratch struct {
	Dir  string
	lock *flock.Flock
}

// NewScratch makes the folder parent/name and holds it.
func NewScratch(parent, name string) (*Scratch, error) {
	if err := MkdirAll(parent); err != nil {
		return nil, err
	}
	dir := filepath.Join(parent, name)
	// The lock comes first, so that Sweep never sees the folder unheld.
	lock := flock.New(dir + lockSuffix)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	if err := MkdirAll(dir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Scratch{dir, lock}, nil
}

// Remove deletes the folder and lets go of it.
func (s *Scratch) Remove() error {
	return errors.Join(RemoveAll(s.Dir), os.Remove(s.lock.Path()), s.lock.Close())
}

// Sweep removes the scratch folders under parent whose process has died, and returns the names of
// those still held.
func Sweep(parent string) (held []string, err error) {
	entries, err := os.ReadDir(parent)
	if os.IsNotExist(err) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), lockSuffix) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		scratch := Scratch{dir, flock.New(dir + lockSuffix)}
		if free, _ := scratch.lock.TryLock(); free {
			err = errors.Join(err, scratch.Remove())
		} else {
			held = append(held, entry.Name())
		}
	}
	return held, err
}

// RemoveAll is os.RemoveAll for trees with read-only folders, such as a Go module cache.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // a folder that stays closed is reported by the removal below
		}
		return nil
	})
	return os.RemoveAll(dir)
}
