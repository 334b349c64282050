package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mars/internal/git"
	"mars/internal/home"
	"mars/protocol"
)

const (
	lockPoll = 10 * time.Millisecond
	// keptRefs holds one ref for each commit that arrived whole. Only those are offered as a base.
	keptRefs = "refs/mars/"
	maxHaves = "32"
)

// Mirror is this host's copy of a repo that lives on another. It cannot be evicted until it is closed.
type Mirror struct {
	Dir   string
	cache *Mirrors
	id    string
	inUse *flock.Flock
	grew  bool
}

// Close lets go of the mirror, and trims the cache if the mirror has grown.
func (m *Mirror) Close() error {
	err := m.inUse.Close()
	if m.grew {
		err = errors.Join(err, m.cache.trim(m.id))
	}
	return err
}

// AddBundle adds a downloaded bundle to a mirror.
type AddBundle func(path string, source protocol.Source) error

// Fetch makes sure that the mirror has a commit, and returns its id. If want is missing, or is
// empty for "the repo's HEAD", it calls get with the commits that the mirror has.
func (m *Mirror) Fetch(ctx context.Context, want string, get func(have []string, add AddBundle) (commit string, err error)) (commit string, err error) {
	err = m.exclusively(ctx, func() error {
		have := m.commits(ctx, "--count="+maxHaves, keptRefs)
		if commit = want; want != "" && slices.Contains(m.commits(ctx, keptRefs+want), want) {
			return nil
		}
		commit, err = get(have, func(path string, source protocol.Source) error { return m.add(ctx, path, source, len(have) == 0) })
		return err
	})
	return commit, err
}

// commits lists kept commits, newest first. A mirror that is new or damaged has none, and starts afresh.
func (m *Mirror) commits(ctx context.Context, args ...string) []string {
	out, _ := git.Text(ctx, m.Dir, append([]string{"--git-dir=.git", "for-each-ref", "--sort=-committerdate", "--format=%(objectname)"}, args...)...)
	return strings.Fields(out)
}

func (m *Mirror) add(ctx context.Context, bundle string, source protocol.Source, afresh bool) error {
	m.grew = true
	if afresh {
		if err := errors.Join(home.RemoveAll(m.Dir), initRepo(ctx, m.Dir, source.Commit)); err != nil {
			return err
		}
	}
	earlier, err := git.Shallow(ctx, m.Dir)
	if err != nil {
		return err
	}
	if err := markShallow(m.Dir, slices.Compact(slices.Sorted(slices.Values(append(earlier, source.Shallow...))))); err != nil {
		return err
	}
	if err := git.ReadBundle(ctx, m.Dir, bundle, source.Commit); err != nil {
		return err
	}
	if err := git.Run(ctx, m.Dir, "update-ref", keptRefs+source.Commit, source.Commit); err != nil {
		return err
	}
	// Each bundle is a pack, and git slows down as packs pile up.
	return git.Run(ctx, m.Dir, "repack", "--quiet", "-d", "--geometric=2")
}

// WithTree checks commit out in the mirror's own folder for the call of use. That tree's graph is
// the one that this host keeps of the repo.
func (m *Mirror) WithTree(ctx context.Context, commit string, use func() error) error {
	return m.exclusively(ctx, func() error {
		m.grew = true
		if err := git.Run(ctx, m.Dir, "checkout", "--quiet", "--force", "--detach", commit, "--"); err != nil {
			return err
		}
		return use()
	})
}

func (m *Mirror) exclusively(ctx context.Context, change func() error) error {
	lock := flock.New(m.cache.path(m.id + ".write"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer lock.Close()
	if err := git.BreakLocks(m.Dir); err != nil {
		return err
	}
	return change()
}
