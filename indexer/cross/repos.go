package cross

import (
	"cmp"
	"slices"
	"strings"

	"mars/protocol"
)

// Repo is one repo that a question may look at.
type Repo struct {
	ID, Name string
	Root     string // the real path of its tree
	// Current marks the repo that the person who asks is working in. Their paths and their change are taken to be its.
	Current bool
}

// RepoOf returns a repo that the coordinator knows.
func RepoOf(info protocol.RepoInfo) Repo { return Repo{ID: info.ID, Name: info.Name, Root: info.Root} }

// Repos is a set of repos in which no two share a name, in the order of their names.
type Repos []Repo

// Distinct drops the repeats of a tree. Repos that share a name go by their ids instead.
func Distinct(repos []Repo) Repos {
	var set Repos
	positions, namesakes := map[string]int{}, map[string]int{}
	for _, r := range repos {
		if i, ok := positions[r.Root]; ok {
			set[i].Current = set[i].Current || r.Current
			continue
		}
		positions[r.Root] = len(set)
		namesakes[r.Name]++
		set = append(set, r)
	}
	for i, r := range set {
		if namesakes[r.Name] > 1 {
			set[i].Name = r.ID
		}
	}
	slices.SortFunc(set, func(a, b Repo) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Root, b.Root)) })
	return set
}

// Named finds a repo by its name or its id.
func (set Repos) Named(name string) (Repo, bool) {
	i := slices.IndexFunc(set, func(r Repo) bool { return r.Name == name || r.ID == name })
	if i < 0 || name == "" {
		return Repo{}, false
	}
	return set[i], true
}

// Own returns a symbol or a path less the repo's name, with which an answer about several repos starts it.
func (r Repo) Own(name string) string {
	name = strings.TrimSpace(name)
	for _, own := range []string{r.Name, r.ID} {
		// In app::run and app:12, app is a module and a file.
		rest, ok := strings.CutPrefix(name, own+":")
		if ok && own != "" && !strings.HasPrefix(rest, ":") && strings.Trim(rest, "0123456789:-") != "" {
			return rest
		}
	}
	return name
}
