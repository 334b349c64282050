package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// BreakLocks deletes the lock files that a killed git left in the repo at dir, among its refs and
// beside its index. Call it only on a repo in which nothing else can be running git.
func BreakLocks(dir string) error {
	root := filepath.Join(dir, ".git")
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil // a repo that is not there yet has no locks
		case entry.IsDir() && (entry.Name() == "objects" || path == filepath.Join(root, "refs", "heads")):
			return fs.SkipDir // jobs' branches are written at any time
		case !entry.IsDir() && strings.HasSuffix(path, ".lock"):
			return os.Remove(path)
		}
		return nil
	})
}
