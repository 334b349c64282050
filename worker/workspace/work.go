package workspace

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/protocol"
)

// skipSubmoduleFiles spares git a look into each submodule, whose files are never committed.
const skipSubmoduleFiles = "--ignore-submodules=dirty"

// CommitAll commits what is uncommitted, but for what LeftOut lists, and returns HEAD.
func (w *Workspace) CommitAll(ctx context.Context, message string) (string, error) {
	p, err := w.plan(ctx, skipSubmoduleFiles)
	if err != nil {
		return "", err
	}
	tree, err := w.stage(ctx, w.repo, p)
	if err != nil {
		return "", err
	}
	if tree != w.resolve(ctx, "HEAD^{tree}") {
		if _, err := w.repo.Feed(ctx, message, "commit", "--quiet", "--no-verify", "--cleanup=whitespace", "--file=-"); err != nil {
			return "", err
		}
	}
	return git.Commit(ctx, w.Dir, "HEAD")
}

// resolve returns the id of a revision, or "" if there is none, as for HEAD on a branch with no commit yet.
func (w *Workspace) resolve(ctx context.Context, revision string) string {
	id, _ := w.repo.Text(ctx, "rev-parse", "--verify", "--quiet", revision)
	return id
}

// Work commits what is uncommitted, and returns every commit that the job made, or nil if it made none.
func (w *Workspace) Work(ctx context.Context, message string) (*protocol.Work, error) {
	head, err := w.CommitAll(ctx, message)
	if err != nil {
		return nil, err
	}
	at, err := w.position(ctx)
	if err != nil {
		return nil, err
	}
	return w.newCommits(ctx, at, head)
}

// position reads the clone's refs.
func (w *Workspace) position(ctx context.Context) (protocol.Position, error) {
	at := protocol.Position{Commit: w.resolve(ctx, "HEAD"), Branches: map[string]string{}}
	at.Ref, _ = w.repo.Text(ctx, "symbolic-ref", "--quiet", "HEAD") // fails when HEAD is detached
	refs, err := w.repo.Text(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/stash")
	for line := range strings.Lines(refs) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if name != "refs/stash" {
			at.Branches[name] = id
		} else if stashes, err := w.repo.Text(ctx, "rev-list", "--walk-reflogs", name, "--"); err == nil {
			at.Stashes = strings.Fields(stashes)
		}
	}
	return at, err
}

// newCommits returns the job's commits, of which head is the latest on the line that is checked out, or nil if there are none.
//
// The Work's Head is the tip of the job's branch, or head if that has gone on from there. A job that left
// HEAD on an old commit, as after trying the tests there, so takes nothing back.
func (w *Workspace) newCommits(ctx context.Context, at protocol.Position, head string) (*protocol.Work, error) {
	work := &protocol.Work{Head: w.Base}
	if tip := at.Branches["refs/heads/"+w.Branch]; tip != "" && !git.Reaches(ctx, w.Dir, w.Base, tip) {
		work.Head = tip
	}
	if git.Reaches(ctx, w.Dir, head, work.Head) {
		work.Head = head
	}
	var tips []string
	for _, name := range slices.Sorted(maps.Keys(at.Branches)) {
		tips = append(tips, at.Branches[name])
	}
	for _, tip := range slices.Concat(tips, []string{head}, at.Stashes) {
		if !slices.ContainsFunc(append(work.Heads(), w.Base), func(kept string) bool { return git.Reaches(ctx, w.Dir, kept, tip) }) {
			work.Others = append(work.Others, tip)
		}
	}
	if work.Head == w.Base && len(work.Others) == 0 {
		return nil, nil
	}
	var err error
	work.LFS, err = w.commitLFSObjects(ctx, work.Heads())
	return work, err
}

// newLFSObjects lists the LFS objects that the job made and that the history of heads points to.
func (w *Workspace) newLFSObjects(ctx context.Context, heads []string) (oids []string, err error) {
	if _, err := os.Stat(string(w.lfs())); err != nil {
		return nil, nil
	}
	commits, err := w.repo.Feed(ctx, git.Lines(heads)+"^"+w.source.Commit()+"\n", "rev-list", "--stdin")
	if err != nil || commits == "" {
		return nil, err
	}
	// The changed files count, not the new blobs: the base may have the same pointer, for content that was never fetched.
	changes, err := w.repo.Feed(ctx, commits+"\n", "diff-tree", "--stdin", "-r", "-m", "--root", "--no-commit-id", "--no-renames")
	if err != nil {
		return nil, err
	}
	var blobs []string
	for line := range strings.Lines(changes) { // :old-mode new-mode old-id new-id status path
		if fields := strings.Fields(line); strings.HasPrefix(fields[1], "100") && fields[2] != fields[3] {
			blobs = append(blobs, fields[3])
		}
	}
	pointers, err := w.repo.Pointers(ctx, blobs)
	for _, oid := range slices.Compact(slices.Sorted(maps.Values(pointers))) {
		if _, old := slices.BinarySearch(w.origin().LFS, oid); !old && w.lfs().Has(oid) {
			oids = append(oids, oid)
		}
	}
	return oids, err
}

// commitLFSObjects returns a commit whose files are the new LFS objects, or "" if there are none.
func (w *Workspace) commitLFSObjects(ctx context.Context, heads []string) (string, error) {
	oids, err := w.newLFSObjects(ctx, heads)
	if err != nil || len(oids) == 0 {
		return "", err
	}
	if w.lfsBlobs == nil {
		w.lfsBlobs = map[string]string{}
	}
	var entries []string
	for _, oid := range oids {
		if w.lfsBlobs[oid] == "" {
			if w.lfsBlobs[oid], err = w.repo.Text(ctx, "hash-object", "-w", "--no-filters", w.lfs().Path(oid)); err != nil {
				return "", err
			}
		}
		entries = append(entries, "100644 blob "+w.lfsBlobs[oid]+"\t"+oid)
	}
	tree, err := w.repo.Feed(ctx, git.Lines(entries), "mktree")
	if err != nil {
		return "", err
	}
	return w.repo.Feed(ctx, "Git LFS objects, each named by its id\n", "commit-tree", tree)
}

// WriteBundle writes the commits of work as a git bundle.
func (w *Workspace) WriteBundle(ctx context.Context, out io.Writer, work *protocol.Work) error {
	return w.repo.WriteBundle(ctx, out, work.Commits(), w.Base)
}
