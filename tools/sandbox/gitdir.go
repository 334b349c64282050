package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/home"
)

// A git directory's entries are of three kinds. Anything not named here, such
// as a commondir file or the to-do list of a rebase, ends with the command.
var (
	// stateEntries are plain data. The stand-in gets copies, and changes are carried back.
	stateEntries = strings.Fields(`HEAD index refs packed-refs logs shallow ORIG_HEAD FETCH_HEAD AUTO_MERGE
		MERGE_HEAD MERGE_MSG MERGE_MODE SQUASH_MSG CHERRY_PICK_HEAD REVERT_HEAD reftable`)
	// settingEntries steer git. They are mounted read-only.
	settingEntries = strings.Fields(`config config.worktree hooks info commondir gitdir modules worktrees`)
)

// The repository's objects are mounted read-only. The stand-in borrows from there, so no command can damage the history.
const (
	realObjects   = "/var/lib/mars/objects"
	stagedObjects = "/var/lib/mars/staged"
	lfsObjects    = "/var/lib/mars/lfs/objects" // git-lfs looks beside each borrowed folder
)

// gitDir is a real git directory and the stand-in that a command gets in its place.
type gitDir struct {
	real, standIn string
	mounts        mounts
	// before holds the state files as they were copied.
	before map[string][]byte
	// covered are the credential files. Once staged, they would count as tracked, and be shown.
	covered []string
	// history is what the command sees in place of the objects and stashes. It is nil if it sees them all.
	history *history
}

func isState(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	known := slices.Contains(stateEntries, top) || strings.HasPrefix(top, "sharedindex.")
	return known && !strings.HasSuffix(name, ".lock")
}

func standIn(path, folder string, shown *history) (*gitDir, error) {
	d := &gitDir{real: path, standIn: folder, history: shown, mounts: mounts{bind(folder, path)}}
	if err := os.MkdirAll(filepath.Join(folder, "refs"), 0o700); err != nil {
		return nil, err
	}
	var err error
	if d.before, err = readState(path); err != nil {
		return nil, err
	}
	for name, content := range shown.withoutUsersStashes(d.before) {
		if err := writeFile(filepath.Join(folder, name), content); err != nil {
			return nil, err
		}
	}
	// Git tells which files it must read again by comparing their times with the index's.
	if err := copyTime(filepath.Join(path, "index"), filepath.Join(folder, "index")); err != nil {
		return nil, err
	}
	for _, name := range settingEntries {
		if entry := filepath.Join(path, name); exists(entry) {
			d.mounts = append(d.mounts, readOnly(entry))
		}
	}
	objects := filepath.Join(path, "objects")
	if !isDir(objects) {
		return d, nil // a linked worktree's own directory
	}
	var borrowed []string
	if shown != nil {
		borrowed = []string{stagedObjects}
		d.mounts = append(d.mounts, bindReadOnly(shown.objects(), realObjects), bindReadOnly(shown.staged, stagedObjects))
		if refs := filepath.Join(path, "info", "refs"); isFile(refs) { // `git gc` lists the stash there too
			d.mounts = append(d.mounts, bindReadOnly(os.DevNull, refs))
		}
	} else {
		borrowed = alternates(objects, nil)
		d.mounts = append(d.mounts, bindReadOnly(objects, realObjects))
		for _, dir := range borrowed {
			d.mounts = append(d.mounts, readOnly(dir))
		}
		if lfs := filepath.Join(path, "lfs", "objects"); isDir(lfs) {
			d.mounts = append(d.mounts, bindReadOnly(lfs, lfsObjects))
		}
	}
	list := strings.Join(append(borrowed, realObjects), "\n") + "\n"
	return d, writeFile(filepath.Join(folder, "objects", "info", "alternates"), []byte(list))
}

// alternates adds the object stores that a store borrows from, and theirs, to found.
func alternates(objects string, found []string) []string {
	list, _ := os.ReadFile(filepath.Join(objects, "info", "alternates"))
	for line := range strings.Lines(string(list)) {
		dir := home.PathFrom(objects, strings.TrimRight(line, "\r\n"))
		if filepath.Base(dir) == "objects" && dir != objects && isDir(dir) && !slices.Contains(found, dir) {
			found = alternates(dir, append(found, dir))
		}
	}
	return found
}

// readState reads a git directory's state files. It follows no symlink.
func readState(dir string) (map[string][]byte, error) {
	const largest = 1 << 30
	state := map[string][]byte{}
	total := int64(0)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return ignoreMissing(err)
		case !isState(name) && entry.IsDir():
			return fs.SkipDir
		case !isState(name) || entry.IsDir():
			return nil
		case !entry.Type().IsRegular():
			return fmt.Errorf("%s is not a plain file", name)
		}
		info, err := entry.Info()
		if err != nil {
			return ignoreMissing(err)
		}
		if total += info.Size(); total > largest {
			return errors.New("its refs and index are larger than 1 GiB")
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			state[name] = content
		}
		return ignoreMissing(err)
	})
	return state, err
}

// differing lists the files that two states do not agree on.
func differing(a, b map[string][]byte) []string {
	var changed []string
	for name, content := range a {
		if other, ok := b[name]; !ok || !bytes.Equal(content, other) {
			changed = append(changed, name)
		}
	}
	for name := range b {
		if _, ok := a[name]; !ok {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	return changed
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

func copyTime(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return ignoreMissing(err)
	}
	return ignoreMissing(os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
