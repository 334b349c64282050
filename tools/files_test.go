package tools

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"mars/internal/testenv"
)

func TestFileRead(t *testing.T) {
	s := hostSession(t, map[string]string{
		"a": "one\ntwo\nthree", "empty": "", "latin": "caf\xe9\n", "binary": "a\x00b", "dir/b": "",
		"wide": strings.Repeat("x", 200_000) + "\nlast\n", "long": strings.Repeat("a line of text\n", 100),
	})
	testenv.Must(t, syscall.Mkfifo(s.Root+"/pipe", 0o600))
	wantOutput(t, s, "file_read", `{"path": "a"}`, "1\tone\n2\ttwo\n3\tthree")
	wantOutput(t, s, "file_read", `{"path": "`+s.Root+`/dir/../a", "start_line": "2", "end_line": 9}`, "a:2-3 (of 3 lines)\n2\ttwo\n3\tthree")
	wantOutput(t, s, "file_read", `{"path": "empty"}`, "empty is empty")
	wantOutput(t, s, "file_read", `{"path": "latin"}`, "1\tcaf\uFFFD\n")
	wantOutput(t, s, "file_read", `{"path": "wide", "start_line": 2}`, "wide:2-2 (of 2 lines)\n2\tlast\n")
	for args, want := range map[string]string{
		`{"path": "a", "start_line": 4}`: "past the end", `{"path": "a", "start_line": 2, "end_line": 1}`: "end_line",
		`{"path": "binary"}`: "binary", `{"path": "dir"}`: "is a folder", `{"path": "pipe"}`: "not a regular file", `{"path": "b"}`: "does not exist",
	} {
		wantError(t, s, "file_read", args, want)
	}
	s.MaxOutputBytes = 100
	wantOutput(t, s, "file_read", `{"path": "long"}`, "1\ta line of text\n2\ta line of text\n[truncated after line 2 of 100: go on with start_line]")
	if call := mustCall(t, s, "file_read", `{"path": "wide"}`); !call.Truncated || len(call.Output) > 100 {
		t.Errorf("got %+v", call)
	}
}

func TestFileToolsStayInsideTheRepo(t *testing.T) {
	outside := testenv.Dir(t)
	testenv.Write(t, outside, map[string]string{"file": "private"})
	s := hostSession(t, map[string]string{"a": "text", "was/file": ""})
	testenv.Must(t, os.RemoveAll(s.Root+"/was"))
	for name, target := range map[string]string{"was": outside, "link": outside + "/file", "dangling": outside + "/new", "dot": ".git", "inner": s.Root + "/a"} {
		testenv.Must(t, os.Symlink(target, s.Root+"/"+name))
	}
	for path, want := range map[string]string{
		"../file": "outside", outside + "/file": "outside", "was/file": "outside", "was/new/file": "outside", "link": "outside", "dangling": "outside",
		".git/config": ".git", "dot/hooks/pre-commit": ".git", "sub/.GIT/config": ".git", "sub/.git": ".git",
	} {
		wantError(t, s, "file_read", fmt.Sprintf(`{"path": %q}`, path), want)
		wantError(t, s, "file_write", fmt.Sprintf(`{"path": %q, "content": "x"}`, path), want)
		wantError(t, s, "file_edit", fmt.Sprintf(`{"path": %q, "old": "e", "new": "x"}`, path), want)
	}
	wantOutput(t, s, "grep", `{"pattern": "private|repositoryformat"}`, "no line matches")
	wantError(t, s, "file_search", `{"pattern": "../*"}`, "outside")
	wantOutput(t, s, "file_write", `{"path": "inner", "content": "x"}`, "wrote a (1 byte)")
	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Errorf("the folder outside holds %v", entries)
	}
}

func TestWhatSteersMarsOrGitCannotBeWritten(t *testing.T) {
	s := hostSession(t, map[string]string{".harness/manifest.yaml": "roles", "prompt.md": "", "bare/objects/x": "", "bare/refs/x": ""})
	testenv.Git(t, s.Root, "config", "core.hooksPath", "hooks")
	testenv.Must(t, os.Symlink(".harness", s.Root+"/alias"))
	testenv.Must(t, os.Symlink("../prompt.md", s.Root+"/.harness/qa.md"))
	for _, path := range []string{".harness/manifest.yaml", "alias/new.md", ".Harness/manifest.yaml", "prompt.md", "hooks/pre-commit", "bare/HEAD"} {
		wantError(t, s, "file_write", fmt.Sprintf(`{"path": %q, "content": "x"}`, path), "protected")
	}
	wantError(t, s, "file_edit", `{"path": ".harness/manifest.yaml", "old": "roles", "new": "x"}`, "protected")
	wantOutput(t, s, "file_read", `{"path": ".harness/manifest.yaml"}`, "1\troles")
}

func TestCredentialFilesAreKeptBack(t *testing.T) {
	s := hostSession(t, map[string]string{".gitignore": ".env\ndeploy\n", "fixture.pem": "token 1"})
	testenv.Write(t, s.Root, map[string]string{
		".env": "token 2", "deploy": "-----BEGIN OPENSSH PRIVATE KEY-----\ntoken 3", "app/.env.local": "token 4", ".env.example": "token 5",
	})
	testenv.Must(t, os.Symlink(".env", s.Root+"/alias"))
	for _, path := range []string{".env", "deploy", "app/.env.local", "alias"} {
		wantError(t, s, "file_read", fmt.Sprintf(`{"path": %q}`, path), "credential")
		wantError(t, s, "file_write", fmt.Sprintf(`{"path": %q, "content": ""}`, path), "credential")
	}
	wantOutput(t, s, "grep", `{"pattern": "token"}`, ".env.example:1:token 5\nfixture.pem:1:token 1")
	if call := mustCall(t, s, "git_commit", `{"message": "M"}`); !strings.Contains(call.Output, "left out app/.env.local") {
		t.Errorf("got %s", call.Output)
	}
	wantOutput(t, s, "git_status", `{}`, "on branch main\n?? app/.env.local")
	mustCall(t, s, "file_write", `{"path": "secrets.yaml", "content": "its own"}`)
	wantOutput(t, s, "file_read", `{"path": "secrets.yaml"}`, "1\tits own")
	s.Config.Sandbox.AllowCredentialFiles = true
	wantOutput(t, s, "file_read", `{"path": ".env"}`, "1\ttoken 2")
}

func TestFileEditLeavesOtherBytesAlone(t *testing.T) {
	s := hostSession(t, nil)
	for _, c := range []struct{ before, old, new, after string }{
		{"\uFEFFcaf\xe9\none\n", "one", "$1", "\uFEFFcaf\xe9\n$1\n"},
		{"a\r\nb\r\nc\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\n"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
	} {
		testenv.Write(t, s.Root, map[string]string{"f": c.before})
		testenv.Must(t, os.Chmod(s.Root+"/f", 0o775))
		mustCall(t, s, "file_edit", fmt.Sprintf(`{"path": "f", "old": %q, "new": %q}`, c.old, c.new))
		wantContent(t, s, "f", c.after)
		if info, _ := os.Stat(s.Root + "/f"); info.Mode().Perm() != 0o775 {
			t.Errorf("the mode is now %v", info.Mode())
		}
	}
	testenv.Write(t, s.Root, map[string]string{"f": "aaa\nb\nb\n"})
	wantError(t, s, "file_edit", `{"path": "f", "old": "b", "new": ""}`, "lines 2 and 3")
	wantError(t, s, "file_edit", `{"path": "f", "old": "aa", "new": ""}`, "more than once")
	wantError(t, s, "file_edit", `{"path": "f", "old": "c", "new": ""}`, "does not occur")
	wantContent(t, s, "f", "aaa\nb\nb\n")
}

func TestLettersThatAreNotUTF8AreNotSavedAsShown(t *testing.T) {
	s := hostSession(t, map[string]string{"f": "caf\xe9 one\n", "g": "one\n"})
	wantError(t, s, "file_edit", `{"path": "f", "old": "caf\ufffd one", "new": "caf\ufffd two"}`, "not UTF-8")
	wantError(t, s, "file_write", `{"path": "f", "content": "caf\ufffd two\n"}`, "not UTF-8")
	wantContent(t, s, "f", "caf\xe9 one\n")
	mustCall(t, s, "file_edit", `{"path": "g", "old": "one", "new": "\ufffd"}`)
}

func TestSearching(t *testing.T) {
	files := map[string]string{
		"a.go": "\uFEFFfirst\r\n--flag\r\n", "src/b.go": "first\n", "src/é d.txt": "first\n", "image": "first\x00",
		"min.js": strings.Repeat("é", 5000) + "needle" + strings.Repeat("é", 5000),
	}
	plain := testenv.Dir(t)
	testenv.Write(t, plain, files)
	repo := hostSession(t, files)
	testenv.Write(t, repo.Root, map[string]string{".git/info/exclude": "built\n", "built/c.go": "first\n"})
	for _, s := range []*Session{repo, openSession(t, plain, repo.Gates)} {
		wantOutput(t, s, "file_search", `{"pattern": "*.go"}`, "a.go\nsrc/b.go")
		wantOutput(t, s, "file_search", `{"pattern": "./src/**/*.{txt,md}"}`, "src/é d.txt")
		wantOutput(t, s, "file_search", `{"pattern": "*.rs"}`, "no file matches")
		wantOutput(t, s, "grep", `{"pattern": "^first$"}`, "a.go:1:first\nsrc/b.go:1:first\nsrc/é d.txt:1:first")
		wantOutput(t, s, "grep", `{"pattern": "--flag"}`, "a.go:2:--flag")
		wantOutput(t, s, "grep", `{"pattern": "first", "glob": "src/", "max_matches": 1}`,
			"src/b.go:1:first\n[more lines match: narrow the search, or raise max_matches]")
		if got := mustCall(t, s, "grep", `{"pattern": "needle"}`).Output; len(got) > 400 || !strings.Contains(got, "éneedleé") {
			t.Errorf("got %q", got)
		}
		wantError(t, s, "grep", `{"pattern": "("}`, `"pattern"`)
		wantError(t, s, "grep", `{"pattern": "a", "glob": "["}`, `"glob"`)
	}
}
