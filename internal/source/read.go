package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/home"
)

// maxPacks bounds a history's packs, since git slows down as they pile up. Past it, all but the first are made one.
const maxPacks = 24

// Read copies what a revision of the repo at root needs into the folder dir, with no cache. It only reads the repo.
func Read(ctx context.Context, root, revision, dir string) (Source, error) {
	return (&reader{Source: Source{Dir: dir}}).read(ctx, root, revision)
}

// reader fills a Source from a repo on this host.
type reader struct {
	Source
	// earlier are the repos of the cached Sources, whose packs can be used again.
	earlier []Repo
	// wrote reports whether a file was added to Dir.
	wrote bool
}

func (r *reader) read(ctx context.Context, root, revision string) (Source, error) {
	if _, err := os.Stat(root); err != nil {
		return Source{}, failure.New(failure.NotFound, "the repo is no longer at %s", root).Try("register it at its new place")
	}
	commit, err := git.Commit(ctx, root, cmp.Or(revision, "HEAD"))
	if err != nil {
		return Source{}, err
	}
	if err := home.MkdirAll(r.Dir); err != nil {
		return Source{}, err
	}
	err = r.addRepo(ctx, git.Offline(root), Repo{Commit: commit})
	return r.Source, err
}

// addRepo adds a repo, and then its submodules.
func (r *reader) addRepo(ctx context.Context, from git.Repo, repo Repo) error {
	gitDir, err := from.Text(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	if repo.History, err = r.history(ctx, from, gitDir, repo); err != nil {
		return fmt.Errorf("copy the history of %s: %w", from.Dir, err)
	}
	entries, err := from.Entries(ctx, repo.Commit)
	if err != nil {
		return fmt.Errorf("list the files of commit %s: %w", repo.Commit, err)
	}
	var missing map[string]bool
	if repo.Partial {
		if err := r.fetchMissing(ctx, from, &repo, entries); err != nil {
			return err
		}
		if missing, err = from.Missing(ctx, repo.Commit); err != nil {
			return err
		}
	}
	present := slices.DeleteFunc(slices.Clone(entries), func(e git.Entry) bool { return missing[e.ID] })
	if repo.LFS, err = r.copyLFS(ctx, from, present); err != nil {
		return err
	}
	readRules(ctx, from, gitDir, &repo)
	r.Repos = append(r.Repos, repo)
	return r.addSubmodules(ctx, from, repo, entries)
}

// history returns the packs of the repo's commit, and makes the one that is new.
func (r *reader) history(ctx context.Context, from git.Repo, gitDir string, repo Repo) (History, error) {
	shallow, _ := os.ReadFile(filepath.Join(gitDir, "shallow")) // most repos have none
	h := History{First: repo.Commit, Shallow: strings.Fields(string(shallow)), Partial: len(from.Promisors(ctx)) > 0, Depth: git.Depth(gitDir)}
	ancestor, err := r.nearestAncestor(ctx, from, repo, h.Depth)
	if err != nil || ancestor.Commit == repo.Commit {
		return ancestor.History, err
	}
	revisions := repo.Commit + "\n"
	if ancestor.Commit != "" {
		if len(ancestor.Packs) >= maxPacks {
			ancestor.Commit, ancestor.Packs = ancestor.First, ancestor.Packs[:1]
		}
		h.First, h.Packs, revisions = ancestor.First, slices.Clone(ancestor.Packs), revisions+"^"+ancestor.Commit+"\n"
	}
	// Git writes a pack inside the object folder first, so it is given one outside the repo.
	objects, err := os.MkdirTemp(r.Dir, "new-*")
	if err != nil {
		return h, err
	}
	defer os.RemoveAll(objects)
	if from, err = from.Redirect(ctx, objects); err != nil {
		return h, err
	}
	if err := from.Pack(ctx, git.Selection{Revisions: revisions}, nil, filepath.Join(objects, "pack", "pack")); err != nil {
		return h, err
	}
	return h, r.keepPacks(objects, &h)
}

// keepPacks adds the packs of an object folder to a history.
func (r *reader) keepPacks(objects string, h *History) error {
	files, err := os.ReadDir(filepath.Join(objects, "pack"))
	if err != nil {
		return err
	}
	for _, file := range files {
		pack, isIndex := strings.CutSuffix(strings.TrimPrefix(file.Name(), "pack-"), ".idx")
		if !isIndex || slices.Contains(h.Packs, pack) {
			continue
		}
		h.Packs, r.wrote = append(slices.Clip(h.Packs), pack), true
		for _, name := range (History{Packs: []string{pack}}).packFiles() {
			if err := os.Rename(filepath.Join(objects, "pack", name), filepath.Join(r.Dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// nearestAncestor returns the cached repo whose commit is the latest in the history of this one's, or the zero Repo.
func (r *reader) nearestAncestor(ctx context.Context, from git.Repo, repo Repo, depth string) (Repo, error) {
	cached := map[string]Repo{}
	for _, other := range slices.Backward(r.earlier) {
		if other.Path == repo.Path && other.Depth == depth {
			cached[other.Commit] = other
		}
	}
	whole := func(commit string) bool {
		other, ok := cached[commit]
		return ok && !slices.ContainsFunc(other.packFiles(), func(name string) bool { return !exists(filepath.Join(r.Dir, name)) })
	}
	if len(cached) == 0 {
		return Repo{}, nil
	}
	if whole(repo.Commit) {
		return cached[repo.Commit], nil
	}
	for _, limit := range []string{"200", "-1"} { // the ancestor is nearly always recent
		commits, err := from.Text(ctx, "rev-list", "--max-count="+limit, repo.Commit)
		if err != nil {
			return Repo{}, err
		}
		for commit := range strings.FieldsSeq(commits) {
			if whole(commit) {
				return cached[commit], nil
			}
		}
	}
	return Repo{}, nil
}

// copyLFS copies the LFS objects that entries point to, as far as the repo has them, and returns their ids.
func (r *reader) copyLFS(ctx context.Context, from git.Repo, entries []git.Entry) (oids []string, err error) {
	if !slices.ContainsFunc(entries, func(e git.Entry) bool { return path.Base(e.Path) == ".gitattributes" }) {
		return nil, nil
	}
	store, err := from.LFSStore(ctx)
	if err != nil || !exists(string(store)) {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if entry.IsFile() {
			files = append(files, entry.ID)
		}
	}
	pointers, err := from.Pointers(ctx, files)
	if err != nil {
		return nil, err
	}
	for _, oid := range pointers {
		if !r.LFSStore().Has(oid) && store.Has(oid) {
			r.wrote = true
			if _, err := r.LFSStore().AddFile(store.Path(oid)); err != nil {
				return nil, err
			}
		}
		if r.LFSStore().Has(oid) { // a damaged object was stored under another id
			oids = append(oids, oid)
		}
	}
	slices.Sort(oids)
	return slices.Compact(oids), nil
}

// readRules notes what the user's git applies to the repo's files, beside what is committed.
func readRules(ctx context.Context, from git.Repo, gitDir string, repo *Repo) {
	settings := from.Settings(ctx, `^(core\.excludesfile|filter\..*\.required)$`)
	personal := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", "ignore")
	for _, file := range []string{cmp.Or(settings["core.excludesfile"], personal), filepath.Join(gitDir, "info", "exclude")} {
		if rules, err := os.ReadFile(home.PathFrom(from.Dir, file)); err == nil {
			repo.Exclude += strings.TrimPrefix(string(rules), "\ufeff") + "\n"
		}
	}
	if rules, err := os.ReadFile(filepath.Join(gitDir, "info", "attributes")); err == nil {
		repo.Attributes = string(rules) + "\n"
	}
	for key, value := range settings {
		name, isFilter := strings.CutPrefix(strings.TrimSuffix(key, ".required"), "filter.")
		if isFilter && name != "lfs" && git.IsTrue(value) {
			repo.RequiredFilters = append(repo.RequiredFilters, name)
		}
	}
	slices.Sort(repo.RequiredFilters)
}

// addSubmodules adds each submodule whose commit the user has. None is fetched: .gitmodules is the repo's content,
// which may not choose a server.
func (r *reader) addSubmodules(ctx context.Context, from git.Repo, parent Repo, entries []git.Entry) error {
	if !slices.ContainsFunc(entries, git.Entry.IsSubmodule) {
		return nil
	}
	names := SubmoduleNames(ctx, from, parent.Commit)
	modules, err := from.Text(ctx, "rev-parse", "--path-format=absolute", "--git-path", "modules")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsSubmodule() || !filepath.IsLocal(entry.Path) {
			continue
		}
		tree := filepath.Join(from.Dir, entry.Path)
		gitDirs := []string{filepath.Join(tree, ".git")}
		if name := names[entry.Path]; filepath.IsLocal(name) {
			gitDirs = append(gitDirs, filepath.Join(modules, name)) // it is there even while the submodule is not checked out
		}
		for _, gitDir := range gitDirs {
			sub := git.Offline(tree)
			if !exists(tree) {
				sub.Dir = gitDir
			}
			sub = sub.WithEnv("GIT_DIR="+gitDir, "GIT_WORK_TREE="+sub.Dir)
			if known, _ := sub.Known(ctx, []string{entry.ID}); len(known) == 0 { // it fails if there is no such repository
				continue
			}
			if err := r.addRepo(ctx, sub, Repo{Path: path.Join(parent.Path, entry.Path), Commit: entry.ID}); err != nil {
				return err
			}
			break
		}
	}
	return nil
}

// SubmoduleNames maps the paths of a commit's submodules to their names.
func SubmoduleNames(ctx context.Context, repo git.Repo, commit string) map[string]string {
	// Git fails if the commit has no such file, or the file no such key.
	records, _ := repo.Records(ctx, nil,
		"config", "-z", "--no-includes", "--blob", commit+":.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	names := map[string]string{}
	for _, record := range records {
		key, path := git.SplitSetting(record)
		names[path] = strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
	}
	return names
}
