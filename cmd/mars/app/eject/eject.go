// Package eject finds and removes what mars made for one repo.
//
// A thing is removed only if mars can show that it made it, and that it holds nobody's work: a file
// just as `mars init` wrote it, a branch just where a job left it and merged since. The rest is
// listed as kept, with the reason.
package eject

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mars/configs/roles"
	"mars/coordinator/remote"
	"mars/coordinator/store"
	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/tree"
	"mars/protocol"
	"mars/tools"
)

// Item is one thing that is removed or kept.
type Item struct {
	Kind string `json:"kind"` // file, branch, folder or registration
	Name string `json:"name"`
	Note string `json:"note"`

	remove func() error
}

// Plan says what an eject removes and keeps.
type Plan struct {
	Repo    string `json:"repo"`
	Applied bool   `json:"applied"`
	Remove  []Item `json:"remove"`
	Keep    []Item `json:"keep"`
}

// Survey makes the plan for a repo, whose folder may be gone. It changes nothing.
func Survey(ctx context.Context, h home.Home, ledger *store.Ledger, r store.Repo) (*Plan, error) {
	p := &Plan{Repo: r.Root, Remove: []Item{}, Keep: []Item{}}
	p.surveyFiles(ctx, r.Root)
	if err := p.surveyBranches(ctx, h, r); err != nil {
		return nil, err
	}
	if remote.IsMirror(h, r.Root) && !slices.ContainsFunc(p.Keep, func(item Item) bool { return item.Kind == "branch" }) {
		p.addFolder(filepath.Dir(r.Root), "the mirror")
	}
	p.addFolder(filepath.Join(h.Cache("setup"), r.ID), "cached set-up results")
	p.addFolder(filepath.Join(h.Cache("sandbox"), r.ID), "the sandbox's cache")
	p.addFolder(h.RepoDir(r.ID), "job history, traces, checks, trust and the graph")
	known, err := ledger.Repo(ctx, r.ID)
	if known != nil {
		p.Remove = append(p.Remove, Item{"registration", r.ID, "its entry and its jobs in the fleet's lists", func() error { return ledger.Forget(ctx, r.ID) }})
	}
	return p, err
}

// Apply removes what the plan says, in order: the records that prove what mars made go last.
func (p *Plan) Apply() error {
	for _, item := range p.Remove {
		if err := item.remove(); err != nil {
			return err
		}
	}
	p.Applied = true
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (p *Plan) addFolder(dir, note string) {
	if exists(dir) {
		p.Remove = append(p.Remove, Item{"folder", dir, note, func() error { return errors.Join(home.RemoveAll(dir), os.RemoveAll(dir+".lock")) }})
	}
}

func (p *Plan) surveyFiles(ctx context.Context, root string) {
	for _, file := range roles.Scaffold(root) {
		path := filepath.Join(root, file.Path)
		if file.Untouched(ctx, root) {
			p.Remove = append(p.Remove, Item{"file", file.Path, "as `mars init` wrote it", func() error {
				err := os.Remove(path)
				for dir := filepath.Dir(path); dir != root && os.Remove(dir) == nil; { // only empty folders go
					dir = filepath.Dir(dir)
				}
				return err
			}})
		} else if exists(path) {
			p.Keep = append(p.Keep, Item{Kind: "file", Name: file.Path, Note: "it was edited"})
		}
	}
	if decisions, _ := (tree.Tree{Root: root}).List(ctx, tools.DecisionsDir); len(decisions) > 0 { // only listed, so an error loses nothing
		p.Keep = append(p.Keep, Item{Kind: "folder", Name: tools.DecisionsDir, Note: "the project's own records"})
	}
}

func (p *Plan) surveyBranches(ctx context.Context, h home.Home, r store.Repo) error {
	if !exists(filepath.Join(r.Root, ".git")) {
		return nil
	}
	listed, err := git.Text(ctx, r.Root, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname) %(worktreepath)", "refs/heads/"+protocol.BranchPrefix)
	if err != nil {
		return err
	}
	made, err := returnedWork(ctx, h.DB(r.ID))
	for line := range strings.Lines(listed) {
		fields := strings.Fields(line)
		item, head := Item{Kind: "branch", Name: fields[0]}, fields[1]
		switch {
		case !made[[2]string{item.Name, head}]:
			item.Note = "no job left it at this commit"
		case len(fields) > 2:
			item.Note = "it is checked out"
		case !git.Reaches(ctx, r.Root, "HEAD", head):
			item.Note = "it is not merged; `git branch -D` deletes it"
		default:
			item.Note, item.remove = "merged", func() error {
				return git.Run(ctx, r.Root, "update-ref", "--no-deref", "-d", "refs/heads/"+item.Name, head)
			}
			p.Remove = append(p.Remove, item)
			continue
		}
		p.Keep = append(p.Keep, item)
	}
	return err
}

// returnedWork returns each branch and head that a job of the repo has handed back.
func returnedWork(ctx context.Context, db string) (map[[2]string]bool, error) {
	if !exists(db) {
		return nil, nil
	}
	runs, err := store.With(ctx, db, func(db *store.Store) ([]store.Finished, error) {
		return db.Jobs(ctx, protocol.KindRole, time.Unix(0, 0))
	})
	made := map[[2]string]bool{}
	for _, run := range runs {
		made[[2]string{run.Info.Branch, run.Info.Head}] = true
	}
	return made, err
}
