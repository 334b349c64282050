package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"mars/internal/home"
)

// CacheDir is where a confined process finds Sandbox.Cache. It is the same
// everywhere, so that what a set-up command builds there can be reused.
const CacheDir = "/var/cache/mars"

// cacheMount shows the shared cache so that what a command writes stays with its Job. That takes an overlay,
// or else a copy.
//
// Two mounts must not write one layer. So a command that runs beside the Job's others names a folder for a layer of its own.
func (s Sandbox) cacheMount(bwrap, ownLayer string) (mount, error) {
	if s.Cache != "" {
		if err := os.MkdirAll(s.Cache, 0o700); err != nil {
			return mount{}, fmt.Errorf("make the sandbox's cache: %w", err)
		}
		if s.FillsCache {
			return bind(s.Cache, CacheDir), nil
		}
	}
	dir, err := s.Job.dir(s.Scratch)
	if err != nil {
		return mount{}, err
	}
	jobs, err := overlay(s.Cache, filepath.Join(dir, "cache"), CacheDir)
	if err != nil {
		return mount{}, err
	}
	written := filepath.Join(jobs.layer, "files")
	switch shared, _ := os.ReadDir(s.Cache); {
	case len(shared) == 0:
		return bind(written, CacheDir), nil
	case !canOverlay(bwrap, dir):
		return bind(written, CacheDir), s.Job.copyCache(s.Cache, written)
	case ownLayer == "":
		return jobs, nil
	}
	own, err := overlay(s.Cache, ownLayer, CacheDir)
	own.above = written
	return own, err
}

// overlays maps a bwrap program and a folder of scratch folders to whether overlays work with them.
var overlays sync.Map

// canOverlay tries an overlay in a Job's folder. It takes bubblewrap 0.11, Linux 5.11, and a file system that can hold a layer.
func canOverlay(bwrap, dir string) bool {
	key := [2]string{bwrap, filepath.Dir(dir)}
	if works, known := overlays.Load(key); known {
		return works == true
	}
	trial, err := os.MkdirTemp(dir, "overlay")
	if err != nil {
		return false
	}
	defer func() { _ = home.RemoveAll(trial) }() // what stays goes with the Job
	m, err := overlay("/usr", trial, CacheDir)
	if err == nil {
		_, err = probe(bwrap, m)
	}
	overlays.Store(key, err == nil)
	return err == nil
}

// copyCache gives the Job the shared cache's files that it lacks.
func (j *Job) copyCache(shared, own string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cacheCopied {
		return nil
	}
	from, err := os.OpenRoot(shared)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(own)
	if err != nil {
		return err
	}
	defer to.Close()
	err = fs.WalkDir(from.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = copyEntry(from, to, name, entry)
		}
		if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) { // the Job has its own, or a set-up has just removed it
			return nil
		}
		return err
	})
	j.cacheCopied = err == nil
	return err
}

func (j *Job) noteCacheGrew() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cacheCopied = false
}

func copyEntry(from, to *os.Root, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return to.Mkdir(name, 0o755)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	case !info.Mode().IsRegular():
		return nil
	}
	in, err := from.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in) // shares the blocks where the file system can
	return errors.Join(err, out.Close(), to.Chtimes(name, info.ModTime(), info.ModTime()))
}
