// Package remote keeps the coordinator's mirrors of repos that live on a git server. A mirror is an
// ordinary checkout of the default branch, so every command works on it as on any other repo.
package remote

import (
	"context"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/repo"
)

const fetchTimeout = 2 * time.Minute

// Dir is where the mirror of a URL is kept.
func Dir(h home.Home, remoteURL string) (string, error) {
	id := repo.ID(strings.TrimSuffix(strings.TrimRight(Redact(remoteURL), "/"), ".git"))
	name := id[:strings.LastIndex(id, "-")]
	return repo.RealPath(h.Path("remotes", id, path.Base(name)))
}

// IsMirror reports whether the repo at root is one of a home's mirrors.
func IsMirror(h home.Home, root string) bool {
	dir, err := repo.RealPath(h.Path("remotes"))
	return err == nil && filepath.Dir(filepath.Dir(root)) == dir
}

// Redact drops the user and password from a URL, so that it can be shown and stored.
func Redact(remoteURL string) string {
	parsed, err := url.Parse(remoteURL)
	if err != nil || parsed.User == nil || !strings.HasPrefix(parsed.Scheme, "http") {
		return remoteURL
	}
	parsed.User = nil
	return parsed.String()
}

// Mirror clones a URL, or updates the mirror that is there, and returns its root.
func Mirror(ctx context.Context, h home.Home, remoteURL string) (string, error) {
	root, err := Dir(h, remoteURL)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(root); err == nil {
		if err := git.Run(ctx, root, "config", "--", "remote.origin.url", remoteURL); err != nil {
			return "", err
		}
		return root, Update(ctx, root)
	}
	// Cloned aside and then moved, so that a mirror is whole or absent.
	scratch, err := home.NewScratch(h.Work(), "clone-"+filepath.Base(filepath.Dir(root)))
	if err != nil {
		return "", err
	}
	defer func() { _ = scratch.Remove() }() // what stays is swept later
	clone := filepath.Join(scratch.Dir, "clone")
	if err := git.Run(ctx, "", "clone", "--quiet", "--no-hardlinks", "--template=", "--", remoteURL, clone); err != nil {
		return "", unreachable(err)
	}
	if err := home.MkdirAll(filepath.Dir(root)); err != nil {
		return "", err
	}
	return root, os.Rename(clone, root)
}

// Update fetches a mirror's remote and checks its default branch out. The jobs' branches stay as they are.
func Update(ctx context.Context, root string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	lock := flock.New(root + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	const tip = "refs/mars/remote-head"
	if err := git.Run(ctx, root, "fetch", "--quiet", "--prune", "origin", "+refs/heads/*:refs/remotes/origin/*", "+HEAD:"+tip); err != nil {
		return unreachable(err)
	}
	return git.Run(ctx, root, "checkout", "--quiet", "--force", "--detach", tip, "--")
}

func unreachable(err error) error {
	return failure.New(failure.Busy, "read the remote: %w", err).Try("check the URL, and this host's git credentials")
}
