package git

import "context"

// Dirty reports whether a work tree differs from HEAD. options go to git status.
func Dirty(ctx context.Context, dir string, options ...string) (bool, error) {
	args, err := WithoutRepoFilters(ctx, dir)
	if err != nil {
		return false, err
	}
	changes, err := Text(ctx, dir, append(append(args, "status", "--porcelain", "--ignore-submodules=dirty"), options...)...)
	return changes != "", err
}
