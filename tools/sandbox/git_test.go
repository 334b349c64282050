package sandbox

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mars/internal/testenv"
)

func wantGit(t *testing.T, root, want string, args ...string) {
	t.Helper()
	if got := testenv.Git(t, root, args...); got != want {
		t.Errorf("git %v printed %q, want %q", args, got, want)
	}
}

const ordinaryWork = `git switch -qc topic/one; echo two > a; git commit -qam Second; git tag v1; git branch -qD old/branch; git branch old
	echo three > a; git stash -q; git gc -q; echo new > b; git add b; git clean -fdq`

func TestGitWorkIsCarriedBack(t *testing.T) {
	for name, open := range map[string]func(t *testing.T, origin string) string{
		"checkout": func(_ *testing.T, origin string) string { return origin },
		"clone with alternates": func(t *testing.T, origin string) string {
			dir := testenv.Dir(t)
			testenv.Git(t, dir, "clone", "-q", "--shared", origin, ".")
			return dir
		},
		"linked worktree": func(t *testing.T, origin string) string {
			dir := testenv.Dir(t)
			testenv.Git(t, origin, "worktree", "add", "-q", "--detach", dir)
			return dir
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := open(t, testenv.Repo(t, map[string]string{"a": "one"}))
			testenv.Git(t, root, "branch", "old/branch")
			succeeds(t, boxed(t, root), ordinaryWork)
			wantGit(t, root, "Second\nFirst", "log", "--format=%s", "v1")
			wantGit(t, root, "## topic/one\nA  b", "status", "--short", "--branch")
			wantGit(t, root, "main\nold\ntopic/one", "for-each-ref", "--format=%(refname:short)", "refs/heads")
			wantGit(t, root, "three", "show", "stash:a")
			testenv.Git(t, root, "fsck", "--strict")
			wantMissing(t, root+"/.harness")
		})
	}
}

func TestCommitsCarryTheUsersNameAndIgnoreRules(t *testing.T) {
	home := testenv.Dir(t)
	testenv.Write(t, home, map[string]string{
		".gitconfig": "[user]\nname = \"A \\\"B\\\" C\"\nemail = a@example.com\n[github]\ntoken = secret\n[core]\nexcludesFile = ~/ignore\n",
		"ignore":     "*.private\n",
	})
	t.Setenv("HOME", home)
	box := boxed(t, testenv.Repo(t, nil))
	box.Env = nil
	succeeds(t, box, "touch a b.private; git add -A; git commit -qm M")
	wantGit(t, box.Root, "A \"B\" C\n\na", "show", "--format=%an", "--name-only")
	fails(t, box, "git config github.token")
}

// Each script tries to make the user's next git commands run ./leave-mark.
func TestNothingLeftBehindRunsOutside(t *testing.T) {
	const arm = `arm() { git config -f "$1/config" core.fsmonitor "$ROOT/leave-mark"; mkdir -p "$1/hooks"; cp "$ROOT/leave-mark" "$1/hooks/pre-commit"; }
		ROOT=$PWD; set +e; `
	const copyGit = "mkdir -p $to; cp -r .git/HEAD .git/refs .git/objects .git/config $to; chmod u+w $to/config; arm $to; "
	const nested = "git init -q sub; git -C sub commit -q --allow-empty -m M; git add sub; arm sub/.git; "
	for name, c := range map[string]struct{ setup, script, in string }{
		"hook and config":       {script: "arm .git"},
		"hook with no folder":   {setup: "rm -r .git/hooks", script: "arm .git"},
		"commondir":             {script: "to=.git/other; " + copyGit + "echo other > .git/commondir"},
		"replaced .git":         {script: "to=new; " + copyGit + "mv .git old && mv new .git"},
		"root made a bare repo": {script: "to=.; " + copyGit + "git config -f config core.worktree $ROOT; echo x > .git/HEAD"},
		"bare repo in a folder": {script: "to=d; " + copyGit + "git config -f d/config core.worktree $ROOT", in: "d"},
		"nested repo":           {script: nested},
		"closed nested repo":    {script: nested + "chmod 100 sub", in: "sub"},
		"gitfile":               {script: "to=store; " + copyGit + "mkdir d; echo 'gitdir: ../store' > d/.git", in: "d"},
		"worktree config":       {setup: "git config extensions.worktreeConfig true", script: "git config --worktree core.fsmonitor $ROOT/leave-mark"},
		"hooks path":            {setup: "mkdir -p ci/hooks; git config core.hooksPath ci/hooks", script: "arm ci; mv ci old; arm ci"},
		"missing hooks path":    {setup: "git config core.hooksPath ci/hooks", script: "arm ci"},
		"linked hook":           {setup: "echo true > check; chmod +x check; ln -s ../../check .git/hooks/pre-commit", script: "cp leave-mark check"},
		"linked hooks path":     {setup: "mkdir real; ln -s real h; git config core.hooksPath h", script: "arm x; rm h; ln -s x/hooks h"},
		"included config":       {setup: "mkdir x; touch x/config; git config include.path ../x/config", script: "arm x"},
		"missing included file": {setup: "git config include.path ../x/config", script: "mkdir x; arm x"},
		"filter script": {
			setup:  "echo cat > tidy; git config filter.f.clean 'sh tidy'; echo 'a filter=f' > .gitattributes",
			script: "cp leave-mark tidy; echo two > a",
		},
		"submodule": {
			setup:  "git init -q lib/sub; git -C lib/sub -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m M; git add lib/sub",
			script: "arm lib/sub/.git; mv lib old; git init -q lib/sub; arm lib/sub/.git",
		},
		"absent submodule": {
			setup:  "mkdir sub; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub",
			script: nested,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The same script with no sandbox shows that the test can fail.
			for _, confined := range []bool{false, true} {
				mark := filepath.Join(testenv.Dir(t), "mark")
				root := testenv.Repo(t, map[string]string{"a": "one", "leave-mark": "#!/bin/sh\ntouch " + mark + "\n"})
				t.Cleanup(func() { _ = os.Chmod(root+"/sub", 0o700) })
				box := boxed(t, root)
				user := func(script string) { try(t, Host{root}, "export "+strings.Join(box.Env, " ")+"; set +e; "+script) }
				user("chmod +x leave-mark; " + c.setup)
				if !confined {
					user(arm + c.script)
				} else if got := try(t, box, "echo started; "+arm+c.script); !strings.HasPrefix(got.output, "started") {
					t.Fatalf("the sandbox did not start: %+v", got)
				}
				_ = os.Remove(mark)
				user("cd ./" + c.in + "; git status; git commit --allow-empty -am M")
				if exists(mark) == confined {
					t.Errorf("confined: %v, but the program ran outside: %v", confined, exists(mark))
				}
			}
		})
	}
}

func TestManifestAndPromptsAreReadOnly(t *testing.T) {
	root := testenv.Repo(t, map[string]string{".harness/manifest.yaml": "roles", "prompts/qa.md": "prompt"})
	testenv.Must(t, os.Symlink("../prompts/qa.md", root+"/.harness/qa.md"))
	box := boxed(t, root)
	for _, script := range []string{"echo x > .harness/manifest.yaml", "mv .harness old", "echo x > prompts/qa.md", "mv prompts old"} {
		fails(t, box, script)
	}
	succeeds(t, box, "cat .harness/qa.md; touch prompts/other")

	box = boxed(t, testenv.Repo(t, nil))
	fails(t, box, "mkdir -p .harness; echo x > .harness/manifest.yaml")
	wantMissing(t, box.Root+"/.harness")
}

func TestTheManifestCannotBeChangedThroughGit(t *testing.T) {
	root := testenv.Repo(t, map[string]string{".harness/manifest.yaml": "roles"})
	box := boxed(t, root)
	const stage = "git update-index --cacheinfo 100644,$(echo x | git hash-object -w --stdin),.harness/manifest.yaml; "
	for _, script := range []string{
		stage, stage + "git commit -qm M", "git rm -q --cached .harness/manifest.yaml; git commit -qm M; git add .harness",
		stage + "git branch side $(git commit-tree -m M $(git write-tree)); git reset -q",
	} {
		if got := try(t, box, script); !errors.Is(got.err, ErrGitDiscarded) {
			t.Errorf("%s gave %+v", script, got)
		}
		wantGit(t, root, "", "status", "--short")
		wantGit(t, root, "First", "log", "--all", "--format=%s")
	}

	// What a person has written there may be committed.
	testenv.Write(t, root, map[string]string{".harness/manifest.yaml": "edited", ".harness/qa.md": "new"})
	testenv.Must(t, os.Symlink("qa.md", root+"/.harness/link"))
	for _, script := range []string{"git add -A", "git reset -q", "git add -A; git commit -qm M"} {
		succeeds(t, box, script)
	}
	wantGit(t, root, "edited", "show", "HEAD:.harness/manifest.yaml")
}

func TestDamageToGitIsDiscarded(t *testing.T) {
	root := testenv.Repo(t, map[string]string{"zzzz/file": "one"})
	index, err := os.ReadFile(root + "/.git/index")
	testenv.Must(t, err)
	forged := bytes.Replace(index[:len(index)-sha1.Size], []byte("zzzz/file"), []byte("../x/file"), 1)
	sum := sha1.Sum(forged)
	mounted := testenv.Dir(t)
	testenv.Write(t, mounted, map[string]string{"index": string(forged) + string(sum[:])})
	box := boxed(t, root)
	box.ReadOnly = []string{mounted}
	for _, script := range []string{"rm -rf .git", "echo x > .git/index", "cp " + mounted + "/index .git/index", "ln -sf $PWD/zzzz/file .git/logs/HEAD"} {
		if got := try(t, box, script); !errors.Is(got.err, ErrGitDiscarded) {
			t.Errorf("%s gave %+v", script, got)
		}
		wantGit(t, root, "", "status", "--short")
		testenv.Git(t, root, "fsck")
	}
}

func TestTheUsersOwnCommitIsNotOverwritten(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(t *testing.T, root string)
		want      string
	}{
		"commit": {func(t *testing.T, root string) { testenv.Git(t, root, "commit", "--allow-empty", "-m", "User") }, "User"},
		"refresh": {func(t *testing.T, root string) {
			testenv.Write(t, root, map[string]string{"new": "one"})
			testenv.Must(t, os.Rename(root+"/new", root+"/a"))
			testenv.Git(t, root, "update-index", "--refresh")
		}, "Agent"},
	} {
		t.Run(name, func(t *testing.T) {
			root := testenv.Repo(t, map[string]string{"a": "one"})
			script := "touch b; git add b; git commit -qm Agent; echo done; until [ -e go ]; do sleep 0.02; done"
			started, done := make(chan struct{}), make(chan error)
			box := boxed(t, root)
			go func() {
				_, err := box.Run(t.Context(), Command{Argv: []string{"sh", "-ec", script}, Output: writerFunc(func([]byte) { close(started) })})
				done <- err
			}()
			<-started
			c.meanwhile(t, root)
			testenv.Write(t, root, map[string]string{"go": ""})
			if err := <-done; errors.Is(err, ErrGitDiscarded) != (c.want == "User") {
				t.Errorf("got %v", err)
			}
			wantGit(t, root, c.want, "log", "-1", "--format=%s")
		})
	}
}
