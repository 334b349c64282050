package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Entry is one file, symlink or submodule of a commit.
type Entry struct{ Mode, ID, Path string }

// IsFile reports whether the entry is a regular file.
func (e Entry) IsFile() bool { return strings.HasPrefix(e.Mode, "100") }

// IsSubmodule reports whether the entry names a commit of another repo.
func (e Entry) IsSubmodule() bool { return e.Mode == "160000" }

// Entries lists everything in a commit or a tree.
func (r Repo) Entries(ctx context.Context, commit string) ([]Entry, error) {
	records, err := r.Records(ctx, nil, "ls-tree", "-r", "-z", "--full-tree", commit)
	entries := make([]Entry, len(records))
	for i, record := range records {
		about, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		entries[i] = Entry{fields[0], fields[2], path}
	}
	return entries, err
}

// Missing returns the ids of the objects of a commit's tree that a partial clone lacks.
func (r Repo) Missing(ctx context.Context, commit string) (map[string]bool, error) {
	out, err := r.Text(ctx, "rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print", commit)
	missing := map[string]bool{}
	for line := range strings.FieldsSeq(out) {
		if id, ok := strings.CutPrefix(line, "?"); ok {
			missing[id] = true
		}
	}
	return missing, err
}

// EachBlob streams the content of objects, all of which the repo must have.
func (r Repo) EachBlob(ctx context.Context, ids []string, visit func(id string, content io.Reader) error) error {
	if len(ids) == 0 {
		return nil
	}
	write := func(w io.Writer) error {
		return r.Stream(ctx, strings.NewReader(Lines(ids)), w, "cat-file", "--batch", "--buffer")
	}
	return pipe(write, func(out io.Reader) error {
		batch := bufio.NewReader(out)
		for range ids {
			var id, kind string
			var size int64
			if _, err := fmt.Fscanln(batch, &id, &kind, &size); err != nil {
				return fmt.Errorf("read object %s: %w", id, err)
			}
			content := &io.LimitedReader{R: batch, N: size}
			if err := visit(id, content); err != nil {
				return err
			}
			if _, err := batch.Discard(int(content.N) + 1); err != nil {
				return err
			}
		}
		return nil
	})
}

// SmallBlobs returns those of ids that are blobs of at most limit bytes.
func (r Repo) SmallBlobs(ctx context.Context, ids []string, limit int) (small []string, err error) {
	out, err := r.Feed(ctx, Lines(ids), "cat-file", "--batch-check", "--buffer")
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[1] == "blob" {
			if size, _ := strconv.Atoi(fields[2]); size <= limit {
				small = append(small, fields[0])
			}
		}
	}
	return small, err
}

// Attributes maps each of paths that has any attribute to its attributes. A value is "set", "unset" or a text.
func (r Repo) Attributes(ctx context.Context, paths []string) (map[string]map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	records, err := r.Records(ctx, paths, "check-attr", "--all", "-z", "--stdin")
	attributes := map[string]map[string]string{}
	for ; len(records) >= 3; records = records[3:] {
		if attributes[records[0]] == nil {
			attributes[records[0]] = map[string]string{}
		}
		attributes[records[0]][records[1]] = records[2]
	}
	return attributes, err
}

// HashFiles returns the id of each file's blob. options go to `git hash-object`.
func (r Repo) HashFiles(ctx context.Context, paths []string, options ...string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = Quote(path)
	}
	out, err := r.Feed(ctx, Lines(quoted), append([]string{"hash-object", "--stdin-paths"}, options...)...)
	return strings.Fields(out), err
}

// LargeFileMB is the size above which a new file is taken for a build product, and committed only if it is named.
const LargeFileMB = 10

// LargeFiles returns those of the new files that are over LargeFileMB. A file that Git LFS stores, or that was only
// moved, adds nothing large to the history, and is not returned.
func (r Repo) LargeFiles(ctx context.Context, added []string) ([]string, error) {
	large := slices.DeleteFunc(slices.Clone(added), func(path string) bool {
		info, err := os.Lstat(filepath.Join(r.Dir, path))
		return err != nil || !info.Mode().IsRegular() || info.Size() <= LargeFileMB<<20
	})
	if len(large) == 0 {
		return nil, nil
	}
	attributes, err := r.Attributes(ctx, large)
	if err != nil {
		return nil, err
	}
	large = slices.DeleteFunc(large, func(path string) bool { return attributes[path]["filter"] == "lfs" })
	deleted, _ := r.Text(ctx, "diff-index", "--diff-filter=D", "--no-abbrev", "HEAD", "--") // fails before the first commit
	if deleted == "" {
		return large, nil
	}
	ids, err := r.HashFiles(ctx, large, "--no-filters")
	var fresh []string
	for i, id := range ids {
		if !strings.Contains(deleted, id) {
			fresh = append(fresh, large[i])
		}
	}
	return fresh, err
}

// Dirty reports whether a work tree differs from HEAD. options go to git status.
func Dirty(ctx context.Context, dir string, options ...string) (bool, error) {
	args, err := WithoutRepoFilters(ctx, dir)
	if err != nil {
		return false, err
	}
	changes, err := Text(ctx, dir, append(append(args, "status", "--porcelain", "--ignore-submodules=dirty"), options...)...)
	return changes != "", err
}
