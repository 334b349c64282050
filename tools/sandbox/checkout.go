package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
)

// checkout is what git knows of a workspace. In a plain folder, only root is set.
type checkout struct {
	root string
	// gitDirs are the shared git directory and then, for a linked worktree, its own.
	gitDirs  []string
	settings []setting
	// submodules are the paths of the index's links to other repositories.
	submodules []string
	// files are the names of the index's other entries.
	files []string
}

// setting is one line of git's configuration, with its key in lower case but for a subsection.
type setting struct {
	scope, file, key, value string
}

func inspect(ctx context.Context, root string) (checkout, error) {
	c := checkout{root: root}
	dotGit := filepath.Join(root, ".git")
	if isLink(dotGit) {
		return c, failure.New(failure.Refused, "%s is a symlink, which mars cannot protect", dotGit).
			Try(`replace it with a file that says "gitdir: PATH"`)
	}
	if !exists(dotGit) {
		return c, nil
	}
	// This runs before every command, so the three questions are put at once.
	var dirs, list, index []byte
	var questions errgroup.Group
	ask := func(answer *[]byte, args ...string) {
		questions.Go(func() (err error) {
			*answer, err = git.Output(ctx, root, args...)
			return err
		})
	}
	ask(&index, "ls-files", "--stage", "-z")
	ask(&dirs, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir")
	ask(&list, "config", "--list", "-z", "--show-scope", "--show-origin")
	if err := questions.Wait(); err != nil {
		return c, err
	}
	c.gitDirs = slices.Compact(strings.Split(strings.TrimSpace(string(dirs)), "\n"))
	for fields := strings.Split(string(list), "\x00"); len(fields) >= 3; fields = fields[3:] {
		key, value := git.SplitSetting(fields[2])
		if file, ok := strings.CutPrefix(fields[1], "file:"); ok {
			c.settings = append(c.settings, setting{fields[0], home.PathFrom(root, file), key, value})
		}
	}
	for entry := range strings.SplitSeq(string(index), "\x00") {
		if _, name, found := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") {
			c.submodules = append(c.submodules, filepath.Join(root, name))
		} else if found {
			c.files = append(c.files, name)
		}
	}
	return c, nil
}

// personalKeys are the user's own settings without which a commit made in the sandbox would differ.
var personalKeys = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((user|author|committer)\.(name|email)|core\.(autocrlf|eol)|` +
		`init\.defaultbranch|safe\.directory|filter\.lfs\.\w+)$`)
})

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
