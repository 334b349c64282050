// Package repo gives every spelling of a repo one root and one id.
//
// Resolve follows symlinks, and walks up to the top of the work tree. The id is the folder's name with a hash of its real
// path. The coordinator stores it when it first meets the repo, so it stays the same if the repo moves.
package repo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
)

// Repo is a git working tree, or a folder that no git repo tracks.
type Repo struct {
	Root string // absolute, with no symlinks
	ID   string // the folder's name and a short hash of Root; valid as a file name and a subject token
	Git  bool
}

// Resolve finds the repo that holds path.
func Resolve(ctx context.Context, path string) (Repo, error) {
	dir, err := RealPath(home.ExpandTilde(path))
	if err != nil {
		return Repo{}, err
	}
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return Repo{}, failure.New(failure.NotFound, "repo %s does not exist", path).Try("pass an existing folder to --repo")
	case err != nil:
		return Repo{}, err
	case !info.IsDir():
		return Repo{}, failure.New(failure.Refused, "repo %s is not a folder", path).Try("pass the folder that holds it to --repo")
	}
	for root := dir; ; root = filepath.Dir(root) {
		if isGitRoot(root) {
			if root == dir || !ignored(ctx, root, dir) {
				return Repo{root, ID(root), true}, nil
			}
			break
		}
		if root == filepath.Dir(root) {
			break
		}
	}
	return Repo{dir, ID(dir), false}, nil
}

// isGitRoot accepts a .git folder with a HEAD, and the .git file of a linked worktree or a submodule.
func isGitRoot(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err == nil && info.IsDir() {
		_, err = os.Stat(filepath.Join(dir, ".git", "HEAD"))
	}
	return err == nil
}

// ignored reports whether the repo at root ignores dir, as a repo of dotfiles ignores the projects
// below it. Such a folder is no part of that repo.
func ignored(ctx context.Context, root, dir string) bool {
	return git.Run(ctx, root, "check-ignore", "--quiet", "--", dir) == nil
}

// ID derives the id of the repo at root, which must be a real path.
func ID(root string) string {
	const maxName = 48
	name := strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, filepath.Base(root))
	sum := sha256.Sum256([]byte(root))
	return name[:min(len(name), maxName)] + "-" + hex.EncodeToString(sum[:5])
}

// RealPath makes path absolute and resolves its symlinks, also where its end does not exist yet.
func RealPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Not filepath.Join: it would drop "link/.." before the link is followed.
		path = cwd + string(filepath.Separator) + path
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	dir, name := filepath.Split(strings.TrimRight(path, string(filepath.Separator)))
	if dir, err = RealPath(dir); err != nil {
		return "", err
	}
	if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
		if !filepath.IsAbs(target) {
			target = dir + string(filepath.Separator) + target
		}
		return RealPath(target)
	}
	return filepath.Join(dir, name), nil
}

// Outside refuses a path that mars would write inside the repo. what names it for the user, such as "--db".
func (r Repo) Outside(what, path string) error {
	resolved, err := RealPath(path)
	if err != nil {
		return err
	}
	if rel, err := filepath.Rel(r.Root, resolved); err == nil && filepath.IsLocal(rel) {
		return failure.New(failure.Refused, "%s %s is inside the repo %s", what, path, r.Root).Try("choose a path outside the repo")
	}
	return nil
}

// OutsideHome refuses a repo that holds the mars home, unless git ignores the home there: every
// job would change the repo, and the fleet's credentials would be among its files.
func (r Repo) OutsideHome(ctx context.Context, dir string) error {
	if r.Outside("the mars home", dir) == nil || r.Git && ignored(ctx, r.Root, dir+"/") {
		return nil
	}
	return failure.New(failure.Refused, "the mars home %s is inside the repo %s", dir, r.Root).
		Try("name a project's own folder with --repo, or move the home with MARS_HOME")
}
