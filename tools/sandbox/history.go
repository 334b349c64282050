package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mars/internal/git"
	"mars/internal/home"
)

// history is what a command in the user's checkout sees of the repository's objects and stashes.
//
// A stash may hold untracked secrets, and its objects stay in the repository long after it is dropped. They cannot be
// hidden one by one, since they share packs with the rest. So the command gets a copy of the objects that the other refs
// and their logs reach. The copy is kept, and each command adds only what is new.
type history struct {
	// dir holds the copy, the list of the ids whose history it has, and the list of the stashes that commands made.
	dir string
	// staged is a folder of the objects that only the index names. It lasts for one command.
	staged string
	// ownStashes are those that commands made. They stay visible, so that a later command can pop one.
	ownStashes []string
}

func (h *history) objects() string   { return filepath.Join(h.dir, "objects") }
func (h *history) tipList() string   { return filepath.Join(h.dir, "tips") }
func (h *history) stashList() string { return filepath.Join(h.dir, "own-stashes") }

func readList(file string) []string {
	list, _ := os.ReadFile(file) // a missing list is empty
	return strings.Fields(string(list))
}

// history brings the copy of a git directory's history up to date. It is kept under the folder kept, if there is one.
func (w *workspace) history(ctx context.Context, kept string, repo git.Repo, gitDir string) (*history, error) {
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(gitDir)))[:16]
	h := &history{dir: filepath.Join(cmp.Or(kept, w.scratch.Dir), name), staged: filepath.Join(w.scratch.Dir, "staged-"+name)}
	if err := home.MkdirAll(h.dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(h.dir, "lock")) // linked worktrees share one copy
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()
	h.ownStashes = readList(h.stashList())
	if err := h.update(ctx, repo, gitDir); err != nil {
		return nil, err
	}
	staged := git.Selection{Options: []string{"--indexed-objects"}}
	if tree, err := repo.Text(ctx, "rev-parse", "--verify", "--quiet", "HEAD^{tree}"); err == nil {
		staged.Revisions = "^" + tree + "\n"
	}
	return h, packInto(ctx, repo, staged, h.staged)
}

func (h *history) update(ctx context.Context, repo git.Repo, gitDir string) error {
	refs, err := repo.Text(ctx, "for-each-ref", "--format=%(objectname) %(refname)")
	if err != nil {
		return err
	}
	// The first entry of the list is the repo's depth. A repo that has got more of its past needs a new copy.
	depth, copied := git.Depth(gitDir), map[string]bool{}
	if list := readList(h.tipList()); len(list) > 0 && list[0] == depth && isDir(h.objects()) {
		for _, id := range list[1:] {
			copied[id] = true
		}
	}
	var tips []string
	for line := range strings.Lines(refs) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); name != stashRef && !copied[id] {
			tips = append(tips, id)
		}
	}
	logged := slices.DeleteFunc(append(loggedIDs(gitDir), h.ownStashes...), func(id string) bool { return copied[id] })
	if len(tips)+len(logged) == 0 && len(copied) > 0 {
		return nil
	}
	// Git may have pruned what a log names, or what was copied.
	still, err := repo.Known(ctx, logged)
	if err != nil {
		return err
	}
	have, err := repo.Known(ctx, slices.Collect(maps.Keys(copied)))
	if err != nil {
		return err
	}
	news := git.Selection{Revisions: git.Lines(slices.Concat(tips, still))}
	for _, id := range have {
		news.Revisions += "^" + id + "\n"
	}
	if len(copied) == 0 {
		err = errors.Join(os.RemoveAll(h.tipList()), home.RemoveAll(h.objects()), packInto(ctx, repo, news, h.objects()))
	} else {
		err = repo.CopyObjects(ctx, news, repo.WithEnv("GIT_OBJECT_DIRECTORY="+h.objects()))
	}
	if err != nil {
		return err
	}
	if len(repo.Promisors(ctx)) > 0 { // the mark by which git accepts that a pack's objects name missing ones
		packs, _ := os.ReadDir(filepath.Join(h.objects(), "pack"))
		for _, pack := range packs {
			if stem, ok := strings.CutSuffix(pack.Name(), ".pack"); ok {
				err = errors.Join(err, writeFile(filepath.Join(h.objects(), "pack", stem+".promisor"), nil))
			}
		}
	}
	list := slices.Concat([]string{depth}, slices.Collect(maps.Keys(copied)), tips, logged)
	return errors.Join(err, home.WriteFile(h.tipList(), []byte(git.Lines(list))))
}

// packInto makes an object folder that holds the selected objects.
func packInto(ctx context.Context, repo git.Repo, objects git.Selection, dir string) error {
	repo, err := repo.Redirect(ctx, dir)
	if err != nil {
		return err
	}
	err = repo.Pack(ctx, objects, nil, "--non-empty", filepath.Join(dir, "pack", "pack"))
	return errors.Join(err, os.Remove(filepath.Join(dir, "info", "alternates")))
}

// loggedIDs lists the ids that a git directory and its worktrees name outside their refs: in HEAD and its like, and in the
// logs of all refs but the stash.
func loggedIDs(gitDir string) []string {
	ids := map[string]bool{}
	dirs := []string{gitDir}
	worktrees, _ := os.ReadDir(filepath.Join(gitDir, "worktrees"))
	for _, worktree := range worktrees {
		dirs = append(dirs, filepath.Join(gitDir, "worktrees", worktree.Name()))
	}
	for _, dir := range dirs {
		state, _ := readState(dir) // what cannot be read is not shown
		for name, content := range state {
			if name == stashLog || !strings.HasSuffix(name, "HEAD") && !strings.HasPrefix(name, "logs/") {
				continue
			}
			for line := range strings.Lines(string(content)) {
				words := strings.Fields(line)
				for _, word := range words[:min(len(words), 2)] {
					ids[word] = true
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(ids)), func(word string) bool { return !git.IsID(word) })
}

// hideNestedStashes mounts a copy of the history over the objects of each submodule or nested repository that has a stash.
func (w *workspace) hideNestedStashes(ctx context.Context, kept string, c checkout) error {
	for _, config := range configFiles(c.gitDirs, w.repos) {
		dir := filepath.Dir(config)
		if slices.Contains(c.gitDirs, dir) || !exists(filepath.Join(dir, stashLog)) || isLink(filepath.Join(dir, "objects")) {
			continue
		}
		h, err := w.history(ctx, kept, git.Offline(dir).WithEnv("GIT_DIR="+dir, "GIT_WORK_TREE="+dir), dir)
		if err != nil {
			return fmt.Errorf("copy the history of %s without the stashes: %w", dir, err)
		}
		w.mounts = append(w.mounts, bindReadOnly(h.objects(), filepath.Join(dir, "objects")))
	}
	return nil
}
