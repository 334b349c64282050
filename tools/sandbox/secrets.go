package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/credential"
	"mars/internal/failure"
)

// coverText is what a command reads in place of a credential file. Most formats take it for a comment.
const coverText = "# mars hides this credential file from commands; see sandbox.allow_credential_files\n"

// maxCovered keeps bwrap under its limit on arguments.
const maxCovered = 500

// dependencyDirs hold published packages, whose certificates and test keys are no secret, and are needed.
var dependencyDirs = []string{"node_modules", "site-packages", "dist-packages", "vendor"}

// keyDepth bounds the search for private keys under any name, which must open files: people
// keep theirs near the top, and build folders are deep and large.
const keyDepth = 3

// secrets decides, for one command, which files of the work tree it must not read.
type secrets struct {
	root     string
	tracked  func(name string) []string // see checkout
	own      func(name string) bool
	seenList string
	// suspects are the real paths of the files that look like credentials, from the latest walk.
	suspects []string
	// seen holds the stamps of the suspects that the last command could read.
	seen []string
}

// newSecrets returns nil if the Sandbox hides none.
func newSecrets(c checkout, box Sandbox) *secrets {
	if !box.HideSecrets {
		return nil
	}
	return &secrets{root: c.root, tracked: c.tracked, own: box.Own, seenList: box.SeenList}
}

// visit collects the suspects of one folder.
func (s *secrets) visit(dir string, entries []fs.DirEntry) {
	if s == nil {
		return
	}
	folders := strings.Split(strings.TrimPrefix(dir, s.root), "/")
	if slices.ContainsFunc(folders, func(name string) bool { return name == ".git" || slices.Contains(dependencyDirs, name) }) {
		return
	}
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		if entry.IsDir() || !credential.Likely(path, nil) && (len(folders) > keyDepth || !s.holdsKey(path, entry)) {
			continue
		}
		if file, err := filepath.EvalSymlinks(path); err == nil && within(s.root, file) && isFile(file) {
			s.suspects = append(s.suspects, file)
		}
	}
}

// holdsKey looks into an untracked file of the kinds that ssh-keygen and cloud consoles write.
func (s *secrets) holdsKey(path string, entry fs.DirEntry) bool {
	return entry.Type().IsRegular() && slices.Contains([]string{"", ".json", ".txt"}, filepath.Ext(path)) &&
		!slices.Contains(s.tracked(entry.Name()), path) && credential.Likely(path, head(path, 4<<10))
}

// head is empty for a file that mars cannot read, and the command then cannot either.
func head(path string, limit int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, limit))
	return content
}

// toCover picks the suspects that are the user's secrets. marks are those of the nested repositories.
func (s *secrets) toCover(ctx context.Context, suspects, marks []string) (covered []string, err error) {
	if s == nil {
		return nil, nil
	}
	list, _ := os.ReadFile(s.seenList) // without it, more is hidden
	s.seen = strings.FieldsFunc(string(list), func(r rune) bool { return r == '\n' })
	for _, file := range suspects {
		_, seen := slices.BinarySearch(s.seen, stamp(file))
		if seen || s.own != nil && s.own(strings.TrimPrefix(file, s.root+"/")) || s.isTracked(ctx, file, marks) || onlyCertificates(file) {
			continue
		}
		if covered = append(covered, file); len(covered) > maxCovered {
			return nil, failure.New(failure.Refused, "more than %d untracked files look like credentials, such as %s", maxCovered, file).
				Try("remove them, or set sandbox.allow_credential_files")
		}
	}
	return covered, nil
}

func (s *secrets) takeSuspects() []string {
	if s == nil {
		return nil
	}
	files := s.suspects
	s.suspects = nil
	slices.Sort(files)
	return slices.Compact(files)
}

// rememberSeen notes the suspects that a command has just had in plain view, such as the keys that a test
// suite makes. The next command may use and replace them, unless someone has changed them meanwhile.
func (s *secrets) rememberSeen(suspects, covered []string) {
	if s == nil || s.seenList == "" {
		return
	}
	var stamps []string
	for _, file := range suspects {
		if !slices.Contains(covered, file) {
			stamps = append(stamps, stamp(file))
		}
	}
	if slices.Sort(stamps); !slices.Equal(stamps, s.seen) {
		_ = writeFile(s.seenList, []byte(strings.Join(stamps, "\n"))) // without it, more is hidden
	}
}

// stamp is one line that changes whenever the file is written.
func stamp(file string) string {
	info, err := os.Lstat(file)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%q %d %d", file, info.Size(), info.ModTime().UnixNano())
}

// isTracked reports whether git tracks a file, or one with the same name and content: builds copy fixtures to their output folder.
func (s *secrets) isTracked(ctx context.Context, file string, marks []string) bool {
	sameName := s.tracked(filepath.Base(file))
	isCopy := func(other string) bool { return isFile(other) && sameContent(file, other) }
	if slices.Contains(sameName, file) || slices.ContainsFunc(sameName, isCopy) {
		return true
	}
	return slices.ContainsFunc(marks, func(mark string) bool { return within(filepath.Dir(mark), file) }) && credential.Tracked(ctx, file)
}

// onlyCertificates tells a CA bundle, such as a conda environment's, from a key.
func onlyCertificates(file string) bool {
	const largest = 4 << 20
	if filepath.Ext(file) != ".pem" {
		return false
	}
	text := head(file, largest)
	blocks := bytes.Count(text, []byte("-----BEGIN "))
	return len(text) < largest && blocks > 0 && blocks == bytes.Count(text, []byte("-----BEGIN CERTIFICATE-----"))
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

// coverSecrets mounts a notice over each credential file, and over each git configuration a copy without its logins.
func (w *workspace) coverSecrets(ctx context.Context, c checkout) error {
	for _, path := range w.covered {
		if err := w.cover(path, coverText); err != nil {
			return err
		}
	}
	for _, path := range configFiles(c.gitDirs, w.repos) {
		if clean, differs := withoutLogins(ctx, path); differs {
			if err := w.cover(path, clean); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *workspace) cover(path, text string) error {
	source := filepath.Join(w.scratch.Dir, fmt.Sprint("cover", len(w.mounts)))
	w.mounts = append(w.mounts, bindReadOnly(source, path))
	return os.WriteFile(source, []byte(text), 0o600)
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
