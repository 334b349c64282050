package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Settings returns the settings of every scope whose key matches a regular expression. The last value of a key wins.
func (r Repo) Settings(ctx context.Context, pattern string) map[string]string {
	records, _ := r.Records(ctx, nil, "config", "-z", "--get-regexp", pattern) // git fails when nothing matches
	settings := map[string]string{}
	for _, record := range records {
		key, value := SplitSetting(record)
		settings[key] = value
	}
	return settings
}

// SplitSetting reads one record of `git config --list -z`.
func SplitSetting(record string) (key, value string) {
	key, value, hasValue := strings.Cut(record, "\n")
	if !hasValue {
		value = "true"
	}
	return key, value
}

// IsTrue reads a boolean setting.
func IsTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

var escapeString = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Quote writes a string in double quotes, as git reads it in settings, attributes and lists of paths.
func Quote(text string) string { return `"` + escapeString.Replace(text) + `"` }

// FormatSetting writes one setting, with its section, as git reads it.
func FormatSetting(key, value string) string {
	dot := strings.LastIndex(key, ".")
	section, subsection, nested := strings.Cut(key[:max(dot, 0)], ".")
	if nested {
		section += " " + Quote(subsection)
	}
	return fmt.Sprintf("[%s]\n\t%s = %s\n", section, key[dot+1:], Quote(value))
}

var escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// Pattern writes the ignore or attribute pattern that matches one path from the repo's root.
func Pattern(path string) string { return "/" + escapePattern.Replace(path) }

// WithoutRepoFilters returns options that switch off the content filters defined in a repo's own
// configuration. Put them before status, diff and whatever else reads the work tree, for git runs
// those programs just to compare a file. The user's own filters, such as Git LFS, stay on.
func WithoutRepoFilters(ctx context.Context, dir string) ([]string, error) {
	list, err := Output(ctx, dir, "config", "--list", "-z", "--show-scope", "--name-only")
	var options []string
	for fields := strings.Split(string(list), "\x00"); len(fields) >= 2; fields = fields[2:] {
		scope, key := fields[0], fields[1]
		if scope != "local" && scope != "worktree" || !strings.HasPrefix(key, "filter.") {
			continue
		}
		if strings.Contains(key, "=") {
			return nil, fmt.Errorf("the repo's git setting %q cannot be switched off: rename that filter", key)
		}
		driver := key[:strings.LastIndex(key, ".")]
		options = append(options, "-c", key+"=", "-c", driver+".required=false")
	}
	return options, err
}
