package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"mars/indexer/cross"
	"mars/internal/failure"
	"mars/internal/repo"
	"mars/protocol"
)

// repoChoice is the flags of a command that works on the files of one repo or of several.
type repoChoice struct {
	values []string
	all    bool
}

func addRepoChoice(cmd *cobra.Command) *repoChoice {
	c := &repoChoice{}
	cmd.Flags().StringArrayVar(&c.values, "repo", nil,
		"the `repo`: a folder inside it, its name, its id or its remote URL (default \".\"). Repeat it for several")
	cmd.Flags().BoolVar(&c.all, "all", false, "take every registered repo")
	return c
}

// several reports whether the command was given a set of repos, even if the set turns out to hold one.
func (c *repoChoice) several() bool { return c.all || len(c.values) > 1 }

// only is the --repo value of a command that was not given several.
func (c *repoChoice) only() string {
	if len(c.values) == 0 {
		return "."
	}
	return c.values[0]
}

// servedRepos resolves a choice. The current repo is the one that --repo names beside --all, else the one that holds the
// working folder.
func (c *connector) servedRepos(ctx context.Context, choice *repoChoice) (repos []cross.Repo, err error) {
	for _, value := range choice.values {
		r, err := c.servedRepo(ctx, value)
		if err != nil {
			return nil, err
		}
		repos = append(repos, r)
	}
	var current string
	if choice.all && len(repos) == 1 {
		current = repos[0].Root
	} else if here, err := repo.Resolve(ctx, "."); err == nil {
		current = here.Root
	}
	if choice.all {
		registered, err := c.registeredGraphs(ctx)
		if err != nil {
			return nil, err
		}
		if len(registered) == 0 {
			return nil, failure.New(failure.NotFound, "--all finds no registered repo").Try("add some with `mars register --scan DIR`")
		}
		repos = slices.Concat(registered, repos) // first, so that a repo that is also named keeps its registered name and id
	}
	for i := range repos {
		repos[i].Current = repos[i].Root == current
	}
	return repos, nil
}

// registeredGraphs returns every registered repo, as the questions across repos take them.
func (c *connector) registeredGraphs(ctx context.Context) ([]cross.Repo, error) {
	service, err := c.service(ctx)
	if err != nil {
		return nil, err
	}
	registered, err := protocol.AllRepos(ctx, service, protocol.RepoFilter{Registered: true, Brief: true})
	repos := make([]cross.Repo, len(registered))
	for i, r := range registered {
		repos[i] = cross.RepoOf(r.RepoInfo)
	}
	return repos, err
}

// servedRepo resolves one --repo value. A folder needs no coordinator.
func (c *connector) servedRepo(ctx context.Context, value string) (cross.Repo, error) {
	r, err := c.repo(ctx, value)
	if err != nil {
		return cross.Repo{}, err
	}
	if _, notFolder := os.Stat(value); notFolder != nil {
		if known, err := c.findRepo(ctx, value); err == nil {
			return cross.RepoOf(known), nil
		}
	}
	return cross.Repo{ID: r.ID, Name: filepath.Base(r.Root), Root: r.Root}, nil
}
