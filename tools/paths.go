package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mars/internal/failure"
	"mars/internal/repo"
)

// locate gives the real place of a caller's path, relative to the root, with
// every symlink resolved. The file need not exist. Policy is judged on that
// name; os.Root then keeps the access inside the repo whatever changes meanwhile.
func (s *Session) locate(path string) (string, error) {
	full := path
	if !filepath.IsAbs(path) {
		full = s.Root + "/" + path
	}
	resolved, err := repo.RealPath(full)
	if err != nil {
		return "", fmt.Errorf("follow %q: %w", path, err)
	}
	name, err := filepath.Rel(s.Root, resolved)
	switch {
	case err != nil || !filepath.IsLocal(name):
		return "", failure.New(failure.Refused, "%s is outside the repo", path).Try("give a path inside it, relative to its root")
	case slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return strings.EqualFold(part, ".git") }):
		return "", failure.New(failure.Refused, "%s is inside .git, which the file tools do not touch", path).Try("use the git tools")
	case s.inMarsHome(name):
		return "", failure.New(failure.Refused, "%s is inside the mars home, which no tool touches", path).
			Try("keep the mars home outside the repo")
	}
	return name, nil
}

func (s *Session) inMarsHome(name string) bool {
	return s.homeInRepo != "" && under(s.homeInRepo, name)
}

// under reports whether name is dir or lies in it. Case is ignored, as some file systems do.
func under(dir, name string) bool {
	return dir == "." || strings.HasPrefix(strings.ToLower(name)+"/", strings.ToLower(dir)+"/")
}

// openText opens a text file that the caller may read, and gives its real name.
func (s *Session) openText(ctx context.Context, path string) (*os.File, string, error) {
	name, err := s.locate(path)
	if err != nil {
		return nil, "", err
	}
	file, head, err := s.open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", failure.New(failure.NotFound, "%s does not exist", name).Try("find it with file_search or code_search")
	}
	if err != nil {
		return nil, "", err
	}
	if err = s.refuseCredential(ctx, name, head); err == nil && isBinary(head) {
		err = failure.New(failure.Refused, "%s is binary, or text in UTF-16", name).Try("the file tools read UTF-8 and other 8-bit text")
	}
	if err != nil {
		_ = file.Close()
		return nil, "", err
	}
	return file, name, nil
}

// open opens a regular file, and gives its first bytes without moving past them.
func (s *Session) open(name string) (*os.File, []byte, error) {
	file, err := s.files.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe must not hang the call
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err == nil && info.IsDir():
		err = failure.New(failure.Refused, "%s is a folder", name).Try("list it with file_search and the pattern %q", filepath.Join(name, "**"))
	case err == nil && !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", name)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	head := make([]byte, min(info.Size(), 8000))
	n, _ := file.ReadAt(head, 0)
	return file, head[:n], nil
}

// isBinary uses git's rule.
func isBinary(head []byte) bool { return bytes.IndexByte(head, 0) >= 0 }
