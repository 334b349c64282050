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
	// survey is how the workspace was before the command.
	*survey
	surveyor *surveyor
	scratch  *home.Scratch
	// writes is false for a command whose changes to the workspace are refused or thrown away.
	writes bool
	// mounts go over the work tree.
	mounts mounts
	// standIns take the place of the git directories, the shared one before a linked worktree's own.
	standIns []*gitDir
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
	found, err := s.Job.surveyor.survey(ctx, s)
	if err != nil {
		return nil, err
	}
	if s.Scratch != "" {
		_, _ = home.Sweep(s.Scratch) // what a killed mars left; it only takes up room
	}
	scratch, err := home.NewScratch(cmp.Or(s.Scratch, os.TempDir()), "mars-sandbox-"+rand.Text())
	if err != nil {
		return nil, err
	}
	w := &workspace{survey: found, surveyor: &s.Job.surveyor, writes: writes, scratch: scratch, unmountable: map[string]string{}}
	if err := w.prepare(ctx, s); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) prepare(ctx context.Context, s Sandbox) (err error) {
	checkout := w.checkout
	w.secrets = newSecrets(checkout, s)
	if w.covered, err = w.secrets.toCover(ctx, w.suspects, w.repos); err != nil {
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
		w.standIns = append(w.standIns, dir)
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
			if err := w.surveyor.makePlaceholder(p.path); err != nil {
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
// nested repository, and git would enter it. untouched is as in Outcome.
func (w *workspace) clearUp(ctx context.Context) (notes []string, untouched bool, err error) {
	suspects, sameFiles := w.suspects, w.surveyor.stillHolds(w.survey)
	if !sameFiles {
		if notes, err = w.makeSafe(); err != nil {
			return notes, false, fmt.Errorf("clear up after the sandbox (look at %s before running git there): %w", w.root, err)
		}
		suspects = w.secrets.takeSuspects()
	}
	w.secrets.rememberSeen(suspects, w.covered)
	dropped, sameGit, err := carryBack(ctx, w.root, w.standIns)
	return append(notes, dropped...), sameFiles && sameGit, err
}

// makeSafe undoes what a command has put into the tree that would steer git.
func (w *workspace) makeSafe() ([]string, error) {
	root, err := os.OpenRoot(w.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	notes, restoreErr := w.restoreUnmountable(root)
	disarmed, disarmErr := w.disarmNewRepos(root)
	return append(notes, disarmed...), errors.Join(restoreErr, disarmErr)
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
		w.surveyor.removePlaceholder(path)
	}
	_ = w.scratch.Remove()
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
