package source

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"mars/internal/git"
)

const fetchTimeout = 5 * time.Minute

// fetchMissing gets the files of a partial clone's commit that git would fetch to check it out, and those that steer
// git and mars. The files outside a sparse checkout stay absent: there may be far more of them than the user wants here.
//
// It fetches into a repository of its own, so the user's is not written and none of its settings run a program.
// If the remote cannot be reached, the files stay absent too, and the clone tells the job.
func (r *reader) fetchMissing(ctx context.Context, from git.Repo, repo *Repo, entries []git.Entry) error {
	dir, err := os.MkdirTemp(r.Dir, "new-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := r.Init(ctx, Repo{Commit: repo.Commit, History: History{Packs: repo.Packs, Shallow: repo.Shallow}}, dir, ""); err != nil {
		return err
	}
	missing, err := git.Offline(dir).Missing(ctx, repo.Commit)
	if err != nil || len(missing) == 0 {
		return err
	}
	outside, err := outsideSparseCheckout(ctx, from)
	if err != nil {
		return err
	}
	var wanted []string
	for _, entry := range entries {
		steers := strings.HasPrefix(entry.Path, ".harness/") || strings.HasPrefix(path.Base(entry.Path), ".git")
		if missing[entry.ID] && (steers || !outside(entry.Path)) {
			wanted = append(wanted, entry.ID)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	own := git.Repo{Dir: from.Dir, Env: []string{"GIT_DIR=" + filepath.Join(dir, ".git")}} // a URL may be a path from the repo's root
	for _, remote := range from.Promisors(ctx) {
		key := "remote." + remote + ".url"
		url := from.Settings(ctx, "^"+regexp.QuoteMeta(key)+"$")[key]
		_, err := own.Feed(ctx, git.Lines(wanted), "-c", "fetch.negotiationAlgorithm=noop", "-c", "remote.origin.url="+url,
			"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin", "origin")
		if err == nil {
			return r.keepPacks(filepath.Join(dir, ".git", "objects"), &repo.History)
		}
	}
	return nil
}

// outsideSparseCheckout returns a test for the paths that the user has chosen not to check out. A path that the user's
// index lacks counts as its nearest folder does.
func outsideSparseCheckout(ctx context.Context, repo git.Repo) (func(path string) bool, error) {
	records, err := repo.Records(ctx, nil, "ls-files", "-t", "-z")
	skipped := map[string]bool{}
	for _, record := range records {
		name, skip := record[2:], record[0] == 'S'
		for ; name != "."; name = path.Dir(name) {
			if all, seen := skipped[name]; seen && (skip || !all) {
				break
			}
			skipped[name] = skip
		}
	}
	return func(name string) bool {
		for ; name != "."; name = path.Dir(name) {
			if skip, seen := skipped[name]; seen {
				return skip
			}
		}
		return false
	}, err
}
