package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/lazy"
)

// checkout is what git knows of a workspace. In a plain folder, only root is set.
type checkout struct {
	root string
	// gitDirs are the shared git directory and then, for a linked worktree, its own.
	gitDirs  []string
	settings []setting
	// submodules are the paths of the index's links to other repositories.
	submodules []string
	// tracked gives the paths of the index's other entries that have some last element.
	tracked func(name string) []string
	// index is the content of the index file.
	index []byte
}

// setting is one line of git's configuration, with its key in lower case but for a subsection.
type setting struct {
	scope, file, key, value string
}

// inspect asks git about a workspace. known, if not empty, is an earlier answer, since which the work tree has not changed.
func inspect(ctx context.Context, root string, known checkout) (checkout, error) {
	c := checkout{root: root, tracked: func(string) []string { return nil }}
	dotGit := filepath.Join(root, ".git")
	if isLink(dotGit) {
		return c, failure.New(failure.Refused, "%s is a symlink, which mars cannot protect", dotGit).
			Try(`replace it with a file that says "gitdir: PATH"`)
	}
	if !exists(dotGit) {
		return c, nil
	}
	// The settings may come from any file of the host, so they are always read again.
	var both errgroup.Group
	both.Go(func() error { return c.readSettings(ctx) })
	both.Go(func() error { return c.readIndex(ctx, known) })
	err := both.Wait()
	return c, err
}

func (c *checkout) readSettings(ctx context.Context) error {
	list, err := git.Output(ctx, c.root, "config", "--list", "-z", "--show-scope", "--show-origin")
	for fields := strings.Split(string(list), "\x00"); len(fields) >= 3; fields = fields[3:] {
		key, value := git.SplitSetting(fields[2])
		if file, ok := strings.CutPrefix(fields[1], "file:"); ok {
			c.settings = append(c.settings, setting{fields[0], home.PathFrom(c.root, file), key, value})
		}
	}
	return err
}

func (c *checkout) readIndex(ctx context.Context, known checkout) error {
	if c.gitDirs = known.gitDirs; c.gitDirs == nil {
		dirs, err := git.Text(ctx, c.root, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir")
		if err != nil {
			return err
		}
		c.gitDirs = slices.Compact(strings.Split(dirs, "\n"))
	}
	var err error
	if c.index, err = os.ReadFile(filepath.Join(c.gitDirs[len(c.gitDirs)-1], "index")); ignoreMissing(err) != nil {
		return err
	}
	if known.gitDirs != nil && bytes.Equal(c.index, known.index) {
		c.submodules, c.tracked = known.submodules, known.tracked
		return nil
	}
	entries, err := git.Output(ctx, c.root, "ls-files", "--stage", "-z")
	var files []string
	for entry := range strings.SplitSeq(string(entries), "\x00") {
		if _, name, found := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") {
			c.submodules = append(c.submodules, filepath.Join(c.root, name))
		} else if found {
			files = append(files, name)
		}
	}
	byName := sync.OnceValue(func() map[string][]string {
		paths := map[string][]string{}
		for _, file := range files {
			paths[filepath.Base(file)] = append(paths[filepath.Base(file)], filepath.Join(c.root, file))
		}
		return paths
	})
	c.tracked = func(name string) []string { return byName()[name] }
	return err
}

// personalKeys are the user's own settings without which a commit made in the sandbox would differ.
var personalKeys = lazy.Regexp(`^((user|author|committer)\.(name|email)|core\.(autocrlf|eol)|` +
	`init\.defaultbranch|safe\.directory|filter\.lfs\.\w+)$`)

// carryGitSettings gives the sandbox a git configuration with the user's name
// and ignore rules. The user's own file stays hidden, as it may hold tokens.
func (w *workspace) carryGitSettings(settings []setting) error {
	ignoreFile := filepath.Join(userHome(), ".config", "git", "ignore")
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		ignoreFile = filepath.Join(dir, "git", "ignore")
	}
	var config strings.Builder
	for _, s := range settings {
		if s.scope != "global" && s.scope != "system" {
			continue
		}
		if s.key == "core.excludesfile" {
			ignoreFile = home.PathFrom(w.root, s.value)
		}
		if personalKeys().MatchString(s.key) {
			config.WriteString(git.FormatSetting(s.key, s.value))
		}
	}
	var ignore []byte
	if !within(w.root, ignoreFile) { // or a command could make it a link to any file
		ignore, _ = os.ReadFile(ignoreFile)
	}
	for _, path := range w.placeholders {
		ignore = fmt.Appendf(ignore, "\n/%s/\n", w.relative(path)) // or `git clean` would fail on it
	}
	for _, path := range w.covered {
		ignore = fmt.Appendf(ignore, "\n%s\n", git.Pattern(w.relative(path))) // or `git add -A` would stage its cover
	}
	for name, content := range map[string][]byte{"config": []byte(config.String()), "ignore": ignore} {
		source := filepath.Join(w.scratch.Dir, name)
		if err := os.WriteFile(source, content, 0o600); err != nil {
			return err
		}
		w.mounts = append(w.mounts, bindReadOnly(source, filepath.Join(userHome(), ".config", "git", name)))
	}
	return nil
}
