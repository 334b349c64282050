package publish

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/plain"
	"mars/internal/tickets"
)

// Commit makes the one commit that stands for a change on the forge, and returns its id. It writes objects only.
// The author and the dates are those of the change's last commit, so the same change always gives the same id.
func (l Local) Commit(ctx context.Context, change Change) (string, error) {
	if change.Head == "" {
		return "", ErrNothing
	} else if !git.Reaches(ctx, l.Root, change.Head, change.From) {
		// Its tree would undo what it does not build on.
		return "", failure.New(failure.Refused, "%w: %.12s does not build on %.12s", ErrUnpushed, change.Head, change.From)
	}
	tree, err := l.withoutBookkeeping(ctx, change.From, change.Head)
	if err != nil {
		return "", err
	}
	if before, err := git.Text(ctx, l.Root, "rev-parse", change.From+"^{tree}"); err != nil {
		return "", err
	} else if before == tree {
		return "", ErrNothing
	}
	last, err := git.Text(ctx, l.Root, "cat-file", "commit", change.Head)
	if err != nil {
		return "", err
	}
	object := "tree " + tree + "\nparent " + change.From + "\n"
	header, _, _ := strings.Cut(last, "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		if strings.HasPrefix(line, "author ") || strings.HasPrefix(line, "committer ") {
			object += line + "\n"
		}
	}
	var id bytes.Buffer
	err = git.Stream(ctx, l.Root, strings.NewReader(object+"\n"+change.title()+"\n"), &id, "hash-object", "-t", "commit", "-w", "--stdin")
	return strings.TrimSpace(id.String()), err
}

// Patch returns what publishing a change would add to the forge, cut to 1 MiB.
func (l Local) Patch(ctx context.Context, change Change) (patch string, cut bool, err error) {
	commit, err := l.Commit(ctx, change)
	if errors.Is(err, ErrNothing) {
		return "", false, nil
	} else if err != nil {
		return "", false, err
	}
	const limit = 1 << 20
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := git.Command(ctx, l.Root, "diff-tree", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv", change.From, commit)
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", false, err
	}
	out, err := io.ReadAll(io.LimitReader(pipe, limit+1))
	if patch, cut = plain.Cut(string(out), limit); cut {
		stop()
		_ = cmd.Wait() // it was stopped
		return patch, true, err
	}
	return patch, false, errors.Join(err, cmd.Wait())
}

// withoutBookkeeping returns head's tree less the tickets that the roles wrote for each other.
// A ticket that was there before is the repo's own, so moving or editing it stays part of the change.
func (l Local) withoutBookkeeping(ctx context.Context, from, head string) (string, error) {
	added, err := l.ticketPaths(ctx, head)
	if err != nil {
		return "", err
	}
	if len(added) > 0 {
		before, err := l.ticketPaths(ctx, from)
		if err != nil {
			return "", err
		}
		known := map[string]bool{}
		for _, name := range before {
			known[path.Base(name)] = true
		}
		added = slices.DeleteFunc(added, func(name string) bool { return known[path.Base(name)] })
	}
	if len(added) == 0 {
		return git.Text(ctx, l.Root, "rev-parse", head+"^{tree}")
	}
	scratch, err := home.NewScratch(l.Scratch, "index-"+rand.Text())
	if err != nil {
		return "", err
	}
	defer func() { _ = scratch.Remove() }() // what stays is swept later
	index := git.Offline(l.Root).WithEnv("GIT_INDEX_FILE=" + filepath.Join(scratch.Dir, "index"))
	index.Options = []string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"}
	if err := index.Run(ctx, "read-tree", head); err != nil {
		return "", err
	}
	if _, err := index.Records(ctx, added, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	return index.Text(ctx, "write-tree", "--missing-ok")
}

func (l Local) ticketPaths(ctx context.Context, commit string) ([]string, error) {
	out, err := git.Output(ctx, l.Root, "ls-tree", "-r", "-z", "--name-only", commit, "--", tickets.Dir)
	return slices.DeleteFunc(splitAtNUL(out), func(name string) bool { return !tickets.IsTicket(name) }), err
}

// changedFiles lists the files that differ between two commits, each as "added<tab>deleted<tab>path".
func (l Local) changedFiles(ctx context.Context, base, commit string) ([]string, error) {
	out, err := git.Output(ctx, l.Root, "diff-tree", "-r", "-z", "--numstat", "--no-renames", "--no-ext-diff", "--no-textconv", base,
		commit)
	return splitAtNUL(out), err
}

func splitAtNUL(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}
