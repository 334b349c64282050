package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// treeWalk is one pass over a work tree.
type treeWalk struct {
	// skip lists the folders that are not entered.
	skip []string
	// force opens the folders that their owner has closed to listing, since git can enter those.
	force bool
	// enter, if set, is called before a folder is listed.
	enter func(dir string)
	// secrets is shown each folder, so that a large tree is listed only once.
	secrets *secrets
}

// findRepos lists the marks by which git knows a repository under dir: each
// entry named .git, and the HEAD of each git directory, bare ones included.
func (t treeWalk) findRepos(dir string) ([]string, error) {
	if t.enter != nil {
		t.enter(dir)
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) && t.force && os.Chmod(dir, 0o700) == nil {
		entries, err = os.ReadDir(dir)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return nil, nil // another user's folder, or one just removed: the command made neither
	}
	t.secrets.visit(dir, entries)
	var marks []string
	if head := filepath.Join(dir, "HEAD"); LooksLikeGitDir(names(entries)) {
		marks = append(marks, head)
	}
	for _, entry := range entries {
		isMark := strings.EqualFold(entry.Name(), ".git")
		if !isMark && !entry.IsDir() {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if slices.Contains(t.skip, path) {
			continue
		}
		if entry.IsDir() {
			below, belowErr := t.findRepos(path)
			marks, err = append(marks, below...), errors.Join(err, belowErr)
		}
		if isMark {
			marks = append(marks, path)
		}
	}
	return marks, err
}

func names(entries []fs.DirEntry) []string {
	list := make([]string, len(entries))
	for i, entry := range entries {
		list[i] = entry.Name()
	}
	return list
}

// LooksLikeGitDir reports whether git could take a folder with these entries for a repository.
func LooksLikeGitDir(entries []string) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry string) bool { return strings.EqualFold(entry, name) })
	}
	return has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

// lockedPart is what must be read-only for a repository that was there before to stay as it is.
func lockedPart(root, mark string) string {
	if filepath.Base(mark) == "HEAD" && filepath.Dir(mark) != root {
		return filepath.Dir(mark)
	}
	return mark
}

// disarmNewRepos renames the marks that the command made. Nothing is deleted,
// and git no longer reads those repositories' hooks or configuration.
func (w *workspace) disarmNewRepos(root *os.Root) (notes []string, err error) {
	marks, err := treeWalk{skip: w.unseen, force: true, secrets: w.secrets}.findRepos(w.root)
	marks = slices.DeleteFunc(marks, func(mark string) bool { return slices.Contains(w.repos, mark) })
	// Deepest first, so that no rename moves a mark that is still to come.
	slices.SortStableFunc(marks, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
	for _, mark := range marks {
		name := w.relative(mark)
		aside, moveErr := setAside(root, name)
		if moveErr != nil {
			err = errors.Join(err, moveErr)
			continue
		}
		if !slices.Contains(marks, filepath.Dir(mark)) {
			notes = append(notes, fmt.Sprintf("renamed %s to %s: a repository made in the sandbox must not run outside it", name, aside))
		}
		if info, statErr := root.Lstat(aside); statErr == nil && info.IsDir() {
			keepOutOfCommits(root, aside)
		}
	}
	return notes, err
}

// setAside renames a file or folder to a free name beside it.
func setAside(root *os.Root, name string) (string, error) {
	parent := filepath.Dir(name)
	if info, err := root.Stat(parent); err == nil && info.Mode().Perm()&0o300 != 0o300 {
		_ = root.Chmod(parent, info.Mode().Perm()|0o700)
	}
	aside := name + ".disarmed"
	for n := 2; ; n++ {
		if _, err := root.Lstat(aside); err != nil {
			return aside, root.Rename(name, aside)
		}
		aside = fmt.Sprintf("%s.disarmed-%d", name, n)
	}
}

func keepOutOfCommits(root *os.Root, dir string) {
	if f, err := root.OpenFile(filepath.Join(dir, ".gitignore"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		_, _ = f.WriteString("*\n")
		_ = f.Close()
	}
}
