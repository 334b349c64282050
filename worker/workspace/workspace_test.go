package workspace_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/source"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker/workspace"
)

// sh runs a script as a user or an agent would, and returns what it printed.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_COUNT=3", "GIT_CONFIG_KEY_0=protocol.file.allow", "GIT_CONFIG_VALUE_0=always",
		"GIT_CONFIG_KEY_1=user.name", "GIT_CONFIG_VALUE_1=t", "GIT_CONFIG_KEY_2=user.email", "GIT_CONFIG_VALUE_2=t@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func want(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %q, want %q", what, got, want)
	}
}

// clone also checks that the user's repo is only read.
func clone(t *testing.T, root string) *workspace.Workspace {
	t.Helper()
	before := testenv.Snapshot(t, root)
	w, err := workspace.Clone(t.Context(), root, filepath.Join(testenv.Dir(t), "clone"), "HEAD", "work")
	testenv.Must(t, err)
	if !maps.Equal(before, testenv.Snapshot(t, root)) {
		t.Error("cloning wrote into the repo")
	}
	return w
}

// committed commits the clone's edits, and lists how HEAD then differs from the base.
func committed(t *testing.T, w *workspace.Workspace) string {
	t.Helper()
	head, err := w.CommitAll(t.Context(), "Edit")
	testenv.Must(t, err)
	return testenv.Git(t, w.Dir, "diff-tree", "-r", "--name-status", w.Base, head)
}

func leftOut(t *testing.T, w *workspace.Workspace) string {
	t.Helper()
	list, err := w.LeftOut(t.Context())
	testenv.Must(t, err)
	var lines []string
	for _, item := range list {
		lines = append(lines, item.Path+": "+item.Reason)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestFilesOutsideASparsePartialCloneStayInTheCommits(t *testing.T) {
	t.Parallel()
	origin := testenv.Repo(t, map[string]string{"top": "1", "in/a": "2", "out/b": "3", "out/c": "4", ".harness/manifest.yaml": "roles"})
	root := testenv.Dir(t)
	sh(t, origin, "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true")
	sh(t, root, "git clone -q --filter=blob:none --sparse file://"+origin+" .; git sparse-checkout set in")
	w := clone(t, root)
	want(t, "the files", sh(t, w.Dir, "cat top in/a .harness/manifest.yaml; test ! -e out"), "12roles")
	if len(w.Lacks) != 1 || !strings.Contains(w.Lacks[0], "out/b, out/c") {
		t.Errorf("the job is told %q", w.Lacks)
	}
	sh(t, w.Dir, "echo x > new; git add -A; git commit -qm New; echo y > top; git stash -q; git stash pop -q; mkdir out; echo z > out/c")
	want(t, "the branch", committed(t, w), "A\tnew\nM\tout/c\nM\ttop")
}

func TestAPartialCloneAtACommitThatItNeverCheckedOutIsWhole(t *testing.T) {
	t.Parallel()
	origin := testenv.Repo(t, map[string]string{"a": "old", "gone/b": "b"})
	sh(t, origin, "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true")
	sh(t, origin, "echo new > a; git rm -rq gone; git commit -qam Two")
	root := testenv.Dir(t)
	sh(t, root, "git clone -q --filter=blob:none file://"+origin+" .")
	w, err := workspace.Clone(t.Context(), root, testenv.Dir(t), "HEAD~1", "work")
	testenv.Must(t, err)
	want(t, "the files", sh(t, w.Dir, "cat a gone/b"), "oldb")
}

func TestConversionsChangeNoFileThatTheJobDidNotEdit(t *testing.T) {
	t.Parallel()
	root := testenv.Repo(t, map[string]string{
		"a.txt": "one\r\ntwo\r\n", "odd [name] \"x\".txt": "one\r\n", "edited.txt": "one\r\ntwo\r\n", "run.bat": "one\n",
		"mixed.bat": "one\r\ntwo\n", "auto.md": "one\r\n", "id.c": "$Id: of another system $\n",
	})
	sh(t, root, `printf '*.txt text\n*.bat eol=crlf\n*.md text=auto\n*.c ident\n' > .gitattributes
		git add .gitattributes; git commit -qm Rules`)
	w := clone(t, root)
	want(t, "run.bat", sh(t, w.Dir, "cat run.bat; echo ."), "one\r\n.")
	want(t, "the branch of a job that did nothing", committed(t, w), "")
	sh(t, w.Dir, `touch *; git add -A; printf 'three\r\n' >> edited.txt; printf 'new\r\n' > new.txt`)
	want(t, "the branch", committed(t, w), "M\tedited.txt\nA\tnew.txt")
	want(t, "the changed lines", testenv.Git(t, w.Dir, "diff", "--numstat", w.Base, "--", "edited.txt"), "1\t0\tedited.txt")
	want(t, "the new file, which follows the rules", sh(t, w.Dir, "git cat-file -s HEAD:new.txt"), "4")
}

func TestAnEditInTheSecondOfTheCheckoutIsSeenAndNoOtherFileIsRead(t *testing.T) {
	t.Parallel()
	w := clone(t, testenv.Repo(t, map[string]string{"a": "one", "b": "two"}))
	testenv.Write(t, w.Dir, map[string]string{"a": "uno"})
	// Git passes each file that it reads through this filter.
	sh(t, w.Dir, `echo '* filter=spy' >> .git/info/attributes; git -c filter.spy.clean='echo %f >> .git/read; cat' add -A`)
	want(t, "the files read", sh(t, w.Dir, "sort -u .git/read"), "a")
	want(t, "the branch", committed(t, w), "M\ta")
}

func TestARequiredFilterIsNeverDropped(t *testing.T) {
	t.Parallel()
	root := testenv.Repo(t, nil)
	sh(t, root, `git config filter.crypt.clean 'tr a-z A-Z'; git config filter.crypt.smudge 'tr A-Z a-z'; git config filter.crypt.required true
		echo '*.key filter=crypt' > .gitattributes; echo secret > a.key; git add -A; git commit -qm Key`)
	w := clone(t, root)
	sh(t, w.Dir, "touch a.key; git add -A; echo plain > b.key; if git add b.key; then exit 1; fi; echo x > other")
	want(t, "the branch", committed(t, w), "A\tother")
	want(t, "left out", leftOut(t, w), `b.key: it needs the git filter "crypt", which cannot run in a private clone`)
}

func lfsRepo(t *testing.T) string {
	testenv.Need(t, "git-lfs")
	root := testenv.Repo(t, map[string]string{"raw.bin": "committed before LFS"})
	sh(t, root, `git lfs install --local --skip-repo; git lfs track '*.bin'; echo one > a.bin; echo two > b.bin; echo three > unfetched.bin
		git add .gitattributes a.bin b.bin unfetched.bin; git commit -qm LFS
		rm .git/lfs/objects/*/*/$(git cat-file blob :unfetched.bin | sed -n 's/oid sha256://p')`)
	return root
}

func TestLFSFilesHaveTheirContentAndStayPointers(t *testing.T) {
	t.Parallel()
	w := clone(t, lfsRepo(t))
	want(t, "the content", sh(t, w.Dir, "cat a.bin b.bin; head -c 7 unfetched.bin"), "one\ntwo\nversion")
	if len(w.Lacks) != 1 || !strings.Contains(w.Lacks[0], "unfetched.bin") {
		t.Errorf("the job is told %q", w.Lacks)
	}
	want(t, "the job's own git status", sh(t, w.Dir, "touch *; git --no-optional-locks status --short"), "")
	sh(t, w.Dir, "echo edited > b.bin; head -c 11000000 /dev/zero > large.bin")
	want(t, "the branch", committed(t, w), "M\tb.bin\nA\tlarge.bin")
	want(t, "the pointer", sh(t, w.Dir, "git cat-file blob HEAD:b.bin"), sh(t, w.Dir, "git lfs pointer --file=b.bin 2>/dev/null"))
	clean, err := w.Checkout(t.Context(), testenv.Dir(t), "HEAD")
	testenv.Must(t, err)
	want(t, "the content in a further checkout", sh(t, clean.Dir, "cat a.bin b.bin"), "one\nedited")
}

func TestWhatIsLeftOutIsListed(t *testing.T) {
	t.Parallel()
	root := testenv.Repo(t, map[string]string{".gitignore": "/build/\n", "moved.dat": strings.Repeat("x", 11<<20)})
	testenv.Write(t, root, map[string]string{".git/info/exclude": "notes.md\n"})
	w := clone(t, root)
	testenv.Must(t, workspace.KeepOutOfCommits(w.Dir, []string{".venv/"}))
	sh(t, w.Dir, `mkdir -p build .venv pkg/__pycache__; touch build/a build/b notes.md kept .venv/python pkg/__pycache__/m.pyc
		truncate -s 200M product; truncate -s 11M staged; git add staged; mv moved.dat renamed.dat; git init -q nested`)
	want(t, "the branch", committed(t, w), "A\tkept\nD\tmoved.dat\nA\trenamed.dat")
	want(t, "left out", leftOut(t, w), `build/: git ignores it
nested/: it is a submodule or another repository, whose changes this repo's branch cannot hold
notes.md: git ignores it
product: it is new and larger than 10 MB
staged: it is new and larger than 10 MB`)
}

func TestSubmodulesAreCheckedOut(t *testing.T) {
	t.Parallel()
	inner, outer := testenv.Repo(t, map[string]string{"i": "inner"}), testenv.Repo(t, map[string]string{"o": "outer"})
	root := testenv.Repo(t, nil)
	sh(t, outer, "git submodule -q add "+inner+" deep; git commit -qm Sub")
	sh(t, root, fmt.Sprintf(`git submodule -q add %[1]s lib/outer; git submodule -q update --init --recursive
		git submodule -q add %[2]s removed; git submodule -q add %[2]s never; git commit -qm Sub
		git submodule -q deinit removed never; rm -rf .git/modules/never`, outer, inner))
	w := clone(t, root)
	want(t, "their files",
		sh(t, w.Dir, "git submodule -q update --init lib/outer; cat lib/outer/o lib/outer/deep/i removed/i"), "outerinnerinner")
	want(t, "what the job is told", strings.Join(w.Lacks, ""),
		"These submodules are empty, because the repo has not fetched their commits: never.")
	sh(t, w.Dir, "echo x > lib/outer/o; echo x > new")
	want(t, "the branch", committed(t, w), "A\tnew")
	if got := leftOut(t, w); !strings.HasPrefix(got, "lib/outer: it is a submodule") {
		t.Errorf("left out: %q", got)
	}
}

func TestACloneHoldsOnlyWhatItsBaseReaches(t *testing.T) {
	t.Parallel()
	root := testenv.Repo(t, map[string]string{"a": "one"})
	sh(t, root, "git switch -qc private; echo x > private; git add -A; git commit -qm Private; git switch -q main")
	sh(t, root, "echo KEY=1 > .env; git stash -qu; git gc -q")
	mirror, err := source.NewCache(home.Home{Dir: testenv.Dir(t)}, 1<<30).Open(t.Context(), "repo")
	testenv.Must(t, err)
	defer mirror.Close()
	check := func(revision string) {
		src, err := mirror.Read(t.Context(), root, revision)
		testenv.Must(t, err)
		w, err := workspace.New(t.Context(), workspace.Options{Source: src, Dir: testenv.Dir(t), Branch: "work"})
		testenv.Must(t, err)
		want(t, "the objects at "+revision,
			sh(t, w.Dir, "git fsck --no-progress; git cat-file --batch-all-objects --batch-check='%(objectname)' | sort"),
			sh(t, root, "git rev-list --objects --no-object-names "+revision+" | sort"))
		if packs := len(src.Repos[0].Packs); packs > 24 {
			t.Errorf("%d packs", packs)
		}
	}
	check("private")
	check("main")
	for i := range 26 {
		sh(t, root, fmt.Sprintf("echo %d > a; git commit -qam Next", i))
		_, err := mirror.Read(t.Context(), root, "main")
		testenv.Must(t, err)
	}
	check("main")
	sh(t, root, "echo amended > a; git commit -qa --amend -m Next")
	check("main")
}

func TestASnapshotIsRestoredAsItWasTaken(t *testing.T) {
	t.Parallel()
	root := lfsRepo(t)
	// Without the file, git cannot make its LFS object again. The job will write the same content to b.bin.
	sh(t, root, "rm unfetched.bin; echo one > a; echo two > gone; echo '*.log' > .gitignore; git add a gone .gitignore; git commit -qm Files")
	w := clone(t, root)
	snapshot := func(last *protocol.Work, wantChange bool) *protocol.Work {
		t.Helper()
		work, changed, err := w.Snapshot(t.Context(), last)
		if err != nil || changed != wantChange {
			t.Fatalf("changed = %v, %v", changed, err)
		}
		return work
	}
	snapshot(nil, false)
	sh(t, w.Dir, `echo c > c; echo three > b.bin; git add c b.bin; git commit -qm Committed; echo s > a; git stash -q; git switch -qc side
		echo edited > a; rm gone; mkdir gone; echo new > gone/new; echo four > a.bin; echo l > forced.log; git add -f forced.log`)
	const state = `git symbolic-ref HEAD; git for-each-ref; git log --oneline
		git --no-optional-locks status --short -uall; cat a a.bin b.bin c gone/new`
	before, index := sh(t, w.Dir, state), testenv.Snapshot(t, w.Dir)[".git/index"]
	work := snapshot(nil, true)
	snapshot(work, false)
	want(t, "the clone after a snapshot", sh(t, w.Dir, state), before)
	if testenv.Snapshot(t, w.Dir)[".git/index"] != index {
		t.Error("the snapshot changed the index")
	}
	want(t, "the uncommitted edit in the snapshot's head", testenv.Git(t, w.Dir, "show", work.Head+":a"), "edited")

	var bundle bytes.Buffer
	testenv.Must(t, w.WriteBundle(t.Context(), &bundle, work))
	file := filepath.Join(testenv.Dir(t), "bundle")
	testenv.Must(t, os.WriteFile(file, bundle.Bytes(), 0o600))
	w = clone(t, root)
	testenv.Must(t, w.Restore(t.Context(), file, work))
	want(t, "the restored clone", sh(t, w.Dir, state), before)
	snapshot(work, false)
	sh(t, w.Dir, "echo again > a")
	snapshot(work, true)
}

func TestAFurtherCheckoutHasOnlyTheCommit(t *testing.T) {
	t.Parallel()
	root := testenv.Repo(t, map[string]string{"a": "one", ".gitignore": "ignored"})
	testenv.Commit(t, root, "Two", map[string]string{"a": "two"})
	w := clone(t, root)
	sh(t, w.Dir, "printf three > a; git commit -qam Three; printf four > a; touch ignored")
	for commit, content := range map[string]string{"HEAD": "three", w.Base: "two", w.Base + "~1": "one"} {
		clean, err := w.Checkout(t.Context(), testenv.Dir(t), commit)
		testenv.Must(t, err)
		want(t, "the files at "+commit, sh(t, clean.Dir, "ls; git status --short; cat a"), "a\n"+content)
	}
}

func TestCommitsCarryTheConfiguredAuthor(t *testing.T) {
	root := testenv.Dir(t)
	sh(t, root, "git init -q --object-format=sha256; echo one > a; git add a; git commit -qm First")
	for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"} {
		t.Setenv(name, "")
		testenv.Must(t, os.Unsetenv(name))
	}
	src, err := source.Read(t.Context(), root, "HEAD", testenv.Dir(t))
	testenv.Must(t, err)
	options := workspace.Options{Source: src, Dir: testenv.Dir(t), Branch: "work", Author: "Zoë Bot <bot@example.com>"}
	w, err := workspace.New(t.Context(), options)
	testenv.Must(t, err)
	sh(t, w.Dir, "echo two > a")
	want(t, "the branch", committed(t, w), "M\ta")
	author, err := git.Text(t.Context(), w.Dir, "log", "-1", "--format=%an <%ae>")
	testenv.Must(t, err)
	want(t, "the author", author, "Zoë Bot <bot@example.com>")
}

func TestSyncTreeRewritesOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	root, dir := testenv.Repo(t, map[string]string{"same": "same", "a": "one", "gone": ""}), filepath.Join(testenv.Dir(t), "tree")
	sync := func() string {
		src, err := source.Read(t.Context(), root, "HEAD", testenv.Dir(t))
		testenv.Must(t, err)
		testenv.Must(t, workspace.SyncTree(t.Context(), src, dir))
		info, err := os.Stat(dir + "/same")
		testenv.Must(t, err)
		return info.ModTime().String()
	}
	written := sync()
	sh(t, root, "git rm -q gone; printf two > a; git commit -qa --amend -m Other")
	want(t, "the time of the file that stayed", sync(), written)
	want(t, "the tree", sh(t, dir, "ls; cat a"), "a\nsame\ntwo")
}
