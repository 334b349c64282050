package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mars/internal/credential"
	"mars/internal/failure"
	"mars/internal/plain"
)

// coverText is what a command reads in place of a credential file. Most formats take it for a comment.
const coverText = "# mars hides this credential file from commands; see sandbox.allow_credential_files\n"

// maxCovered keeps bwrap under its limit on arguments.
const maxCovered = 500

// dependencyDirs hold published packages, whose certificates and test keys are no secret, and are needed.
var dependencyDirs = []string{"node_modules", "site-packages", "dist-packages", "vendor"}

// credentialFiles lists the files of the work tree that are named like credentials, and that are
// neither tracked nor the caller's own.
func (c checkout) credentialFiles(ctx context.Context, skip []string, own func(name string) bool) ([]string, error) {
	var found []string
	err := filepath.WalkDir(c.root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == c.root:
			return nil // what mars cannot list, the command cannot either
		case entry.IsDir() && (entry.Name() == ".git" || slices.Contains(dependencyDirs, entry.Name()) || slices.Contains(skip, path)):
			return fs.SkipDir
		case entry.IsDir() || !credential.Likely(entry.Name(), nil):
			return nil
		}
		file, err := filepath.EvalSymlinks(path)
		if err == nil && within(c.root, file) && isFile(file) && (own == nil || !own(strings.TrimPrefix(file, c.root+"/"))) && !c.published(ctx, file) {
			found = append(found, file)
		}
		if len(found) > maxCovered {
			return failure.New(failure.Refused, "more than %d untracked files look like credentials, such as %s", maxCovered, file).
				Try("remove them, or set sandbox.allow_credential_files")
		}
		return nil
	})
	return found, err
}

// published reports whether git tracks a file, or its twin: builds copy fixtures to their output folder.
func (c checkout) published(ctx context.Context, file string) bool {
	if slices.ContainsFunc(c.submodules, func(dir string) bool { return within(dir, file) }) {
		return credential.Tracked(ctx, file)
	}
	namesakes := c.tracked[filepath.Base(file)]
	return slices.Contains(namesakes, file) || slices.ContainsFunc(namesakes, func(other string) bool { return isFile(other) && sameContent(file, other) })
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

func sameContent(a, b string) bool {
	first, firstErr := os.ReadFile(a)
	second, secondErr := os.ReadFile(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// loginLines are the settings in which CI systems and people keep tokens.
var loginLines = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[ \t]*(extraheader|helper|[\w-]*(token|pass|password|secret))[ \t]*=.*$`)
})

// coverSecrets mounts a notice over each credential file, and over each git configuration a copy without its logins.
func (w *workspace) coverSecrets(c checkout) error {
	for _, path := range w.covered {
		if err := w.cover(path, coverText); err != nil {
			return err
		}
	}
	for _, path := range c.configFiles() {
		text, _ := os.ReadFile(path) // what mars cannot read, the command cannot either
		if clean := plain.WithoutPasswords(loginLines().ReplaceAllString(string(text), "")); clean != string(text) {
			if err := w.cover(path, clean); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *workspace) cover(path, text string) error {
	source := filepath.Join(w.scratch.Dir, fmt.Sprint("cover", len(w.mounts)))
	w.mounts = append(w.mounts, mount{"--ro-bind", source, path})
	return os.WriteFile(source, []byte(text), 0o600)
}

// configFiles lists the configuration of the repository, of its worktrees and of its submodules.
func (c checkout) configFiles() (files []string) {
	for _, dir := range c.gitDirs[:min(len(c.gitDirs), 1)] { // the shared one holds the others
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && slices.Contains([]string{"objects", "refs", "logs", "lfs"}, entry.Name()):
				return fs.SkipDir
			case entry.Type().IsRegular() && (entry.Name() == "config" || entry.Name() == "config.worktree"):
				files = append(files, path)
			}
			return nil
		})
	}
	return files
}

// coveredNote tells the caller of a failed command what it could not see.
func (w *workspace) coveredNote() string {
	const most = 5
	var names []string
	for _, path := range w.covered[:min(len(w.covered), most)] {
		names = append(names, w.relative(path))
	}
	if len(w.covered) > most {
		names = append(names, fmt.Sprintf("and %d more", len(w.covered)-most))
	}
	return "hidden from commands, unless the operator sets sandbox.allow_credential_files: " + strings.Join(names, ", ")
}
