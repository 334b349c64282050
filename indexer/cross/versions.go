package cross

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"mars/indexer/manifest"
	"mars/indexer/query"
	"mars/internal/git"
	"mars/internal/lazy"
)

// OtherVersion says that a repo requires another version of a package than the one that its uses were joined to.
type OtherVersion struct {
	Repo     string `json:"repo"`
	Manifest string `json:"manifest"`
	Package  string `json:"package"`
	Requires string `json:"requires"`
	Provider string `json:"provider"`
	Has      string `json:"has"`
}

func (v OtherVersion) String() string {
	return fmt.Sprintf("%s requires %s %s, and %s is at %s", v.Repo, v.Package, v.Requires, v.Provider, v.Has)
}

// joined is the dependencies that an answer drew on. A user that has no use in the answer is there too, as false.
type joined map[dependency]bool

func (j joined) add(user, library *member) { j[dependency{user: user, library: library}] = true }

// consider notes the direct users of a library. One that requires another major version of a Go module cannot be linked to it at
// all, which the answer must say.
func (j joined) consider(d *dependencies, library *member) {
	for _, link := range d.users[library] {
		if key := (dependency{user: link.user, library: library}); !j[key] {
			j[key] = false
		}
	}
}

// otherVersions lists the requirements that the libraries' trees do not meet, and says so in the answer.
func (j joined) otherVersions(ctx context.Context, a *query.Answer) []OtherVersion {
	var others []OtherVersion
	known := checkedOut{}
	for link, used := range j {
		if link.user.summary == nil || link.library.summary == nil {
			continue
		}
		for _, p := range link.library.summary.Packages {
			for _, q := range link.user.summary.Requirements {
				other := OtherVersion{link.user.Name, q.Path, q.Name, q.Version, link.library.Name, ""}
				switch {
				case keyOf(q.Ecosystem, q.Name) != keyOf(p.Ecosystem, p.Name):
				case q.Name != p.Name && !link.user.requires(p): // another major version
					other.Has = strings.TrimSpace(p.Name + " " + known.version(ctx, link.library, p))
				case q.Name == p.Name && used && q.Version != "" && q.Excludes(known.version(ctx, link.library, p)):
					other.Has = known.version(ctx, link.library, p)
				}
				if other.Has != "" {
					others = append(others, other)
				}
			}
		}
	}
	slices.SortFunc(others, func(a, b OtherVersion) int { return strings.Compare(a.String()+a.Manifest, b.String()+b.Manifest) })
	worded := slices.CompactFunc(slices.Clone(others), func(a, b OtherVersion) bool { return a.String() == b.String() })
	if len(worded) > 0 {
		a.Note("Uses are joined to each library as it is checked out, but some pin another version: %s.", someOf(worded))
	}
	return query.Cut(a, "other_versions", others, maxGaps)
}

// checkedOut holds the versions that git has given, by the folders of their modules.
type checkedOut map[string]string

// version returns a package's version in its repo's tree, or "" if it is not known.
func (c checkedOut) version(ctx context.Context, library *member, p manifest.Package) string {
	if p.Ecosystem != manifest.Go {
		return p.Version
	}
	folder := path.Join(library.Root, p.Dir)
	if _, known := c[folder]; !known {
		c[folder] = describe(ctx, library.Root, p.Dir)
	}
	return c[folder]
}

// atTag matches what `git describe --long` adds to a tag that names the commit itself.
var atTag = lazy.Regexp(`-0-g[0-9a-f]+$`)

// describe returns the version of a Go module's checkout: its tag, the last tag with the commit since, or the commit alone.
func describe(ctx context.Context, root, dir string) string {
	prefix := strings.TrimSuffix(path.Join(dir, "v"), "v")
	// With an error, as where there is no git repo, the version is unknown.
	described, _ := git.Text(ctx, root, "describe", "--tags", "--long", "--always", "--abbrev=12", "--match="+prefix+"v[0-9]*")
	return strings.TrimPrefix(atTag().ReplaceAllString(described, ""), prefix)
}
