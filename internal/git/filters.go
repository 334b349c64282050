package git

import (
	"context"
	"fmt"
	"strings"
)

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
