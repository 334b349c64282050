package source

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"mars/internal/git"
	"mars/internal/home"
)

const (
	lockPoll = 10 * time.Millisecond
	// A mirror keeps the files of its keptSources latest Sources, and of all that were used within keptFor.
	keptSources = 16
	// keptFor outlasts a job. If the user prunes a job's base meanwhile, its branch is written from these files.
	keptFor = 24 * time.Hour
	// originMark is a file in the mirror of a repo that is on this host. Its time is that of the latest Read.
	originMark = "read"
)

// Cache holds a host's mirrors, one for each repo. Past its limit, those used longest ago are deleted.
type Cache struct {
	dir   string
	limit int64
}

// NewCache returns the cache of a home, limited to so many bytes.
func NewCache(h home.Home, limit int64) Cache { return Cache{h.Cache("sources"), limit} }

// Repos lists the ids of the mirrored repos.
func (c Cache) Repos() (ids []string) {
	entries, _ := os.ReadDir(c.dir) // a missing folder is an empty cache
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// Mirror holds the Sources of one repo. Nothing is deleted from it while anyone has it open.
type Mirror struct {
	cache Cache
	dir   string
	inUse *flock.Flock
	grew  bool
}

func (c Cache) mirror(repoID string) *Mirror {
	dir := filepath.Join(c.dir, repoID)
	return &Mirror{cache: c, dir: dir, inUse: flock.New(dir + ".use")}
}

// Open holds the mirror of a repo, which may be empty.
func (c Cache) Open(ctx context.Context, repoID string) (*Mirror, error) {
	if err := home.MkdirAll(c.dir); err != nil {
		return nil, err
	}
	m := c.mirror(repoID)
	if _, err := m.inUse.TryRLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	if err := os.Chtimes(m.inUse.Path(), time.Time{}, time.Now()); err != nil {
		return nil, errors.Join(err, m.inUse.Close())
	}
	return m, nil
}

// Close lets go of the mirror. If it has grown, its old files go, and the cache is trimmed.
func (m *Mirror) Close() error {
	if err := m.inUse.Close(); err != nil || !m.grew {
		return err
	}
	return errors.Join(m.ifUnused(m.dropOldFiles), m.cache.trim(m))
}

func (m *Mirror) files() string { return filepath.Join(m.dir, "files") }
func (m *Mirror) lists() string { return filepath.Join(m.dir, "commits") }

// Read returns the Source of a revision of the repo at root, which is on this host. It only reads the repo.
func (m *Mirror) Read(ctx context.Context, root, revision string) (s Source, err error) {
	err = m.exclusively(ctx, func() error {
		r := reader{Source: Source{Dir: m.files()}}
		for _, list := range m.listsByAge() {
			if earlier, ok := m.load(list.Name()); ok {
				r.earlier = append(r.earlier, earlier.Repos...)
			}
		}
		s, err = r.read(ctx, root, revision)
		if m.grew = m.grew || r.wrote; errors.Is(err, git.ErrNoCommit) {
			if kept, ok := m.Cached(revision); ok { // the user has pruned it since an earlier attempt
				s, err = kept, nil
			}
		}
		if err != nil {
			return err
		}
		return errors.Join(m.remember(s), os.WriteFile(filepath.Join(m.dir, originMark), []byte(root), 0o600))
	})
	return s, err
}

// Cached returns the Source of a commit if the mirror still has it.
func (m *Mirror) Cached(commit string) (Source, bool) {
	if !git.IsID(commit) {
		return Source{}, false
	}
	s, ok := m.load(commit)
	return s, ok && !slices.ContainsFunc(s.files(), func(name string) bool { return !exists(filepath.Join(s.Dir, name)) })
}

func (m *Mirror) load(commit string) (Source, bool) {
	s := Source{Dir: m.files()}
	list, err := os.ReadFile(filepath.Join(m.lists(), commit))
	ok := err == nil && json.Unmarshal(list, &s) == nil && s.validate() == nil
	return s, ok
}

func (m *Mirror) remember(s Source) error {
	list, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return home.WriteFile(filepath.Join(m.lists(), s.Commit()), list)
}

// listsByAge returns the files that remember wrote, newest first.
func (m *Mirror) listsByAge() (lists []fs.FileInfo) {
	entries, _ := os.ReadDir(m.lists()) // a new mirror has none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			lists = append(lists, info)
		}
	}
	slices.SortFunc(lists, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return lists
}

// WithTree lets use change and read the one checkout that this host keeps of the repo. The folder need not exist yet.
func (m *Mirror) WithTree(ctx context.Context, use func(dir string) error) error {
	m.grew = true
	return m.exclusively(ctx, func() error { return use(filepath.Join(m.dir, "tree")) })
}

func (m *Mirror) exclusively(ctx context.Context, change func() error) error {
	lock := flock.New(m.dir + ".write")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

// ifUnused calls change unless someone has the mirror open.
func (m *Mirror) ifUnused(change func() error) error {
	if free, _ := m.inUse.TryLock(); !free {
		return nil
	}
	return errors.Join(change(), m.inUse.Close())
}

// dropOldFiles forgets the old Sources, and deletes every file that no other Source names.
func (m *Mirror) dropOldFiles() error {
	needed := map[string]bool{}
	for i, list := range m.listsByAge() {
		s, ok := m.load(list.Name())
		if !ok || i >= keptSources && time.Since(list.ModTime()) > keptFor {
			if err := os.Remove(filepath.Join(m.lists(), list.Name())); err != nil {
				return err
			}
			continue
		}
		for _, name := range s.files() {
			needed[name] = true
		}
	}
	return fs.WalkDir(os.DirFS(m.files()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || needed[name] {
			return nil
		}
		return os.Remove(filepath.Join(m.files(), name))
	})
}

// trim deletes mirrors until the cache is within its limit. It keeps those in use, the one given, and those that a
// running job's branch may need.
func (c Cache) trim(keep *Mirror) error {
	type candidate struct {
		*Mirror
		bytes int64
		used  time.Time
	}
	var candidates []candidate
	var total int64
	ids := c.Repos()
	if len(ids) == 1 {
		return nil
	}
	for _, id := range ids {
		m := c.mirror(id)
		if time.Since(modified(filepath.Join(m.dir, originMark))) < keptFor {
			continue
		}
		bytes := sizeOf(m.dir)
		if total += bytes; m.dir != keep.dir {
			candidates = append(candidates, candidate{m, bytes, modified(m.inUse.Path())})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return a.used.Compare(b.used) })
	for _, old := range candidates {
		if total <= c.limit {
			break
		}
		if err := old.ifUnused(func() error { total -= old.bytes; return home.RemoveAll(old.dir) }); err != nil {
			return err
		}
	}
	return nil
}

// modified is the zero time for a missing file.
func modified(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// sizeOf may be a little off, since files come and go during the walk.
func sizeOf(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir // the checkout's packs are links to files that are counted already
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
