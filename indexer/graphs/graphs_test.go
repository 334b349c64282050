package graphs_test

import (
	"os"
	"path/filepath"
	"testing"

	"mars/configs"
	"mars/indexer"
	"mars/indexer/graphs"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/internal/testenv"
)

func TestOnlyACheckoutOrAMirrorKeepsItsGraphBesideItsDatabase(t *testing.T) {
	h := home.Home{Dir: testenv.Dir(t)}
	checkout := testenv.Repo(t, map[string]string{"a.go": "package a\n"})
	worktree, workspace := filepath.Join(testenv.Dir(t), "linked"), h.Path("work", "job")
	testenv.Git(t, checkout, "worktree", "add", "--quiet", worktree)
	testenv.Git(t, checkout, "clone", "--quiet", ".", workspace)
	mirror := h.Path(home.Remotes, "repo-1", "repo")
	testenv.Git(t, checkout, "clone", "--quiet", ".", mirror)
	for root, lasting := range map[string]bool{checkout: true, mirror: true, worktree: false, workspace: false} {
		ix, err := graphs.Open(h, configs.CodeIntel{}, root)
		testenv.Must(t, err)
		report, err := ix.Refresh(t.Context(), indexer.RefreshOptions{})
		testenv.Must(t, err)
		testenv.Must(t, ix.Close())
		_, err = os.Stat(filepath.Join(h.RepoDir(repo.ID(root)), "mars.graph.db"))
		if report.Symbols != 1 || (err == nil) != lasting {
			t.Errorf("%s: %d symbols, and looking for a lasting graph gave %v", root, report.Symbols, err)
		}
	}
}
