// Package source copies what one commit needs out of a repo, and keeps it in a cache from which clones are made.
//
// A Source is a list of files that never change: git packs that together hold exactly the objects that the commit
// reaches, the same for each submodule, and the Git LFS objects of the commit's files. A clone is made of hard links
// to them. So it holds no stash and no other branch of the user's, and it stays whole if the repo is moved or pruned.
//
// The packs of a commit are those of its nearest cached ancestor, and one more for the difference. Only the first
// job on a repo copies its history. A worker on another host is sent the files that it lacks, as one tar archive.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mars/internal/git"
	"mars/internal/home"
)

// Source is everything that a checkout of one commit needs.
type Source struct {
	// Dir holds the files. They stay there while the Mirror that gave the Source is open.
	Dir string `json:"-"`
	// Repos holds the repo itself, and then those of its submodules that the user has, at any depth.
	Repos []Repo `json:"repos"`
}

// Repo is the part of a Source that comes from one git repository.
type Repo struct {
	// Path is where a submodule lies under the root. It is empty for the repo itself.
	Path   string `json:"path,omitempty"`
	Commit string `json:"commit"`
	History
	// LFS lists the ids of the LFS objects of the commit's files, as far as the user has them.
	LFS []string `json:"lfs,omitempty"`
	// Exclude and Attributes are the user's rules that are not committed, such as .git/info/exclude.
	Exclude    string `json:"exclude,omitempty"`
	Attributes string `json:"attributes,omitempty"`
	// RequiredFilters names the content filters without which the user's git refuses to add a file.
	RequiredFilters []string `json:"required_filters,omitempty"`
}

// History names the packs that hold what a commit reaches.
type History struct {
	Packs []string `json:"packs"`
	// First is the commit whose whole history is in Packs[0].
	First string `json:"first"`
	// Shallow lists the commits at which the history of a shallow repo ends.
	Shallow []string `json:"shallow,omitempty"`
	// Partial means that the repo is a partial clone, and that the packs may lack objects.
	Partial bool `json:"partial,omitempty"`
	// Depth is git.Depth when the packs were made.
	Depth string `json:"depth"`
}

// Commit is the commit that the Source is of.
func (s Source) Commit() string { return s.Repos[0].Commit }

// LFSStore holds the Source's LFS objects.
func (s Source) LFSStore() git.LFSStore { return git.LFSStore(filepath.Join(s.Dir, "lfs")) }

// files lists the Source's files by their paths under Dir.
func (s Source) files() (names []string) {
	for _, repo := range s.Repos {
		names = append(names, repo.packFiles()...)
		for _, oid := range repo.LFS {
			names = append(names, git.LFSStore("lfs").Path(oid))
		}
	}
	return names
}

func (h History) packFiles() (names []string) {
	for _, pack := range h.Packs {
		names = append(names, "pack-"+pack+".pack", "pack-"+pack+".idx")
	}
	return names
}

// LinkPacks puts a history's packs into a git object folder.
func (s Source) LinkPacks(history History, objects string) error {
	for _, name := range history.packFiles() {
		to := filepath.Join(objects, "pack", name)
		if err := Link(filepath.Join(s.Dir, name), to); err != nil {
			return err
		}
		if stem, isPack := strings.CutSuffix(to, ".pack"); isPack && history.Partial {
			if err := os.WriteFile(stem+".promisor", nil, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// partialSettings make git accept missing objects, and keep it from looking for them.
const partialSettings = "[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\tpartialClone = absent\n[protocol]\n\tallow = never\n"

// Init makes a repository in dir that has one repo's history, no ref and no file. settings are added to its configuration.
func (s Source) Init(ctx context.Context, repo Repo, dir, settings string) error {
	if !git.IsID(repo.Commit) {
		return fmt.Errorf("%q is not a commit id", repo.Commit)
	}
	if err := home.MkdirAll(dir); err != nil {
		return err
	}
	if err := git.Run(ctx, dir, "init", "--quiet", "--template=", "--object-format="+git.ObjectFormat(repo.Commit)); err != nil {
		return err
	}
	gitDir := filepath.Join(dir, ".git")
	if len(repo.Shallow) > 0 {
		if err := os.WriteFile(filepath.Join(gitDir, "shallow"), []byte(git.Lines(repo.Shallow)), 0o600); err != nil {
			return err
		}
	}
	if repo.Partial {
		settings += partialSettings
	}
	return errors.Join(home.Append(filepath.Join(gitDir, "config"), settings), s.LinkPacks(repo.History, filepath.Join(gitDir, "objects")))
}

// Link gives a file that never changes a second name. Across file systems, it makes a copy.
func Link(from, to string) error {
	if err := home.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return place(to, file)
}

// place writes a read-only file, which is whole once it has its name.
func place(path string, content io.Reader) error {
	if err := home.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Chmod(0o444), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
