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

func TestKeysThatCommandsMakeStayTheirsUntilAPersonChangesThem(t *testing.T) {
	box := withSecrets(t)
	box.SeenList = testenv.Dir(t) + "/seen"
	for range 2 {
		succeeds(t, box, "rm -rf certs; mkdir certs; echo made > certs/tls.key; cp .env.example .env.test; ln -sf .env link.pem")
	}
	succeeds(t, box, "git rm -q --cached testdata/fixture.pem")
	succeeds(t, box, "git reset -q; grep made certs/tls.key && grep example .env.test && grep fixture testdata/fixture.pem")
	testenv.Write(t, box.Root, map[string]string{".env.test": "KEY=hunter2"})
	fails(t, box, "grep -R hunter2 .")
}

func TestKeysAreKnownByTheirContentAndCertificatesAreShown(t *testing.T) {
	const key, certificate = "-----BEGIN PRIVATE KEY-----\nhunter2\n", "-----BEGIN CERTIFICATE-----\npublic\n"
	box := withSecrets(t)
	testenv.Write(t, box.Root, map[string]string{
		"deploy_key": key, "config/keys/project-12ab.json": `{"private_key": "-----BEGIN PRIVATE KEY-----\nhunter2"}`,
		".kube/config": "hunter2", "both.pem": certificate + key, "env/ssl/cacert.pem": certificate + certificate,
	})
	fails(t, box, "grep -R hunter2 .")
	succeeds(t, box, "grep public env/ssl/cacert.pem")
}

func TestGitReadsItsConfigurationWithoutTheLogins(t *testing.T) {
	box := withSecrets(t)
	config, err := os.ReadFile(box.Root + "/.git/config")
	testenv.Must(t, err)
	testenv.Write(t, box.Root, map[string]string{"inner/own.pem": "fixture\n", ".git/config": string(config) + `
[credential]
	helper = "!f() { \
		echo password=hunter2; }; f"
[http] extraHeader = hunter2
[url "https://me:hunter2@example.com/"]
	insteadOf = ex:
[alias]
	pass = "!echo \"a;b\" \
		c"
[branch "v1.0"]
	rebase
`})
	inner := box.Root + "/inner"
	testenv.Git(t, inner, "init")
	testenv.Git(t, inner, "add", ".")
	testenv.Git(t, inner, "remote", "add", "origin", "https://me:hunter2@example.com/b.git")
	fails(t, box, "grep -R hunter2 .")
	got := succeeds(t, box, "git pass && git config branch.v1.0.rebase && git -C inner remote get-url origin && cat inner/own.pem")
	if want := "a;b c\ntrue\nhttps://example.com/b.git\nfixture\n"; got.output != want {
		t.Errorf("got %q", got.output)
	}
}
