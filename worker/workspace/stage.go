package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/protocol"
)

// maxLeftOut bounds the list in a job's result.
const maxLeftOut = 50

// change is one path that `git status` lists.
type change struct {
	path string
	// isNew means that HEAD lacks the path, and deleted that the work tree does.
	isNew, deleted     bool
	ignored, submodule bool
}

// status lists what differs from HEAD. Only an ignored folder or a nested repository is listed as one path, with a final slash.
func status(ctx context.Context, repo git.Repo, options ...string) (changes []change, err error) {
	args := append([]string{"status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all"}, options...)
	records, err := repo.Records(ctx, nil, args...)
	for _, record := range records {
		switch kind := record[0]; kind {
		case '?', '!':
			changes = append(changes, change{path: record[2:], isNew: true, ignored: kind == '!'})
		case '1': // 1 XY submodule HEAD's-mode index's-mode file's-mode HEAD's-id index's-id path
			f := strings.SplitN(record, " ", 9)
			changes = append(changes, change{path: f[8], isNew: f[3] == "000000", deleted: f[5] == "000000", submodule: f[5] == "160000"})
		case 'u': // a conflict, with one more mode and one more id
			f := strings.SplitN(record, " ", 11)
			changes = append(changes, change{path: f[10], deleted: f[6] == "000000", submodule: f[6] == "160000"})
		}
	}
	return changes, err
}

// plan sorts the uncommitted changes by what becomes of them.
type plan struct {
	// remove lists the paths to take out of the index: deleted files, and new ones that the job staged but that stay out.
	remove, add, addToLFS []string
	// overwritten lists the absent files that the job has written.
	overwritten []string
	leftOut     []protocol.LeftOut
}

func (p *plan) leaveOut(c change, reason string) {
	p.leftOut = append(p.leftOut, protocol.LeftOut{Path: c.path, Reason: reason})
	if c.isNew && !c.ignored && !strings.HasSuffix(c.path, "/") {
		p.remove = append(p.remove, c.path)
	}
}

// plan decides what to commit for the job. options go to git status.
func (w *Workspace) plan(ctx context.Context, options ...string) (p plan, err error) {
	changes, err := status(ctx, w.repo, options...)
	if err != nil {
		return p, err
	}
	for name := range w.absent {
		if info, err := os.Lstat(filepath.Join(w.Dir, name)); err == nil && !info.IsDir() {
			p.overwritten, changes = append(p.overwritten, name), append(changes, change{path: name})
		}
	}
	var files, added []string
	for _, c := range changes {
		if !c.ignored && !c.deleted {
			if files = append(files, c.path); c.isNew {
				added = append(added, c.path)
			}
		}
	}
	attributes, err := w.repo.Attributes(ctx, files)
	if err != nil {
		return p, err
	}
	large, err := w.repo.LargeFiles(ctx, added)
	if err != nil {
		return p, err
	}
	for _, c := range changes {
		switch filter := attributes[c.path]["filter"]; {
		case c.ignored:
			p.leaveOut(c, "git ignores it")
		case c.deleted && w.absent[c.path]: // it was never here
		case c.deleted:
			p.remove = append(p.remove, c.path)
		case c.submodule || strings.HasSuffix(c.path, "/"):
			p.leaveOut(c, "it is a submodule or another repository, whose changes this repo's branch cannot hold")
		case slices.Contains(w.origin().RequiredFilters, filter):
			p.leaveOut(c, fmt.Sprintf("it needs the git filter %q, which cannot run in a private clone", filter))
		case slices.Contains(large, c.path):
			p.leaveOut(c, fmt.Sprintf("it is new and larger than %d MB", git.LargeFileMB))
		case filter == "lfs" && w.isLFSContent(c.path):
			p.addToLFS = append(p.addToLFS, c.path)
		default:
			p.add = append(p.add, c.path)
		}
	}
	return p, nil
}

// isLFSContent is false for what git-lfs stores as it is: a symlink, an empty file or a pointer.
func (w *Workspace) isLFSContent(name string) bool {
	file := filepath.Join(w.Dir, name)
	info, err := os.Lstat(file)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 && git.ParsePointer(firstBytes(file, git.MaxPointerBytes+1)) == ""
}

// stage carries a plan out on the index that repo uses, and returns the index's tree.
func (w *Workspace) stage(ctx context.Context, repo git.Repo, p plan) (tree string, err error) {
	var pointers []string
	for _, name := range p.addToLFS {
		entry, err := w.storeInLFS(ctx, name)
		if err != nil {
			return "", err
		}
		pointers = append(pointers, entry)
	}
	for _, step := range []struct{ input, options []string }{
		{p.overwritten, []string{"--no-skip-worktree", "--stdin"}},
		{p.remove, []string{"--force-remove", "--stdin"}},
		{p.add, []string{"--add", "--remove", "--replace", "--stdin"}},
		{pointers, []string{"--add", "--replace", "--index-info"}},
	} {
		if len(step.input) == 0 {
			continue
		}
		if _, err := repo.Records(ctx, step.input, append([]string{"update-index", "-z"}, step.options...)...); err != nil {
			return "", err
		}
	}
	return repo.Text(ctx, "write-tree", "--missing-ok")
}

// storeInLFS adds a file to the clone's LFS store, and returns its pointer's entry for `git update-index --index-info`.
func (w *Workspace) storeInLFS(ctx context.Context, name string) (string, error) {
	file := filepath.Join(w.Dir, name)
	pointer, err := w.lfs().AddFile(file)
	if err != nil {
		return "", err
	}
	mode := "100644"
	if info, err := os.Lstat(file); err == nil && info.Mode()&0o100 != 0 {
		mode = "100755"
	}
	id, err := w.repo.Feed(ctx, pointer, "hash-object", "-w", "--stdin", "--no-filters")
	return mode + " " + id + "\t" + name, err
}

// LeftOut lists what the job has left in the clone that CommitAll does not commit, and why. It does not list the caches
// of test runners, or what the set-up command made.
func (w *Workspace) LeftOut(ctx context.Context) ([]protocol.LeftOut, error) {
	p, err := w.plan(ctx, "--ignored=matching", "--ignore-submodules=none")
	if err != nil {
		return nil, err
	}
	list, _ := os.ReadFile(w.gitPath(setUpList)) // there is none without a set-up
	setUp := map[string]bool{}
	for name := range strings.SplitSeq(string(list), "\x00") {
		setUp[name] = true
	}
	leftOut := slices.DeleteFunc(p.leftOut, func(item protocol.LeftOut) bool {
		for name := path.Clean(item.Path); name != "."; name = path.Dir(name) {
			if setUp[name] || slices.Contains(testRunnerCaches, path.Base(name)) || slices.Contains(testRunnerCaches, path.Base(name)+"/") {
				return true
			}
		}
		return false
	})
	if more := len(leftOut) - maxLeftOut; more > 0 { // git lists the ignored paths last
		leftOut = append(leftOut[:maxLeftOut], protocol.LeftOut{Path: "…", Reason: fmt.Sprintf("and %d more", more)})
	}
	return leftOut, nil
}

// firstBytes returns the start of a file, and nothing if it cannot be read.
func firstBytes(path string, limit int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, limit))
	return content
}
