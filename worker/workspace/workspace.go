// Package workspace gives jobs their source: private clones to work in, and on hosts that lack
// the repo, a bounded cache of mirrors to clone from.
package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mars/internal/git"
	"mars/internal/home"
	"mars/protocol"
)

// Workspace is a private clone. It borrows its source's objects and has no remote, so nothing done
// in it can reach the source.
type Workspace struct {
	Dir    string
	Base   string // the commit at which it started
	Branch string // the branch on which it started
}

// Name is the folder name for a copy of a repo. Tools often take a project's name from it.
func Name(repo protocol.Repo) string {
	if name := filepath.Base(repo.Root); filepath.IsLocal(name) && name != "." && name != ".git" {
		return name
	}
	return "repo"
}

// Clone checks commit out of the repo at source into dir, on a new branch. It only reads source.
func Clone(ctx context.Context, source, dir, commit, branch string) (*Workspace, error) {
	objects, err := git.Path(ctx, source, "objects")
	if err != nil {
		return nil, err
	}
	shallow, err := git.Shallow(ctx, source)
	if err != nil {
		return nil, err
	}
	if err := initRepo(ctx, dir, commit); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, ".git", "objects", "info", "alternates"), []byte(objects+"\n"), 0o600); err != nil {
		return nil, err
	}
	if err := markShallow(dir, shallow); err != nil {
		return nil, err
	}
	if err := home.WriteFile(filepath.Join(dir, ".git", "info", "exclude"), []byte(litter)); err != nil {
		return nil, err
	}
	return &Workspace{dir, commit, branch}, git.Run(ctx, dir, "checkout", "--quiet", "-b", branch, commit, "--")
}

// litter is what running tests leaves behind. It stays off the job's branch even if the repo does not ignore it.
const litter = "__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\nnode_modules/\n.coverage\n"

// settings make a copy the same on every host, whatever its user's git configuration says. Large
// files stay as their Git LFS pointers, since there is no remote to fetch them from.
const settings = `[user]
	name = mars
	email = mars@localhost
[commit]
	gpgSign = false
[core]
	autocrlf = false
[filter "lfs"]
	clean =
	smudge =
	process =
	required = false
`

// initRepo makes an empty repo that can hold commit.
func initRepo(ctx context.Context, dir, commit string) error {
	if !git.IsID(commit) {
		return fmt.Errorf("%q is not a commit id", commit)
	}
	if err := home.MkdirAll(dir); err != nil {
		return err
	}
	if err := git.Run(ctx, dir, "init", "--quiet", "--template=", "--object-format="+git.ObjectFormat(commit)); err != nil {
		return err
	}
	path := filepath.Join(dir, ".git", "config")
	config, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(config, settings...), 0o600)
}

// markShallow tells git where a shallow source's history ends.
func markShallow(dir string, commits []string) error {
	if len(commits) == 0 {
		return nil
	}
	return os.WriteFile(filepath.Join(dir, ".git", "shallow"), []byte(strings.Join(commits, "\n")+"\n"), 0o600)
}
