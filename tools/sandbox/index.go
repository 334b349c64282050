package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
)

// checkIndex refuses an index that git cannot read, or that names a covered file or a
// place outside the work tree. Git checks a name when it is added, and trusts it after.
func checkIndex(ctx context.Context, root, index string, covered []string) error {
	entries, err := indexEntries(ctx, root, index)
	if err != nil {
		return fmt.Errorf("it left an index that git cannot read: %w", err)
	}
	for entry := range strings.SplitSeq(strings.TrimSuffix(string(entries), "\x00"), "\x00") {
		_, name, found := strings.Cut(entry, "\t")
		if found && (!filepath.IsLocal(name) || slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git")) {
			return fmt.Errorf("it left an index that names %q", name)
		}
		if len(covered) > 0 && slices.Contains(covered, filepath.Join(root, name)) {
			return fmt.Errorf("it staged the credential file %s", name)
		}
	}
	return nil
}

// onlyRefreshed reports whether the real index still stages what it did before the command.
func (d *gitDir) onlyRefreshed(ctx context.Context, root string) bool {
	old := d.standIn + "-index"
	if writeFile(old, d.before["index"]) != nil {
		return false
	}
	before, beforeErr := indexEntries(ctx, root, old)
	now, nowErr := indexEntries(ctx, root, filepath.Join(d.real, "index"))
	return beforeErr == nil && nowErr == nil && bytes.Equal(before, now)
}

func indexEntries(ctx context.Context, root, index string) ([]byte, error) {
	cmd := git.Command(ctx, root, "ls-files", "--stage", "-z")
	cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+index)
	return cmd.Output()
}
