// Package workspace gives a job a private clone to work in, and turns what the job did there into commits.
//
// New links the packs of a source.Source into an empty repository, and writes the files. Work commits what the job left
// uncommitted and lists its commits, which travel as a bundle (work.go). Snapshot does the same in the middle of a job, without
// moving HEAD, and Restore takes another clone to that point (snapshot.go). Retire keeps the untouched files for the repo's
// next clone (spare.go).
//
// A job's branch must differ from its base only by what the job changed. Four things see to that:
//
//   - The index records each file as it was written, so git reads no file that the job did not touch (index.go).
//   - A file that git's line-end or encoding rules would not turn back into its blob is exempt from them (checkout.go).
//   - Files are checked out as they are stored. No content filter runs, and mars handles Git LFS itself.
//   - What should not be committed for the job is left out, with a reason (stage.go).
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"path/filepath"
	"strings"

	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/source"
	"mars/protocol"
)

// Workspace is a private clone. It holds only what its base commit reaches, and has no remote, so nothing done in
// it can reach the user's repo. Its methods must not run at the same time as a command in it or, but for Checkout, as each other.
type Workspace struct {
	Dir    string
	Base   string // the commit at which it started
	Branch string // the branch on which it started
	// Lacks says, in sentences for the job, which of the commit's content is not here.
	Lacks []string

	source source.Source
	author mail.Address
	// repo runs git here with every content filter off.
	repo git.Repo
	// absent lists the files whose content a partial clone lacks.
	absent map[string]bool
	// lfsBlobs maps the LFS objects that the job made to the blobs in which they travel.
	lfsBlobs map[string]string
	// pristine is nil if the clone's files are not to be kept among spares.
	spares   Spares
	pristine *pristine
}

// Options say what to check out, and where.
type Options struct {
	Source source.Source
	Dir    string
	// Branch is made at the Source's commit. Without one, HEAD is detached.
	Branch string
	// Author signs the commits made in the clone, as "Name <address>".
	Author string
	// Spares may be given only if no process of the job can outlive it. Dir must not exist then.
	Spares Spares
}

// Name is the folder name for a copy of a repo. Tools often take a project's name from it.
func Name(repo protocol.Repo) string {
	if name := filepath.Base(repo.Root); filepath.IsLocal(name) && name != "." && name != ".git" {
		return name
	}
	return "repo"
}

// New makes a clone, with its submodules and LFS content.
func New(ctx context.Context, o Options) (*Workspace, error) {
	author, err := mail.ParseAddress(cmp.Or(o.Author, "mars <mars@localhost>"))
	if err != nil {
		return nil, fmt.Errorf("the commits' author %q: %w", o.Author, err)
	}
	w := &Workspace{Dir: o.Dir, Base: o.Source.Commit(), Branch: o.Branch, source: o.Source, author: *author, spares: o.Spares}
	spare, err := w.spares.take(w.Dir)
	if err != nil {
		return nil, err
	}
	if err := w.init(ctx); err != nil {
		return nil, err
	}
	return w, w.checkOut(ctx, spare)
}

// Clone is New for a repo on this host, with no cache: it copies the history each time. It only reads the repo at root.
func Clone(ctx context.Context, root, dir, commit, branch string) (*Workspace, error) {
	src, err := source.Read(ctx, root, commit, filepath.Join(dir, ".git", "source"))
	if err != nil {
		return nil, err
	}
	return New(ctx, Options{Source: src, Dir: dir, Branch: branch})
}

// Checkout makes a further clone in dir, at a commit of this one: a commit that the job made, its base, or an earlier one.
// Nothing but that commit's content comes from this clone.
func (w *Workspace) Checkout(ctx context.Context, dir, commit string) (*Workspace, error) {
	commit, err := git.Commit(ctx, w.Dir, commit)
	if err != nil {
		return nil, err
	}
	clean := &Workspace{Dir: dir, Base: commit, Branch: w.Branch, source: w.source, author: w.author, spares: w.spares}
	spare, err := clean.spares.take(dir)
	if err != nil {
		return nil, err
	}
	if err := clean.init(ctx); err != nil {
		return nil, err
	}
	if err := w.repo.CopyObjects(ctx, git.Selection{Revisions: commit + "\n^" + w.source.Commit() + "\n"}, clean.repo); err != nil {
		return nil, err
	}
	made, err := w.newLFSObjects(ctx, []string{commit})
	if err != nil {
		return nil, err
	}
	for _, oid := range made {
		if _, err := clean.lfs().AddFile(w.lfs().Path(oid)); err != nil {
			return nil, err
		}
	}
	return clean, clean.checkOut(ctx, spare)
}

// setUpList is the file in .git that lists what the set-up command made.
const setUpList = "set-up-paths"

// KeepOutOfCommits marks the paths that a set-up command made in the clone at dir. They are not the job's work, so they
// are neither committed nor reported as left out.
func KeepOutOfCommits(dir string, paths []string) error {
	var patterns, list strings.Builder
	for _, path := range paths {
		patterns.WriteString(git.Pattern(path) + "\n")
		list.WriteString(strings.TrimSuffix(path, "/") + "\x00")
	}
	gitDir := filepath.Join(dir, ".git")
	return errors.Join(
		home.Append(filepath.Join(gitDir, "info", "exclude"), patterns.String()),
		home.Append(filepath.Join(gitDir, setUpList), list.String()),
	)
}

func (w *Workspace) gitPath(name ...string) string {
	return filepath.Join(w.Dir, ".git", filepath.Join(name...))
}

func (w *Workspace) lfs() git.LFSStore { return git.LFSStore(w.gitPath("lfs", "objects")) }

// origin describes the repository that this is a clone of: the user's repo, or for a nested Workspace a submodule.
func (w *Workspace) origin() source.Repo { return w.source.Repos[0] }
