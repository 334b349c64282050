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
	lock, err := holdFile(dir + lockSuffix)
	if err != nil {
		return nil, err
	}
	if err := MkdirAll(dir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Scratch{dir, lock}, nil
}

// holdFile locks the file at path. Sweep may delete a new file just before it is locked, and then it starts again.
func holdFile(path string) (*flock.Flock, error) {
	for {
		lock := flock.New(path)
		if err := lock.Lock(); err != nil {
			return nil, err
		}
		if isCurrent(lock) {
			return lock, nil
		}
		if err := lock.Close(); err != nil {
			return nil, err
		}
	}
}

// isCurrent reports whether the locked file is still the one at its path.
func isCurrent(lock *flock.Flock) bool {
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

// Remove deletes the folder and lets go of it. If that fails, the lock file stays, for Sweep to find.
func (s *Scratch) Remove() error {
	defer s.lock.Close()
	if err := RemoveAll(s.Dir); err != nil {
		return err
	}
	return os.RemoveAll(s.lock.Path())
}

// Sweep removes the scratch folders under parent whose process has died, and returns the names of
// those still held.
func Sweep(parent string) (held []string, err error) {
	entries, err := os.ReadDir(parent)
	if os.IsNotExist(err) {
		return nil, nil
	}
	for _, entry := range entries {
		// Every folder has a lock, but a killed process may leave a lock with no folder.
		name, isLock := strings.CutSuffix(entry.Name(), lockSuffix)
		if !isLock {
			continue
		}
		dir := filepath.Join(parent, name)
		scratch := Scratch{dir, flock.New(dir + lockSuffix)}
		if free, _ := scratch.lock.TryLock(); free && isCurrent(scratch.lock) {
			err = errors.Join(err, scratch.Remove())
		} else {
			held, err = append(held, name), errors.Join(err, scratch.lock.Close())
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
