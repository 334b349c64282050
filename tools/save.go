package tools

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"mars/internal/failure"
	"mars/tools/sandbox"
)

// writable gives the real name of a path that the caller may write. It holds
// file tools to the sandbox's limits, under every profile.
func (s *Session) writable(ctx context.Context, path string) (string, error) {
	name, err := s.locate(path)
	if err != nil {
		return "", err
	}
	protected, err := sandbox.Protected(ctx, s.Root)
	if err != nil {
		return "", err
	}
	for _, dir := range protected {
		if under(dir, name) {
			return "", failure.New(failure.Refused, "%s is protected: %s steers mars or git", path, dir).
				Try("a person must make this change; record_decision can note it")
		}
	}
	if dir := s.gitDirOnTheWay(name); dir != "" {
		return "", failure.New(failure.Refused, "%s is protected: git would take %s for a repository", path, dir).Try("choose another name")
	}
	file, head, err := s.open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return name, nil
	}
	if err != nil {
		return "", err
	}
	_ = file.Close()
	return name, s.refuseCredential(ctx, name, head)
}

// gitDirOnTheWay finds a folder above name that is a bare repository, or would become one.
func (s *Session) gitDirOnTheWay(name string) string {
	for ; name != "."; name = filepath.Dir(name) {
		present := []string{filepath.Base(name)}
		entries, _ := fs.ReadDir(s.files.FS(), filepath.Dir(name))
		for _, entry := range entries {
			present = append(present, entry.Name())
		}
		if sandbox.LooksLikeGitDir(present) {
			return filepath.Dir(name)
		}
	}
	return ""
}

// save replaces a file whole or not at all, and keeps its permissions.
func (s *Session) save(name string, content []byte) error {
	if err := s.refuseLossyText(name, content); err != nil {
		return err
	}
	dir, err := s.folder(filepath.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	base, temp := filepath.Base(name), ".mars-"+rand.Text()
	old, statErr := dir.Lstat(base)
	mode := fs.FileMode(0o666)
	if statErr == nil {
		mode = old.Mode().Perm()
	}
	if err = createIn(dir, temp, content, mode); err == nil && statErr == nil {
		err = dir.Chmod(temp, mode) // the umask may have narrowed it
	}
	if err == nil {
		err = dir.Rename(temp, base)
	}
	if err != nil {
		_ = dir.Remove(temp)
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

// refuseLossyText keeps a file in an 8-bit encoding from being saved as the tools show it, with
// U+FFFD in place of each accented letter.
func (s *Session) refuseLossyText(name string, content []byte) error {
	unknown := []byte(string(utf8.RuneError))
	if !bytes.Contains(content, unknown) {
		return nil
	}
	old, _ := s.files.ReadFile(name) // a new file has nothing to lose
	if utf8.Valid(old) || bytes.Count(content, unknown) <= bytes.Count(old, unknown) {
		return nil
	}
	return failure.New(failure.Refused, "%s is not UTF-8, and %s would replace the bytes that it stands for", name, unknown).
		Try("use file_edit on the text before or after each %s", unknown)
}

// create writes a file that must not exist yet.
func (s *Session) create(name string, content []byte) error {
	dir, err := s.folder(filepath.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	return createIn(dir, filepath.Base(name), content, 0o666)
}

func createIn(dir *os.Root, base string, content []byte, mode fs.FileMode) error {
	file, err := dir.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// folder opens a folder, making it if need be. It follows no symlink, so a
// command that runs meanwhile cannot steer a checked name into .git.
func (s *Session) folder(name string) (*os.Root, error) {
	dir, err := s.files.OpenRoot(".")
	for part := range strings.SplitSeq(name, "/") {
		if err != nil {
			break
		}
		parent := dir
		dir, err = descend(parent, part)
		_ = parent.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("open the folder %s: %w", name, err)
	}
	return dir, nil
}

func descend(parent *os.Root, name string) (*os.Root, error) {
	if err := parent.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	named, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(named, opened) {
		_ = dir.Close()
		return nil, fmt.Errorf("%s is a symlink", name)
	}
	return dir, nil
}
