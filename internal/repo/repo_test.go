package repo_test

import (
	"os"
	"path/filepath"
	"testing"

	"mars/internal/repo"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestEverySpellingGivesOneRepo(t *testing.T) {
	root := testenv.Repo(t, map[string]string{"a/b/c.txt": "", ".gitignore": "projects/\n", "projects/p/x.txt": ""})
	elsewhere := testenv.Dir(t)
	testenv.Must(t, os.Symlink(filepath.Join(root, "a", "b"), filepath.Join(elsewhere, "link")))
	t.Chdir(elsewhere)
	t.Setenv("HOME", elsewhere)
	for path, want := range map[string]repo.Repo{
		root:                 {Root: root, Git: true},
		root + "/a/b/":       {Root: root, Git: true},
		"link":               {Root: root, Git: true},
		"~/link":             {Root: root, Git: true},
		"link/..":            {Root: root, Git: true},
		".":                  {Root: elsewhere},
		root + "/projects/p": {Root: root + "/projects/p"},
	} {
		want.ID = repo.ID(want.Root)
		if got, err := repo.Resolve(t.Context(), path); err != nil || got != want {
			t.Errorf("Resolve(%q) = %+v, %v; want %+v", path, got, err, want)
		}
	}
	for _, path := range []string{"missing", root + "/a/b/c.txt"} {
		if got, err := repo.Resolve(t.Context(), path); err == nil {
			t.Errorf("Resolve(%q) = %+v, want an error", path, got)
		}
	}
}

func TestAnyFolderNameGivesAUsableID(t *testing.T) {
	for _, root := range []string{"/", "/a/my repo.v2", "/a/*>", "/a/日本語", "/a/" + string(make([]byte, 255))} {
		if id := repo.ID(root); !protocol.IsToken(id) {
			t.Errorf("ID(%q) = %q", root, id)
		}
	}
}

func TestOutsideFollowsSymlinksToFilesThatDoNotExistYet(t *testing.T) {
	r, elsewhere := repo.Repo{Root: testenv.Dir(t)}, testenv.Dir(t)
	testenv.Must(t, os.Symlink(r.Root, filepath.Join(elsewhere, "folder")))
	testenv.Must(t, os.Symlink(filepath.Join(r.Root, "new.db"), filepath.Join(elsewhere, "dangling")))
	for path, inside := range map[string]bool{
		r.Root + "/x/y.db": true, elsewhere + "/folder/new/y.db": true, elsewhere + "/dangling": true,
		elsewhere + "/y.db": false, r.Root + "-sibling/y.db": false,
	} {
		if err := r.Outside("--db", path); (err != nil) != inside {
			t.Errorf("Outside(%q) = %v", path, err)
		}
	}
}
