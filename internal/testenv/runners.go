package testenv

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// runners is where .ci/install-runners puts its programs. It is read at start-up, before any test changes HOME.
var runners = filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache")), "mars-ci", "runners")

// Runner returns the path of something that .ci/install-runners installs. Without it the test is skipped, but in CI it fails.
func Runner(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(runners, name)
	if _, err := os.Stat(path); err != nil {
		Unavailable(t, name+" is not installed; run .ci/install-runners")
	}
	return path
}

// NodeModules returns a node_modules folder with Vitest, Jest and Mocha, for a test's repo to link to.
func NodeModules(t testing.TB) string {
	t.Helper()
	return Runner(t, "node_modules")
}

// VirtualEnv returns a Python environment with pytest and Django, for a test's repo to link to as .venv.
func VirtualEnv(t testing.TB) string {
	t.Helper()
	return Runner(t, "venv")
}
