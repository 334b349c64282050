package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"mars/indexer"
	"mars/indexer/cross"
	"mars/indexer/project"
	"mars/internal/repo"
	"mars/protocol"
	"mars/tools"
)

// question is one run of a command that puts a graph tool in front of a person.
type question struct {
	*app
	cmd   *cobra.Command
	repos *repoChoice
	// aboutChange says that the question is about a change in the current repo, which --all then takes even if it is not registered.
	aboutChange bool
	root        string // of the current repo; set by ask
}

func (a *app) question(cmd *cobra.Command) *question {
	return &question{app: a, cmd: cmd, repos: addRepoChoice(cmd)}
}

// ask runs a tool as an observer and prints its answer. args is called once the repo is known.
func (q *question) ask(tool string, args func() any) (tools.Result, error) {
	ctx := q.cmd.Context()
	caller, err := q.open(ctx)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(args())
	if err != nil {
		return nil, err
	}
	call, err := caller.Call(ctx, tool, encoded)
	if err != nil {
		return nil, err
	}
	return call.Result, q.print(call.Result, func(w io.Writer) { fmt.Fprintln(w, strings.TrimSuffix(call.Output, "\n")) })
}

// open returns the tools in the chosen repos, until the command ends.
func (q *question) open(ctx context.Context) (tools.Caller, error) {
	const wholeAnswer = 64 << 20 // a person's text is cut by the tool's own limits alone
	options := tools.Options{
		Gates: tools.Gates{Profile: protocol.ProfileObserver, Trust: protocol.TrustObserver},
		Home:  q.home, Config: q.cfg, MaxOutputBytes: wholeAnswer, IndexProgress: q.indexProgress(),
	}
	if q.repos.several() {
		return q.openSeveral(ctx, options)
	}
	r, err := q.repo(ctx, q.repos.only())
	if err != nil {
		return nil, err
	}
	q.root, options.Root = r.Root, r.Root
	session, err := tools.Open(options)
	if err == nil {
		q.onExit(session)
	}
	return session, err
}

func (q *question) openSeveral(ctx context.Context, options tools.Options) (tools.Caller, error) {
	if here, err := repo.Resolve(ctx, "."); q.aboutChange && len(q.repos.values) == 0 && err == nil && here.Git {
		q.repos.values = []string{"."}
	}
	repos, err := q.servedRepos(ctx, q.repos)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(repos, func(r cross.Repo) bool { return r.Current }); i >= 0 {
		q.root = repos[i].Root
	}
	fleet, err := tools.OpenFleet(options, nil)
	if err != nil {
		return nil, err
	}
	q.onExit(fleet)
	return fleet.Serving(repos), nil
}

// path spells a path from the repo's root if it names something from the working directory, as a shell completes it.
// A line number may follow it. Anything else is returned as it is.
func (q *question) path(name string) string {
	file, line, hasLine := strings.Cut(name, ":")
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if _, missing := os.Lstat(file); err != nil || missing != nil || filepath.IsAbs(file) || q.root == "" || !project.Holds(q.root, dir) {
		return name
	}
	if file, err = filepath.Rel(q.root, filepath.Join(dir, file)); err != nil {
		return name
	}
	if hasLine {
		return file + ":" + line
	}
	return file
}

// symbol is path for an argument that may also be a name, which a folder of the same name must not hide.
func (q *question) symbol(args []string) string {
	name := strings.Join(args, " ")
	if strings.ContainsAny(name, "./") {
		return q.path(name)
	}
	return name
}

// indexProgress shows a refresh that is long enough to be noticed: as a bar on a terminal, and as one line anywhere.
func (c *console) indexProgress() func(indexer.Progress) {
	const manyFiles = 500
	bar, finish := c.progress()
	var announce sync.Once
	return func(p indexer.Progress) {
		if p.Total >= manyFiles {
			announce.Do(func() { c.notef("Indexing %d files. Later commands read only what has changed.", p.Total) })
			if bar(protocol.Progress(p)); p.Done == p.Total {
				finish()
			}
		}
	}
}
