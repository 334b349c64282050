// Package testenv sets up the real parts that tests run against.
//
// It makes temporary git repos, starts Redis, puts a proxy that a test can cut before a server, and waits for conditions.
// A test that needs a missing program is skipped, or fails if CI is set.
package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"mars/internal/git"
)

// Need returns the path of a program. Without it the test is skipped, but in CI it fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Unavailable(t, program+" is not installed")
	}
	return path
}

// Unavailable skips a test that this machine cannot run, but in CI fails it.
func Unavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s, and CI may not skip this test", reason)
	}
	t.Skip(reason)
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Dir returns a temporary folder by its real path.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	return dir
}

// Write writes files, keyed by slash-separated path, under dir.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// Git runs git in dir under a fixed identity, and returns what it printed.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	identity := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
	out, err := git.Text(t.Context(), dir, append(identity, args...)...)
	Must(t, err)
	return out
}

// Commit writes files under dir, commits everything there and returns the commit's id.
func Commit(t testing.TB, dir, message string, files map[string]string) string {
	t.Helper()
	Write(t, dir, files)
	Git(t, dir, "add", "--all")
	Git(t, dir, "commit", "--quiet", "--allow-empty", "--message", message)
	return Git(t, dir, "rev-parse", "HEAD")
}

// Repo returns a new git repo with files in its first commit, on the branch main.
func Repo(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := Dir(t)
	Git(t, dir, "init", "--quiet", "--initial-branch=main")
	Commit(t, dir, "First", files)
	return dir
}

// Snapshot returns the content of every file under dir, .git included, by slash-separated path.
func Snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	Must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(content)
		return err
	}))
	return files
}
