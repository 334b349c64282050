package tools

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/indexer/change"
	"mars/indexer/cross"
	"mars/internal/failure"
)

// maxReposAskedForChanges bounds the runs of git that look for the one repo with a change.
const maxReposAskedForChanges = 32

// graphs returns the served repos' graphs, for a question to all of them.
func (s *Served) graphs() cross.Fleet {
	o := s.fleet.options
	return cross.Fleet{Home: o.Home, Settings: o.Config.CodeIntel, Repos: s.repos, Progress: o.IndexProgress}
}

// changedRepo returns the repo that holds a change: the one that is named, else the current one, else the only one that can.
func (s *Served) changedRepo(ctx context.Context, a codeImpactAcrossArgs) (cross.Repo, error) {
	if a.ChangedRepo != "" || len(s.repos) == 1 {
		return s.choose(changedRepoArgument, a.ChangedRepo)
	}
	paths := slices.Clone(a.Paths)
	files, _ := change.Parse(a.Diff) // the question itself reports a diff that cannot be read
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	if i := slices.IndexFunc(s.repos, func(r cross.Repo) bool { return len(paths) > 0 && r.Own(paths[0]) != paths[0] }); i >= 0 {
		return s.repos[i], nil
	}
	if i := slices.IndexFunc(s.repos, func(r cross.Repo) bool { return r.Current }); i >= 0 {
		return s.repos[i], nil
	}
	holders := slices.DeleteFunc(slices.Clone(s.repos), func(r cross.Repo) bool {
		if len(paths) > 0 {
			return !slices.ContainsFunc(paths, func(path string) bool { return holdsPath(r.Root, path) })
		}
		if len(s.repos) > maxReposAskedForChanges {
			return true
		}
		changes, _ := change.Since(ctx, r.Root, a.BaseRef) // a repo that lacks the ref is not the one that was meant
		return len(changes) == 0
	})
	if len(holders) == 1 {
		return holders[0], nil
	}
	if len(holders) == 0 {
		holders = s.repos
	}
	return cross.Repo{}, failure.New(failure.Usage, "it is not clear which repo the change is in").
		Try("give %s, as one of: %s", changedRepoArgument, namesOf(holders))
}

func holdsPath(root, path string) bool {
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	if !strings.HasPrefix(filepath.Clean(path)+string(filepath.Separator), root+string(filepath.Separator)) {
		return false
	}
	_, err := os.Lstat(path)
	return err == nil
}
