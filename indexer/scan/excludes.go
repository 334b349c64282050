package scan

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
)

// userIgnores returns the text of the user's own ignore file, as the repo in dir has it configured.
func userIgnores(ctx context.Context, dir, gitDir string) string {
	home := os.Getenv("HOME")
	config := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	file := filepath.Join(config, "ignore")
	// Starting git costs many times what the scan of a small repo does, and a server polls a thousand.
	if slices.ContainsFunc([]string{
		"/etc/gitconfig", filepath.Join(config, "config"), filepath.Join(home, ".gitconfig"),
		os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(gitDir, "config"),
	}, maySetExcludes) {
		if named, err := git.Text(ctx, dir, "config", "--path", "--get", "core.excludesFile"); err == nil {
			if file = named; !filepath.IsAbs(file) {
				file = filepath.Join(dir, file)
			}
		}
	}
	return readUserFile(file)
}

func maySetExcludes(config string) bool {
	text := strings.ToLower(readUserFile(config))
	return strings.Contains(text, "excludesfile") || strings.Contains(text, "[include")
}

// readUserFile is readSmallFile through symbolic links, by which people keep their dotfiles.
func readUserFile(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	return readSmallFile(target)
}
