package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mars/configs"
	"mars/internal/testenv"
	"mars/tools/sandbox"
	"mars/worker/workspace"
)

const install = `echo ran; mkdir -p deps/bin; cp go.mod deps/version; echo "$PWD/src" > deps/path
ln -s "$PWD/deps/version" deps/bin/link; echo changed >> README`

func TestResultIsCachedAndFollowsTheClone(t *testing.T) {
	source, cache := testenv.Repo(t, map[string]string{"go.mod": "one", "README": "text"}), filepath.Join(testenv.Dir(t), "cache")
	first := testenv.Git(t, source, "rev-parse", "HEAD")
	unrelated := testenv.Commit(t, source, "Docs", map[string]string{"NOTES": "more"})
	bumped := testenv.Commit(t, source, "Bump", map[string]string{"go.mod": "two"})
	for _, test := range []struct {
		name, base, head, version string
		cached                    bool
	}{
		{"an agent's edit is not what runs", first, bumped, "one", false},
		{"same inputs", unrelated, unrelated, "one", true},
		{"the user's new inputs", bumped, bumped, "two", false},
	} {
		clone, err := workspace.Clone(t.Context(), source, filepath.Join(testenv.Dir(t), "clone"), test.head, "work")
		testenv.Must(t, err)
		var output strings.Builder
		step := Step{configs.Repo{Setup: install}, clone.Dir, test.base, cache, sandbox.Host{Root: clone.Dir}, &output}
		cached, err := step.Run(t.Context())
		if err != nil || cached != test.cached || cached == (output.String() == "ran\n") {
			t.Fatalf("%s: cached = %v, %v, output %q", test.name, cached, err, &output)
		}
		version, _ := os.ReadFile(filepath.Join(clone.Dir, "deps/bin/link"))
		path, _ := os.ReadFile(filepath.Join(clone.Dir, "deps/path"))
		if string(version) != test.version || string(path) != clone.Dir+"/src\n" {
			t.Errorf("%s: version %q, path %q", test.name, version, path)
		}
		if head, err := clone.CommitAll(t.Context(), "Leftovers"); err != nil || head != test.head {
			t.Errorf("%s: set-up left something to commit (%v)", test.name, err)
		}
		testenv.Must(t, os.RemoveAll(clone.Dir))
	}
}

func TestFailureIsNotCached(t *testing.T) {
	cache := filepath.Join(testenv.Dir(t), "cache")
	for range 2 {
		dir := testenv.Repo(t, nil)
		step := Step{configs.Repo{Setup: "touch half; false; true"}, dir, "HEAD", cache, sandbox.Host{Root: dir}, new(strings.Builder)}
		if cached, err := step.Run(t.Context()); cached || err == nil || !strings.Contains(err.Error(), "exited 1") {
			t.Fatalf("cached = %v, %v", cached, err)
		}
	}
}
