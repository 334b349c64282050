package sandbox

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/home"
	"mars/internal/lazy"
)

// protectedPath is a place in the work tree whose content steers git or mars.
type protectedPath struct {
	path   string
	folder bool
}

// Protected lists the paths, relative to root, that no agent may write beside
// those named .git: all of .harness, the hooks, included files and scripts that
// git's configuration names in the work tree, the folders of absent submodules,
// and whatever symlinks among these lead to.
func Protected(ctx context.Context, root string) ([]string, error) {
	c, err := inspect(ctx, root, checkout{})
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, p := range c.protected() {
		rel, err := filepath.Rel(root, p.path)
		if err != nil {
			return nil, err
		}
		paths = append(paths, rel)
	}
	return paths, nil
}

// commandKeys are the settings whose value git runs.
var commandKeys = lazy.Regexp(`^(alias|filter|pager)\.|` +
	`\.(fsmonitor|pager|editor|sshcommand|askpass|external|textconv|command|cmd|driver|helper|program)$`)

func (c checkout) protected() []protectedPath {
	folders := append([]string{filepath.Join(c.root, harnessDir)}, c.gitDirs...)
	var files []string
	for _, s := range c.settings {
		switch {
		case s.key == "core.hookspath":
			folders = append(folders, home.PathFrom(c.root, s.value))
		case strings.HasPrefix(s.key, "include") && strings.HasSuffix(s.key, ".path"):
			files = append(files, home.PathFrom(filepath.Dir(s.file), s.value))
		case commandKeys().MatchString(s.key):
			files = append(files, scriptsIn(c.root, s.value)...)
		}
		files = append(files, s.file)
	}
	for _, dir := range c.gitDirs {
		files = append(files, linksUnder(filepath.Join(dir, "hooks"))...)
	}
	for _, dir := range folders {
		if !slices.Contains(c.gitDirs, dir) {
			files = append(files, linksUnder(dir)...)
		}
	}
	for _, dir := range c.submodules {
		if !exists(filepath.Join(dir, ".git")) {
			folders = append(folders, dir)
		}
	}

	var found []protectedPath
	for i, path := range slices.Concat(folders, files) {
		for _, step := range follow(path) {
			p := protectedPath{step, i < len(folders)}
			inGitDir := slices.ContainsFunc(c.gitDirs, func(dir string) bool { return step != dir && within(dir, step) })
			if within(c.root, step) && !inGitDir && !slices.Contains(found, p) {
				found = append(found, p)
			}
		}
	}
	return found
}

// scriptsIn finds the words of a shell command that name a file.
func scriptsIn(root, command string) []string {
	var paths []string
	for _, word := range strings.Fields(command) {
		path := home.PathFrom(root, strings.Trim(word, `!"';`))
		if exists(path) && !isDir(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func linksUnder(dir string) []string {
	var links []string
	if isLink(dir) {
		links = append(links, dir)
	}
	_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeSymlink != 0 {
			links = append(links, path)
		}
		return nil
	})
	return links
}

// follow returns each symlink on the way to an absolute path, and then where the
// way ends: at the real file, or at the first name that is missing.
func follow(path string) []string {
	const mostLinks = 40
	var steps []string
	at, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 && len(steps) < mostLinks {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			if at = next; !isDir(next) {
				break
			}
			continue
		}
		steps = append(steps, next)
		rest = append(strings.Split(target, "/"), rest...)
		if filepath.IsAbs(target) {
			at = "/"
		}
	}
	return append(steps, at)
}
