package workspace

import (
	"context"
	"io"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/protocol"
)

// CommitAll commits whatever is uncommitted and not ignored, and returns HEAD.
func (w *Workspace) CommitAll(ctx context.Context, message string) (string, error) {
	options, err := git.WithoutRepoFilters(ctx, w.Dir)
	if err != nil {
		return "", err
	}
	run := func(args ...string) ([]byte, error) { return git.Output(ctx, w.Dir, slices.Concat(options, args)...) }
	if _, err := run("add", "--all"); err != nil {
		return "", err
	}
	staged, err := run("diff", "--cached", "--name-only", "--no-ext-diff")
	if err == nil && len(staged) > 0 {
		_, err = run("commit", "--quiet", "--no-verify", "--message="+message)
	}
	if err != nil {
		return "", err
	}
	return git.Commit(ctx, w.Dir, "HEAD")
}

// Work commits what is uncommitted, and returns every commit that the job made, or nil if it made none.
//
// Its Head is the tip of the job's branch, or HEAD if that has gone on from there. A job that left
// HEAD on an old commit, as after trying the tests there, so takes nothing back.
func (w *Workspace) Work(ctx context.Context, message string) (*protocol.Work, error) {
	head, err := w.CommitAll(ctx, message)
	if err != nil {
		return nil, err
	}
	work := &protocol.Work{Head: w.Base}
	if tip, err := git.Commit(ctx, w.Dir, "refs/heads/"+w.Branch); err == nil && !git.Reaches(ctx, w.Dir, w.Base, tip) {
		work.Head = tip
	}
	if git.Reaches(ctx, w.Dir, head, work.Head) {
		work.Head = head
	}
	tips, err := git.Text(ctx, w.Dir, "for-each-ref", "--format=%(objectname)", "refs/heads")
	if err != nil {
		return nil, err
	}
	stashes, _ := git.Text(ctx, w.Dir, "rev-list", "--walk-reflogs", "refs/stash", "--") // fails when there is no stash
	for _, tip := range slices.Concat(strings.Fields(tips), []string{head}, strings.Fields(stashes)) {
		if !slices.ContainsFunc(append(work.Heads(), w.Base), func(kept string) bool { return git.Reaches(ctx, w.Dir, kept, tip) }) {
			work.Others = append(work.Others, tip)
		}
	}
	if work.Head == w.Base && len(work.Others) == 0 {
		return nil, nil
	}
	return work, nil
}

// WriteBundle writes the commits of work as a git bundle.
func (w *Workspace) WriteBundle(ctx context.Context, out io.Writer, work *protocol.Work) error {
	return git.WriteBundle(ctx, w.Dir, out, work.Heads(), []string{w.Base})
}
