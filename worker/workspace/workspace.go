// Package workspace gives jobs their source: private clones to work in, and on hosts that lack
// the repo, a bounded cache of mirrors to clone from.
package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/home"
	"mars/protocol"
)

// Workspace is a private clone. It borrows its source's objects and has no remote, so nothing done
// in it can reach the source.
type Workspace struct {
	Dir  string
	Base string // the commit at which it started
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
	return &Workspace{dir, commit}, git.Run(ctx, dir, "checkout", "--quiet", "-b", branch, commit, "--")
}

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

// CommitAll commits whatever is uncommitted and not ignored, and returns HEAD.
func (w *Workspace) CommitAll(ctx context.Context, message string) (string, error) {
	options, err := git.WithoutRepoFilters(ctx, w.Dir)
	if err != nil {
		return "", err
	}
	run := func(args ...string) ([]byte, error) { return git.Output(ctx, w.Dir, slices.Concat(options, args)...) }
	if _, err := run("add", "--all"); err != nil {
		return "", err
	}
	staged, err := run("diff", "--cached", "--name-only", "--no-ext-diff")
	if err == nil && len(staged) > 0 {
		_, err = run("commit", "--quiet", "--no-verify", "--message="+message)
	}
	if err != nil {
		return "", err
	}
	return git.Commit(ctx, w.Dir, "HEAD")
}

// WriteBundle writes the commits from Base to head as a git bundle.
func (w *Workspace) WriteBundle(ctx context.Context, out io.Writer, head string) error {
	return git.WriteBundle(ctx, w.Dir, out, head, []string{w.Base})
}
