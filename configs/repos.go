package configs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/repo"
)

// Repos holds the operator's settings for single repos.
type Repos []Repo

// Repo says how to give one repo's jobs their dependencies. It names the repo by Path or by ID.
type Repo struct {
	Path    string   `mapstructure:"path"`
	ID      string   `mapstructure:"id"`
	Setup   string   `mapstructure:"setup"`
	Inputs  []string `mapstructure:"inputs"`
	Outputs []string `mapstructure:"outputs"`
	Mounts  []string `mapstructure:"mounts"`
	Env     []string `mapstructure:"env"`
}

// For returns the settings of the repo with this id, which are empty if it has none.
func (rs Repos) For(id string) Repo {
	for _, r := range rs {
		if r.RepoID() != id {
			continue
		}
		r.Mounts = slices.Clone(r.Mounts)
		for i, mount := range r.Mounts {
			r.Mounts[i] = fromHome(mount)
		}
		return r
	}
	return Repo{}
}

// RepoID is the id of the repo that r names.
func (r Repo) RepoID() string {
	if r.ID != "" {
		return r.ID
	}
	root, _ := repo.RealPath(fromHome(r.Path)) // a path that cannot be resolved is no job's repo
	return repo.ID(root)
}

// fromHome cleans a path and expands a leading ~.
func fromHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path+"/", "~/") {
		return filepath.Join(home, path[1:])
	}
	return filepath.Clean(path)
}

func (rs Repos) validate() error {
	for i, r := range rs {
		err := r.validate()
		if err == nil && slices.ContainsFunc(rs[:i], func(other Repo) bool { return other.RepoID() == r.RepoID() }) {
			err = errors.New("an earlier entry names the same repo")
		}
		if err != nil {
			return badValue(fmt.Sprintf("repos[%d]", i), err)
		}
	}
	return nil
}

func (r Repo) validate() error {
	if (r.Path == "") == (r.ID == "") {
		return errors.New("name the repo with either path or id")
	}
	for _, path := range append([]string{r.Path}, r.Mounts...) {
		if path != "" && !filepath.IsAbs(fromHome(path)) {
			return fmt.Errorf("%q must start with / or ~/", path)
		}
	}
	for _, path := range r.Outputs {
		if top, _, _ := strings.Cut(filepath.Clean(path), "/"); !filepath.IsLocal(path) || top == "." || top == ".git" || top == ".harness" {
			return fmt.Errorf("outputs: %q must be a path inside the repo, such as node_modules", path)
		}
	}
	return nil
}
