package repos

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

// A mirror is an ordinary checkout of a remote's default branch, so jobs work on it as on any other
// repo. Each fetch resets its working tree, so nothing may edit that.

const fetchTimeout = 2 * time.Minute

// mirrorDir is where the mirror of a URL is kept.
func mirrorDir(h home.Home, remoteURL string) (string, error) {
	id := repo.ID(strings.TrimSuffix(strings.TrimRight(plain.WithoutPasswords(remoteURL), "/"), ".git"))
	name := id[:strings.LastIndex(id, "-")]
	return repo.RealPath(h.Path(home.Remotes, id, name))
}

// IsMirror reports whether the repo at root is one of a home's mirrors.
func IsMirror(h home.Home, root string) bool {
	dir, err := repo.RealPath(h.Path(home.Remotes))
	return err == nil && filepath.Dir(filepath.Dir(root)) == dir
}

// mirror clones a URL, or updates the mirror that is there, and returns its root.
func (r *Registry) mirror(ctx context.Context, remoteURL string) (string, error) {
	root, err := mirrorDir(r.Home, remoteURL)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(root); err == nil {
		// The URL may carry a new password, which replaces the old one only if it works.
		if err := r.fetchFrom(ctx, root, remoteURL); err != nil {
			return "", err
		}
		return root, git.Run(ctx, root, "config", "--", "remote.origin.url", remoteURL)
	}
	// Cloned aside and then moved, so that a mirror is whole or absent.
	scratch, err := home.NewScratch(r.Home.Work(), "clone-"+filepath.Base(filepath.Dir(root)))
	if err != nil {
		return "", err
	}
	defer func() { _ = scratch.Remove() }() // what stays is swept later
	clone := filepath.Join(scratch.Dir, "clone")
	signedIn, err := r.signedIn(ctx, "", remoteURL)
	if err != nil {
		return "", err
	}
	if err := signedIn.Run(ctx, "clone", "--quiet", "--no-hardlinks", "--template=", "--", remoteURL, clone); err != nil {
		return "", unreachable(err)
	}
	if err := home.MkdirAll(filepath.Dir(root)); err != nil {
		return "", err
	}
	return root, os.Rename(clone, root)
}

// Fetch fetches a mirror's remote and checks its default branch out. The jobs' branches stay as they are.
func (r *Registry) Fetch(ctx context.Context, root string) error {
	return r.fetchFrom(ctx, root, "origin")
}

func (r *Registry) fetchFrom(ctx context.Context, root, from string) error {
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
	const branches = "+refs/heads/*:refs/remotes/origin/*"
	signedIn, err := r.signedIn(ctx, root, from)
	if err != nil {
		return err
	}
	if err := signedIn.Run(ctx, "fetch", "--quiet", "--prune", "--", from, branches, "+HEAD:"+tip); err != nil {
		return unreachable(err)
	}
	return git.Run(ctx, root, "checkout", "--quiet", "--force", "--detach", tip, "--")
}

// signedIn returns git in dir with the credentials for a remote, which is a URL or origin. They are stored nowhere in the mirror.
func (r *Registry) signedIn(ctx context.Context, dir, remote string) (signedIn git.Repo, err error) {
	if signedIn.Dir = dir; r.GitEnv == nil {
		return signedIn, nil
	}
	if remote == "origin" && dir != "" {
		if remote, err = git.Text(ctx, dir, "config", "--get", "remote.origin.url"); err != nil {
			return signedIn, err
		}
	}
	signedIn.Env, err = r.GitEnv(ctx, remote)
	return signedIn, err
}

func unreachable(err error) error {
	return failure.New(failure.Busy, "read the remote: %s", plain.WithoutPasswords(err.Error())).
		Try("check the URL, and this host's git credentials or the forge's token")
}
