package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mars/internal/testenv"
)

func TestOnlyACommandThatChangesNothingCountsAsUntouched(t *testing.T) {
	box := inJob(t, boxed(t, testenv.Repo(t, map[string]string{"deep/er/a": "a"})))
	for _, step := range []struct {
		script    string
		untouched bool
	}{
		{"cat deep/er/a; git log; echo note > /tmp/note", true},
		{"ls -R", true},
		{"echo b >> deep/er/a", false},
		{"true", true},
		{"chmod +x deep/er/a", false},
		{"mkdir -p new/er", false},
		{"echo c > new/er/c", false},
		{"mv new moved", false},
		{"echo d > moved/er/c", false},
		{"git add -A", false},
		{"git branch other", false},
		{"true", true},
	} {
		if got := succeeds(t, box, step.script).Untouched; got != step.untouched {
			t.Errorf("%s: untouched is %t", step.script, got)
		}
	}
}

func TestAQuietWorkspaceIsWalkedOnce(t *testing.T) {
	box := inJob(t, withSecrets(t))
	succeeds(t, box, "true")
	first := box.Job.surveyor.last.suspects
	succeeds(t, box, "true")
	if second := box.Job.surveyor.last.suspects; &first[0] != &second[0] {
		t.Error("the second command looked for the secrets again")
	}
}

func TestWhatChangesBetweenAJobsCommandsIsSeen(t *testing.T) {
	box := inJob(t, withSecrets(t))
	key := "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n"
	testenv.Commit(t, box.Root, "Fixtures", map[string]string{"deep/fixture": key, "scripts/pre-commit": "old"})
	succeeds(t, box, "grep -q PRIVATE deep/fixture")

	testenv.Git(t, box.Root, "rm", "-q", "--cached", "deep/fixture")
	fails(t, box, "grep -q PRIVATE deep/fixture")

	testenv.Write(t, box.Root, map[string]string{"deep/new/.env": "TOKEN=later"})
	fails(t, box, "grep -q later deep/new/.env")

	testenv.Git(t, box.Root, "config", "core.hooksPath", "scripts")
	fails(t, box, "echo new > scripts/pre-commit")

	testenv.Git(t, box.Root, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",absent")
	fails(t, box, "mkdir -p absent/below")
}

func TestARepoMadeAfterAQuietCommandIsDisarmed(t *testing.T) {
	for name, between := range map[string]func(t *testing.T, folder string){
		"nothing else happens": func(*testing.T, string) {},
		"its folder is closed to listing": func(t *testing.T, folder string) {
			if os.Getuid() == 0 {
				t.Skip("no folder is closed to root")
			}
			testenv.Must(t, os.Chmod(folder, 0o300))
		},
		"the tree is swapped": func(t *testing.T, folder string) {
			parent := filepath.Dir(filepath.Dir(folder))
			testenv.Must(t, errors.Join(os.Rename(parent, parent+".old"), os.MkdirAll(folder, 0o700)))
		},
		"its folder is a new mount": func(t *testing.T, folder string) {
			if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=8m", "test", folder).CombinedOutput(); err != nil {
				t.Skipf("this user cannot mount: %s", out)
			}
			t.Cleanup(func() { testenv.Must(t, exec.Command("umount", folder).Run()) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := filepath.Join(testenv.Dir(t), "parent", "my tree")
			testenv.Write(t, root, map[string]string{"folder/a": "a"})
			box := inJob(t, boxed(t, root))
			succeeds(t, box, "true")
			between(t, root+"/folder")
			succeeds(t, box, "git init -q folder")
			wantMissing(t, root+"/folder/.git")
		})
	}
}
