package configs

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mars/internal/repo"
	"mars/protocol"
)

// Repos holds the operator's settings for single repos.
type Repos []Repo

// Repo says how to give one repo's jobs their dependencies. It names the repo by Path or by ID.
type Repo struct {
	Path   string   `mapstructure:"path"`
	ID     string   `mapstructure:"id"`
	Setup  string   `mapstructure:"setup"`
	Inputs []string `mapstructure:"inputs"`
	Mounts []string `mapstructure:"mounts"`
	Env    []string `mapstructure:"env"`
	// Record lets a server record the tests of the repo's default branch whenever the fleet is idle.
	Record bool `mapstructure:"record"`
}

// For returns the settings of a job's repo, which are empty if it has none. An entry with a path
// is matched by where the repo is now, since a repo that has moved keeps the id of its first path.
func (rs Repos) For(target protocol.Repo) Repo {
	for _, r := range rs {
		if r.ID == "" && r.RepoID() == repo.ID(target.Root) || r.ID != "" && r.ID == target.ID {
			return r
		}
	}
	return Repo{}
}

// RepoID is the id that r gives, or else the one that a repo gets which is first seen at r's path.
func (r Repo) RepoID() string {
	if r.ID != "" {
		return r.ID
	}
	root, _ := repo.RealPath(r.Path) // a path that cannot be resolved is no job's repo
	return repo.ID(root)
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
		if path != "" && !filepath.IsAbs(path) {
			return fmt.Errorf("%q must start with / or ~/", path)
		}
	}
	for _, pattern := range r.Inputs {
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("inputs: %q is not a glob pattern", pattern)
		}
	}
	for _, entry := range r.Env {
		if name, _, _ := strings.Cut(entry, "="); name == "" || strings.HasPrefix(name, "MARS_") {
			return fmt.Errorf("env: %q must be a variable's name, and not one of mars's own", name)
		}
	}
	return nil
}
