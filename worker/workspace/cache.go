package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"mars/internal/home"
	"mars/protocol"
)

// Mirrors is a host's cache of mirrors. Past its limit, the least recently used go; the
// graph cache then drops their graphs.
type Mirrors struct {
	home  home.Home
	limit int64
}

// NewMirrors returns the cache of a home, limited to so many bytes.
func NewMirrors(h home.Home, limit int64) *Mirrors { return &Mirrors{h, limit} }

func (c *Mirrors) path(name string) string { return filepath.Join(c.home.Cache("mirrors"), name) }

// Repos lists the ids of the mirrored repos.
func (c *Mirrors) Repos() []string {
	entries, _ := os.ReadDir(c.path("")) // a missing folder is an empty cache
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// Open holds the mirror of a repo, which may be empty.
func (c *Mirrors) Open(ctx context.Context, r protocol.Repo) (*Mirror, error) {
	if err := home.MkdirAll(c.path("")); err != nil {
		return nil, err
	}
	inUse := flock.New(c.path(r.ID + ".use"))
	if _, err := inUse.TryRLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	if err := os.Chtimes(inUse.Path(), time.Time{}, time.Now()); err != nil {
		return nil, errors.Join(err, inUse.Close())
	}
	return &Mirror{Dir: c.path(r.ID), cache: c, id: r.ID, inUse: inUse}, nil
}

type cached struct {
	id    string
	bytes int64
	used  time.Time
}

// trim evicts mirrors until the cache is within its limit. It spares those in use, and the one named.
func (c *Mirrors) trim(spare string) error {
	var all []cached
	var total int64
	for _, id := range c.Repos() {
		mirror := c.measure(id)
		all, total = append(all, mirror), total+mirror.bytes
	}
	slices.SortFunc(all, func(a, b cached) int { return a.used.Compare(b.used) })
	for _, mirror := range all {
		if total <= c.limit {
			break
		}
		if mirror.id == spare {
			continue
		}
		lock := flock.New(c.path(mirror.id + ".use"))
		if free, _ := lock.TryLock(); !free {
			continue
		}
		if err := errors.Join(home.RemoveAll(c.path(mirror.id)), lock.Close()); err != nil {
			return err
		}
		total -= mirror.bytes
	}
	return nil
}

func (c *Mirrors) measure(id string) cached {
	mirror := cached{id: id}
	if info, err := os.Stat(c.path(id + ".use")); err == nil {
		mirror.used = info.ModTime()
	}
	// Files may come and go during the walk; a size that is a little off does no harm.
	_ = filepath.WalkDir(c.path(id), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				mirror.bytes += info.Size()
			}
		}
		return nil
	})
	return mirror
}
