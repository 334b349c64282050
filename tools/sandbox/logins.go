package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/lazy"
	"mars/internal/plain"
)

// loginNames end the names of the settings in which CI systems and people keep tokens.
const loginNames = `(extraheader|helper|token|pass|passwd|password|secret|api-?key)`

var (
	loginKey = lazy.Regexp(loginNames + `$`)
	// loginHint spares most configurations a run of git.
	loginHint = lazy.Regexp(`(?i)@|` + loginNames)
)

// configFiles lists the configuration of a repository and of those nested in it, which marks name.
func configFiles(gitDirs, marks []string) (files []string) {
	dirs := slices.Clone(gitDirs[:min(len(gitDirs), 1)]) // the shared one holds the others
	for _, mark := range marks {
		if filepath.Base(mark) == "HEAD" {
			dirs = append(dirs, filepath.Dir(mark))
		}
	}
	for _, dir := range dirs {
		files = appendConfigs(files, dir)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// appendConfigs adds the configuration of a git directory, of its worktrees and of its submodules.
func appendConfigs(files []string, dir string) []string {
	entries, _ := os.ReadDir(dir) // what mars cannot list, the command cannot either
	isGitDir := LooksLikeGitDir(names(entries))
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.IsDir() && (!isGitDir || name == "modules" || name == "worktrees"):
			files = appendConfigs(files, filepath.Join(dir, name))
		case entry.Type().IsRegular() && (name == "config" || name == "config.worktree"):
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files
}

// withoutLogins writes a configuration anew without its logins, and reports whether it had any.
// Git reads it, because a value may be quoted, span lines, or share one with its section.
func withoutLogins(ctx context.Context, file string) (text string, differs bool) {
	if raw, _ := os.ReadFile(file); !loginHint().Match(raw) {
		return "", false
	}
	list, err := git.Output(ctx, "/", "config", "--file", file, "--list", "-z")
	if err != nil {
		return coverText, true
	}
	var clean strings.Builder
	for _, entry := range strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 }) {
		key, value := git.SplitSetting(entry)
		if loginKey().MatchString(key) && !strings.HasPrefix(key, "alias.") {
			differs = true
			continue
		}
		shownKey, shownValue := plain.WithoutPasswords(key), plain.WithoutPasswords(value)
		differs = differs || shownKey != key || shownValue != value
		clean.WriteString(git.FormatSetting(shownKey, shownValue))
	}
	return clean.String(), differs
}
