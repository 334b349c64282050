package tools

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mars/internal/git"
)

// filesMatching lists the repo's files that a glob matches, or that lie in the
// folder it names. An empty glob matches all. argument names it in an error.
func (s *Session) filesMatching(ctx context.Context, argument, glob string) ([]string, error) {
	glob = path.Clean(strings.TrimPrefix(glob, s.Root+"/"))
	if !filepath.IsLocal(glob) {
		return nil, badArgument(argument, "leads outside the repo")
	}
	if !doublestar.ValidatePattern(glob) {
		return nil, badArgument(argument, "is not a valid glob")
	}
	paths, err := s.filesFor(ctx, glob)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(paths, func(name string) bool {
		subject := name
		if !strings.Contains(glob, "/") {
			subject = path.Base(name)
		}
		return s.inMarsHome(name) || !under(glob, name) && !doublestar.MatchUnvalidated(glob, subject)
	}), nil
}

// filesFor lists the files among which a glob chooses. A caller that names a git-ignored file or folder means to look there.
func (s *Session) filesFor(ctx context.Context, glob string) ([]string, error) {
	named, _ := doublestar.SplitPattern(glob)
	if _, err := s.files.Lstat(glob); err == nil {
		named = glob
	}
	paths, err := ListFiles(ctx, s.Root)
	if err != nil || named == "." {
		return paths, err
	}
	// A symlink, or a path in .git, is not what it seems to be, and is left out.
	if name, err := s.locate(named); err == nil && name == named && s.ignored(ctx, name) {
		return walkFiles(ctx, s.Root, name)
	}
	return paths, nil
}

func (s *Session) ignored(ctx context.Context, name string) bool {
	_, err := s.files.Lstat(name)
	return err == nil && git.Run(ctx, s.Root, "check-ignore", "--quiet", "--no-index", "./"+name) == nil
}

// ListFiles lists, in order, the files under root that exist and that git does not ignore.
func ListFiles(ctx context.Context, root string) ([]string, error) {
	if !isCheckout(root) {
		return walkFiles(ctx, root, ".")
	}
	names, err := gitPaths(ctx, root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")
	if err != nil {
		return nil, err
	}
	paths := []string{}
	realDirs := map[string]bool{} // the index may still list files in a folder that is now a symlink
	for _, name := range names {
		full := filepath.Join(root, name)
		dir := filepath.Dir(full)
		if _, known := realDirs[dir]; !known {
			resolved, _ := filepath.EvalSymlinks(dir)
			realDirs[dir] = resolved == dir
		}
		switch info, err := os.Lstat(full); {
		case err != nil || !realDirs[dir]:
		case !info.IsDir():
			paths = append(paths, name)
		case isCheckout(full):
			inner, err := ListFiles(ctx, full)
			if err != nil {
				return nil, err
			}
			for _, file := range inner {
				paths = append(paths, path.Join(name, file))
			}
		}
	}
	slices.Sort(paths)
	return paths, nil
}

func walkFiles(ctx context.Context, root, top string) ([]string, error) {
	paths := []string{}
	err := fs.WalkDir(os.DirFS(root), top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir() && entry.Name() != ".git":
			paths = append(paths, name)
		}
		return ctx.Err()
	})
	return paths, err
}

func isCheckout(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// gitPaths runs a git command that prints names, each ended by NUL.
func gitPaths(ctx context.Context, dir string, args ...string) ([]string, error) {
	out, err := git.Output(ctx, dir, args...)
	return append([]string{}, strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })...), err
}
