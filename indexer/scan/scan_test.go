package scan_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mars/indexer/graph"
	"mars/indexer/scan"
	"mars/internal/git"
	"mars/internal/testenv"
)

func newTree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := testenv.Dir(t)
	testenv.Write(t, root, files)
	return root
}

func list(t *testing.T, root string) ([]string, []graph.Skipped) {
	t.Helper()
	scanner := &scan.Scanner{Root: root, MaxFiles: 1000, MaxFileBytes: 1000, Wanted: func(path string) bool { return strings.HasSuffix(path, ".go") }}
	listing, err := scanner.Scan(t.Context(), nil)
	testenv.Must(t, err)
	var paths []string
	for _, file := range listing.Files {
		paths = append(paths, file.Path)
	}
	return paths, listing.Skipped
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	paths := strings.Split("a.go,b.go,#c.go,!d.go,{a}.go,sp ace.go,x/a.go,x/b.go,x/y/a.go,x/y/z/c.go,xa/a.go,build/a.go,x/build/a.go,a.go.d/e.go", ",")
	for _, rules := range []string{
		"a.go", "/a.go", "*.go\n!a.go", "x/", "x\n!x/a.go", "x/*\n!x/a.go", "x/**\n!x/a.go", "**/y", "x/**/a.go", "x/*/a.go",
		"/build", "build/", "a.go/", "[ab].go", "[!a].go", "?.go", `\#c.go`, "#c.go", `\!d.go`, "{a}.go", "{a,b}.go", "sp ace.go  ",
		"\xef\xbb\xbfa.go\r\nb.go\r\n", "*\n!*/\n!a.go", "x*", "**", "[", "/*\n!/x", "**/build/**",
	} {
		for _, where := range []string{".gitignore", "x/.gitignore"} {
			files := map[string]string{where: rules}
			for _, path := range paths {
				files[path] = ""
			}
			root := newTree(t, files)
			got, _ := list(t, root)
			testenv.Must(t, git.Run(t.Context(), root, "init", "-q", "--template="))
			out, err := git.Output(t.Context(), root, "ls-files", "-z", "--others", "--exclude-standard", "*.go")
			testenv.Must(t, err)
			if want := strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }); !slices.Equal(got, want) {
				t.Errorf("%s with %q:\n got %q\nwant %q", where, rules, got, want)
			}
		}
	}
}

func TestTrackedFilesAndSubmodulesCount(t *testing.T) {
	root := newTree(t, map[string]string{
		".gitignore": "gen/\nlocal.go\n", "gen/tracked.go": "", "gen/loose.go": "", "excluded.go": "",
		"node_modules/m.go": "", "env/pyvenv.cfg": "", "env/lib.go": "",
		"sub/local.go": "", "sub/.gitignore": "out.go", "sub/out.go": "",
	})
	testenv.Must(t, git.Run(t.Context(), root, "init", "-q"))
	testenv.Must(t, git.Run(t.Context(), root, "init", "-q", "--separate-git-dir", filepath.Join(root, ".git", "sub"), "sub"))
	testenv.Must(t, git.Run(t.Context(), root, "add", "-f", "gen/tracked.go"))
	testenv.Must(t, os.MkdirAll(filepath.Join(root, ".git", "info"), 0o700))
	testenv.Must(t, os.WriteFile(filepath.Join(root, ".git", "info", "exclude"), []byte("excluded.go"), 0o600))
	if got, _ := list(t, root); !slices.Equal(got, []string{"gen/tracked.go", "sub/local.go"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheUsersOwnIgnoreFileCounts(t *testing.T) {
	home := newTree(t, map[string]string{"dotfiles/ignore": "a.go", "named": "b.go", "more": "[core]\nexcludesFile = ~/named", ".config/git/config": ""})
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	root := newTree(t, map[string]string{"a.go": "", "b.go": "", "c.go": "", "local": "c.go"})
	testenv.Must(t, git.Run(t.Context(), root, "init", "-q"))
	want := func(what string, paths ...string) {
		t.Helper()
		if got, _ := list(t, root); !slices.Equal(got, paths) {
			t.Errorf("with %s: got %q, want %q", what, got, paths)
		}
	}
	testenv.Must(t, os.Symlink(filepath.Join(home, "dotfiles", "ignore"), filepath.Join(home, ".config", "git", "ignore")))
	want("a link in the default place", "b.go", "c.go")
	testenv.Write(t, home, map[string]string{".gitconfig": "[include]\npath = more"})
	want("an included setting", "a.go", "c.go")
	testenv.Must(t, git.Run(t.Context(), root, "config", "core.excludesFile", "local"))
	want("the repo's own setting", "a.go", "b.go")
}

func TestLinksAndPipesAreNotFollowed(t *testing.T) {
	outside := newTree(t, map[string]string{"secret.go": ""})
	root := newTree(t, map[string]string{"a.go": ""})
	testenv.Must(t, os.Symlink("a.go", filepath.Join(root, "same.go")))
	testenv.Must(t, os.Symlink(".", filepath.Join(root, "loop")))
	testenv.Must(t, os.Symlink(outside, filepath.Join(root, "folder")))
	testenv.Must(t, os.Symlink(filepath.Join(outside, "secret.go"), filepath.Join(root, "out.go")))
	testenv.Must(t, syscall.Mkfifo(filepath.Join(root, "pipe.go"), 0o600))
	got, skipped := list(t, root)
	if diff := cmp.Diff([]graph.Skipped{{Path: "out.go", Reason: "a symbolic link that leads out of the repo"}}, skipped); diff != "" {
		t.Error(diff)
	}
	if !slices.Equal(got, []string{"a.go"}) {
		t.Errorf("got %q", got)
	}
}
