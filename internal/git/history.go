package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/lazy"
)

var objectID = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// IsID reports whether s is a full object id.
func IsID(s string) bool { return objectID().MatchString(s) }

// ObjectFormat names the hash function of the repo that id comes from.
func ObjectFormat(id string) string {
	if len(id) == 64 {
		return "sha256"
	}
	return "sha1"
}

// Reaches reports whether the commit ancestor is in the history of head. In doubt, it is not.
func Reaches(ctx context.Context, dir, head, ancestor string) bool {
	return head == ancestor || Run(ctx, dir, "merge-base", "--is-ancestor", ancestor, head) == nil
}

// Has reports whether the repo holds the commit with this id.
func Has(ctx context.Context, dir, id string) bool {
	_, err := Commit(ctx, dir, id)
	return err == nil
}

// Promisors names the remotes from which a partial clone gets the objects that it lacks. Other repos have none.
func (r Repo) Promisors(ctx context.Context) (names []string) {
	for key, value := range r.Settings(ctx, `^(remote\..*\.promisor|extensions\.partialclone)$`) {
		if key == "extensions.partialclone" {
			names = append(names, value)
		} else if IsTrue(value) {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".promisor"))
		}
	}
	return names
}

// Known returns those of ids that are commits of the repo.
func (r Repo) Known(ctx context.Context, ids []string) ([]string, error) {
	out, err := r.Feed(ctx, Lines(ids), "rev-list", "--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
	return strings.Fields(out), err
}

// Depth returns a text that changes whenever a shallow or partial repo gets more of its past, which makes
// earlier copies of its history incomplete.
func Depth(gitDir string) string {
	sum := sha256.New()
	shallow, _ := os.ReadFile(filepath.Join(gitDir, "shallow")) // most repos have none
	sum.Write(shallow)
	packs, _ := os.ReadDir(filepath.Join(gitDir, "objects", "pack"))
	for _, file := range packs {
		if strings.HasSuffix(file.Name(), ".promisor") {
			sum.Write([]byte(file.Name()))
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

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
