package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"mars/internal/home"
	"mars/internal/source"
	"mars/internal/testenv"
	"mars/worker/workspace"
)

// describeTree prints all that a job could see of a clone's files, and what git makes of them.
const describeTree = `find . -name .git -prune -o -printf '%p %M %l\n' -type f -exec cksum {} + | sort; git status --porcelain --ignored`

type cloner struct {
	t    *testing.T
	home home.Home
	root string
}

func (c cloner) clone(repoID string) *workspace.Workspace {
	c.t.Helper()
	src, err := source.Read(c.t.Context(), c.root, "HEAD", testenv.Dir(c.t))
	testenv.Must(c.t, err)
	w, err := workspace.New(c.t.Context(), workspace.Options{
		Source: src, Dir: filepath.Join(testenv.Dir(c.t), "clone"), Spares: workspace.Spares{Home: c.home, RepoID: repoID},
	})
	testenv.Must(c.t, err)
	return w
}

func TestACloneFromASpareTreeIsAsAFreshOne(t *testing.T) {
	for name, c := range map[string]struct{ job, user string }{
		"nothing happens":          {"true", "true"},
		"an edit hides its traces": {"cp -p d/a.txt /tmp/$$; echo ONE > d/a.txt; touch -r /tmp/$$ d/a.txt; rm /tmp/$$", "true"},
		"files come and go":        {"echo x > d/new; mkdir -p e/f d/.git; echo x > e/f/g; rm b.txt; echo x >> .git/config", "true"},
		"files swap places":        {"mv d/a.txt x; mv b.txt d/a.txt; mv x b.txt", "true"},
		"modes change":             {"chmod +x b.txt; chmod 0 d/deep; chmod 777 d", "true"},
		"a folder becomes a link":  {"mv d elsewhere; ln -s elsewhere d; rm link; ln -s /etc/passwd link", "true"},
		"a file gets another name": {"ln b.txt c.txt", "true"},
		"the commit moves on":      {"true", "git rm -rq d/deep b.txt; mkdir b.txt; echo new > b.txt/in; echo two > d/deep; chmod +x d/a.txt"},
		"the attributes change":    {"true", "echo '*.txt text eol=crlf' > .gitattributes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := testenv.Repo(t, map[string]string{"d/a.txt": "one\n", "b.txt": "two\n", "d/deep/c.txt": "three\n", "keep/k.go": "four\n"})
			sh(t, root, "ln -s b.txt link; git add -A; git commit -qm Link")
			clones := cloner{t, home.Home{Dir: testenv.Dir(t)}, root}
			first := clones.clone("repo")
			kept, err := os.Open(filepath.Join(first.Dir, "keep/k.go")) // while it is open, no other file can get its inode
			testenv.Must(t, err)
			defer kept.Close()
			sh(t, first.Dir, c.job)
			testenv.Must(t, first.Retire())
			sh(t, root, c.user+"; git add -A; git commit -qm Next --allow-empty")

			second := clones.clone("repo")
			want(t, "the tree", sh(t, second.Dir, describeTree), sh(t, clones.clone("").Dir, describeTree))
			want(t, "the files' times", sh(t, second.Dir, `find . -name .git -prune -o -type f -printf '%T@\n' | sort -u | wc -l`), "1")
			before, beforeErr := kept.Stat()
			after, afterErr := os.Stat(filepath.Join(second.Dir, "keep/k.go"))
			testenv.Must(t, errors.Join(beforeErr, afterErr))
			want(t, "the file was reused", fmt.Sprint(os.SameFile(before, after)), fmt.Sprint(name != "the attributes change"))
			sh(t, second.Dir, "echo FOUR > keep/k.go")
			want(t, "the commit", committed(t, second), "M\tkeep/k.go")
		})
	}
}

func TestSpareTreesAreBoundedAndStayWithTheirRepo(t *testing.T) {
	clones := cloner{t, home.Home{Dir: testenv.Dir(t)}, testenv.Repo(t, map[string]string{"a.txt": "one\n"})}
	for i := range 13 {
		testenv.Must(t, clones.clone(fmt.Sprint("repo-", i)).Retire())
	}
	spares := clones.home.SpareTrees("*")
	want(t, "the spare trees", fmt.Sprint(len(spares)), "12")
	testenv.Must(t, os.Chtimes(spares[0], time.Time{}, time.Now().Add(-2*time.Hour)))
	testenv.Must(t, workspace.TrimSpares(clones.home))
	want(t, "the spare trees after an hour", fmt.Sprint(clones.home.SpareTrees("*")), fmt.Sprint(spares[1:]))
}
