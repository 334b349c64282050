package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// IsID reports whether s is a full object id.
func IsID(s string) bool { return objectID.MatchString(s) }

// ObjectFormat names the hash function of the repo that id comes from.
func ObjectFormat(id string) string {
	if len(id) == 64 {
		return "sha256"
	}
	return "sha1"
}

// WriteBundle writes a git bundle of heads, the first as HEAD, less what is reachable from those of have that the repo
// knows. It writes the header itself because `git bundle create` needs a ref, and making one would
// change the repo.
func WriteBundle(ctx context.Context, dir string, w io.Writer, heads, have []string) error {
	header, revisions := "# v3 git bundle\n@object-format="+ObjectFormat(heads[0])+"\n", strings.Join(heads, "\n")+"\n"
	for _, id := range have {
		if IsID(id) && Has(ctx, dir, id) {
			header += "-" + id + " \n"
			revisions += "^" + id + "\n"
		}
	}
	header += heads[0] + " HEAD\n"
	for i, head := range heads[1:] {
		header += fmt.Sprintf("%s refs/heads/other-%d\n", head, i+1)
	}
	if _, err := io.WriteString(w, header+"\n"); err != nil {
		return err
	}
	return Stream(ctx, dir, strings.NewReader(revisions), w, "pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
}

// ReadBundle adds the objects of a bundle file to the repo, and checks that heads are then whole.
// It writes no ref.
func ReadBundle(ctx context.Context, dir, file string, heads ...string) error {
	walk := []string{"rev-list", "--quiet", "--objects"}
	for _, head := range heads {
		if !IsID(head) {
			return fmt.Errorf("%q is not a commit id", head)
		}
		walk = append(walk, head+"^{commit}")
	}
	if err := Run(ctx, dir, "bundle", "unbundle", file); err != nil {
		return err
	}
	return Run(ctx, dir, append(walk, "--not", "--all")...)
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

// Path returns the absolute path of something in the repo's git folder, such as "objects".
func Path(ctx context.Context, dir, name string) (string, error) {
	return Text(ctx, dir, "rev-parse", "--path-format=absolute", "--git-path", name)
}

// Shallow returns the commits at which the history of a shallow repo ends.
func Shallow(ctx context.Context, dir string) ([]string, error) {
	path, err := Path(ctx, dir, "shallow")
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(string(data)), err
}
