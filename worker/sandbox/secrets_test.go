package sandbox

import (
	"errors"
	"os"
	"strings"
	"testing"

	"mars/internal/testenv"
)

func withSecrets(t *testing.T) Sandbox {
	root := testenv.Repo(t, map[string]string{".gitignore": ".env\nout/\n.venv/\n", "testdata/fixture.pem": "fixture\n"})
	testenv.Write(t, root, map[string]string{
		".env": "hunter2", "deploy/[prod]/tls.key": "hunter2", "out/other/fixture.pem": "hunter2", "linked": "hunter2",
		"out/fixture.pem": "fixture\n", ".env.example": "example\n", ".venv/lib/site-packages/certifi/cacert.pem": "public\n", "own.env": "own\n",
	})
	testenv.Must(t, os.Symlink("linked", root+"/.env.local"))
	testenv.Git(t, root, "remote", "add", "origin", "https://me:hunter2@example.com/a.git")
	testenv.Git(t, root, "config", "http.https://example.com/.extraheader", "AUTHORIZATION: basic hunter2")
	box := boxed(t, root)
	box.HideSecrets, box.Own = true, func(name string) bool { return name == "own.env" }
	return box
}

func TestCommandsDoNotSeeTheCheckoutsSecrets(t *testing.T) {
	box := withSecrets(t)
	got := try(t, box, "grep -R hunter2 .")
	if got.ExitCode != 1 || got.output != "" || !strings.Contains(strings.Join(got.Notes, ""), "deploy/[prod]/tls.key") {
		t.Errorf("the search gave %+v", got)
	}
	got = succeeds(t, box, "cat testdata/*.pem out/*.pem .env.example .venv/lib/*/*/*.pem own.env; git remote get-url origin")
	if want := "fixture\nfixture\nexample\npublic\nown\nhttps://example.com/a.git\n"; got.output != want {
		t.Errorf("what is no secret reads %q", got.output)
	}
	box.HideSecrets = false
	if got := succeeds(t, box, "grep -R hunter2 ."); strings.Count(got.output, "\n") != 7 {
		t.Errorf("with secrets allowed, the search gave %s", got.output)
	}
}

func TestACoveredFileStaysAsAndWhereItIs(t *testing.T) {
	box := withSecrets(t)
	for _, script := range []string{"echo x > .env", "mv .env plain", "mv deploy elsewhere", "rm .env"} {
		fails(t, box, script)
	}
	succeeds(t, box, "git add -A; git commit -qm All")
	wantGit(t, box.Root, ".env.example\n.env.local\nown.env", "show", "--format=", "--name-only")
	if got := try(t, box, "git add -f .env"); !errors.Is(got.err, ErrGitDiscarded) {
		t.Errorf("staging it gave %+v", got)
	}
	fails(t, box, "git clean -fdxq")
	wantFile(t, box.Root+"/.env", "hunter2")
	wantFile(t, box.Root+"/deploy/[prod]/tls.key", "hunter2")
}
