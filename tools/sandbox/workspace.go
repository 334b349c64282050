package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/home"
)

// workspace is what mars sets up around one command, and takes down after it.
type workspace struct {
	root    string
	scratch *home.Scratch
	// writes is false for a command whose changes to the workspace are refused or thrown away.
	writes bool
	// mounts go over the work tree.
	mounts mounts
	// gitDirs are the stand-ins, the shared git directory before a linked worktree's own.
	gitDirs []*gitDir
	// unseen are the folders that the command cannot reach: the hidden ones, and the real git directories.
	unseen []string
	// repos are the repository marks that were there before the command.
	repos []string
	// secrets finds the credential files. It is nil if they are not to be hidden.
	secrets *secrets
	// covered are the credential files, which the command cannot read, change or move.
	covered []string
	// placeholders are empty folders, made so that a missing protected folder can be mounted on.
	placeholders []string
	// unmountable maps a protected symlink to its target, and a missing protected file to "".
	unmountable map[string]string
}

func (s Sandbox) openWorkspace(ctx context.Context, writes bool) (*workspace, error) {
	if s.Scratch != "" {
		_, _ = home.Sweep(s.Scratch) // what a killed mars left; it only takes up room
	}
	scratch, err := home.NewScratch(cmp.Or(s.Scratch, os.TempDir()), "mars-sandbox-"+rand.Text())
	if err != nil {
		return nil, err
	}
	w := &workspace{root: s.Root, writes: writes, scratch: scratch, unmountable: map[string]string{}}
	for _, path := range s.Hidden {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			w.unseen = append(w.unseen, resolved)
		}
	}
	if err := w.prepare(ctx, s); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) prepare(ctx context.Context, s Sandbox) error {
	checkout, err := inspect(ctx, w.root)
	if err != nil {
		return err
	}
	w.unseen = append(w.unseen, checkout.gitDirs...)
	if s.HideSecrets {
		w.secrets = newSecrets(checkout, s)
	}
	if w.repos, err = findRepos(w.root, w.unseen, false, w.secrets.visit); err != nil {
		return err
	}
	if w.covered, err = w.secrets.toCover(ctx, w.repos); err != nil {
		return err
	}
	if w.writes {
		locked, err := w.protect(checkout.protected())
		if err != nil {
			return err
		}
		for _, mark := range w.repos {
			locked = append(locked, lockedPart(w.root, mark))
		}
		w.mountTree(locked, checkout.gitDirs)
	}
	for i, path := range checkout.gitDirs {
		var shown *history
		if s.HideSecrets && i == 0 {
			if shown, err = w.history(ctx, s.History, git.Offline(w.root), path); err != nil {
				return fmt.Errorf("copy the history without the stashes: %w", err)
			}
		}
		dir, err := standIn(path, filepath.Join(w.scratch.Dir, fmt.Sprint("git", i)), shown)
		if err != nil {
			return fmt.Errorf("copy %s: %w", path, err)
		}
		dir.covered = w.covered
		w.gitDirs = append(w.gitDirs, dir)
		w.mounts = append(w.mounts, dir.mounts...)
	}
	if s.HideSecrets {
		if err := errors.Join(w.coverSecrets(ctx, checkout), w.hideNestedStashes(ctx, s.History, checkout)); err != nil {
			return err
		}
	}
	return w.carryGitSettings(checkout.settings)
}

// mountTree makes the locked paths read-only, and pins what must stay in its place.
func (w *workspace) mountTree(locked, gitDirs []string) {
	inside := func(dirs []string, path string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, path) })
	}
	for _, path := range slices.Concat(locked, gitDirs, w.covered) {
		for _, pin := range pins(w.root, path) {
			if !inside(locked, pin.dest) && !inside(gitDirs, pin.dest) && !slices.Contains(w.mounts, pin) {
				w.mounts = append(w.mounts, pin)
			}
		}
	}
	for _, path := range locked {
		if isLink(path) {
			w.unmountable[path], _ = os.Readlink(path)
		} else if !inside(gitDirs, path) {
			w.mounts = append(w.mounts, readOnly(path))
		}
	}
}

// protect returns the protected paths that exist, making the missing folders among them.
func (w *workspace) protect(paths []protectedPath) ([]string, error) {
	var present []string
	for _, p := range paths {
		if _, err := os.Lstat(p.path); errors.Is(err, fs.ErrNotExist) {
			if !p.folder {
				w.unmountable[p.path] = ""
				continue
			}
			if err := os.Mkdir(p.path, 0o700); err != nil {
				return nil, err
			}
			w.placeholders = append(w.placeholders, p.path)
		}
		present = append(present, p.path)
	}
	return present, nil
}

// clearUp makes the workspace safe for git and mars outside the sandbox, then
// carries the command's git work back. The order matters: the index may name a
// nested repository, and git would enter it.
func (w *workspace) clearUp(ctx context.Context) ([]string, error) {
	root, err := os.OpenRoot(w.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	notes, restoreErr := w.restoreUnmountable(root)
	disarmed, disarmErr := w.disarmNewRepos(root)
	notes = append(notes, disarmed...)
	if err := errors.Join(restoreErr, disarmErr); err != nil {
		return notes, fmt.Errorf("clear up after the sandbox (look at %s before running git there): %w", w.root, err)
	}
	w.secrets.rememberSeen(w.covered)
	dropped, err := carryBack(ctx, w.root, w.gitDirs)
	return append(notes, dropped...), err
}

func (w *workspace) restoreUnmountable(root *os.Root) (notes []string, err error) {
	for path, target := range w.unmountable {
		now, readErr := os.Readlink(path)
		if now == target && (target != "" || errors.Is(readErr, fs.ErrNotExist)) {
			continue
		}
		name := w.relative(path)
		notes = append(notes, name+" is protected, and was put back as it was")
		if !errors.Is(readErr, fs.ErrNotExist) {
			_, moveErr := setAside(root, name)
			err = errors.Join(err, moveErr)
		}
		if target != "" {
			err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o755), root.Symlink(target, name))
		}
	}
	return notes, err
}

func (w *workspace) relative(path string) string { return strings.TrimPrefix(path, w.root+"/") }

func (w *workspace) close() {
	for _, path := range w.placeholders {
		_ = os.Remove(path) // stays if its owner has filled it meanwhile
	}
	_ = w.scratch.Remove()
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
