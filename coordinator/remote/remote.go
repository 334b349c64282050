// Package remote keeps the coordinator's mirrors of repos that live on a git server. A mirror is an
// ordinary checkout of the default branch, so every command works on it as on any other repo.
package remote

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/plain"
	"mars/internal/repo"
)

const fetchTimeout = 2 * time.Minute

// Dir is where the mirror of a URL is kept.
func Dir(h home.Home, remoteURL string) (string, error) {
	id := repo.ID(strings.TrimSuffix(strings.TrimRight(plain.WithoutPasswords(remoteURL), "/"), ".git"))
	name := id[:strings.LastIndex(id, "-")]
	return repo.RealPath(h.Path("remotes", id, name))
}

// IsMirror reports whether the repo at root is one of a home's mirrors.
func IsMirror(h home.Home, root string) bool {
	dir, err := repo.RealPath(h.Path("remotes"))
	return err == nil && filepath.Dir(filepath.Dir(root)) == dir
}

// Absolute makes a URL that is a local path mean the same from any folder.
func Absolute(remoteURL string) (string, error) {
	if _, err := os.Stat(remoteURL); err != nil {
		return remoteURL, nil
	}
	return filepath.Abs(remoteURL)
}

// Mirror clones a URL, or updates the mirror that is there, and returns its root.
func Mirror(ctx context.Context, h home.Home, remoteURL string) (string, error) {
	root, err := Dir(h, remoteURL)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(root); err == nil {
		// The URL may carry a new password, which replaces the old one only if it works.
		if err := update(ctx, root, remoteURL); err != nil {
			return "", err
		}
		return root, git.Run(ctx, root, "config", "--", "remote.origin.url", remoteURL)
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
func Update(ctx context.Context, root string) error { return update(ctx, root, "origin") }

func update(ctx context.Context, root, from string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	lock := flock.New(root + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if err := git.BreakLocks(root); err != nil {
		return err
	}
	const tip = "refs/mars/remote-head"
	if err := git.Run(ctx, root, "fetch", "--quiet", "--prune", "--", from, "+refs/heads/*:refs/remotes/origin/*", "+HEAD:"+tip); err != nil {
		return unreachable(err)
	}
	return git.Run(ctx, root, "checkout", "--quiet", "--force", "--detach", tip, "--")
}

func unreachable(err error) error {
	return failure.New(failure.Busy, "read the remote: %s", plain.WithoutPasswords(err.Error())).Try("check the URL, and this host's git credentials")
}
