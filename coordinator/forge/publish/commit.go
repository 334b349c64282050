package publish

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/tickets"
)

// Commit makes the one commit that stands for a change on the forge, and returns its id. It writes objects only.
// The author and the dates are those of the change's last commit, so the same change always gives the same id.
func (t Target) Commit(ctx context.Context, change Change) (string, error) {
	if change.Head == "" {
		return "", ErrNothing
	}
	tree, err := t.withoutBookkeeping(ctx, change.From, change.Head)
	if err != nil {
		return "", err
	}
	if before, err := git.Text(ctx, t.Root, "rev-parse", change.From+"^{tree}"); err != nil {
		return "", err
	} else if before == tree {
		return "", ErrNothing
	}
	last, err := git.Text(ctx, t.Root, "cat-file", "commit", change.Head)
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
	err = git.Stream(ctx, t.Root, strings.NewReader(object+"\n"+change.title()+"\n"), &id, "hash-object", "-t", "commit", "-w", "--stdin")
	return strings.TrimSpace(id.String()), err
}

// withoutBookkeeping returns head's tree less the tickets that the roles wrote for each other.
// A ticket that was there before is the repo's own, so moving or editing it stays part of the change.
func (t Target) withoutBookkeeping(ctx context.Context, from, head string) (string, error) {
	added, err := t.ticketPaths(ctx, head)
	if err != nil {
		return "", err
	}
	if len(added) > 0 {
		before, err := t.ticketPaths(ctx, from)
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
		return git.Text(ctx, t.Root, "rev-parse", head+"^{tree}")
	}
	dir, err := os.MkdirTemp(t.Scratch, "index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	var out []byte
	for _, args := range [][]string{{"read-tree", head}, append([]string{"update-index", "--force-remove", "--"}, added...), {"write-tree"}} {
		cmd := git.Command(ctx, t.Root, append([]string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"}, args...)...)
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+filepath.Join(dir, "index"))
		if out, err = cmd.Output(); err != nil {
			return "", &git.Error{Subcommand: args[0], Err: err}
		}
	}
	return strings.TrimSpace(string(out)), nil
}

func (t Target) ticketPaths(ctx context.Context, commit string) ([]string, error) {
	out, err := git.Output(ctx, t.Root, "ls-tree", "-r", "-z", "--name-only", commit, "--", tickets.Dir)
	return slices.DeleteFunc(splitAtNUL(out), func(name string) bool { return !tickets.IsTicket(name) }), err
}

// changedFiles lists the files that differ between two commits, each as "added<tab>deleted<tab>path".
func (t Target) changedFiles(ctx context.Context, base, commit string) ([]string, error) {
	out, err := git.Output(ctx, t.Root, "diff-tree", "-r", "-z", "--numstat", "--no-renames", "--no-ext-diff", "--no-textconv", base, commit)
	return splitAtNUL(out), err
}

func splitAtNUL(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}
