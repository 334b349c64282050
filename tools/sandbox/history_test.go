package sandbox

import (
	"strings"
	"testing"

	"mars/internal/testenv"
)

const readAllObjects = "git cat-file --batch-all-objects --batch"

func withSecretsHidden(t *testing.T, root string) Sandbox {
	box := boxed(t, root)
	box.HideSecrets, box.History = true, testenv.Dir(t)
	return box
}

func stashSecret(t *testing.T, root string) {
	testenv.Write(t, root, map[string]string{".env": "KEY=stashed-secret"})
	testenv.Git(t, root, "stash", "--include-untracked", "--message=Mine")
}

func TestACommandCannotReadTheUsersStashes(t *testing.T) {
	for name, then := range map[string][]string{"loose": {"status"}, "packed": {"gc", "--quiet"}, "dropped": {"stash", "drop"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := testenv.Repo(t, map[string]string{"a": "committed"})
			box := withSecretsHidden(t, root)
			succeeds(t, box, "git status") // the copy of the history is older than the stash
			stashSecret(t, root)
			testenv.Git(t, root, then...)
			testenv.Commit(t, root, "Second", map[string]string{"a": "later"})
			testenv.Write(t, root, map[string]string{"b": "staged"})
			testenv.Git(t, root, "add", "b")
			before := testenv.Snapshot(t, root)
			if got := succeeds(t, boxed(t, root), readAllObjects).output; !strings.Contains(got, "stashed-secret") {
				t.Fatal("the secret cannot be read even when it is not hidden")
			}
			got := succeeds(t, box, readAllObjects+"; git stash list; git log --all --oneline; git fsck --no-progress").output
			if strings.Contains(got, "stashed-secret") || strings.Contains(got, "Mine") {
				t.Errorf("the command read the stash: %s", got)
			}
			if got := succeeds(t, box, "git show HEAD~1:a HEAD:a :b").output; got != "committedlaterstaged" {
				t.Errorf("the history and the index hold %q", got)
			}
			for path, content := range testenv.Snapshot(t, root) {
				if before[path] != content {
					t.Errorf("%s changed", path)
				}
			}
		})
	}
}

func TestACommandsOwnStashesWorkBesideTheUsers(t *testing.T) {
	root := testenv.Repo(t, map[string]string{"a": "one"})
	stashSecret(t, root)
	testenv.Git(t, root, "gc", "--quiet")
	box := withSecretsHidden(t, root)
	succeeds(t, box, "printf two > a; git stash -qm Agent")
	wantGit(t, root, "On main: Agent\nOn main: Mine", "stash", "list", "--format=%s")
	succeeds(t, box, "git gc -q; git stash pop -q; git stash clear; git commit -qam Two")
	wantGit(t, root, "On main: Mine", "stash", "list", "--format=%s")
	wantGit(t, root, "twoKEY=stashed-secret", "show", "HEAD:a", "stash^3:.env")
	testenv.Git(t, root, "fsck", "--strict")
}

func TestASubmodulesStashesAreHiddenToo(t *testing.T) {
	root := testenv.Repo(t, nil)
	testenv.Git(t, root, "-c", "protocol.file.allow=always", "submodule", "add", testenv.Repo(t, map[string]string{"a": "published"}), "sub")
	stashSecret(t, root+"/sub")
	got := succeeds(t, withSecretsHidden(t, root), "git status; cd sub; "+readAllObjects).output
	if strings.Contains(got, "stashed-secret") || !strings.Contains(got, "published") {
		t.Errorf("the command read %s", got)
	}
}
