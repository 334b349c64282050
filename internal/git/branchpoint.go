package git

import (
	"context"
	"slices"
	"strings"
)

// BranchPoint returns the commit at which commit left the revision other. If other is empty, it is the default branch,
// and the result is empty for a commit that is on that branch.
func BranchPoint(ctx context.Context, dir, commit, other string) (string, error) {
	if other != "" {
		id, err := Commit(ctx, dir, other)
		if err != nil {
			return "", err
		}
		return Text(ctx, dir, "merge-base", commit, id)
	}
	// Given the local branch and the remote one, git finds the nearer point, whichever of them is behind.
	point, _ := Text(ctx, dir, slices.Concat([]string{"merge-base", commit}, DefaultBranch(ctx, dir))...) // there may be none
	if point == commit {
		return "", nil
	}
	return point, nil
}

// DefaultBranch returns the refs of the branch that origin names as its default, or else of one with a usual name, or else HEAD.
func DefaultBranch(ctx context.Context, dir string) []string {
	const local, remote = "refs/heads/", "refs/remotes/origin/"
	named, _ := Text(ctx, dir, "symbolic-ref", "--quiet", remote+"HEAD") // only a clone has it
	for _, name := range []string{strings.TrimPrefix(named, remote), "main", "master", "trunk"} {
		refs := slices.DeleteFunc([]string{local + name, remote + name}, func(ref string) bool { return name == "" || !Has(ctx, dir, ref) })
		if len(refs) > 0 {
			return refs
		}
	}
	return []string{"HEAD"}
}
