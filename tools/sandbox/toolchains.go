package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// homeToolchains are where version managers keep programs. None holds a login:
// ~/.cargo, which does, appears only through its bin folder on PATH.
var homeToolchains = strings.Fields(`.pyenv .rustup .rbenv .nvm .volta .asdf .sdkman/candidates
	.local/share/mise .local/share/fnm .local/share/uv/python .local/share/uv/tools
	.local/share/pipx/venvs .local/pipx/venvs`)

// prefixParts are what programs in PREFIX/bin need from PREFIX. The rest of a
// prefix such as ~/.local is the user's own data.
var prefixParts = []string{"lib", "lib64", "libexec", "include", "pyvenv.cfg"}

// wholePrefixMarks tell a prefix that is one toolchain and nothing else: Go, a JDK, conda, Homebrew.
var wholePrefixMarks = []string{"pkg/tool", "jmods", "conda-meta", "Cellar"}

// toolchains lists the folders that the programs on PATH need, parents first.
// Only the operator's environment decides this, never the workspace's content.
func toolchains(root string, hidden []string) []string {
	home := userHome()
	paths := []string{goDownloads()}
	for _, dir := range homeToolchains {
		paths = append(paths, filepath.Join(home, dir))
	}
	for _, name := range toolchainVariables {
		paths = append(paths, os.Getenv(name))
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && !within(root, filepath.Clean(dir)) {
			paths = append(paths, installation(filepath.Clean(dir), home)...)
		}
	}
	var shown []string
	for _, path := range paths {
		path = filepath.Clean(path)
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil || !filepath.IsAbs(path) || within(root, path) || within(resolved, root) || within(resolved, home) {
			continue
		}
		if !slices.ContainsFunc(hidden, func(dir string) bool { return within(dir, resolved) }) {
			shown = append(shown, path)
		}
	}
	slices.Sort(shown)
	return slices.Compact(shown)
}

// installation lists a folder of programs and what lies beside it for their use.
func installation(bin, home string) []string {
	prefix := filepath.Dir(bin)
	if filepath.Base(bin) != "bin" || prefix == home {
		return []string{bin}
	}
	if slices.ContainsFunc(wholePrefixMarks, func(mark string) bool { return exists(filepath.Join(prefix, mark)) }) {
		return []string{prefix}
	}
	paths := []string{bin}
	for _, part := range prefixParts {
		paths = append(paths, filepath.Join(prefix, part))
	}
	return paths
}

// goDownloads is the part of the host's Go module cache that has the layout of a module proxy.
func goDownloads() string {
	gopath, _, _ := strings.Cut(cmp.Or(os.Getenv("GOPATH"), filepath.Join(userHome(), "go")), string(os.PathListSeparator))
	return filepath.Join(cmp.Or(os.Getenv("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod")), "cache", "download")
}
