package repos

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/configs/roles"
	"mars/coordinator/store"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/internal/sqlite"
	"mars/internal/tree"
	"mars/protocol"
	"mars/tools"
)

// Eject finds what mars made for a repo, whose folder may be gone, and with apply removes it.
//
// A thing is removed only if mars can show that it made it, and that it holds nobody's work: a file
// just as `mars init` wrote it, a branch just where a job left it and merged since. The rest is
// listed as kept, with the reason.
func (r *Registry) Eject(ctx context.Context, info protocol.RepoInfo, apply bool, cancel CancelFunc) (protocol.Ejection, error) {
	p := &ejectPlan{Ejection: protocol.Ejection{Repo: info.Root, Remove: []protocol.EjectItem{}, Keep: []protocol.EjectItem{}}}
	if !apply {
		err := r.survey(ctx, info, p)
		return p.Ejection, err
	}
	err := r.whileIdle(ctx, info, cancel, func() error {
		if err := r.survey(ctx, info, p); err != nil {
			return err
		}
		for _, remove := range p.removals {
			if err := remove(); err != nil {
				return err
			}
		}
		p.Applied = true
		return nil
	})
	return p.Ejection, err
}

// ejectPlan is an Ejection with the function that removes each item.
type ejectPlan struct {
	protocol.Ejection
	removals []func() error
}

func (p *ejectPlan) remove(kind, name, note string, remove func() error) {
	p.Remove, p.removals = append(p.Remove, protocol.EjectItem{Kind: kind, Name: name, Note: note}), append(p.removals, remove)
}

func (p *ejectPlan) keep(kind, name, note string) {
	p.Keep = append(p.Keep, protocol.EjectItem{Kind: kind, Name: name, Note: note})
}

// survey fills in the plan, in the order of removal: the records that prove what mars made go last.
func (r *Registry) survey(ctx context.Context, info protocol.RepoInfo, p *ejectPlan) error {
	p.surveyFiles(ctx, info.Root)
	if err := p.surveyBranches(ctx, r.Databases, info); err != nil {
		return err
	}
	if IsMirror(r.Home, info.Root) && !slices.ContainsFunc(p.Keep, func(item protocol.EjectItem) bool { return item.Kind == "branch" }) {
		p.addFolder(filepath.Dir(info.Root), "the mirror")
	}
	p.addFolder(filepath.Join(r.Home.Cache("setup"), info.ID), "cached set-up results")
	p.addFolder(filepath.Join(r.Home.Cache("sources"), info.ID), "the history from which private clones are made")
	for _, dir := range r.Home.SpareTrees(info.ID) {
		p.remove("folder", dir, "files kept for the next private clone", func() error { return r.Home.RemoveSpareTree(dir) })
	}
	p.addSandboxCaches(r.Home, info.ID)
	// Commands that open no database name a checkout's caches by its path, which differs from the id once it has moved.
	if byPath := repo.ID(info.Root); byPath != info.ID && !exists(r.Home.DB(byPath)) {
		p.addSandboxCaches(r.Home, byPath)
		p.addFolder(r.Home.RepoDir(byPath), "the graph")
	}
	p.addFolder(r.Home.RepoDir(info.ID), "job history, traces, checks, trust and the graph")
	known, err := r.Ledger.Repo(ctx, info.ID)
	if known != nil {
		p.remove("registration", info.ID, "its entry, its jobs and workflows in the fleet's lists, and tokens' access to it", func() error {
			return r.Ledger.Forget(ctx, info.ID)
		})
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (p *ejectPlan) addSandboxCaches(h home.Home, repoID string) {
	p.addFolder(filepath.Join(h.Cache("toolchains"), repoID), "the sandbox's cache")
	p.addFolder(filepath.Join(h.Cache("toolchains"), repoID+".warm"), "the list of what the sandbox's cache holds")
	p.addFolder(filepath.Join(h.Cache("sandbox-history"), repoID), "the history that sandboxed commands see")
}

func (p *ejectPlan) addFolder(dir, note string) {
	if exists(dir) {
		p.remove("folder", dir, note, func() error { return errors.Join(home.RemoveAll(dir), os.RemoveAll(dir+".lock")) })
	}
}

func (p *ejectPlan) surveyFiles(ctx context.Context, root string) {
	for _, file := range roles.Scaffold(root) {
		path := filepath.Join(root, file.Path)
		if file.Untouched(ctx, root) {
			p.remove("file", file.Path, "as `mars init` wrote it", func() error {
				err := os.Remove(path)
				for dir := filepath.Dir(path); dir != root && os.Remove(dir) == nil; { // only empty folders go
					dir = filepath.Dir(dir)
				}
				return err
			})
		} else if exists(path) {
			p.keep("file", file.Path, "it was edited")
		}
	}
	decisions, _ := tree.Tree{Root: root}.List(ctx, tools.DecisionsDir) // they are only listed, so an error loses nothing
	if len(decisions) > 0 {
		p.keep("folder", tools.DecisionsDir, "the project's own records")
	}
}

func (p *ejectPlan) surveyBranches(ctx context.Context, databases *store.Databases, r protocol.RepoInfo) error {
	if !exists(filepath.Join(r.Root, ".git")) {
		return nil
	}
	const format = "--format=%(refname:lstrip=2) %(objectname) %(worktreepath)"
	listed, err := git.Text(ctx, r.Root, "for-each-ref", format, "refs/heads/"+protocol.BranchPrefix)
	if err != nil {
		return err
	}
	made, err := store.Read(ctx, databases, r.ID, func(db *store.Store) ([]store.Tip, error) { return db.Tips(ctx) })
	if err != nil && !sqlite.IsDamaged(err) { // a damaged database proves nothing, so every branch stays
		return err
	}
	for line := range strings.Lines(listed) {
		fields := strings.Fields(line)
		switch name, head := fields[0], fields[1]; {
		case !slices.Contains(made, store.Tip{Branch: name, Head: head}):
			p.keep("branch", name, "no job left it at this commit")
		case len(fields) > 2:
			p.keep("branch", name, "it is checked out")
		case !git.Reaches(ctx, r.Root, "HEAD", head):
			p.keep("branch", name, "it is not merged; `git branch -D` deletes it")
		default:
			p.remove("branch", name, "merged", func() error {
				return git.Run(ctx, r.Root, "update-ref", "--no-deref", "-d", "refs/heads/"+name, head)
			})
		}
	}
	return nil
}
