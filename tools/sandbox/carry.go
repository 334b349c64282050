package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mars/internal/lazy"
)

var (
	objectName = lazy.Regexp(`^(objects/[0-9a-f]{2}/[0-9a-f]+|objects/pack/pack-[0-9a-f]+\.(pack|idx|rev)|lfs/objects/[0-9a-f/]+)$`)
	validHead  = lazy.Regexp(`^(ref: refs/\S+|[0-9a-f]{40,64})\n$`)
)

// ErrGitDiscarded means that a command's commits or staging did not reach the repository.
var ErrGitDiscarded = errors.New("the command's changes to git were discarded, and its changes to files stand")

// change is what one command did to one git directory.
type change struct {
	*gitDir
	after map[string][]byte
	names []string
}

// carryBack applies what a command did in the stand-ins to the real git
// directories. Nothing is applied unless all of it is sound and still fits.
func carryBack(ctx context.Context, root string, dirs []*gitDir) (notes []string, sameState bool, err error) {
	var changes []change
	for _, d := range dirs {
		c, err := d.changed(ctx, root)
		if err != nil {
			return nil, false, fmt.Errorf("%w: %w", ErrGitDiscarded, err)
		}
		changes = append(changes, c)
		for _, name := range []string{"rebase-merge", "rebase-apply", "sequencer"} {
			if exists(filepath.Join(d.standIn, name)) {
				notes = append(notes, "dropped .git/"+name+": a rebase or a series of picks must end within one command")
			}
		}
	}
	for _, c := range changes {
		if err := c.carryObjects(); err != nil {
			return notes, false, fmt.Errorf("%w: %w", ErrGitDiscarded, err)
		}
	}
	if !slices.ContainsFunc(changes, func(c change) bool { return len(c.names) > 0 }) {
		return notes, true, nil
	}
	return notes, false, applyAll(ctx, root, changes)
}

// applyAll applies the changes, and takes them back if git then shows them to be unsound.
func applyAll(ctx context.Context, root string, changes []change) error {
	harness, err := readHarnessState(ctx, root)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrGitDiscarded, err)
	}
	for _, c := range changes {
		err = cmp.Or(err, c.apply())
	}
	if err == nil {
		err = harness.unchanged(ctx)
	}
	if err == nil {
		return nil
	}
	for _, c := range changes {
		if undoErr := (change{c.gitDir, c.before, c.names}).apply(); undoErr != nil {
			return fmt.Errorf("%s holds part of the command's changes: %w", c.real, errors.Join(err, undoErr))
		}
	}
	return fmt.Errorf("%w: %w", ErrGitDiscarded, err)
}

func (d *gitDir) changed(ctx context.Context, root string) (change, error) {
	after, err := readState(d.standIn)
	if err != nil {
		return change{}, err
	}
	if after, err = d.history.withUsersStashes(d.before, after); err != nil {
		return change{}, err
	}
	c := change{d, after, differing(d.before, after)}
	if len(c.names) == 0 {
		return c, nil
	}
	if !validHead().Match(after["HEAD"]) {
		return c, errors.New("it left no valid HEAD")
	}
	now, err := readState(d.real)
	if err != nil {
		return c, err
	}
	for _, name := range differing(d.before, now) {
		// Any git command may rewrite the index just to refresh it, and editors run them all the time.
		if name == "index" && d.onlyRefreshed(ctx, root) {
			continue
		}
		if slices.Contains(c.names, name) || name == "HEAD" {
			return c, fmt.Errorf("%s changed outside the sandbox meanwhile", name)
		}
	}
	if slices.Contains(c.names, "index") {
		return c, checkIndex(ctx, root, filepath.Join(d.standIn, "index"), d.covered)
	}
	return c, nil
}

// carryObjects copies new objects. It never replaces one.
func (d *gitDir) carryObjects() error {
	var found []string
	err := fs.WalkDir(os.DirFS(d.standIn), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && objectName().MatchString(name) {
			found = append(found, name)
		}
		return err
	})
	// Git takes a pack to be whole once its .idx is there, so that goes last.
	for _, name := range slices.Backward(found) {
		if dest := filepath.Join(d.real, name); err == nil && !exists(dest) {
			err = copyObject(filepath.Join(d.standIn, name), dest)
		}
	}
	return err
}

func copyObject(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return replace(to, source, 0o444)
}

func (c change) apply() error {
	// Packed refs go in before the loose ones go, and those before new names,
	// which may need their place: no ref is ever missing.
	step := func(name string) int {
		if _, kept := c.after[name]; !kept {
			return 1
		}
		if name == "packed-refs" || strings.HasPrefix(name, "sharedindex.") {
			return 0
		}
		return 2
	}
	slices.SortStableFunc(c.names, func(a, b string) int { return step(a) - step(b) })
	for _, name := range c.names {
		path := filepath.Join(c.real, name)
		content, kept := c.after[name]
		if kept {
			if err := replace(path, bytes.NewReader(content), 0o666); err != nil {
				return err
			}
			continue
		}
		if err := ignoreMissing(os.Remove(path)); err != nil {
			return err
		}
		for dir := filepath.Dir(name); strings.Count(dir, "/") >= 2 && os.Remove(filepath.Join(c.real, dir)) == nil; {
			dir = filepath.Dir(dir)
		}
	}
	if slices.Contains(c.names, "index") {
		return copyTime(filepath.Join(c.standIn, "index"), filepath.Join(c.real, "index"))
	}
	return nil
}

// replace writes a file as git does, through a lock file beside it, and so takes turns with git.
func replace(path string, content io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	lock, err := createLock(path+".lock", mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(lock, content)
	if err = errors.Join(err, lock.Close()); err == nil {
		err = os.Rename(lock.Name(), path)
	}
	if err != nil {
		_ = os.Remove(lock.Name())
	}
	return err
}

// createLock waits a moment for a lock that git holds.
func createLock(path string, mode fs.FileMode) (*os.File, error) {
	for tries := 1; ; tries++ {
		lock, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if !errors.Is(err, fs.ErrExist) || tries == 100 {
			return lock, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}
