// Package graphs opens the code graph of a tree with this host's home, settings and languages.
//
// Package indexer knows nothing of those, so this is where it is decided which file holds a tree's graph. A checkout's graph lies
// beside its database. A linked worktree or a job's workspace gets a temporary view in the cache. Fingerprint and Unread only scan
// a tree, for hosts that keep no graph of it.
package graphs

import (
	"os"
	"path/filepath"
	"strings"

	"mars/configs"
	"mars/indexer"
	"mars/indexer/lang/all"
	"mars/internal/home"
	"mars/internal/repo"
)

// Open returns the index of any tree. It reads and writes nothing until the index is used.
func Open(h home.Home, settings configs.CodeIntel, root string) (*indexer.Index, error) {
	return indexer.Open(Options(h, settings, root))
}

// Options says where and how a tree is indexed. The graph of a checkout or a mirror lies beside its
// database. A linked worktree or a folder of mars's own, such as a job's workspace,
// gets a temporary view in the cache.
func Options(h home.Home, settings configs.CodeIntel, root string) indexer.Options {
	if resolved, err := repo.RealPath(root); err == nil {
		root = resolved
	}
	options := indexer.Options{
		Root: root, CacheDir: cacheDir(h), Languages: all.Languages(), AutoRefreshFiles: settings.AutoRefreshFiles,
		Limits: indexer.Limits{
			MaxFiles: settings.MaxFiles, MaxFileBytes: settings.MaxFileBytes,
			ParseTime: settings.ParseTimeout, CacheBytes: settings.CacheBytes,
		},
	}
	if !isWorkspace(h, root) && !isLinkedWorktree(root) {
		options.GraphPath = Path(h, repo.ID(root))
	}
	return options
}

// Path is the file of a checkout's graph: mars.graph.db, beside mars.db.
func Path(h home.Home, repoID string) string {
	return strings.TrimSuffix(h.DB(repoID), ".db") + ".graph.db"
}

// Places returns the two files of which one is the graph of the tree at a real path. Unlike Options, it reads nothing.
func Places(h home.Home, root string) []string {
	return []string{Path(h, repo.ID(root)), indexer.ViewPath(cacheDir(h), root)}
}

// Evict deletes the temporary views that are no longer worth their room.
func Evict(h home.Home, settings configs.CodeIntel) { indexer.Evict(cacheDir(h), settings.CacheBytes) }

func cacheDir(h home.Home) string { return h.Cache("graph") }

// isWorkspace reports whether a tree is in the home, and is not the lasting mirror of a remote repo.
func isWorkspace(h home.Home, root string) bool {
	dir, err := repo.RealPath(h.Dir)
	below, isInHome := strings.CutPrefix(root, dir+"/")
	return err == nil && isInHome && !strings.HasPrefix(below, home.Remotes+"/")
}

func isLinkedWorktree(root string) bool {
	link, err := os.ReadFile(filepath.Join(root, ".git"))
	return err == nil && filepath.Base(filepath.Dir(strings.TrimSpace(string(link)))) == "worktrees"
}
