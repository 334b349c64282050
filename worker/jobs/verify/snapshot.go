package verify

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/home"
	"mars/tools"
	"mars/worker/workspace"
)

// largestSnapshotFile keeps a data set that lies in a checkout from being copied for every job.
const largestSnapshotFile = 100 << 20

// Snapshots turns the states of a person's checkout into commits, so that a job which works there can be verified like any
// other. The checkout need not be a git repo. The commits go into a repo of their own, and nothing is written in the checkout.
type Snapshots struct {
	dir     string
	session *tools.Session
	// base and last are the first commit and the latest.
	base, last string
}

// NewSnapshots makes the repo in dir, for the tree in which session works. Changes count from the files as they are now,
// or from those of the checkout's commit since, if that is not empty.
func NewSnapshots(ctx context.Context, dir string, session *tools.Session, since string) (*Snapshots, error) {
	s := &Snapshots{dir: dir, session: session}
	if err := s.create(ctx); err != nil {
		return nil, err
	}
	tree := since + "^{tree}"
	var err error
	if since == "" {
		if tree, err = s.readFiles(ctx); err != nil {
			return nil, err
		}
	}
	err = s.commit(ctx, tree)
	s.base = s.last
	return s, err
}

func (s *Snapshots) create(ctx context.Context) error {
	create := []string{"init", "--quiet", "--template="}
	head, noCommit := git.Commit(ctx, s.session.Root, "HEAD")
	if noCommit == nil {
		create = append(create, "--object-format="+git.ObjectFormat(head))
	}
	if err := git.Run(ctx, s.dir, create...); err != nil {
		return err
	}
	// The files are taken byte for byte: no attribute of the checkout may convert them or name a filter.
	err := home.WriteFile(filepath.Join(s.dir, ".git", "info", "attributes"), []byte("* -text -filter -ident -working-tree-encoding\n"))
	if err != nil || noCommit != nil {
		return err
	}
	// What the checkout's repo has stored already need not be stored again.
	objects, err := git.Text(ctx, s.session.Root, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return err
	}
	return home.WriteFile(filepath.Join(s.dir, ".git", "objects", "info", "alternates"), []byte(objects+"\n"))
}

// Change returns what has changed in the checkout. It is valid until the next call.
func (s *Snapshots) Change(ctx context.Context) (Change, error) {
	tree, err := s.readFiles(ctx)
	if err == nil {
		err = s.commit(ctx, tree)
	}
	change := Change{Base: s.base, Head: s.last, Checkout: s.session.Root}
	if err != nil || s.last == s.base {
		return change, err
	}
	clone := filepath.Join(s.dir, "clone")
	if err = home.RemoveAll(clone); err == nil {
		change.Source, err = workspace.Clone(ctx, s.dir, clone, s.last, "snapshots")
	}
	return change, err
}

// readFiles stores the files that are not ignored as a tree. It leaves out credential files, installed dependencies and caches.
func (s *Snapshots) readFiles(ctx context.Context) (tree string, err error) {
	files, err := s.session.ReadableFiles(ctx)
	if err != nil {
		return "", fmt.Errorf("list the checkout's files: %w", err)
	}
	var names strings.Builder
	for _, name := range files {
		info, err := os.Lstat(filepath.Join(s.session.Root, name))
		if err == nil && info.Size() <= largestSnapshotFile && !slices.ContainsFunc(strings.Split(name, "/"), isInstalledOrCached) {
			names.WriteString(name + "\x00")
		}
	}
	if err := git.Run(ctx, s.dir, "read-tree", "--empty"); err != nil {
		return "", err
	}
	if err := git.Stream(ctx, s.session.Root, strings.NewReader(names.String()), nil,
		"--git-dir="+filepath.Join(s.dir, ".git"), "--work-tree=.", "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	return git.Text(ctx, s.dir, "write-tree")
}

// commit adds a tree to the history, unless it is the latest already.
func (s *Snapshots) commit(ctx context.Context, tree string) (err error) {
	args := []string{"-c", "user.name=mars", "-c", "user.email=mars@localhost", "commit-tree", "--no-gpg-sign", "-m", "Snapshot", tree}
	if s.last != "" {
		if latest, _ := git.Text(ctx, s.dir, "rev-parse", s.last+"^{tree}"); latest == tree {
			return nil
		}
		args = append(args, "-p", s.last)
	}
	s.last, err = git.Text(ctx, s.dir, args...)
	return err
}

func isInstalledOrCached(name string) bool {
	return slices.Contains(strings.Fields(".venv node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .coverage"), name)
}
